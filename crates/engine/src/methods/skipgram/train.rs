//! node2vec: skip-gram with negative sampling over random walks.
//!
//! The loss of two nodes u, v within a window is `-ln σ(u·v - b) - Σ ln σ(b - u·n)`, over
//! `negatives` nodes n, with a constant b. A window looks both ways, so the counts being fitted are
//! symmetric, and one vector serves a node both as centre and as context.

mod clique;
mod corpus;
mod fold_in;
mod node_vectors;
mod tile;

use corpus::{Corpus, TRACKS};
pub use node_vectors::NodeVectors;
use tile::TileTask;

use crate::adagrad::Optimiser;
use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::random::{Purpose, Random};
use crate::simd::add_scaled;
use crate::simd::fixed::LIMIT;
use crate::simd::math::nearest;
use crate::walk::{BATCH, WalkOptions, WalkPlan, Walker};
use crate::{Base, Result, Trained, Watch, rounds};

pub const DEFAULT_LEARNING_RATE: f64 = 0.25;
/// The share of the learning rate with which a base's vectors go on training. At the full rate, the
/// first steps would scramble their space.
const WARM_RATE: f32 = 0.3;
/// Each visit adds half this times the node's squared length to a loss in which its positives count for 1.
const DECAY: f32 = 0.015;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// A walk has at least two nodes.
    pub walk: WalkOptions,
    pub dim: usize,
    pub window: usize,
    pub negatives: usize,
    /// Each draws new walks.
    pub epochs: u64,
    pub learning_rate: f32,
}

impl Options {
    /// The tokens that are within one window of each other.
    fn run(&self) -> usize {
        self.walk.length.min(self.window + 1)
    }

    /// The b of the loss. With ln `negatives`, a product estimates the pair's mutual information. The
    /// excess gives all vectors a common part, through which one table can make a pair unlikely.
    fn shift(&self) -> f32 {
        libm::logf(self.negatives as f32) + 1.5
    }

    /// Training holds coordinates as integers, in which this stands for 1. The limit on them is then
    /// 11/√dim, so that a vector of the usual length, 1 to 3, fits easily and has about ten bits.
    fn unit(&self) -> f32 {
        4096.0 * (self.dim as f32 / 128.0).sqrt()
    }

    /// A gradient of 1, as a tile gives it.
    fn gradient_unit(&self) -> f32 {
        self.unit() * clique::SLOPE_UNIT / 65_536.0
    }

    /// The rate is a coordinate's step at dim 128. At any other dim a step has the same length.
    fn optimiser(&self) -> Optimiser<'static> {
        let per_coordinate = 128.0 / self.dim as f32;
        Optimiser {
            rate: self.learning_rate * per_coordinate.sqrt(),
            damping: 0.3 * per_coordinate,
            trainable: None,
            unit_rows: 0,
        }
    }

    /// The most memory that training takes, beyond the edges. With a frozen base, add a table of floats.
    pub fn bytes(&self, edges: &Edges) -> u64 {
        let tasks = task_count(edges.nodes);
        let tracks = (tasks * (TRACKS + BATCH) * self.walk.length * 16) as u64;
        let walking = Walker::endless_bytes(edges, self.walk.q) + 4 * edges.nodes as u64 + tracks;
        rounds::bytes::<i16>(edges.nodes, self.dim, tasks * tile::capacity(self)) + walking
    }
}

/// A round sees about a fifth of the nodes at most: more would make its gradients stale. With over
/// 32 tasks, its rows would leave the cache before they are stepped.
fn task_count(nodes: usize) -> usize {
    (nodes / 1024).next_power_of_two().clamp(2, 32)
}

pub fn train(edges: &Edges, options: &Options, base: Option<Base>, watch: &Watch) -> Result<Trained<NodeVectors>> {
    if let Some(base) = base.filter(|base| base.frozen) {
        return fold_in::train(edges, options, base, watch);
    }
    let walker = Walker::endless(edges, options.walk.p, options.walk.q, watch)?;
    let (unit, limit) = (options.unit(), f32::from(LIMIT));
    let mut table = Matrix::build(edges.nodes, options.dim, watch, |node, levels| {
        let mut vector = vec![0.0; options.dim];
        first_vector(&walker, options, base, node, &mut vector);
        levels.iter_mut().zip(vector).for_each(|(level, value)| *level = nearest((value * unit).clamp(-limit, limit)));
    })?;
    let starts = Random::new(options.walk.seed, Purpose::Order, 0).permutation(edges.nodes);
    let plan = WalkPlan { starts, options: WalkOptions { walks: options.walk.walks * options.epochs, ..options.walk } };
    let count = task_count(edges.nodes);
    let tasks = (0..count).map(|task| TileTask::new(Corpus::new(&walker, &plan, task, count), options)).collect();
    let mut optimiser = options.optimiser();
    optimiser.rate *= unit * if base.is_some() { WARM_RATE } else { 1.0 };
    optimiser.damping *= options.gradient_unit() * options.gradient_unit();
    let loss = rounds::train(&mut table, tasks, optimiser, watch)?;
    Ok(Trained { vectors: NodeVectors::Integers { table, unit }, loss })
}

/// A small random vector. With a base, a node starts at its old vector, or else among its neighbours'.
fn first_vector(walker: &Walker, options: &Options, base: Option<Base>, node: usize, vector: &mut [f32]) {
    if let Some(old) = base.and_then(|base| base.vector(node)) {
        return vector.copy_from_slice(old);
    }
    Random::new(options.walk.seed, Purpose::Init, node as u64).fill(vector, 0.5 / (options.dim as f32).sqrt());
    let known: Vec<&[f32]> = base
        .iter()
        .flat_map(|base| walker.first_steps(node as u32).into_iter().filter_map(|other| base.vector(other as usize)))
        .collect();
    if !known.is_empty() {
        vector.fill(0.0);
        known.iter().for_each(|old| add_scaled(vector, 1.0 / known.len() as f32, old));
    }
}

#[cfg(test)]
mod tests;
