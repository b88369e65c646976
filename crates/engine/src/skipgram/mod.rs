//! node2vec: skip-gram with negative sampling over random walks.
//!
//! The loss of two nodes u, v within a window is `-ln σ(u·v - b) - Σ ln σ(b - u·n)`, over
//! `negatives` nodes n, with a constant b. A window looks both ways, so the counts being fitted are
//! symmetric, and one vector serves a node both as centre and as context.

mod clique;
mod corpus;
mod fold_in;
mod tile;

use corpus::{Corpus, TRACKS};
use tile::TileTask;

use crate::adagrad::Optimiser;
use crate::graph::{Edges, Graph};
use crate::matrix::Matrix;
use crate::random::{Purpose, Random};
use crate::simd::add_scaled;
use crate::walk::{WalkOptions, WalkPlan, Walker};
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

    /// The most memory that training takes, beyond the edges.
    pub fn bytes(&self, edges: &Edges) -> u64 {
        let tasks = task_count(edges.nodes);
        let tracks = (tasks * TRACKS * self.walk.length * 32) as u64;
        Walker::bytes(edges, self.walk.q)
            + 4 * edges.nodes as u64
            + tracks
            + rounds::bytes(edges.nodes, self.dim, tasks * TRACKS * self.run())
    }
}

/// A round sees about a fifth of the nodes at most: more would make its gradients stale.
fn task_count(nodes: usize) -> usize {
    (nodes / 1024).next_power_of_two().clamp(2, crate::team::MAX_ITEMS)
}

pub fn train(edges: &Edges, options: &Options, base: Option<Base>, watch: &Watch) -> Result<Trained> {
    if let Some(base) = base.filter(|base| base.frozen) {
        return fold_in::train(edges, options, base, watch);
    }
    let walker = Walker::new(edges, options.walk.p, options.walk.q, watch)?;
    let mut vectors = first_vectors(walker.graph(), options, base, watch)?;
    let starts = Random::new(options.walk.seed, Purpose::Order, 0).permutation(edges.nodes);
    let plan = WalkPlan { starts, options: WalkOptions { walks: options.walk.walks * options.epochs, ..options.walk } };
    let count = task_count(edges.nodes);
    let tasks = (0..count).map(|task| TileTask::new(Corpus::new(&walker, &plan, task, count), options)).collect();
    let mut optimiser = options.optimiser();
    if base.is_some() {
        optimiser.rate *= WARM_RATE;
    }
    let loss = rounds::train(&mut vectors, tasks, optimiser, watch)?;
    Ok(Trained { vectors, loss })
}

/// Small random vectors. With a base, a node starts at its old vector, or else among its neighbours'.
fn first_vectors(graph: &Graph, options: &Options, base: Option<Base>, watch: &Watch) -> Result<Matrix> {
    Matrix::build(graph.nodes(), options.dim, watch, |node, vector| {
        if let Some(old) = base.and_then(|base| base.vector(node)) {
            return vector.copy_from_slice(old);
        }
        Random::new(options.walk.seed, Purpose::Init, node as u64).fill(vector, 0.5 / (options.dim as f32).sqrt());
        let known: Vec<&[f32]> = base
            .iter()
            .flat_map(|base| graph.neighbours(node as u32).iter().filter_map(|&other| base.vector(other as usize)))
            .collect();
        if !known.is_empty() {
            vector.fill(0.0);
            known.iter().for_each(|old| add_scaled(vector, 1.0 / known.len() as f32, old));
        }
    })
}

#[cfg(test)]
mod tests;
