//! ```sql
//! SELECT graph, pattern, probability FROM anon_walk_dist('bonds', '{graph: "molecule_id", length: 5}');
//! SELECT anon_walk_train('bonds', '{graph: "molecule_id", name: "molecules"}');
//! ```

use rusqlite::types::Value;
use walkvec_engine::anonymous::{
    self, Distribution, Estimator, Learning, MAX_LENGTH, MAX_SAMPLES, Patterns, samples_for,
};
use walkvec_engine::matrix::Matrix;
use walkvec_format::{Links, ModelId};

use crate::call::Call;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::options::catalog::*;
use crate::options::{Opt, Options};
use crate::source::{Collection, read_collection, settle_prefixes};
use crate::sqlite::{Access, Body, Function, Grid, TableBody};
use crate::training::{Method, Notes, PUBLISH_BYTES, Training, train_once, vectors};
use crate::value::{count, key_value, real};

pub const ANON_WALK: Method = Method { name: "anon_walk", revision: 1 };

const ESTIMATING: &[&Opt] = &[&PATTERN_LENGTH, &EXACT, &EPSILON, &DELTA, &SAMPLES, &SEED];
const LEARNING: &[&Opt] = &[&DIM, &WINDOW, &LEARNING_RATE];

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "anon_walk_train",
        arguments: &["edges"],
        options: &[GRAPH_SOURCE, &[&GRAPH_METHOD, &NAME, &KEEP], ESTIMATING, LEARNING, LONG_WORK],
        access: Access::Direct,
        body: Body::Scalar(|call| train_once(call, || train(call))),
    },
    Function {
        name: "anon_walk_dist",
        arguments: &["edges"],
        options: &[GRAPH_SOURCE, ESTIMATING, LONG_WORK],
        access: Access::Direct,
        body: Body::Table(&["graph", "pattern", "probability", "exact"], TableBody::Whole(list_distributions)),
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
    Ok(Grid::new(
        patterns.count(),
        move |row, column| if column == 0 { count(row) } else { Value::Text(patterns.text(row as u32)) },
    ))
}

fn count_samples(call: &Call) -> Result<Value> {
    let (patterns, epsilon, delta) = (patterns_argument(call)?, call.number(1)?, call.number(2)?);
    if epsilon <= 0.0 || delta <= 0.0 || delta > 1.0 {
        bail!("`epsilon` must be above 0, and `delta` above 0 and at most 1");
    }
    match samples_for(patterns.count(), epsilon, delta) {
        samples if samples < i64::MAX as f64 => Ok(Value::Integer(samples as i64)),
        _ => bail!("the number of walks does not fit an INTEGER; raise `epsilon`"),
    }
}

fn estimator(options: &mut Options) -> Result<Estimator> {
    let patterns = Patterns::new(options.size(&PATTERN_LENGTH));
    let exact = options.given(&EXACT).map(|exact| *exact == true);
    let samples = match options.given(&SAMPLES) {
        Some(_) => {
            options.exclude(&[&EPSILON, &DELTA], "when `samples` is given").map(|()| options.integer(&SAMPLES))?
        }
        None => samples_for(patterns.count(), options.real(&EPSILON), options.real(&DELTA)) as u64,
    };
    if samples > MAX_SAMPLES && exact != Some(true) {
        bail!(
            "this `epsilon` asks for {samples} walks in each graph, and the limit is {MAX_SAMPLES}; \
             raise it, or lower `length`"
        );
    }
    Ok(Estimator { patterns, exact, samples, seed: options.integer(&SEED) })
}

/// `more` is the memory that the caller needs besides.
fn estimate(job: &Job, estimator: &Estimator, collection: &Collection, more: u64) -> Result<Vec<Distribution>> {
    let plan = job.run(|watch| Ok(estimator.plan(&collection.graphs, watch)?))?;
    job.need(estimator.bytes(&plan, job.threads()).saturating_add(more), "the distributions")?;
    job.run(|watch| Ok(estimator.distributions(&collection.graphs, &plan, watch)?))
}

