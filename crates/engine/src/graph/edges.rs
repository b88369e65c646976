//! Graphs over dense node ids: the canonical edge list, and adjacency lists made from it.

use std::ops::Range;

use crate::memory::{Array, prefetch_item, zeroed};
use crate::sort::sort_by_key;
use crate::{Error, Result, Watch};

/// Stands for "no node": the end of a walk, or an empty slot.
pub const NO_NODE: u32 = u32::MAX;

/// Keeps both directions of every edge within 32-bit offsets.
pub const MAX_EDGES: usize = 2_000_000_000;

/// Each edge once, sorted, with the lower end first unless directed: the same for any row order.
#[derive(Clone, Debug, PartialEq)]
pub struct Edges {
    pub nodes: usize,
    pub directed: bool,
    pub ends: Vec<[u32; 2]>,
    pub weights: Option<Vec<f64>>,
}

#[inline(always)]
pub(crate) fn pack([src, dst]: [u32; 2]) -> u64 {
    (u64::from(src) << 32) | u64::from(dst)
}

impl Edges {
    /// Merges repeated edges. Their weights, which must be positive, add.
    pub fn canonical(
        nodes: usize,
        directed: bool,
        mut ends: Vec<[u32; 2]>,
        weights: Option<Vec<f64>>,
        watch: &Watch,
    ) -> Result<Self> {
        assert!(ends.len() <= MAX_EDGES);
        if !directed {
            ends.iter_mut().for_each(|edge| *edge = [edge[0].min(edge[1]), edge[0].max(edge[1])]);
        }
        let Some(weights) = weights else {
            sort_by_key(&mut ends, |&edge| pack(edge), watch)?;
            ends.dedup();
            return Ok(Self { nodes, directed, ends, weights: None });
        };
        // Sorting the weights too fixes the order in which they are added.
        let mut rows: Vec<([u32; 2], f64)> = ends.into_iter().zip(weights).collect();
        sort_by_key(&mut rows, |&(edge, weight)| (pack(edge), weight.to_bits()), watch)?;
        let (ends, weights): (_, Vec<f64>) = rows
            .chunk_by(|a, b| a.0 == b.0)
            .map(|repeats| (repeats[0].0, repeats.iter().map(|row| row.1).sum::<f64>()))
            .unzip();
        if weights.iter().any(|weight| weight.is_infinite()) {
            return Err(Error::Input("the weights of a repeated edge add up to infinity; scale them down".into()));
        }
        Ok(Self { nodes, directed, ends, weights: Some(weights) })
    }

    /// The edges whose position `keep` accepts, over the same nodes.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let kept = || (0..self.ends.len()).filter(|&edge| keep(edge));
        let weights = self.weights.as_ref().map(|weights| kept().map(|edge| weights[edge]).collect());
        Self { ends: kept().map(|edge| self.ends[edge]).collect(), weights, ..*self }
    }

    /// The same edges without their direction.
    pub fn undirected(&self, watch: &Watch) -> Result<Self> {
        Self::canonical(self.nodes, false, self.ends.clone(), self.weights.clone(), watch)
    }

    /// An upper bound on the entries of the adjacency lists.
    pub fn arcs(&self) -> usize {
        self.ends.len() * if self.directed { 1 } else { 2 }
    }

    pub fn bytes(&self) -> u64 {
        self.ends.len() as u64 * if self.weights.is_some() { 16 } else { 8 }
    }

    /// Calls `visit(list, to, edge)` for each way that an edge can be walked, with the item of `lists` for
    /// the node that it leaves. For any one node, `to` ascends.
    fn for_each_arc(
        &self,
        lists: &mut [u32],
        watch: &Watch,
        mut visit: impl FnMut(&mut u32, u32, usize),
    ) -> Result<()> {
        const AHEAD: usize = 32;
        for (edge, &[src, dst]) in self.ends.iter().enumerate() {
            if edge % (1 << 16) == 0 {
                watch.check()?;
            }
            visit(&mut lists[src as usize], dst, edge);
            if !self.directed && src != dst {
                prefetch_item(lists, self.ends.get(edge + AHEAD).map_or(0, |later| later[1] as usize));
                visit(&mut lists[dst as usize], src, edge);
            }
        }
        Ok(())
    }
}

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
        let mut weights = edges.weights.as_ref().map(|_| zeroed::<f64>(arcs)).transpose()?;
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
        Ok(Self { offsets, targets, weights, directed: edges.directed })
    }

    pub fn bytes(edges: &Edges) -> u64 {
        edges.nodes as u64 * 4 + edges.arcs() as u64 * if edges.weights.is_some() { 12 } else { 4 }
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
        (0..list.len()).filter(|&at| other.binary_search(&list[at]).is_ok()).for_each(found);
    } else {
        other.iter().filter_map(|item| list.binary_search(item).ok()).for_each(&mut found);
    }
}
