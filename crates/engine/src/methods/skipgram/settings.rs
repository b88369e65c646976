//! node2vec's settings, and the constants that follow from them.

use crate::training::adagrad::Optimiser;
use crate::walk::WalkOptions;

pub const DEFAULT_LEARNING_RATE: f64 = 0.25;
/// Each visit adds half this times the node's squared length to a loss in which its positives count for 1.
pub(super) const DECAY: f32 = 0.015;
/// A slope of 1 as a kernel's weight, and the most that a slope can be.
pub(super) const SLOPE_UNIT: f32 = i16::MAX as f32;
/// The constants below were measured at this dim, and are scaled to any other.
const USUAL_DIM: f32 = 128.0;

#[derive(Clone, Copy, Debug)]
pub struct SkipGram {
    /// A walk has at least two nodes.
    pub walk: WalkOptions,
    pub dim: usize,
    pub window: usize,
    pub negatives: usize,
    /// Each draws new walks.
    pub epochs: u64,
    pub learning_rate: f32,
}

impl SkipGram {
    /// The tokens that are within one window of each other.
    pub(super) fn run(&self) -> usize {
        self.walk.length.min(self.window + 1)
    }

    /// The b of the loss. With ln `negatives`, a product estimates the pair's mutual information. The
    /// excess gives all vectors a common part, through which one table can make a pair unlikely.
    pub(super) fn shift(&self) -> f32 {
        const EXCESS: f32 = 1.5;
        libm::logf(self.negatives as f32) + EXCESS
    }

    /// Training holds coordinates as integers, in which this stands for 1. The limit on them is then
    /// 11/√dim, so that a vector of the usual length, 1 to 3, fits easily and has about ten bits.
    pub(super) fn unit(&self) -> f32 {
        const USUAL_UNIT: f32 = 4096.0;
        USUAL_UNIT * (self.dim as f32 / USUAL_DIM).sqrt()
    }

    /// A gradient of 1, as a tile gives it. The kernel keeps the high 16 bits of each sum.
    pub(super) fn gradient_unit(&self) -> f32 {
        self.unit() * SLOPE_UNIT / (1 << 16) as f32
    }

    /// The rate is a coordinate's step at the usual dim. At any other, a step has the same length.
    pub(super) fn optimiser(&self) -> Optimiser<'static> {
        const DAMPING: f32 = 0.3;
        let per_coordinate = USUAL_DIM / self.dim as f32;
        Optimiser {
            rate: self.learning_rate * per_coordinate.sqrt(),
            damping: DAMPING * per_coordinate,
            trainable: None,
            unit_rows: 0,
        }
    }
}

/// A round sees about a fifth of the nodes at most: more would make its gradients stale. With too
/// many tasks, its rows would leave the cache before they are stepped.
pub(super) fn task_count(nodes: usize) -> usize {
    const NODES_PER_TASK: usize = 1024;
    const MOST_TASKS: usize = 32;
    (nodes / NODES_PER_TASK)
        .next_power_of_two()
        .clamp(2, MOST_TASKS)
}
