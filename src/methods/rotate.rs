//! `rotate_train` and `rotate_score`.

use walkvec_engine::methods::knowledge::RotatE;

use super::knowledge::KnowledgeMethod;
use crate::error::Result;
use crate::options::catalog::{MARGIN, TEMPERATURE};
use crate::options::{Opt, Options};

impl KnowledgeMethod for RotatE {
    const NAME: &'static str = "rotate";
    const REVISION: u32 = 1;
    const OPTIONS: &'static [&'static Opt] = &[&MARGIN, &TEMPERATURE];

    fn configure(_: &mut Options) -> Result<Self> {
        Ok(Self)
    }
}
