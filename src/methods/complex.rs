//! `complex_train` and `complex_score`.

use walkvec_engine::methods::knowledge::ComplEx;

use super::knowledge::KnowledgeMethod;
use crate::error::Result;
use crate::options::catalog::REGULARIZATION;
use crate::options::{Opt, Options};

impl KnowledgeMethod for ComplEx {
    const NAME: &'static str = "complex";
    const REVISION: u32 = 2;
    const OPTIONS: &'static [&'static Opt] = &[&REGULARIZATION];

    fn configure(_: &mut Options) -> Result<Self> {
        Ok(Self)
    }
}
