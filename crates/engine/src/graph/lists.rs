//! Adjacency lists.

use std::ops::Range;

use super::edges::Edges;
use crate::memory::{Array, prefetch_item, zeroed};
use crate::{Result, Watch};

/// Sorted adjacency lists. An *arc* is an entry of one.
pub struct Graph {
    /// Where each list starts, where the last ends, and a spare.
    offsets: Array<u32>,
    targets: Array<u32>,
    weights: Option<Array<f64>>,
    directed: bool,
}

impl Graph {
    pub fn new(edges: &Edges, watch: &Watch) -> Result<Self> {
        // While the lists fill, `offsets[node + 1]` is the next free place in the node's list.
        let mut offsets: Array<u32> = zeroed(edges.nodes + 2)?;
        edges.for_each_arc(&mut offsets[2..], watch, |degree, _, _| *degree += 1)?;
        for node in 1..offsets.len() {
            offsets[node] += offsets[node - 1];
        }
        let arcs = offsets[edges.nodes + 1] as usize;
        let mut targets: Array<u32> = zeroed(arcs)?;
        let mut weights = edges
            .weights
            .as_ref()
            .map(|_| zeroed::<f64>(arcs))
            .transpose()?;
        edges.for_each_arc(&mut offsets[1..], watch, |free, to, edge| {
            let arc = *free as usize;
            *free += 1;
            // A store that misses the cache holds up those after it, unless its line is on the way.
            prefetch_item(&targets, arc);
            targets[arc] = to;
            if let (Some(weights), Some(given)) = (&mut weights, &edges.weights) {
                weights[arc] = given[edge];
            }
        })?;
        Ok(Self {
            offsets,
            targets,
            weights,
            directed: edges.directed,
        })
    }

    pub fn nodes(&self) -> usize {
        self.offsets.len() - 2
    }

    pub fn is_directed(&self) -> bool {
        self.directed
    }

    /// The end of every arc.
    #[inline(always)]
    pub fn targets(&self) -> &[u32] {
        &self.targets
    }

    /// The weight of every arc.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    #[inline(always)]
    pub fn arcs_of(&self, node: u32) -> Range<usize> {
        let bounds = &self.offsets[node as usize..node as usize + 2];
        bounds[0] as usize..bounds[1] as usize
    }

    /// Starts loading the bounds of a node's list.
    #[inline(always)]
    pub fn prefetch(&self, node: u32) {
        prefetch_item(&self.offsets, node as usize);
    }

    #[inline(always)]
    pub fn neighbours(&self, node: u32) -> &[u32] {
        &self.targets[self.arcs_of(node)]
    }

    #[inline(always)]
    pub fn degree(&self, node: u32) -> usize {
        self.arcs_of(node).len()
    }

    pub fn has_arc(&self, from: u32, to: u32) -> bool {
        self.neighbours(from).binary_search(&to).is_ok()
    }

    /// The chance of each arc being a walk's next step. Renaming nodes changes no bit of it.
    pub fn step_probabilities(&self, watch: &Watch) -> Result<Array<f64>> {
        let mut chances: Array<f64> = zeroed(self.targets.len())?;
        let mut sorted = Vec::new();
        for node in 0..self.nodes() as u32 {
            watch.check()?;
            let arcs = self.arcs_of(node);
            let Some(weights) = self.weights().map(|weights| &weights[arcs.clone()]) else {
                chances[arcs.clone()].fill(1.0 / arcs.len() as f64);
                continue;
            };
            weights.clone_into(&mut sorted);
            sorted.sort_unstable_by(f64::total_cmp);
            // Dividing by the largest keeps the total finite.
            let largest = sorted.last().copied().unwrap_or(1.0);
            let total: f64 = sorted.iter().map(|weight| weight / largest).sum();
            for (chance, weight) in chances[arcs].iter_mut().zip(weights) {
                *chance = weight / largest / total;
            }
        }
        Ok(chances)
    }
}

/// Calls `found` with the position in `list` of each item that `other` has too, in order. Both are
/// sorted, and the cost follows the shorter.
pub fn for_each_common(list: &[u32], other: &[u32], mut found: impl FnMut(usize)) {
    if list.len() <= other.len() {
        (0..list.len())
            .filter(|&at| other.binary_search(&list[at]).is_ok())
            .for_each(found);
    } else {
        other
            .iter()
            .filter_map(|item| list.binary_search(item).ok())
            .for_each(&mut found);
    }
}
