//! A graph that is ready to be walked.

use super::alias::AliasTables;
use super::bias::Bias;
use super::first_order::{FirstOrder, Lanes};
use super::turning;
use crate::graph::{Edges, Graph};
use crate::{Result, Watch};

/// A graph with the tables that its walks need.
pub struct Walker {
    first_order: FirstOrder,
    bias: Option<Bias>,
    /// Whether the graph is one of [`turning`]'s states, and not of nodes.
    pub(super) turns: bool,
}

impl Walker {
    /// Steps back with weight 1/`p`, to a neighbour of the previous node with weight 1, and onward
    /// with weight 1/`q`, each times the edge's own weight.
    pub fn new(edges: &Edges, p: f64, q: f64, watch: &Watch) -> Result<Self> {
        let graph = Graph::new(edges, watch)?;
        let chances = graph
            .weights()
            .map(|_| graph.step_probabilities(watch))
            .transpose()?;
        let alias = chances
            .as_ref()
            .map(|chances| AliasTables::new(&graph, chances, watch))
            .transpose()?;
        let bias = (p != 1.0 || q != 1.0)
            .then(|| Bias::new(&graph, chances, p, q, watch))
            .transpose()?;
        Ok(Self {
            first_order: FirstOrder { graph, alias },
            bias,
            turns: false,
        })
    }

    /// As [`Self::new`], but no walk ends early: in a directed graph they go both ways, and turn at dead ends.
    pub fn endless(edges: &Edges, p: f64, q: f64, watch: &Watch) -> Result<Self> {
        if !edges.directed {
            return Self::new(edges, p, q, watch);
        }
        Ok(Self {
            turns: true,
            ..Self::new(&turning::states(edges, watch)?, p, q, watch)?
        })
    }

    /// About the memory that [`Self::endless`] will take.
    pub fn forecast_bytes(edges: &Edges, q: f64) -> usize {
        // A graph of states usually has under three arcs for each edge, and is listed before it is built.
        let (arcs, listed) = if edges.directed {
            (3 * edges.ends.len(), 3 * edges.bytes())
        } else {
            (2 * edges.ends.len(), 0)
        };
        // An arc's weight, its chance, and its entry in the alias table.
        let weighing = if edges.weights.is_some() {
            2 * size_of::<f64>() + size_of::<[u32; 3]>()
        } else {
            0
        };
        // The sets are half full, and each has one more bucket.
        let neighbour_sets = if q == 1.0 {
            0
        } else {
            arcs * 2 * size_of::<u32>() + edges.nodes * size_of::<[u32; 8]>()
        };
        listed + (edges.nodes + arcs) * size_of::<u32>() + arcs * weighing + neighbour_sets
    }

    /// The nodes that a walk from `node` can come to first.
    pub fn first_steps(&self, node: u32) -> Vec<u32> {
        if !self.turns {
            return self.graph().neighbours(node).to_vec();
        }
        let states = [turning::along(node), turning::against(node)];
        states
            .iter()
            .flat_map(|&state| self.graph().neighbours(state))
            .map(|&state| turning::node_of(state))
            .collect()
    }

    pub fn graph(&self) -> &Graph {
        &self.first_order.graph
    }

    /// Moves every busy lane one step. A lane with no way out becomes idle.
    #[inline]
    pub fn step<const LANES: usize>(&self, lanes: &mut Lanes<LANES>) {
        if let Some(bias) = &self.bias {
            return bias.step(&self.first_order, lanes);
        }
        let current = lanes.node;
        self.first_order.propose(0..LANES, &current, lanes);
    }
}
