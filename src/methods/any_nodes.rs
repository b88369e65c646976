//! The option `nodes`, by which a function that needs node vectors chooses their method.

use walkvec_engine::methods::combined::Combined;
use walkvec_engine::methods::multihop::Multihop;
use walkvec_engine::methods::nodes::NodeTrainer;
use walkvec_engine::methods::skipgram::SkipGram;

use super::nodes::NodeMethod;
use crate::error::Result;
use crate::options::catalog::HOPS;
use crate::options::{Choice, Opt, Options, Role, choice};

type Configure = fn(&mut Options) -> Result<Box<dyn NodeTrainer>>;

const NODES: Choice<Configure> = choice!("nodes", Role::Result, [
    "node2vec" => configure::<SkipGram>,
    "multihop" => configure::<Multihop>,
    "node" => configure::<Combined>,
]);

/// `nodes`, and the options of each of its choices.
pub const ANY_NODES: [&[&Opt]; 2] = [SkipGram::OPTIONS, &[&NODES.option, &HOPS]];

/// It rises whenever that of a choice does.
pub const REVISION: u32 = SkipGram::REVISION + (Multihop::REVISION - 1) + (Combined::REVISION - 1);

pub fn chosen_trainer(options: &mut Options) -> Result<Box<dyn NodeTrainer>> {
    options.choice(&NODES)(options)
}

fn configure<N: NodeMethod>(options: &mut Options) -> Result<Box<dyn NodeTrainer>> {
    let is_foreign = |option: &&Opt| N::OPTIONS.iter().all(|own| own.name != option.name);
    let foreign: Vec<_> = SkipGram::OPTIONS
        .iter()
        .copied()
        .chain([&HOPS])
        .filter(is_foreign)
        .collect();
    options.exclude(&foreign, &format!("to `nodes: \"{}\"`", N::NAME))?;
    if N::NAME == SkipGram::NAME {
        // As docs/format.md says, an id without it means node2vec.
        options.leave_out(&NODES.option);
    }
    Ok(Box::new(N::configure(options)?))
}
