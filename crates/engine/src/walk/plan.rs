//! Which walks there are. Each has a random stream of its own, so it is the same walk whichever
//! thread or lane makes it, and whichever other walks are made.

use std::ops::Range;

use super::{Lanes, Walker, turning};
use crate::graph::NO_NODE;
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};

/// The walks that are made together: enough to keep the memory of a large graph busy.
pub const BATCH: usize = 48;

#[derive(Clone, Copy, Debug)]
pub struct WalkOptions {
    /// Walks from each start node.
    pub walks: u64,
    /// Nodes in a walk.
    pub length: usize,
    pub p: f64,
    pub q: f64,
    pub seed: u64,
}

/// Walk `w` starts at `starts[w % starts.len()]`.
pub struct WalkPlan {
    pub starts: Buffer<u32>,
    pub options: WalkOptions,
}

impl WalkPlan {
    pub fn count(&self) -> u64 {
        self.starts.len() as u64 * self.options.walks
    }

    /// Puts walk `walk` at its first node in `lane`.
    fn begin(&self, walker: &Walker, walk: u64, lanes: &mut Lanes<BATCH>, lane: usize) {
        let pass = walk / self.starts.len() as u64;
        let node = self.starts[(walk % self.starts.len() as u64) as usize];
        lanes.start(
            lane,
            if walker.turns {
                turning::first_state(node, pass)
            } else {
                node
            },
        );
        lanes.random[lane] = Random::new(
            self.options.seed,
            Purpose::Walk,
            (pass << 32) | u64::from(node),
        );
    }

    /// The given walks end to end, each padded to the full length with [`NO_NODE`].
    pub fn sample(&self, walker: &Walker, walks: Range<u64>) -> Vec<u32> {
        let length = self.options.length;
        let mut nodes = vec![NO_NODE; (walks.end - walks.start) as usize * length];
        let placeholder = Random::new(self.options.seed, Purpose::Walk, 0);
        let mut lanes = Lanes::idle(|_| placeholder.clone());
        for (group, first) in nodes.chunks_mut(BATCH * length).zip(walks.step_by(BATCH)) {
            lanes.node.fill(NO_NODE);
            (0..group.len() / length)
                .for_each(|lane| self.begin(walker, first + lane as u64, &mut lanes, lane));
            for step in 0..length {
                if step > 0 {
                    walker.step(&mut lanes);
                }
                group
                    .chunks_exact_mut(length)
                    .zip(lanes.node)
                    .for_each(|(walk, node)| walk[step] = node);
            }
        }
        if walker.turns {
            nodes
                .iter_mut()
                .filter(|state| **state != NO_NODE)
                .for_each(|state| *state = turning::node_of(*state));
        }
        nodes
    }
}
