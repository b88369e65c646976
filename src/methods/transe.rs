//! `transe_train` and `transe_score`.

use walkvec_engine::methods::knowledge::{Norm, TransE};

use super::knowledge::KnowledgeMethod;
use crate::error::Result;
use crate::options::catalog::{DIM, MARGIN, NORM, TEMPERATURE};
use crate::options::{Choice, Opt, Options, Role, choice};

#[derive(Clone, Copy, PartialEq)]
enum LossKind {
    Adversarial,
    Margin,
}

const LOSS: Choice<LossKind> = choice!("loss", Role::Result, ["adversarial" => LossKind::Adversarial, "margin" => LossKind::Margin]);

impl KnowledgeMethod for TransE {
    const NAME: &'static str = "transe";
    const REVISION: u32 = 1;
    const OPTIONS: &'static [&'static Opt] = &[&NORM, &LOSS.option, &MARGIN, &TEMPERATURE];
    const KEPT_FROM_BASE: &'static [&'static Opt] = &[&DIM, &NORM, &LOSS.option];

    fn configure(options: &mut Options) -> Result<Self> {
        let margin_loss = options.choice(&LOSS) == LossKind::Margin;
        if margin_loss {
            options.exclude(&[&TEMPERATURE], "to the margin loss")?;
        }
        let norm = if options.integer(&NORM) == 1 {
            Norm::L1
        } else {
            Norm::L2
        };
        Ok(Self { norm, margin_loss })
    }
}
