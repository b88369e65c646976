//! What a method trains on.

use walkvec_format::InputDigest;

use crate::error::Result;
use crate::options::{Opt, Options};
use crate::runtime::Job;

/// One or more sources, read into a canonical form that does not depend on the order of their rows.
pub trait Input: Sized + Send + Sync + 'static {
    /// The name of the argument that gives the first source.
    const ARGUMENT: &'static str;
    /// Each further source. It is an argument of training, and this option of `model_is_stale`.
    const MORE_SOURCES: &'static [&'static Opt] = &[];
    const OPTIONS: &'static [&'static [&'static Opt]];

    /// All that the options say about how to read the sources.
    type Reading: PartialEq + Send + Sync + 'static;

    /// It may fill in defaults that belong in a model's id.
    fn reading(options: &mut Options) -> Result<Self::Reading>;

    fn read(job: &Job, sources: &[&str], reading: &Self::Reading) -> Result<Self>;

    fn describe(&self, digest: &mut InputDigest) -> Result<()>;

    /// The hash that stands for it in a model's id.
    fn digest(&self, job: &Job) -> Result<String> {
        job.run(|watch| {
            let cancelled = || watch.is_cancelled();
            let mut digest = InputDigest::new(&cancelled);
            self.describe(&mut digest)?;
            Ok(digest.finish())
        })
    }
}
