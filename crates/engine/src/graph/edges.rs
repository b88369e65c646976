//! The canonical edge list.

use crate::memory::{Buffer, prefetch_item};
use crate::runtime::sort::sort_by_key;
use crate::{Error, Result, Watch};

/// Stands for "no node": the end of a walk, or an empty slot.
pub const NO_NODE: u32 = u32::MAX;

/// Keeps both directions of every edge within 32-bit offsets.
pub const MAX_EDGES: usize = 2_000_000_000;

/// Each edge once, sorted, with the lower end first unless directed: the same for any row order.
pub struct Edges {
    pub nodes: usize,
    pub directed: bool,
    pub ends: Buffer<[u32; 2]>,
    pub weights: Option<Buffer<f64>>,
}

/// One number that sorts as the pair does.
#[inline(always)]
pub(crate) fn pack([src, dst]: [u32; 2]) -> u64 {
    (u64::from(src) << 32) | u64::from(dst)
}

impl Edges {
    /// Merges repeated edges. Their weights, which must be positive, add.
    pub fn canonical(
        nodes: usize,
        directed: bool,
        mut ends: Buffer<[u32; 2]>,
        mut weights: Option<Buffer<f64>>,
        watch: &Watch,
    ) -> Result<Self> {
        assert!(ends.len() <= MAX_EDGES);
        if !directed {
            ends.iter_mut()
                .for_each(|edge| *edge = [edge[0].min(edge[1]), edge[0].max(edge[1])]);
        }
        if let Some(weights) = &mut weights {
            merge_weighted(&mut ends, weights, watch)?;
        } else {
            sort_by_key(&mut ends, |&edge| pack(edge), watch)?;
            ends.dedup();
        }
        Ok(Self {
            nodes,
            directed,
            ends,
            weights,
        })
    }

    /// The edges whose position `keep` accepts, over the same nodes.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Result<Self> {
        let kept = || (0..self.ends.len()).filter(|&edge| keep(edge));
        let ends = Buffer::collect(kept().map(|edge| self.ends[edge]))?;
        let weights = self
            .weights
            .as_ref()
            .map(|weights| Buffer::collect(kept().map(|edge| weights[edge])))
            .transpose()?;
        Ok(Self {
            ends,
            weights,
            ..*self
        })
    }

    pub fn copy(&self) -> Result<Self> {
        let ends = Buffer::collect(self.ends.iter().copied())?;
        let weights = self
            .weights
            .as_ref()
            .map(|weights| Buffer::collect(weights.iter().copied()))
            .transpose()?;
        Ok(Self {
            ends,
            weights,
            ..*self
        })
    }

    /// The same edges without their direction.
    pub fn undirected(&self, watch: &Watch) -> Result<Self> {
        let Self {
            nodes,
            ends,
            weights,
            ..
        } = self.copy()?;
        Self::canonical(nodes, false, ends, weights, watch)
    }

    /// Each edge as `(src, dst, weight)`, where the heaviest weighs 1, so that no sum of weights overflows.
    pub fn relative(&self) -> impl Iterator<Item = (u32, u32, f32)> + Clone {
        /// Products of two such weights are still normal floats.
        const LIGHTEST: f64 = 1e-18;
        let weights = self.weights.as_deref().unwrap_or_default();
        let heaviest = weights.iter().copied().fold(0.0, f64::max);
        self.ends
            .iter()
            .enumerate()
            .map(move |(edge, &[src, dst])| {
                let weight = weights
                    .get(edge)
                    .map_or(1.0, |weight| (weight / heaviest).max(LIGHTEST));
                (src, dst, weight as f32)
            })
    }

    /// As [`Self::relative`], with each edge between two nodes also the other way round.
    pub fn both_ways(&self) -> impl Iterator<Item = (u32, u32, f32)> {
        let forward = self.relative();
        let proper = forward.clone().filter(|(src, dst, _)| src != dst);
        proper
            .map(|(src, dst, weight)| (dst, src, weight))
            .chain(forward)
    }

    /// Whether each node is the second end of an edge, if none is also a first end, as when the ends have different prefixes.
    pub fn second_side(&self) -> Result<Option<Buffer<bool>>> {
        second_side(self.nodes, &self.ends)
    }

    /// The memory in use.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.ends[..]) + self.weights.as_deref().map_or(0, size_of_val)
    }

    /// Calls `visit(list, to, edge)` for each way that an edge can be walked, with the item of `lists` for
    /// the node that it leaves. For any one node, `to` ascends.
    pub(super) fn for_each_arc(
        &self,
        lists: &mut [u32],
        watch: &Watch,
        mut visit: impl FnMut(&mut u32, u32, usize),
    ) -> Result<()> {
        /// Edges that pass while a cache line arrives, and between two looks at the watch.
        const AHEAD: usize = 32;
        const STRIDE: usize = 1 << 16;
        for (edge, &[src, dst]) in self.ends.iter().enumerate() {
            if edge % STRIDE == 0 {
                watch.check()?;
            }
            visit(&mut lists[src as usize], dst, edge);
            if !self.directed && src != dst {
                prefetch_item(
                    lists,
                    self.ends
                        .get(edge + AHEAD)
                        .map_or(0, |later| later[1] as usize),
                );
                visit(&mut lists[dst as usize], src, edge);
            }
        }
        Ok(())
    }
}

/// As [`Edges::second_side`], for any rows.
pub fn second_side(nodes: usize, ends: &[[u32; 2]]) -> Result<Option<Buffer<bool>>> {
    let mut is_second = Buffer::filled(nodes, false)?;
    ends.iter()
        .for_each(|&[_, second]| is_second[second as usize] = true);
    Ok(ends
        .iter()
        .all(|&[first, _]| !is_second[first as usize])
        .then_some(is_second))
}

/// Sorts the edges, and makes one of each run of repeats.
fn merge_weighted(
    ends: &mut Buffer<[u32; 2]>,
    weights: &mut Buffer<f64>,
    watch: &Watch,
) -> Result<()> {
    let mut rows = Buffer::collect(ends.iter().copied().zip(weights.iter().copied()))?;
    // Sorting the weights too fixes the order in which they are added.
    sort_by_key(
        &mut rows,
        |&(edge, weight)| (pack(edge), weight.to_bits()),
        watch,
    )?;
    let mut distinct = 0;
    for repeats in rows.chunk_by(|a, b| a.0 == b.0) {
        ends[distinct] = repeats[0].0;
        weights[distinct] = repeats.iter().map(|row| row.1).sum();
        distinct += 1;
    }
    ends.truncate(distinct);
    weights.truncate(distinct);
    if weights.iter().any(|weight| weight.is_infinite()) {
        return Err(Error::Input(
            "the weights of a repeated edge add up to infinity; scale them down".into(),
        ));
    }
    Ok(())
}