fn list_distributions(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let estimator = estimator(&mut options)?;
    settle_prefixes(&mut options)?;
    let collection = read_collection(&job, call.text(0)?, &options)?;
    let (graphs, keys) = (estimate(&job, &estimator, &collection, 0)?, collection.keys);
    let mut firsts = vec![0];
    graphs.iter().for_each(|graph| firsts.push(firsts[firsts.len() - 1] + graph.probabilities.len()));
    Ok(Grid::new(firsts[graphs.len()], move |row, column| {
        let graph = firsts.partition_point(|&first| first <= row) - 1;
        let (pattern, probability) = graphs[graph].probabilities[row - firsts[graph]];
        match column {
            0 => keys.as_ref().map_or(Value::Null, |keys| key_value(keys, graph)),
            1 => Value::Text(estimator.patterns.text(pattern)),
            2 => real(probability),
            _ => graphs[graph].exact.into(),
        }
    }))
}

enum Plan {
    Distribution(Estimator),
    Learning(Learning),
}

fn plan(options: &mut Options) -> Result<Plan> {
    let Some(graph_vectors) = options.choice(&GRAPH_METHOD, &[None, Some(false), Some(true)]) else {
        options.exclude(LEARNING, "to the method `distribution`, which has one coordinate for each pattern")?;
        return estimator(options).map(Plan::Distribution);
    };
    options
        .exclude(&[&EXACT, &EPSILON, &DELTA], "to the methods `pooled` and `learned`, which draw `samples` walks")?;
    options.default_to(&SAMPLES, anonymous::DEFAULT_SAMPLES);
    options.default_to(&LEARNING_RATE, anonymous::DEFAULT_LEARNING_RATE);
    options.default_to(&WINDOW, anonymous::DEFAULT_WINDOW);
    Ok(Plan::Learning(Learning {
        patterns: Patterns::new(options.size(&PATTERN_LENGTH)),
        graph_vectors,
        dim: options.size(&DIM),
        window: options.size(&WINDOW),
        samples: options.integer(&SAMPLES),
        learning_rate: options.real(&LEARNING_RATE) as f32,
        seed: options.integer(&SEED),
    }))
}

fn train(call: &Call) -> Result<ModelId> {
    let mut training = Training::begin(call, &ANON_WALK)?;
    let plan = plan(&mut training.options)?;
    let job = &training.job;
    let collection = read_collection(job, call.text(0)?, &training.options)?;
    let graphs = &collection.graphs;
    training.finish(
        |digest| collection.digest(digest),
        |publisher| {
            let edges = graphs.iter().map(|graph| graph.ends.len()).sum();
            let mut notes =
                Notes::counts(&[("graphs", graphs.len()), ("edges", edges), ("skipped_rows", collection.skipped)]);
            let matrix = match &plan {
                Plan::Distribution(estimator) => {
                    let dim = estimator.patterns.count();
                    let found =
                        estimate(job, estimator, &collection, Matrix::bytes(graphs.len(), dim) + PUBLISH_BYTES)?;
                    notes.stats.insert("exact_graphs".into(), found.iter().filter(|graph| graph.exact).count().into());
                    let fill = |graph: usize, vector: &mut [f32]| {
                        found[graph]
                            .probabilities
                            .iter()
                            .for_each(|&(pattern, probability)| vector[pattern as usize] = probability as f32)
                    };
                    job.run(|watch| Ok(Matrix::build(graphs.len(), dim, watch, fill)?))?
                }
                Plan::Learning(learning) => {
                    job.need(learning.bytes(graphs) + PUBLISH_BYTES, "training")?;
                    let trained = job.run(|watch| Ok(learning.train(graphs, watch)?))?;
                    notes = notes.with_loss(trained.loss);
                    trained.vectors
                }
            };
            job.run(|watch| publisher.publish(vectors(&collection.model_keys(), &matrix), Links::None, notes, watch))
        },
    )
}
