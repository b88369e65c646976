//! ```sql
//! SELECT key, score FROM model_nearest('people', 42, '{k: 5, exclude_known: true}');
//! SELECT key, score FROM model_search('people', :vector);
//! SELECT query, key, score FROM model_nearest_each('people', 'active_ids');
//! ```

use std::sync::Arc;

use rusqlite::types::{Value, ValueRef};
use walkvec_engine::matrix::Matrix;
use walkvec_engine::search::{Hit, Search};
use walkvec_engine::simd::Pairing;
use walkvec_format::Keys;

use crate::call::Call;
use crate::error::{Result, bail};
use crate::job::{Job, Limits};
use crate::model::Model;
use crate::options::catalog::*;
use crate::options::{Opt, Options};
use crate::selection::{Selection, rows_in_set};
use crate::sqlite::{Access, Body, Function, Grid, TableBody};
use crate::value::{check_magnitude, count, key_value, real, vector_of};

const OPTIONS: &[&[&Opt]] = &[&[&K, &METRIC, &EXCLUDE_KNOWN], SELECTION, LONG_WORK];
pub const RANKED: &[&str] = &["key", "score", "rank"];

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "model_nearest",
        arguments: &["model", "key"],
        options: OPTIONS,
        access: Access::Lookup,
        body: Body::Table(RANKED, TableBody::PerRow(nearest)),
    },
    Function {
        name: "model_search",
        arguments: &["model", "vector"],
        options: OPTIONS,
        access: Access::Lookup,
        body: Body::Table(RANKED, TableBody::PerRow(search)),
    },
    Function {
        name: "model_nearest_each",
        arguments: &["model", "keys"],
        options: OPTIONS,
        access: Access::Lookup,
        body: Body::Table(&["query", "key", "score", "rank"], TableBody::Whole(nearest_each)),
    },
];

/// A scan of fewer floats than this ends before worker threads could wake.
const SMALL_SCAN: usize = 1 << 21;

/// Fewer rows than this are scored faster than they are screened.
const SKETCHED_ROWS: usize = 4096;

/// What the calls of one top-k function in a statement share.
pub struct Ranking {
    pub model: Arc<Model>,
    pub options: Options,
    pub selection: Selection,
    limits: Limits,
}

impl Ranking {
    /// `keys` gives the model's keys that are ranked.
    pub fn of<'a>(
        call: &Call<'a>,
        keys: impl for<'m> FnOnce(&'m Model, &Job) -> Result<&'m Arc<Keys>>,
    ) -> Result<(Arc<Self>, Job<'a>)> {
        let ranking = call.once(&[call.arguments[0], call.raw_options()], || {
            let (model, (options, job)) = (call.model(0)?, call.start()?);
            let selection = Selection::new(&job, &options, model.manifest(), keys(&model, &job)?)?;
            Ok(Self { model, options, selection, limits: job.limits() })
        })?;
        let job = call.job_within(ranking.limits.clone());
        Ok((ranking, job))
    }

    pub fn search<'a>(&'a self, vectors: &'a Matrix, pairing: Pairing) -> Search<'a> {
        Search {
            vectors,
            candidates: self.selection.rows.as_deref(),
            pairing,
            inverse_lengths: None,
            sketch: None,
            k: self.options.size(&K),
        }
    }

    fn by_metric(&self, job: &Job) -> Result<Search<'_>> {
        let (pairing, is_cosine) = self.options.choice(
            &METRIC,
            &[(Pairing::Product, true), (Pairing::Product, false), (Pairing::SquaredDifference, false)],
        );
        let inverse_lengths = is_cosine.then(|| self.model.inverse_lengths(job)).transpose()?;
        let sketch = if self.selection.len() >= SKETCHED_ROWS { self.model.sketch(job)? } else { None };
        Ok(Search { inverse_lengths, sketch, ..self.search(&self.model.embeddings(job)?.vectors, pairing) })
    }

    /// Says whether, for the key of one row, another row is left out.
    fn exclusions(&self, job: &Job) -> Result<impl Fn(u32, u32) -> bool + Sync + use<'_>> {
        let known = if self.options.flag(&EXCLUDE_KNOWN) { self.model.neighbours(job)? } else { None };
        Ok(move |query, row| query == row || known.is_some_and(|known| known.has_arc(query, row)))
    }

    fn cell(&self, hit: Hit, place: usize, column: usize) -> Value {
        match column {
            0 => self.selection.key(hit.row),
            1 => real(hit.score),
            _ => count(place + 1),
        }
    }

    pub fn grid(self: Arc<Self>, hits: Vec<Hit>) -> Grid {
        Grid::new(hits.len(), move |place, column| self.cell(hits[place], place, column))
    }
}

