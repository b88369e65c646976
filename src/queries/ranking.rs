//! What the top-k functions have in common.

use std::sync::Arc;

use rusqlite::types::Value;
use walkvec_engine::Watch;
use walkvec_engine::matrix::Matrix;
use walkvec_engine::memory::Buffer;
use walkvec_engine::runtime::sort::{sort_by_key, sortable};
use walkvec_engine::search::{Hit, Search};
use walkvec_engine::simd::Pairing;

use crate::adapter::{Call, Grid};
use crate::error::Result;
use crate::model::{LoadedModel, Selection};
use crate::options::Options;
use crate::options::catalog::K;
use crate::runtime::{CountedKeys, Job, Limits};
use crate::sqlite::value::{count, real};

pub const RANKED: &[&str] = &["key", "score", "rank"];

/// A scan of fewer floats than this ends before worker threads could wake.
pub const SMALL_SCAN: usize = 1 << 21;

/// What the calls of one top-k function in a statement share.
pub struct Ranking {
    pub model: Arc<LoadedModel>,
    pub options: Options,
    pub selection: Selection,
    limits: Limits,
}

impl Ranking {
    /// `keys` gives the model's keys that are ranked, and may set defaults that follow from the model.
    pub fn of<'a>(
        call: &Call<'a>,
        keys: impl for<'m> FnOnce(&'m LoadedModel, &Job, &mut Options) -> Result<&'m Arc<CountedKeys>>,
    ) -> Result<(Arc<Self>, Job<'a>)> {
        let ranking = call.once(&[call.arguments[0], call.raw_options()], || {
            let model = call.model(0)?;
            let (mut options, job) = call.start()?;
            let keys = keys(&model, &job, &mut options)?;
            let selection = Selection::new(&job, &options, model.manifest(), keys)?;
            Ok(Self {
                model,
                options,
                selection,
                limits: job.limits(),
            })
        })?;
        let job = call.job_within(ranking.limits.clone());
        Ok((ranking, job))
    }

    pub fn search<'a>(&'a self, vectors: &'a Matrix, pairing: Pairing) -> Search<'a> {
        Search {
            vectors,
            candidates: self.selection.rows.as_deref(),
            pairing,
            lengths: None,
            sketch: None,
            k: self.options.size(&K),
        }
    }

    /// A column of [`RANKED`].
    pub fn cell(&self, hit: Hit, place: usize, column: usize) -> Value {
        match column {
            0 => self.selection.key(hit.row),
            1 => real(hit.score),
            _ => count(place + 1),
        }
    }

    pub fn grid(self: Arc<Self>, hits: Vec<Hit>) -> Grid {
        Grid::new(hits.len(), move |place, column| {
            self.cell(hits[place], place, column)
        })
    }
}

/// The best rows for one vector, on the job's threads if there are enough rows to share.
pub fn top_k(
    job: &Job,
    search: Search,
    vector: &[f32],
    excluded: &(dyn Fn(u32) -> bool + Sync),
) -> Result<Vec<Hit>> {
    let mut query = Matrix::zeros(1, search.vectors.dim())?;
    query.row_mut(0)[..vector.len()].copy_from_slice(vector);
    if search.candidate_count() * query.width() < SMALL_SCAN {
        return Ok(search.run_here(query.row(0), excluded)?);
    }
    // The host counts instructions, and would let a join of many such scans run on.
    job.host.poll()?;
    job.run(|watch| {
        Ok(search
            .run(&query, &|_, row| excluded(row), watch)?
            .remove(0))
    })
}

/// Each score with its position.
pub fn lowest_first(scores: &[f32], watch: &Watch) -> Result<Buffer<(f32, u32)>> {
    let mut scored = Buffer::collect(scores.iter().copied().zip(0u32..))?;
    sort_by_key(
        &mut scored,
        |&(score, position)| (sortable(score.into()), position),
        watch,
    )?;
    Ok(scored)
}
