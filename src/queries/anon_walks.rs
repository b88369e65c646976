//! ```sql
//! SELECT graph, pattern, probability FROM anon_walk_dist('bonds', '{graph: "molecule_id", length: 5}');
//! ```

use rusqlite::types::Value;
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::anonymous::{Distribution, MAX_LENGTH, Patterns, samples_for};

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::methods::{ESTIMATING, estimator};
use crate::options::catalog::{GRAPH_SOURCE, LONG_WORK};
use crate::source::{Collection, EdgeReading, Input};
use crate::sqlite::value::{count, key_value, real};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "anon_walk_dist",
        arguments: &["edges"],
        options: &[GRAPH_SOURCE, ESTIMATING, LONG_WORK],
        access: Access::Direct,
        body: Body::Table(
            &["graph", "pattern", "probability", "exact"],
            TableBody::Whole(list_distributions),
        ),
    },
    Function {
        name: "anon_walk_patterns",
        arguments: &["length"],
        options: &[],
        access: Access::Pure,
        body: Body::Table(&["position", "pattern"], TableBody::PerRow(list_patterns)),
    },
    Function {
        name: "anon_walk_samples",
        arguments: &["length", "epsilon", "delta"],
        options: &[],
        access: Access::Pure,
        body: Body::Scalar(count_samples),
    },
];

fn patterns_argument(call: &Call) -> Result<Patterns> {
    let length = call.number(0)?;
    if length.fract() != 0.0 || !(1.0..=MAX_LENGTH as f64).contains(&length) {
        bail!("the argument `length` must be a whole number from 1 to {MAX_LENGTH}, not {length}");
    }
    Ok(Patterns::new(length as usize))
}

fn list_patterns(call: &Call) -> Result<Grid> {
    let patterns = patterns_argument(call)?;
    Ok(Grid::new(patterns.count(), move |row, column| {
        if column == 0 {
            count(row)
        } else {
            Value::Text(patterns.text(row as u32))
        }
    }))
}

fn count_samples(call: &Call) -> Result<Value> {
    let patterns = patterns_argument(call)?;
    let epsilon = call.number(1)?;
    let delta = call.number(2)?;
    if epsilon <= 0.0 || delta <= 0.0 || delta > 1.0 {
        bail!("`epsilon` must be above 0, and `delta` above 0 and at most 1");
    }
    match samples_for(patterns.count(), epsilon, delta) {
        samples if samples < i64::MAX as f64 => Ok(Value::Integer(samples as i64)),
        _ => bail!("the number of walks does not fit an INTEGER; raise `epsilon`"),
    }
}

fn list_distributions(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let estimator = estimator(&mut options)?;
    let collection = Collection::read(&job, &[call.text(0)?], &EdgeReading::new(&mut options)?)?;
    let graphs = job.run(|watch| Ok(estimator.distributions(&collection.graphs, watch)?))?;
    let firsts = job.here(|| first_rows(&graphs))?;
    let keys = collection.has_graph_column.then_some(collection.keys);
    Ok(Grid::new(firsts[graphs.len()], move |row, column| {
        let graph = firsts.partition_point(|&first| first <= row) - 1;
        let (pattern, probability) = graphs[graph].probabilities[row - firsts[graph]];
        match column {
            0 => keys
                .as_ref()
                .map_or(Value::Null, |keys| key_value(keys, graph)),
            1 => Value::Text(estimator.patterns.text(pattern)),
            2 => real(probability),
            _ => graphs[graph].exact.into(),
        }
    }))
}

/// The row at which each graph starts, and then the count of all rows.
fn first_rows(graphs: &[Distribution]) -> Result<Buffer<usize>> {
    let mut firsts = Buffer::filled(graphs.len() + 1, 0)?;
    for (at, graph) in graphs.iter().enumerate() {
        firsts[at + 1] = firsts[at] + graph.probabilities.len();
    }
    Ok(firsts)
}
