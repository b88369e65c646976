//! Drawing anonymous walks on the walk engine.

use super::{MAX_LENGTH, Patterns};
use crate::graph::NO_NODE;
use crate::runtime::random::{Purpose, Random};
use crate::simd::vectorized;
use crate::walk::{self, Walker};

pub const LANES: usize = 16;
pub type Lanes = walk::Lanes<LANES>;

/// The lanes for one block of samples.
pub fn lanes(seed: u64, block: u64) -> Lanes {
    Lanes::idle(|lane| Random::new(seed, Purpose::Sample, block * LANES as u64 + lane as u64))
}

/// Walks each lane on from the node that it is at, and returns the patterns' numbers.
pub fn draw(walker: &Walker, lanes: &mut Lanes, patterns: &Patterns) -> [u32; LANES] {
    let mut nodes = [lanes.node; MAX_LENGTH];
    for nodes in &mut nodes[1..patterns.length()] {
        walker.step(lanes);
        *nodes = lanes.node;
    }
    vectorized!(|_| {
        let mut states = [[0; LANES]; MAX_LENGTH];
        let mut used = [1; LANES];
        let mut numbers = [0; LANES];
        for step in 1..patterns.length() {
            let node: [u32; LANES] = std::array::from_fn(|lane| {
                if nodes[step][lane] == NO_NODE {
                    nodes[step - 1][lane]
                } else {
                    nodes[step][lane]
                }
            });
            let mut state = used;
            for (earlier, its_state) in nodes.iter().zip(&states).take(step) {
                for lane in 0..LANES {
                    state[lane] = std::hint::select_unpredictable(
                        earlier[lane] == node[lane],
                        its_state[lane],
                        state[lane],
                    );
                }
            }
            for lane in 0..LANES {
                numbers[lane] += patterns.offset(step, used[lane], state[lane]);
            }
            used = std::array::from_fn(|lane| used[lane].max(state[lane] + 1));
            (nodes[step], states[step]) = (node, state);
        }
        numbers
    })
}