/// The best rows for one vector, on the job's threads if there are enough rows to share.
pub fn top_k(job: &Job, search: Search, vector: &[f32], excluded: &(dyn Fn(u32) -> bool + Sync)) -> Result<Vec<Hit>> {
    let mut query = Matrix::zeros(1, search.vectors.dim())?;
    query.row_mut(0)[..vector.len()].copy_from_slice(vector);
    if search.candidate_count() * query.width() < SMALL_SCAN {
        return Ok(search.run_here(query.row(0), excluded)?);
    }
    // The host counts instructions, and would let a join of many such scans run on.
    job.session.host.poll()?;
    job.run(|watch| Ok(search.run(&query, &|_, row| excluded(row), watch)?.remove(0)))
}

fn of_embeddings<'a>(call: &Call<'a>) -> Result<(Arc<Ranking>, Job<'a>)> {
    Ranking::of(call, |model, job| Ok(&model.embeddings(job)?.keys))
}

fn nearest(call: &Call) -> Result<Grid> {
    let (ranking, job) = of_embeddings(call)?;
    let table = ranking.model.embeddings(&job)?;
    let Some(query) = call.row(1, &table.keys)? else { return Ok(Grid::empty()) };
    let hits = {
        let excluded = ranking.exclusions(&job)?;
        top_k(&job, ranking.by_metric(&job)?, table.vectors.row(query as usize), &|row| excluded(query, row))?
    };
    Ok(ranking.grid(hits))
}

fn search(call: &Call) -> Result<Grid> {
    let (ranking, job) = of_embeddings(call)?;
    if ranking.options.flag(&EXCLUDE_KNOWN) {
        bail!("the option `exclude_known` needs a key, and a vector has no edges; use model_nearest");
    }
    let Some(vector) = vector_of(call.arguments[1])? else { return Ok(Grid::empty()) };
    if vector.len() != ranking.model.manifest().dim {
        bail!("the vector has {} numbers, and the model's have {}", vector.len(), ranking.model.manifest().dim);
    }
    check_magnitude(&vector)?;
    let hits = top_k(&job, ranking.by_metric(&job)?, &vector, &|_| false)?;
    Ok(ranking.grid(hits))
}

fn nearest_each(call: &Call) -> Result<Grid> {
    let (ranking, job) = of_embeddings(call)?;
    if call.arguments[1] == ValueRef::Null {
        return Ok(Grid::empty());
    }
    let table = ranking.model.embeddings(&job)?.clone();
    let queries = rows_in_set(&job, "keys", &call.text(1)?.into(), &table.keys, "")?;
    let rows: Vec<(u32, u32, Hit)> = {
        let (search, excluded) = (ranking.by_metric(&job)?, ranking.exclusions(&job)?);
        job.need(
            Matrix::bytes(queries.len(), table.vectors.dim())
                + (40 * queries.len() as u64).saturating_mul(search.k.min(search.candidate_count()) as u64),
            "the result",
        )?;
        let lists = job.run(|watch| {
            Ok(search.run(&table.vectors.select(&queries, watch)?, &|at, row| excluded(queries[at], row), watch)?)
        })?;
        queries
            .iter()
            .zip(lists)
            .flat_map(|(&query, hits)| (0..).zip(hits).map(move |(place, hit)| (query, place, hit)))
            .collect()
    };
    Ok(Grid::new(rows.len(), move |row, column| {
        let (query, place, hit) = rows[row];
        column
            .checked_sub(1)
            .map_or_else(|| key_value(&table.keys, query as usize), |column| ranking.cell(hit, place as usize, column))
    }))
}
