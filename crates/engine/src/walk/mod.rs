//! Exact random walks, first- and second-order, in memory linear in the graph.
//!
//! Walks advance [`LANES`] at a time, so that their cache misses overlap.

mod alias;
mod bias;
mod neighbour_set;
mod plan;

use alias::AliasTables;
use bias::Bias;
pub use plan::{WalkOptions, WalkPlan};

use crate::graph::{Edges, Graph, NO_NODE};
use crate::random::Random;
use crate::{Result, Watch};

pub const LANES: usize = 16;

/// The state of interleaved walks. A lane at [`NO_NODE`] is idle.
pub struct Lanes {
    pub node: [u32; LANES],
    previous: [u32; LANES],
    pub random: [Random; LANES],
}

impl Lanes {
    pub fn idle(random: impl FnMut(usize) -> Random) -> Self {
        Self { node: [NO_NODE; LANES], previous: [NO_NODE; LANES], random: std::array::from_fn(random) }
    }

    #[inline(always)]
    pub fn start(&mut self, lane: usize, node: u32) {
        self.node[lane] = node;
        self.previous[lane] = NO_NODE;
    }
}

/// A graph with the tables that its walks need.
pub struct Walker {
    graph: Graph,
    alias: Option<AliasTables>,
    bias: Option<Bias>,
}

impl Walker {
    /// Steps back with weight 1/`p`, to a neighbour of the previous node with weight 1, and onward
    /// with weight 1/`q`, each times the edge's own weight.
    pub fn new(edges: &Edges, p: f64, q: f64, watch: &Watch) -> Result<Self> {
        let graph = Graph::new(edges, watch)?;
        let chances = graph.weights().map(|_| graph.step_probabilities(watch)).transpose()?;
        let alias = chances.as_ref().map(|chances| AliasTables::new(&graph, chances, watch)).transpose()?;
        let bias = (p != 1.0 || q != 1.0).then(|| Bias::new(&graph, chances, p, q, watch)).transpose()?;
        Ok(Self { graph, alias, bias })
    }

    pub fn bytes(edges: &Edges, q: f64) -> u64 {
        let arcs = edges.arcs() as u64;
        let weighted = if edges.weights.is_some() { arcs * 20 } else { 0 };
        let neighbour_sets = if q != 1.0 { arcs * 8 + edges.nodes as u64 * 32 } else { 0 };
        Graph::bytes(edges) + weighted + neighbour_sets
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Moves every busy lane one step. A lane with no way out becomes idle.
    #[inline]
    pub fn step(&self, lanes: &mut Lanes) {
        if let Some(bias) = &self.bias {
            return bias.step(self, lanes);
        }
        for (node, random) in lanes.node.iter_mut().zip(&mut lanes.random) {
            if *node != NO_NODE {
                *node = self.neighbour(*node, random);
            }
        }
    }

    /// A first-order step.
    #[inline(always)]
    fn neighbour(&self, node: u32, random: &mut Random) -> u32 {
        let arcs = self.graph.arcs_of(node);
        if arcs.is_empty() {
            return NO_NODE;
        }
        let (offset, coin) = random.below_with_coin(arcs.len());
        match &self.alias {
            Some(alias) => alias.pick(arcs.start + offset, coin),
            None => self.graph.targets()[arcs.start + offset],
        }
    }
}

#[cfg(test)]
mod tests;
