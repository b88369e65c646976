//! ```sql
//! SELECT key, score FROM model_nearest('people', 42, '{k: 5, exclude_known: true}');
//! SELECT key, score FROM model_search('people', :vector);
//! SELECT query, key, score FROM model_nearest_each('people', 'active_ids');
//! ```

use std::sync::Arc;

use rusqlite::types::ValueRef;
use walkvec_engine::memory::Buffer;
use walkvec_engine::search::{Hit, Search};
use walkvec_engine::simd::Pairing;

use super::ranking::{RANKED, Ranking, top_k};
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::model::rows_in_set;
use crate::options::catalog::{EXCLUDE_KNOWN, K, LONG_WORK, SELECTION};
use crate::options::{Choice, Opt, Role, choice};
use crate::runtime::Job;
use crate::sqlite::value::{check_magnitude, key_value, vector_of};

#[derive(Clone, Copy, PartialEq)]
enum Metric {
    Cosine,
    Dot,
    L2,
}

const METRIC: Choice<Metric> = choice!("metric", Role::Other, ["cosine" => Metric::Cosine, "dot" => Metric::Dot, "l2" => Metric::L2]);

const OPTIONS: &[&[&Opt]] = &[&[&K, &METRIC.option, &EXCLUDE_KNOWN], SELECTION, LONG_WORK];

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
        body: Body::Table(
            &["query", "key", "score", "rank"],
            TableBody::Whole(nearest_each),
        ),
    },
];

fn by_metric<'a>(ranking: &'a Ranking, job: &Job) -> Result<Search<'a>> {
    let model = &ranking.model;
    let metric = ranking.options.choice(&METRIC);
    let pairing = if metric == Metric::L2 {
        Pairing::SquaredDifference
    } else {
        Pairing::Product
    };
    let lengths = if metric == Metric::Cosine {
        Some(&**model.lengths(job)?)
    } else {
        None
    };
    let sketch = model.sketch(job, ranking.selection.len())?;
    Ok(Search {
        lengths,
        sketch,
        ..ranking.search(&model.embeddings(job)?.vectors, pairing)
    })
}

/// Says whether, for the key of one row, another row is left out.
fn exclusions<'a>(
    ranking: &'a Ranking,
    job: &Job,
) -> Result<impl Fn(u32, u32) -> bool + Sync + use<'a>> {
    let known = if ranking.options.flag(&EXCLUDE_KNOWN) {
        ranking.model.neighbours(job)?
    } else {
        None
    };
    Ok(move |query, row| query == row || known.is_some_and(|known| known.has_arc(query, row)))
}

fn of_embeddings<'a>(call: &Call<'a>) -> Result<(Arc<Ranking>, Job<'a>)> {
    Ranking::of(call, |model, job, _| Ok(&model.embeddings(job)?.keys))
}

fn nearest(call: &Call) -> Result<Grid> {
    let (ranking, job) = of_embeddings(call)?;
    let table = ranking.model.embeddings(&job)?;
    let Some(query) = call.row(1, &table.keys)? else {
        return Ok(Grid::empty());
    };
    let hits = {
        let excluded = exclusions(&ranking, &job)?;
        top_k(
            &job,
            by_metric(&ranking, &job)?,
            table.vectors.row(query as usize),
            &|row| excluded(query, row),
        )?
    };
    Ok(ranking.grid(hits))
}

fn search(call: &Call) -> Result<Grid> {
    let (ranking, job) = of_embeddings(call)?;
    if ranking.options.flag(&EXCLUDE_KNOWN) {
        bail!(
            "the option `exclude_known` needs a key, and a vector has no edges; use model_nearest"
        );
    }
    let Some(vector) = vector_of(call.arguments[1])? else {
        return Ok(Grid::empty());
    };
    if vector.len() != ranking.model.manifest().dim {
        bail!(
            "the vector has {} numbers, and the model's have {}",
            vector.len(),
            ranking.model.manifest().dim
        );
    }
    check_magnitude(&vector)?;
    let hits = top_k(&job, by_metric(&ranking, &job)?, &vector, &|_| false)?;
    Ok(ranking.grid(hits))
}

fn nearest_each(call: &Call) -> Result<Grid> {
    let (ranking, job) = of_embeddings(call)?;
    if call.arguments[1] == ValueRef::Null {
        return Ok(Grid::empty());
    }
    let table = ranking.model.embeddings(&job)?.clone();
    let queries = rows_in_set(&job, "keys", &call.text(1)?.into(), &table.keys, "")?;
    let rows = neighbours_of_each(&ranking, &job, &queries)?;
    Ok(Grid::new(rows.len(), move |row, column| {
        let Neighbour { query, place, hit } = rows[row];
        match column {
            0 => key_value(&table.keys, query as usize),
            _ => ranking.cell(hit, place as usize, column - 1),
        }
    }))
}

#[derive(Clone, Copy)]
struct Neighbour {
    query: u32,
    place: u32,
    hit: Hit,
}

fn neighbours_of_each(ranking: &Ranking, job: &Job, queries: &[u32]) -> Result<Buffer<Neighbour>> {
    let excluded = exclusions(ranking, job)?;
    let search = by_metric(ranking, job)?;
    job.run(|watch| {
        let mut rows = Buffer::with_capacity(
            queries
                .len()
                .saturating_mul(search.k.min(search.candidate_count())),
        )?;
        let vectors = search.vectors.select(queries, watch)?;
        let lists = search.run(&vectors, &|at, row| excluded(queries[at], row), watch)?;
        for (&query, hits) in queries.iter().zip(lists) {
            rows.extend(hits.into_iter().enumerate().map(|(place, hit)| Neighbour {
                query,
                place: place as u32,
                hit,
            }))?;
        }
        Ok(rows)
    })
}
