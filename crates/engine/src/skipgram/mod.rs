//! node2vec: skip-gram with negative sampling over random walks.
//!
//! The loss of a pair of nodes u, v within a window is `-ln σ(u·v - b) - Σ ln σ(b - u·n)`, over
//! `negatives` nodes n, with the constant b = ln `negatives`. A window looks both ways, so the
//! counts being fitted are symmetric, and one vector serves a node as centre and as context.

mod clique;
mod corpus;
mod tile;

use corpus::Corpus;
use tile::TileTask;

use crate::adagrad::Optimiser;
use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::random::{Purpose, Random};
use crate::walk::{WalkOptions, WalkPlan, Walker};
use crate::{Result, Trained, Watch, knob, rounds};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub walk: WalkOptions,
    pub dim: usize,
    pub window: usize,
    pub negatives: usize,
    pub epochs: u64,
    pub learning_rate: f32,
}

impl Options {
    /// The tokens that are within one window of each other.
    fn run(&self) -> usize {
        self.walk.length.min(self.window + 1)
    }
}

fn task_count(nodes: usize) -> usize {
    (nodes / knob("PER", 1024.0) as usize).next_power_of_two().clamp(2, 64)
}

pub fn train(edges: &Edges, options: &Options, watch: &Watch) -> Result<Trained> {
    let walker = Walker::new(edges, options.walk.p, options.walk.q, watch)?;
    let starts = Random::new(options.walk.seed, Purpose::Order, 0).permutation(edges.nodes);
    let plan = WalkPlan { starts, options: WalkOptions { walks: options.walk.walks * options.epochs, ..options.walk } };
    let mut vectors = Matrix::random(edges.nodes, options.dim, knob("INIT", 0.5) / (options.dim as f32).sqrt(), options.walk.seed, watch)?;
    let count = task_count(edges.nodes);
    let tasks = (0..count).map(|task| TileTask::new(Corpus::new(&walker, &plan, task, count), options)).collect();
    let optimiser = Optimiser { rate: options.learning_rate, damping: knob("DAMP", 1.0), trainable: None, unit_rows: 0 };
    let loss = rounds::train(&mut vectors, tasks, optimiser, watch)?;
    Ok(Trained { vectors, loss })
}
