//! ```sql
//! CREATE TABLE parts AS SELECT * FROM kg_split('facts');
//! SELECT transe_train('SELECT * FROM parts WHERE split = ''train''', '{name: "kg"}');
//! SELECT mrr FROM kg_evaluate('kg', 'SELECT * FROM parts WHERE split = ''test''');
//! ```

use std::collections::BTreeMap;

use rusqlite::types::Value;
use walkvec_engine::knowledge::{self, Facts, Loss, Metrics, Shape, Triple};
use walkvec_engine::matrix::Matrix;
use walkvec_format::{Keys, Links, ModelId};

use crate::call::Call;
use crate::error::{Result, bail};
use crate::model::Knowledge;
use crate::options::catalog::*;
use crate::options::{Opt, Options};
use crate::source::{TripleSource, read_asked_triples, read_triples};
use crate::sqlite::{Access, Body, Function, Grid, TableBody};
use crate::training::{Method, Notes, PUBLISH_BYTES, Training, train_once, vectors};
use crate::value::{count, key_value, real};

pub const TRANSE: Method = Method { name: "transe", revision: 1 };
pub const ROTATE: Method = Method { name: "rotate", revision: 1 };
pub const COMPLEX: Method = Method { name: "complex", revision: 1 };

const COMMON: &[&Opt] = &[&DIM, &EPOCHS, &NEGATIVES, &LEARNING_RATE, &SEED, &NAME, &KEEP];

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "transe_train",
        arguments: &["triples"],
        options: &[TRIPLE_SOURCE, COMMON, &[&NORM, &LOSS, &MARGIN, &TEMPERATURE], REFRESH, LONG_WORK],
        access: Access::Direct,
        body: Body::Scalar(|call| train_once(call, || train(call, &TRANSE))),
    },
    Function {
        name: "rotate_train",
        arguments: &["triples"],
        options: &[TRIPLE_SOURCE, COMMON, &[&MARGIN, &TEMPERATURE], REFRESH, LONG_WORK],
        access: Access::Direct,
        body: Body::Scalar(|call| train_once(call, || train(call, &ROTATE))),
    },
    Function {
        name: "complex_train",
        arguments: &["triples"],
        options: &[TRIPLE_SOURCE, COMMON, &[&REGULARIZATION], REFRESH, LONG_WORK],
        access: Access::Direct,
        body: Body::Scalar(|call| train_once(call, || train(call, &COMPLEX))),
    },
    Function {
        name: "kg_split",
        arguments: &["triples"],
        options: &[TRIPLE_SOURCE, &[&VALID, &TEST, &SEED], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(&["head", "relation", "tail", "split"], TableBody::Whole(split)),
    },
    Function {
        name: "kg_evaluate",
        arguments: &["model", "triples"],
        options: &[TRIPLE_SOURCE, &[&FILTER, &BY_RELATION, &EXCLUDE_SELF], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(
            &["relation", "mrr", "mean_rank", "hits1", "hits3", "hits10", "triples", "skipped"],
            TableBody::Whole(evaluate),
        ),
    },
];

fn shape(source: &TripleSource) -> Shape {
    Shape { entities: source.entities.len(), relations: source.relations.len(), triples: source.triples.len() }
}

/// Fills in the defaults, each of which follows from the graph's size and the options before it.
fn settings(method: &Method, options: &mut Options, shape: Shape) -> Result<knowledge::Options> {
    let kind = knowledge::Method::named(method.name, options.integer(&NORM)).expect("it is a knowledge-graph method");
    let loss = match options.choice(&LOSS, &[false, true]) {
        true => options.exclude(&[&TEMPERATURE], "to the margin loss").map(|()| Loss::Margin { margin: 0.0 })?,
        false => kind.default_loss(shape),
    };
    let mut real = |option: &Opt, default: f32| {
        options.default_to(option, short(default));
        options.real(option) as f32
    };
    let loss = match loss {
        Loss::Adversarial { margin, temperature } => {
            Loss::Adversarial { margin: real(&MARGIN, margin), temperature: real(&TEMPERATURE, temperature) }
        }
        Loss::Margin { .. } => Loss::Margin { margin: real(&MARGIN, kind.default_unit_margin()) },
        Loss::Softmax => Loss::Softmax,
    };
    let defaults = knowledge::Options::defaults(kind, loss, shape, options.given(&DIM).map(|_| options.size(&DIM)));
    if kind.is_complex() && defaults.dim % 2 == 1 {
        bail!("the option `dim` counts floats, two to a complex number, so it must be even");
    }
    options.default_to(&DIM, defaults.dim);
    options.default_to(&EPOCHS, defaults.epochs);
    options.default_to(&NEGATIVES, defaults.negatives);
    options.default_to(&LEARNING_RATE, short(defaults.learning_rate));
    options.default_to(&REGULARIZATION, short(defaults.regularization));
    Ok(knowledge::Options {
        epochs: options.integer(&EPOCHS),
        negatives: options.size(&NEGATIVES),
        learning_rate: options.real(&LEARNING_RATE) as f32,
        regularization: options.real(&REGULARIZATION) as f32,
        seed: options.integer(&SEED),
        ..defaults
    })
}

/// A default as a user would type it, so that typing it gives the same id.
fn short(value: f32) -> f64 {
    format!("{value:.2e}").parse().expect("it is a number")
}

fn train(call: &Call, method: &Method) -> Result<ModelId> {
    let mut training = Training::begin(call, method)?;
    let source = read_triples(&training.job, call.text(0)?, &training.options)?;
    let shape = shape(&source);
    let settings = settings(method, &mut training.options, shape)?;
    let (job, TripleSource { entities, relations, triples, .. }) = (&training.job, &source);
    training.finish(
        |digest| source.digest(digest),
        |publisher| {
            let base_bytes = training.base.as_ref().map_or(0, |base| Matrix::bytes(base.manifest().keys, settings.dim));
            job.need(entities.bytes() as u64 + settings.bytes(shape) + base_bytes + PUBLISH_BYTES, "training")?;
            let old = match &training.base {
                Some(base) => Some([
                    training.inherit(base.embeddings(job)?, entities)?,
                    training.inherit(base.relations(job)?, relations)?,
                ]),
                None => None,
            };
            job.run(|watch| {
                let (trained, relation_vectors) = knowledge::train(
                    shape,
                    triples,
                    &settings,
                    old.as_ref().map(|old| old.each_ref().map(|old| old.base())),
                    watch,
                )?;
                let counts = [
                    ("entities", shape.entities),
                    ("relations", shape.relations),
                    ("triples", shape.triples),
                    ("skipped_rows", source.skipped),
                ];
                let links = Links::Triples { triples, relations: vectors(relations, &relation_vectors) };
                publisher.publish(
                    vectors(entities, &trained.vectors),
                    links,
                    Notes::counts(&counts).with_loss(trained.loss),
                    watch,
                )
            })
        },
    )
}

fn split(call: &Call) -> Result<Grid> {
    let (options, job) = call.start()?;
    let source = read_triples(&job, call.text(0)?, &options)?;
    let (shares, seed) = ([options.real(&VALID), options.real(&TEST)], options.integer(&SEED));
    job.need(36 * source.triples.len() as u64, "splitting")?;
    let parts = job.run(|watch| Ok(knowledge::split(shape(&source), &source.triples, shares, seed, watch)?))?;
    Ok(Grid::new(parts.len(), move |row, column| match column {
        0 | 2 => key_value(&source.entities, source.triples[row][column] as usize),
        1 => key_value(&source.relations, source.triples[row][column] as usize),
        _ => Value::Text(["train", "valid", "test"][parts[row] as usize].into()),
    }))
}

/// Each of a source's triples in the model's rows, if the model has all three of its names.
fn in_model(source: &TripleSource, model: Knowledge) -> Vec<Option<Triple>> {
    let rows =
        |keys: &Keys, known: &Keys| keys.iter().map(|key| known.find(key).map(|row| row as u32)).collect::<Vec<_>>();
    let (entities, relations) = (rows(&source.entities, model.entities), rows(&source.relations, model.relations));
    source
        .triples
        .iter()
        .map(|&[head, relation, tail]| {
            Some([entities[head as usize]?, relations[relation as usize]?, entities[tail as usize]?])
        })
        .collect()
}

fn evaluate(call: &Call) -> Result<Grid> {
    let (model, (options, job)) = (call.model(0)?, call.start()?);
    let knowledge = model.knowledge(&job)?;
    let source = read_asked_triples(&job, call.text(1)?, &options)?;
    let filter = options.text(&FILTER).map(|filter| read_asked_triples(&job, filter, &options)).transpose()?;
    let trained_on = model.manifest().stats.get("triples").and_then(serde_json::Value::as_u64).unwrap_or(0) as usize;
    job.need(
        2 * Facts::bytes(
            knowledge.entities.len(),
            trained_on + 3 * source.triples.len() + filter.as_ref().map_or(0, |filter| filter.triples.len()),
        ),
        "evaluating",
    )?;

    let own = model.self_answers(&job, options.given_flag(&EXCLUDE_SELF))?;
    let (found, ranks) = job.run(|watch| {
        let found = in_model(&source, knowledge);
        let tests: Vec<Triple> = found.iter().flatten().copied().collect();
        let mut known = model.triples(watch)?;
        let leaked = tests.iter().filter(|test| known.binary_search(test).is_ok()).count();
        if leaked > 0 {
            bail!(
                "the model was trained on {leaked} of these {} triples, which would inflate its scores; \
                 hold triples out with kg_split",
                found.len()
            );
        }
        known.extend(&tests);
        known.extend(filter.iter().flat_map(|filter| in_model(filter, knowledge)).flatten());
        let ranks = knowledge::ranks(
            knowledge.scorer,
            &tests,
            &Facts::new(knowledge.entities.len(), &known, watch)?,
            &own,
            watch,
        )?;
        Ok((found, ranks))
    })?;

    // For each row of the result: its ranks, and its skipped triples.
    let mut groups: BTreeMap<Option<u32>, (Vec<f64>, usize)> = BTreeMap::new();
    let (by_relation, mut ranks) = (options.flag(&BY_RELATION), ranks.into_iter());
    for (triple, found) in source.triples.iter().zip(found) {
        let group = groups.entry(by_relation.then_some(triple[1])).or_default();
        match found.and_then(|_| ranks.next()) {
            Some(both) => group.0.extend(both),
            None => group.1 += 1,
        }
    }
    let row = |(relation, (ranks, skipped)): (Option<u32>, (Vec<f64>, usize))| {
        let [mrr, mean_rank, hits1, hits3, hits10] = Metrics::of(&ranks, knowledge.entities.len())
            .map_or([const { Value::Null }; 5], |Metrics { mrr, mean_rank, hits }| {
                [mrr, mean_rank, hits[0], hits[1], hits[2]].map(real)
            });
        [
            relation.map_or(Value::Null, |row| key_value(&source.relations, row as usize)),
            mrr,
            mean_rank,
            hits1,
            hits3,
            hits10,
            count(ranks.len() / 2),
            count(skipped),
        ]
    };
    Ok(Grid::of(groups.into_iter().map(row).collect()))
}
