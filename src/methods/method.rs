//! All that a method declares. Its training function, its refresh, its manifest and `model_is_stale` follow.

use serde_json::Value;
use walkvec_engine::Watch;
use walkvec_engine::links::Affinity;
use walkvec_format::Manifest;

use super::base::BaseVectors;
use super::learned::Learned;
use crate::error::Result;
use crate::options::{Opt, Options};
use crate::source::Input;

/// A value of the type is the method's settings for one call.
pub trait Method: Sized + Sync + 'static {
    /// As a manifest has it.
    const NAME: &'static str;
    /// Raise it with any change that alters the method's output.
    const REVISION: u32;
    /// Absent if the method cannot continue a base. Else, the options that must stay as the base has them.
    const KEPT_FROM_BASE: Option<&'static [&'static Opt]> = None;

    /// What its vectors say of a link, if its models hold edges.
    const AFFINITY: Affinity = Affinity::Product(0.0);

    type Input: Input;

    /// The name of the SQL function that trains.
    fn function() -> String {
        format!("{}_train", Self::NAME)
    }

    /// Its own, beyond those of its input and those that every method takes.
    fn options() -> Vec<&'static Opt>;

    /// Runs before the input is read. It may fill in defaults, and exclude options that do not apply.
    fn configure(options: &mut Options) -> Result<Self>;

    /// The value that it uses, on this input, for each option whose default depends on the input.
    fn derived(&self, _input: &Self::Input) -> Vec<(&'static Opt, Value)> {
        Vec::new()
    }

    /// Whether each coordinate of this model means the same in every other such model.
    fn has_fixed_space(_manifest: &Manifest) -> Result<bool> {
        Ok(false)
    }

    /// Runs on a worker thread. It allocates before its long work, so that the budget refuses it early.
    fn train<'a>(
        &self,
        input: &'a Self::Input,
        base: Option<&BaseVectors>,
        watch: &Watch,
    ) -> Result<Learned<'a>>;
}
