//! Walks that turn round at dead ends, so that they reach every node of a directed graph.
//!
//! A walk that only followed the edges would seldom see a node that few edges lead to, and would end
//! at once at a node that none leaves. So half the walks set out against the edges, and a walk with no
//! way on reverses its direction. That is a plain walk on a graph of *states*: a node and a direction.

use crate::graph::{Edges, MAX_EDGES};
use crate::memory::Buffer;
use crate::{Error, Result, Watch};

/// An edge gives two arcs between states, and up to two turns.
pub const MAX_ARCS_PER_EDGE: usize = 4;

/// The state at `node` that follows the edges.
pub fn along(node: u32) -> u32 {
    2 * node
}

/// The state at `node` that goes against the edges.
pub fn against(node: u32) -> u32 {
    2 * node + 1
}

pub fn node_of(state: u32) -> u32 {
    state / 2
}

/// A node's walks set out in each direction by turns. Neighbouring ids differ, for when there is one walk.
pub fn first_state(node: u32, pass: u64) -> u32 {
    if (pass + u64::from(node)).is_multiple_of(2) {
        along(node)
    } else {
        against(node)
    }
}

/// The graph of states.
pub fn states(edges: &Edges, watch: &Watch) -> Result<Edges> {
    const LIMIT: usize = MAX_EDGES / MAX_ARCS_PER_EDGE;
    if edges.ends.len() > LIMIT {
        return Err(Error::Input(format!(
            "a directed graph may have at most {LIMIT} edges for training"
        )));
    }
    // A self-loop is no way on.
    let mut has_way_on = Buffer::filled(2 * edges.nodes, false)?;
    for &[src, dst] in edges.ends.iter().filter(|[src, dst]| src != dst) {
        has_way_on[along(src) as usize] = true;
        has_way_on[against(dst) as usize] = true;
    }

    let mut ends = Buffer::with_capacity(2 * edges.ends.len())?;
    let mut weights = edges.weights.as_ref().map(|_| Buffer::default());
    for (edge, &[src, dst]) in edges.ends.iter().enumerate() {
        ends.extend([[along(src), along(dst)], [against(dst), against(src)]])?;
        let turns = [[along(dst), against(src)], [against(src), along(dst)]];
        ends.extend(
            turns
                .into_iter()
                .filter(|&[from, _]| src != dst && !has_way_on[from as usize]),
        )?;
        if let (Some(weights), Some(given)) = (&mut weights, &edges.weights) {
            weights.extend(std::iter::repeat_n(given[edge], ends.len() - weights.len()))?;
        }
        watch.check()?;
    }
    Edges::canonical(2 * edges.nodes, true, ends, weights, watch)
}
