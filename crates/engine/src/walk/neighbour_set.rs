//! "Is there an arc from a to b?" in one cache miss, where a binary search of a hub takes many.

use std::ops::Range;

use crate::graph::Graph;
use crate::memory::{Array, prefetch_item, zeroed};
use crate::{Result, Watch};

const SLOTS: usize = 8;

/// A hash table for each node, at most half full. A slot holds a neighbour plus one, or zero.
pub struct NeighbourSets(Array<[u32; SLOTS]>);

#[inline(always)]
fn buckets_of(graph: &Graph, node: u32) -> Range<usize> {
    let arcs = graph.arcs_of(node);
    arcs.start / (SLOTS / 2) + node as usize..arcs.end / (SLOTS / 2) + node as usize + 1
}

#[inline(always)]
fn home(buckets: &Range<usize>, neighbour: u32) -> usize {
    // 2³² over the golden ratio, which spreads neighbouring ids evenly.
    let hash = u64::from(neighbour.wrapping_mul(0x9E37_79B1));
    buckets.start + ((hash * buckets.len() as u64) >> 32) as usize
}

#[inline(always)]
fn after(buckets: &Range<usize>, bucket: usize) -> usize {
    if bucket + 1 == buckets.end {
        buckets.start
    } else {
        bucket + 1
    }
}

impl NeighbourSets {
    pub fn new(graph: &Graph, watch: &Watch) -> Result<Self> {
        let mut table: Array<[u32; SLOTS]> =
            zeroed(graph.targets().len() / (SLOTS / 2) + graph.nodes())?;
        for node in 0..graph.nodes() as u32 {
            watch.check()?;
            let buckets = buckets_of(graph, node);
            for &neighbour in graph.neighbours(node) {
                let mut bucket = home(&buckets, neighbour);
                while table[bucket][SLOTS - 1] != 0 {
                    bucket = after(&buckets, bucket);
                }
                let used = table[bucket].iter().filter(|&&slot| slot != 0).count();
                table[bucket][used] = neighbour + 1;
            }
        }
        Ok(Self(table))
    }

    /// Starts loading the bucket where the search for `to` begins, and returns it.
    #[inline(always)]
    pub fn locate(&self, graph: &Graph, from: u32, to: u32) -> usize {
        let bucket = home(&buckets_of(graph, from), to);
        prefetch_item(&self.0, bucket);
        bucket
    }

    #[inline(always)]
    pub fn contains(&self, graph: &Graph, from: u32, to: u32, mut bucket: usize) -> bool {
        loop {
            let slots = &self.0[bucket];
            let found = slots
                .iter()
                .fold(false, |found, &slot| found | (slot == to + 1));
            if slots[SLOTS - 1] == 0 || found {
                return found;
            }
            bucket = after(&buckets_of(graph, from), bucket);
        }
    }
}
