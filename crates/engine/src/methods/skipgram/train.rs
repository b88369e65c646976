//! Training every node, in 16-bit integers.

use super::corpus::{Corpus, TRACKS, Token};
use super::settings::{SkipGram, task_count};
use super::start::first_vector;
use super::tile::TileTask;
use super::{fold_in, tile};
use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::memory::Claim;
use crate::methods::nodes::{NodeTrainer, NodeVectors};
use crate::runtime::random::{Purpose, Random};
use crate::simd::fixed::LIMIT;
use crate::simd::math::nearest;
use crate::training::rounds;
use crate::walk::{BATCH, WalkOptions, WalkPlan, Walker};
use crate::{Base, Result, Trained, Watch};

/// The share of the learning rate with which a base's vectors go on training. At the full rate, the
/// first steps would scramble their space.
const WARM_RATE: f32 = 0.3;

impl NodeTrainer for SkipGram {
    fn dim(&self) -> usize {
        self.dim
    }

    fn train(
        &self,
        edges: &Edges,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Trained<NodeVectors>> {
        if let Some(base) = base.filter(|base| base.frozen) {
            return fold_in::train(edges, self, base, watch);
        }
        let walker = Walker::endless(edges, self.walk.p, self.walk.q, watch)?;
        let mut table = self.first_table(edges.nodes, &walker, base, watch)?;
        let starts = Random::new(self.walk.seed, Purpose::Order, 0)
            .permutation(edges.nodes)
            .into();
        let plan = WalkPlan {
            starts,
            options: WalkOptions {
                walks: self.walk.walks * self.epochs,
                ..self.walk
            },
        };

        let count = task_count(edges.nodes);
        let _tracks = Claim::new(count * self.track_bytes())?;
        let tasks = (0..count)
            .map(|task| TileTask::new(Corpus::new(&walker, &plan, task, count), self))
            .collect();
        let mut optimiser = self.optimiser();
        optimiser.rate *= self.unit() * if base.is_some() { WARM_RATE } else { 1.0 };
        optimiser.damping *= self.gradient_unit() * self.gradient_unit();
        let loss = rounds::train(&mut table, tasks, optimiser, watch)?;
        Ok(Trained {
            vectors: NodeVectors::Integers {
                table,
                unit: self.unit(),
            },
            loss,
        })
    }
}

impl SkipGram {
    fn first_table(
        &self,
        nodes: usize,
        walker: &Walker,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Matrix<i16>> {
        let unit = self.unit();
        let limit = f32::from(LIMIT);
        Matrix::build(nodes, self.dim, watch, |node, levels| {
            let mut vector = vec![0.0; self.dim];
            first_vector(walker, self, base, node, &mut vector);
            levels
                .iter_mut()
                .zip(vector)
                .for_each(|(level, value)| *level = nearest((value * unit).clamp(-limit, limit)));
        })
    }

    /// The most that one task's tracks grow to: a walk left in each and a new batch, in lists that double.
    fn track_bytes(&self) -> usize {
        2 * (TRACKS + BATCH) * self.walk.length * size_of::<Token>()
    }

    /// About the most memory that training without a base will take, beyond the edges.
    pub fn forecast_bytes(&self, edges: &Edges) -> usize {
        let tasks = task_count(edges.nodes);
        let walking = Walker::forecast_bytes(edges, self.walk.q)
            + edges.nodes * size_of::<u32>()
            + tasks * self.track_bytes();
        rounds::forecast_bytes::<i16>(edges.nodes, self.dim, tasks * tile::capacity(self)) + walking
    }
}
