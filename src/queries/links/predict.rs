//! ```sql
//! SELECT src, dst, probability FROM link_predict('people', 'candidate_pairs');
//! SELECT operator, auc FROM link_evaluate('friendships');
//! ```

use rusqlite::types::Value;
use walkvec_engine::links::Links;
use walkvec_engine::links::operators::{Operator, Pairs};
use walkvec_engine::memory::Buffer;
use walkvec_engine::simd::math::sigmoid;

use super::asking::{AskedPairs, PAIR_SOURCE, recommender};
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::Result;
use crate::methods::{ANY_NODES, chosen_trainer};
use crate::model::{LoadedModel, targets_of};
use crate::options::catalog::{GRAPH_SOURCE, HOLDOUT, LONG_WORK, SEED};
use crate::options::{Choice, Options, Role, choice};
use crate::runtime::Job;
use crate::source::{EdgeReading, GraphSource};
use crate::sqlite::value::{key_value, real};

/// `None` is the blend of signals that suggestions use.
const OPERATOR: Choice<Option<Operator>> = choice!("operator", Role::Other, [
    "signals" => None,
    "hadamard" => Some(Operator::Hadamard),
    "concat" => Some(Operator::Concat),
    "average" => Some(Operator::Average),
    "l1" => Some(Operator::L1),
    "l2" => Some(Operator::L2),
]);

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "link_predict",
        arguments: &["model", "pairs"],
        options: &[PAIR_SOURCE, &[&OPERATOR.option, &SEED], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(&["src", "dst", "probability"], TableBody::Whole(predict)),
    },
    Function {
        name: "link_evaluate",
        arguments: &["edges"],
        options: &[
            GRAPH_SOURCE,
            ANY_NODES[0],
            ANY_NODES[1],
            &[&HOLDOUT],
            LONG_WORK,
        ],
        access: Access::Direct,
        body: Body::Table(&["operator", "auc"], TableBody::Whole(evaluate)),
    },
];

fn predict(call: &Call) -> Result<Grid> {
    let model = call.model(0)?;
    let (options, job) = call.start()?;
    let asked = AskedPairs::read(&job, call.text(1)?, &options, &model)?;
    let in_model = |&pair: &[u32; 2]| {
        let [src, dst] = asked.nodes(pair);
        Some([src?, dst?])
    };
    let known = job.here(|| {
        Ok(Buffer::collect(
            asked.ids.pairs.iter().filter_map(in_model),
        )?)
    })?;
    let found = match options.choice(&OPERATOR) {
        Some(operator) => by_operator(&model, &job, &options, operator, &known)?,
        None => by_signals(&model, &job, &options, &known)?,
    };
    let mut found = found.iter().copied();
    let each = asked
        .ids
        .pairs
        .iter()
        .map(|pair| in_model(pair).and_then(|_| found.next()));
    let probabilities = job.here(|| Ok(Buffer::collect(each)?))?;
    let ids = asked.ids;
    Ok(Grid::new(
        probabilities.len(),
        move |row, column| match column {
            0 => key_value(&ids.left, ids.pairs[row][0] as usize),
            1 => key_value(&ids.right, ids.pairs[row][1] as usize),
            _ => probabilities[row].map_or(Value::Null, real),
        },
    ))
}

fn by_signals(
    model: &LoadedModel,
    job: &Job,
    options: &Options,
    pairs: &[[u32; 2]],
) -> Result<Buffer<f32>> {
    let recommender = recommender(model, job, 0)?;
    let calibration = match model.link_index(job)?.calibration {
        Some(fitted) => fitted,
        None => {
            let stored = model.links(job)?;
            job.run(|watch| {
                Ok(recommender.calibrate(stored.links(), options.integer(&SEED), watch)?)
            })?
        }
    };
    let mut scores = job.run(|watch| Ok(recommender.score_pairs(pairs, watch)?))?;
    scores
        .iter_mut()
        .for_each(|score| *score = calibration.probability(*score));
    Ok(scores)
}

fn by_operator(
    model: &LoadedModel,
    job: &Job,
    options: &Options,
    operator: Operator,
    pairs: &[[u32; 2]],
) -> Result<Buffer<f32>> {
    let stored = model.links(job)?;
    let vectors = &model.embeddings(job)?.vectors;
    let seed = options.integer(&SEED);
    let mut logits = job.run(|watch| {
        Ok(Pairs::new(stored.links())?.predict(vectors, operator, pairs, seed, watch)?)
    })?;
    logits.iter_mut().for_each(|logit| *logit = sigmoid(*logit));
    Ok(logits)
}

fn evaluate(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let method = chosen_trainer(&mut options)?;
    let reading = EdgeReading::new(&mut options)?;
    let source = call.read::<GraphSource>(&job, &[call.text(0)?], reading.clone())?;
    job.run(|watch| {
        let is_target = targets_of(
            &source.keys,
            &source.edges,
            reading.prefixes.each_ref().map(String::as_str),
        )?;
        let links = Links {
            edges: &source.edges,
            is_target: is_target.as_deref(),
            times: None,
        };
        let trial = Pairs::new(links)?.hold_out(
            options.real(&HOLDOUT),
            options.integer(&SEED),
            &*method,
            watch,
        )?;
        let row = |name: &str, auc: f64| [Value::Text(name.into()), real(auc)];
        let mut rows = Vec::new();
        for &(name, operator) in OPERATOR.meanings {
            if let Some(operator) = operator {
                rows.push(row(name, trial.operator_auc(operator, watch)?));
            }
        }
        rows.push(row("common_neighbours", trial.neighbours_auc(watch)?));
        rows.push(row("popular", trial.popular_auc()));
        Ok(Grid::of(rows))
    })
}
