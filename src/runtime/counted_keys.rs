//! Keys that count against a call's memory. The format crate, which makes them, knows of no budget.

use std::ops::Deref;

use walkvec_engine::memory::Claim;
use walkvec_format::Keys;

use crate::error::Result;

pub struct CountedKeys {
    keys: Keys,
    _claim: Claim,
}

impl CountedKeys {
    pub fn new(keys: Keys) -> Result<Self> {
        Ok(Self {
            _claim: Claim::new(keys.bytes())?,
            keys,
        })
    }
}

impl Deref for CountedKeys {
    type Target = Keys;

    #[inline(always)]
    fn deref(&self) -> &Keys {
        &self.keys
    }
}
