//! ```sql
//! SELECT walk, step, node FROM walk_sample('edges', '{start: [42], walks: 3, length: 5}');
//! ```

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use rusqlite::types::Value;
use walkvec_engine::graph::NO_NODE;
use walkvec_engine::walk::{BATCH, WalkOptions, WalkPlan, Walker};
use walkvec_format::Keys;

use crate::call::Call;
use crate::error::Result;
use crate::job::{Job, Limits};
use crate::options::catalog::*;
use crate::options::{Options, Role};
use crate::selection::rows_in_set;
use crate::session::Session;
use crate::source::{read_graph, settle_prefixes};
use crate::sqlite::{Access, Body, Function, Rows, TableBody};
use crate::value::{count, key_value};

pub const FUNCTIONS: &[Function] = &[Function {
    name: "walk_sample",
    arguments: &["edges"],
    options: &[GRAPH_SOURCE, WALKING, &[&START], LONG_WORK],
    access: Access::Direct,
    body: Body::Table(&["walk", "step", "node"], TableBody::Stream(sample)),
}];

/// About this many steps are made at a time: on a worker, while SQLite takes the batch before.
const BATCH_STEPS: usize = 1 << 17;

pub fn walk_options(options: &Options) -> WalkOptions {
    WalkOptions {
        walks: options.integer(&WALKS),
        length: options.size(&LENGTH),
        p: options.real(&P),
        q: options.real(&Q),
        seed: options.integer(&SEED),
    }
}

fn sample(call: &Call) -> Result<Box<dyn Rows>> {
    let (mut options, job) = call.start()?;
    settle_prefixes(&mut options)?;
    let walk = walk_options(&options);
    // A join may give each row its own start or seed, and they all share one graph.
    let mut settings = options.with_role(Role::Result);
    settings.retain(|name, _| ![&SEED, &WALKS, &LENGTH].iter().any(|option| option.name == name));
    let settings = format!("{settings:?} {:?}", options.with_role(Role::Column));
    let graph = call.once(&[call.arguments[0], settings.as_str().into()], || {
        let source = read_graph(&job, call.text(0)?, &options)?;
        job.need(source.edges.bytes() + Walker::bytes(&source.edges, walk.q), "walking")?;
        let walker = job.run(|watch| Ok(Walker::new(&source.edges, walk.p, walk.q, watch)?))?;
        Ok((source.keys, walker))
    })?;
    let plan = call.once(call.arguments, || {
        let keys = &graph.0;
        let starts = options
            .given(&START)
            .map_or_else(|| Ok((0..keys.len() as u32).collect()), |set| rows_in_set(&job, "start", set, keys, ""))?;
        Ok(WalkPlan { starts, options: walk })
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
    graph: Arc<(Keys, Walker)>,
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
    fn take_batch(&mut self, session: &Session, first: u64) -> Result<()> {
        self.limits.check_time(self.started)?;
        let size = (BATCH_STEPS / self.length).max(1).next_multiple_of(BATCH) as u64;
        let sampler = |first: u64| {
            let (graph, plan) = (Arc::clone(&self.graph), Arc::clone(&self.plan));
            move || plan.sample(&graph.1, first..plan.count().min(first + size))
        };
        self.nodes =
            self.next_batch.take().map_or_else(sampler(first), |batch| batch.recv().expect("a worker stopped"));
        self.at = 0;
        if first + size < self.plan.count() {
            self.next_batch = Some(Job::new(session, "walk_sample", self.limits.clone()).spawn(sampler(first + size))?);
        }
        Ok(())
    }

    #[cold]
    fn next_walk(&mut self, session: &Session) -> Result<bool> {
        let walk = self.walk.map_or(0, |walk| walk + 1);
        (self.walk, self.step, self.at) = (Some(walk), 0, self.at + self.length);
        if self.at >= self.nodes.len() {
            self.take_batch(session, walk)?;
        }
        let nodes = self.nodes.get(self.at..self.at + self.length).unwrap_or_default();
        self.steps = nodes.partition_point(|&node| node != NO_NODE);
        Ok(self.steps > 0)
    }

    fn node(&self) -> Value {
        let (keys, nodes) = (&self.graph.0, &self.nodes[self.at..][..self.steps]);
        if self.step == 0 {
            // Touching the walk's keys together lets their cache misses overlap.
            nodes.iter().for_each(|&node| _ = std::hint::black_box(keys.get(node as usize)));
        }
        key_value(keys, nodes[self.step] as usize)
    }
}

impl Rows for Steps {
    fn advance(&mut self, session: &Session) -> Result<bool> {
        self.step += 1;
        if self.step < self.steps { Ok(true) } else { self.next_walk(session) }
    }

    fn cell(&self, column: usize) -> Value {
        match column {
            0 => Value::Integer(self.walk.unwrap_or(0) as i64),
            1 => count(self.step),
            _ => self.node(),
        }
    }
}
