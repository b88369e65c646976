//! ```sql
//! SELECT node2vec_train('friendships', '{name: "people", p: 0.5, q: 2}');
//! SELECT * FROM graph_stats('friendships');
//! ```

use rusqlite::types::Value;
use walkvec_engine::graph::Graph;
use walkvec_engine::matrix::Matrix;
use walkvec_engine::skipgram::{self, NodeVectors};
use walkvec_format::{Keys, Links, ModelId, VectorSource};

use super::walks::walk_options;
use crate::call::Call;
use crate::error::{Result, bail};
use crate::options::Options;
use crate::options::catalog::*;
use crate::source::{EdgeSource, read_graph, settle_prefixes};
use crate::sqlite::{Access, Body, Function, Grid, TableBody};
use crate::training::{Method, Notes, PUBLISH_BYTES, Training, train_once};
use crate::value::count;

pub const NODE2VEC: Method = Method { name: "node2vec", revision: 3 };

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "node2vec_train",
        arguments: &["edges"],
        options: &[GRAPH_SOURCE, WALKING, SKIP_GRAM, &[&NAME, &KEEP], REFRESH, LONG_WORK],
        access: Access::Direct,
        body: Body::Scalar(|call| train_once(call, || train(call))),
    },
    Function {
        name: "graph_stats",
        arguments: &["edges"],
        options: &[GRAPH_SOURCE, WALKING, SKIP_GRAM, &[&NAME, &KEEP], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(
            &["nodes", "edges", "sinks", "self_loops", "max_degree", "skipped_rows", "columns", "train_bytes"],
            TableBody::Whole(stats),
        ),
    },
];

pub fn skipgram_options(options: &mut Options) -> Result<skipgram::Options> {
    options.default_to(&LEARNING_RATE, skipgram::DEFAULT_LEARNING_RATE);
    if options.size(&LENGTH) < 2 {
        bail!("the option `length` must be at least 2 for training, since it counts nodes");
    }
    if options.integer(&WALKS) * options.integer(&EPOCHS) > u32::MAX.into() {
        bail!("`walks` times `epochs` must be at most {}", u32::MAX);
    }
    Ok(skipgram::Options {
        walk: walk_options(options),
        dim: options.size(&DIM),
        window: options.size(&WINDOW),
        negatives: options.size(&NEGATIVES),
        epochs: options.integer(&EPOCHS),
        learning_rate: options.real(&LEARNING_RATE) as f32,
    })
}

/// The peak memory of training on `source`.
pub fn train_bytes(source: &EdgeSource, settings: &skipgram::Options) -> u64 {
    source.keys.bytes() as u64 + source.edges.bytes() + settings.bytes(&source.edges) + PUBLISH_BYTES
}

struct Keyed<'a>(&'a Keys, NodeVectors);

impl VectorSource for Keyed<'_> {
    fn keys(&self) -> &Keys {
        self.0
    }

    fn dim(&self) -> usize {
        self.1.dim()
    }

    fn copy_row(&self, row: usize, vector: &mut [f32]) {
        self.1.copy_row(row, vector);
    }
}

fn train(call: &Call) -> Result<ModelId> {
    let mut training = Training::begin(call, &NODE2VEC)?;
    let settings = skipgram_options(&mut training.options)?;
    let job = &training.job;
    let source = read_graph(job, call.text(0)?, &training.options)?;
    let EdgeSource { keys, edges, .. } = &source;
    training.finish(
        |digest| source.digest(digest),
        |publisher| {
            let frozen_rows = if training.options.flag(&FREEZE) { edges.nodes } else { 0 };
            let float_rows = training.base.as_ref().map_or(0, |base| base.manifest().keys + frozen_rows);
            job.need(train_bytes(&source, &settings) + Matrix::bytes(float_rows, settings.dim), "training")?;
            let old = training.base.as_ref().map(|base| training.inherit(base.embeddings(job)?, keys)).transpose()?;
            job.run(|watch| {
                let trained = skipgram::train(edges, &settings, old.as_ref().map(|old| old.base()), watch)?;
                let counts = Notes::counts(&[
                    ("nodes", edges.nodes),
                    ("edges", edges.ends.len()),
                    ("skipped_rows", source.skipped),
                ]);
                let notes = Notes { prefixes: source.prefixes.clone(), ..counts.with_loss(trained.loss) };
                publisher.publish(
                    Keyed(keys, trained.vectors),
                    Links::Edges { ends: &edges.ends, weights: edges.weights.as_deref() },
                    notes,
                    watch,
                )
            })
        },
    )
}

fn stats(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let settings = skipgram_options(&mut options)?;
    settle_prefixes(&mut options)?;
    let source = read_graph(&job, call.text(0)?, &options)?;
    let edges = &source.edges;
    job.need(edges.bytes() + Graph::bytes(edges), "counting")?;
    let (sinks, self_loops, max_degree) = job.run(|watch| {
        let graph = Graph::new(edges, watch)?;
        let degrees = (0..edges.nodes as u32).map(|node| graph.degree(node));
        Ok((
            degrees.clone().filter(|&degree| degree == 0).count(),
            edges.ends.iter().filter(|[src, dst]| src == dst).count(),
            degrees.max().unwrap_or(0),
        ))
    })?;
    let columns: serde_json::Value = source.columns.iter().cloned().collect();
    Ok(Grid::of(vec![[
        count(edges.nodes),
        count(edges.ends.len()),
        count(sinks),
        count(self_loops),
        count(max_degree),
        count(source.skipped),
        Value::Text(columns.to_string()),
        count(train_bytes(&source, &settings) as usize),
    ]]))
}
