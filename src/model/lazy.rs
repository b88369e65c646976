//! Loading a part of a model once.

use std::sync::OnceLock;

use walkvec_engine::Watch;
use walkvec_engine::memory::Claim;
use walkvec_format::{Model, Part};

use crate::error::Result;
use crate::runtime::Job;

/// Loads a part on the job's threads and budget, unless that was done before. A failure is not kept.
pub fn cached<'a, T: Send>(
    cell: &'a OnceLock<T>,
    job: &Job,
    load: impl FnOnce(&Watch) -> Result<T> + Send,
) -> Result<&'a T> {
    if let Some(part) = cell.get() {
        return Ok(part);
    }
    let part = job.run(load)?;
    Ok(cell.get_or_init(|| part))
}

/// For a part that only makes a call faster: where this call's memory does not allow it, a later one's may.
pub fn if_there_is_room<T>(loaded: Result<T>) -> Result<Option<T>> {
    match loaded {
        Err(error) if error.is_lack_of_memory() => Ok(None),
        loaded => loaded.map(Some),
    }
}

/// The memory of reading a part whole, while it is there both as Arrow batches and as the result.
pub fn claim_for_reading(model: &Model, part: &Part) -> Result<Claim> {
    let bytes = model
        .manifest()
        .files
        .get(part)
        .map_or(0, |file| file.bytes);
    Ok(Claim::new(2 * bytes as usize)?)
}
