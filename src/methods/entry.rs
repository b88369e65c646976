//! A method without its type, so that all of them fit in one list.

use walkvec_engine::links::Affinity;
use walkvec_engine::methods::knowledge::Scoring;
use walkvec_format::Manifest;

use super::method::Method;
use super::training::train_once;
use crate::adapter::{Access, Body, Call, Function};
use crate::error::{Result, error};
use crate::options::catalog::{BASE, FREEZE, KEEP, LONG_WORK, NAME};
use crate::options::{Opt, Options};
use crate::runtime::Job;
use crate::source::Input;

pub type ScoringOfModel = fn(&Manifest) -> Result<Box<dyn Scoring>>;

pub struct Entry {
    pub name: &'static str,
    pub functions: Vec<Function>,
    /// What `model_is_stale` needs to read the method's input.
    pub input_options: Vec<&'static Opt>,
    /// The digest that the source would give.
    pub digest: fn(&Call, &Job, &str, Options) -> Result<String>,
    pub has_fixed_space: fn(&Manifest) -> Result<bool>,
    pub affinity: Affinity,
    /// Present for a knowledge graph's method.
    pub scoring: Option<ScoringOfModel>,
}

impl Entry {
    pub fn of<M: Method>() -> Self {
        Self {
            name: M::NAME,
            functions: vec![training_function::<M>()],
            input_options: [&M::Input::OPTIONS.concat(), M::Input::MORE_SOURCES].concat(),
            digest: digest::<M::Input>,
            has_fixed_space: M::has_fixed_space,
            affinity: M::AFFINITY,
            scoring: None,
        }
    }
}

/// Its lists are made once in a process, and last as long.
fn training_function<M: Method>() -> Function {
    let more_sources = M::Input::MORE_SOURCES.iter().map(|source| source.name);
    let arguments: Vec<_> = [M::Input::ARGUMENT]
        .into_iter()
        .chain(more_sources)
        .collect();
    let refresh: &[&Opt] = if M::KEPT_FROM_BASE.is_some() {
        &[&BASE, &FREEZE]
    } else {
        &[]
    };
    let options = [
        M::Input::OPTIONS,
        &[M::options().leak(), &[&NAME, &KEEP], refresh, LONG_WORK],
    ]
    .concat();
    Function {
        name: M::function().leak(),
        arguments: arguments.leak(),
        options: options.leak(),
        access: Access::Direct,
        body: Body::Scalar(train_once::<M>),
    }
}

fn digest<I: Input>(call: &Call, job: &Job, source: &str, mut options: Options) -> Result<String> {
    let reading = I::reading(&mut options)?;
    let mut sources = vec![source];
    for option in I::MORE_SOURCES {
        let missing = || {
            error!(
                "this model has two sources; give the second with the option `{}`",
                option.name
            )
        };
        sources.push(options.text(option).ok_or_else(missing)?);
    }
    call.read::<I>(job, &sources, reading)?.digest(job)
}
