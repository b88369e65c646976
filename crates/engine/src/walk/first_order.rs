//! A step that depends on the current node alone.

use super::alias::AliasTables;
use crate::graph::{Graph, NO_NODE};
use crate::memory::prefetch_item;
use crate::runtime::random::Random;

/// The state of interleaved walks. A lane at [`NO_NODE`] is idle.
pub struct Lanes<const LANES: usize> {
    pub node: [u32; LANES],
    pub(super) previous: [u32; LANES],
    pub random: [Random; LANES],
}

impl<const LANES: usize> Lanes<LANES> {
    pub fn idle(random: impl FnMut(usize) -> Random) -> Self {
        Self {
            node: [NO_NODE; LANES],
            previous: [NO_NODE; LANES],
            random: std::array::from_fn(random),
        }
    }

    #[inline(always)]
    pub fn start(&mut self, lane: usize, node: u32) {
        self.node[lane] = node;
        self.previous[lane] = NO_NODE;
    }
}

pub struct FirstOrder {
    pub graph: Graph,
    /// Present in a weighted graph.
    pub alias: Option<AliasTables>,
}

impl FirstOrder {
    /// Sets each of the `chosen` lanes to a first-order step from `current`. Every arc is asked for
    /// before any is read, so that the cache misses overlap.
    #[inline(always)]
    pub fn propose<const LANES: usize>(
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
