//! Exact random walks, first- and second-order, in memory linear in the graph.
//!
//! Walks advance many at a time, so that their cache misses overlap.

mod alias;
mod bias;
mod neighbour_set;
mod plan;
mod turning;

use alias::AliasTables;
use bias::Bias;
pub use plan::{BATCH, WalkOptions, WalkPlan};

use crate::graph::{Edges, Graph, NO_NODE};
use crate::memory::prefetch_item;
use crate::random::Random;
use crate::{Result, Watch};

/// The state of interleaved walks. A lane at [`NO_NODE`] is idle.
pub struct Lanes<const LANES: usize> {
    pub node: [u32; LANES],
    previous: [u32; LANES],
    pub random: [Random; LANES],
}

impl<const LANES: usize> Lanes<LANES> {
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
    /// Whether `graph` is one of [`turning`]'s states, and not of nodes.
    turns: bool,
}

impl Walker {
    /// Steps back with weight 1/`p`, to a neighbour of the previous node with weight 1, and onward
    /// with weight 1/`q`, each times the edge's own weight.
    pub fn new(edges: &Edges, p: f64, q: f64, watch: &Watch) -> Result<Self> {
        let graph = Graph::new(edges, watch)?;
        let chances = graph.weights().map(|_| graph.step_probabilities(watch)).transpose()?;
        let alias = chances.as_ref().map(|chances| AliasTables::new(&graph, chances, watch)).transpose()?;
        let bias = (p != 1.0 || q != 1.0).then(|| Bias::new(&graph, chances, p, q, watch)).transpose()?;
        Ok(Self { graph, alias, bias, turns: false })
    }

    /// As [`Self::new`], but no walk ends early: in a directed graph they go both ways, and turn at dead ends.
    pub fn endless(edges: &Edges, p: f64, q: f64, watch: &Watch) -> Result<Self> {
        if !edges.directed {
            return Self::new(edges, p, q, watch);
        }
        Ok(Self { turns: true, ..Self::new(&turning::states(edges, watch)?, p, q, watch)? })
    }

    /// The memory of [`Self::endless`].
    pub fn endless_bytes(edges: &Edges, q: f64) -> u64 {
        let once = Self::bytes(edges, q);
        // A graph of states usually has under three arcs for each edge, and is listed before it is built.
        if edges.directed { 3 * (once + edges.bytes()) } else { once }
    }

    /// The nodes that a walk from `node` can come to first.
    pub fn first_steps(&self, node: u32) -> Vec<u32> {
        if !self.turns {
            return self.graph.neighbours(node).to_vec();
        }
        let states = [turning::along(node), turning::against(node)];
        states.iter().flat_map(|&state| self.graph.neighbours(state)).map(|&state| turning::node_of(state)).collect()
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
    pub fn step<const LANES: usize>(&self, lanes: &mut Lanes<LANES>) {
        if let Some(bias) = &self.bias {
            return bias.step(self, lanes);
        }
        let current = lanes.node;
        self.propose(0..LANES, &current, lanes);
    }

    /// Sets each of the `chosen` lanes to a first-order step from `current`. Every arc is asked for
    /// before any is read, so that the cache misses overlap.
    #[inline(always)]
    fn propose<const LANES: usize>(
        &self,
        chosen: impl Iterator<Item = usize> + Clone,
        current: &[u32; LANES],
        lanes: &mut Lanes<LANES>,
    ) {
        const NO_ARC: usize = usize::MAX;
        let targets = self.graph.targets();
        let mut draws = [(NO_ARC, 0); LANES];
        for lane in chosen.clone().filter(|&lane| current[lane] != NO_NODE) {
            let arcs = self.graph.arcs_of(current[lane]);
            if !arcs.is_empty() {
                let (offset, coin) = lanes.random[lane].below_with_coin(arcs.len());
                draws[lane] = (arcs.start + offset, coin);
                match &self.alias {
                    Some(alias) => alias.prefetch(arcs.start + offset),
                    None => prefetch_item(targets, arcs.start + offset),
                }
            }
        }
        for lane in chosen {
            lanes.node[lane] = match (draws[lane], &self.alias) {
                ((NO_ARC, _), _) => NO_NODE,
                ((arc, coin), Some(alias)) => alias.pick(arc, coin),
                ((arc, _), None) => targets[arc],
            };
            self.graph.prefetch(lanes.node[lane]);
        }
    }
}

#[cfg(test)]
mod tests;
