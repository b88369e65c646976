//! ```sql
//! SELECT walk, step, node FROM walk_sample('edges', '{start: [42], walks: 3, length: 5}');
//! ```

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use rusqlite::types::Value;
use walkvec_engine::graph::NO_NODE;
use walkvec_engine::memory::Buffer;
use walkvec_engine::walk::{BATCH, WalkPlan, Walker};

use crate::adapter::{Access, Body, Call, Caller, Function, Rows, TableBody};
use crate::error::Result;
use crate::methods::walk_options;
use crate::model::rows_in_set;
use crate::options::catalog::{GRAPH_SOURCE, LENGTH, LONG_WORK, P, Q, SEED, START, WALKS};
use crate::runtime::{CountedKeys, Job, Limits};
use crate::source::{EdgeReading, GraphSource, Input};
use crate::sqlite::value::{count, key_value};

pub const FUNCTIONS: &[Function] = &[Function {
    name: "walk_sample",
    arguments: &["edges"],
    options: &[
        GRAPH_SOURCE,
        &[&WALKS, &LENGTH, &P, &Q, &SEED, &START],
        LONG_WORK,
    ],
    access: Access::Direct,
    body: Body::Table(&["walk", "step", "node"], TableBody::Stream(sample)),
}];

/// About this many steps are made at a time: on a worker, while SQLite takes the batch before.
const BATCH_STEPS: usize = 1 << 17;

/// A statement may walk on this many graphs by turns without reading any twice.
const KEPT_GRAPHS: usize = 8;

/// All that a [`WalkedGraph`] depends on. A join may give each row its own start or seed, and they share one graph.
#[derive(PartialEq)]
struct GraphRequest {
    source: String,
    reading: EdgeReading,
    p: f64,
    q: f64,
}

struct WalkedGraph {
    keys: CountedKeys,
    walker: Walker,
}

impl WalkedGraph {
    fn read(job: &Job, request: &GraphRequest) -> Result<Self> {
        let source = GraphSource::read(job, &[&request.source], &request.reading)?;
        let walker =
            job.run(|watch| Ok(Walker::new(&source.edges, request.p, request.q, watch)?))?;
        Ok(Self {
            keys: source.keys,
            walker,
        })
    }
}

fn sample(call: &Call) -> Result<Box<dyn Rows>> {
    let (mut options, job) = call.start()?;
    let walk = walk_options(&options);
    let request = GraphRequest {
        source: call.text(0)?.to_owned(),
        reading: EdgeReading::new(&mut options)?,
        p: walk.p,
        q: walk.q,
    };
    let graph = call.latest(KEPT_GRAPHS, request, |request| {
        WalkedGraph::read(&job, request)
    })?;
    let plan = call.once(call.arguments, || {
        let starts = match options.given(&START) {
            Some(set) => rows_in_set(&job, "start", set, &graph.keys, "")?,
            None => job.here(|| Ok(Buffer::collect(0..graph.keys.len() as u32)?))?,
        };
        Ok(WalkPlan {
            starts,
            options: walk,
        })
    })?;
    let length = walk.length;
    Ok(Box::new(Steps {
        graph,
        plan,
        length,
        limits: job.limits(),
        started: Instant::now(),
        nodes: Vec::new(),
        next_batch: None,
        at: 0,
        walk: None,
        step: 0,
        steps: 0,
    }))
}

struct Steps {
    graph: Arc<WalkedGraph>,
    plan: Arc<WalkPlan>,
    length: usize,
    limits: Limits,
    started: Instant,
    /// A batch of walks, and where the current one starts in it.
    nodes: Vec<u32>,
    at: usize,
    next_batch: Option<Receiver<Vec<u32>>>,
    walk: Option<u64>,
    step: usize,
    /// The current walk's length, which a dead end shortens.
    steps: usize,
}

impl Steps {
    /// Moves to the batch that starts with the walk `first`, and has the one after it made meanwhile.
    fn take_batch(&mut self, caller: Caller, first: u64) -> Result<()> {
        self.limits.check_time(self.started)?;
        let size = (BATCH_STEPS / self.length).max(1).next_multiple_of(BATCH) as u64;
        let sampler = |first: u64| {
            let graph = Arc::clone(&self.graph);
            let plan = Arc::clone(&self.plan);
            move || plan.sample(&graph.walker, first..plan.count().min(first + size))
        };
        self.nodes = self.next_batch.take().map_or_else(sampler(first), |batch| {
            batch.recv().expect("a worker stopped")
        });
        self.at = 0;
        if first + size < self.plan.count() {
            self.next_batch = Some(
                Job::new(
                    caller.host,
                    caller.session,
                    "walk_sample",
                    self.limits.clone(),
                )
                .spawn(sampler(first + size))?,
            );
        }
        Ok(())
    }

    #[cold]
    fn next_walk(&mut self, caller: Caller) -> Result<bool> {
        let walk = self.walk.map_or(0, |walk| walk + 1);
        self.walk = Some(walk);
        self.step = 0;
        self.at += self.length;
        if self.at >= self.nodes.len() {
            self.take_batch(caller, walk)?;
        }
        let nodes = self
            .nodes
            .get(self.at..self.at + self.length)
            .unwrap_or_default();
        self.steps = nodes.partition_point(|&node| node != NO_NODE);
        Ok(self.steps > 0)
    }

    fn node(&self) -> Value {
        let keys = &self.graph.keys;
        let nodes = &self.nodes[self.at..][..self.steps];
        if self.step == 0 {
            // Touching the walk's keys together lets their cache misses overlap.
            nodes
                .iter()
                .for_each(|&node| _ = std::hint::black_box(keys.get(node as usize)));
        }
        key_value(keys, nodes[self.step] as usize)
    }
}

impl Rows for Steps {
    fn advance(&mut self, caller: Caller) -> Result<bool> {
        self.step += 1;
        if self.step < self.steps {
            Ok(true)
        } else {
            self.next_walk(caller)
        }
    }

    fn cell(&self, column: usize) -> Value {
        match column {
            0 => Value::Integer(self.walk.unwrap_or(0) as i64),
            1 => count(self.step),
            _ => self.node(),
        }
    }
}
