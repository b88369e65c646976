//! Walker's alias method: a weighted step in constant time.

use crate::graph::Graph;
use crate::memory::{Array, prefetch_item, zeroed};
use crate::{Result, Watch};

/// For each arc: a threshold, the node to take below it, and the node to take otherwise.
pub struct AliasTables(Array<[u32; 3]>);

impl AliasTables {
    pub fn new(graph: &Graph, chances: &[f64], watch: &Watch) -> Result<Self> {
        let mut entries: Array<[u32; 3]> = zeroed(chances.len())?;
        let mut light = Vec::new();
        let mut heavy = Vec::new();
        for node in 0..graph.nodes() as u32 {
            watch.check()?;
            let arcs = graph.arcs_of(node);
            for arc in arcs.clone() {
                let target = graph.targets()[arc];
                entries[arc] = [u32::MAX, target, target];
                let share = chances[arc] * arcs.len() as f64;
                if share < 1.0 { &mut light } else { &mut heavy }.push((arc, share));
            }
            while let (Some((arc, share)), Some((donor, surplus))) = (light.pop(), heavy.pop()) {
                entries[arc][0] = (share * (1u64 << 32) as f64) as u32;
                entries[arc][2] = graph.targets()[donor];
                let left = surplus - (1.0 - share);
                if left < 1.0 { &mut light } else { &mut heavy }.push((donor, left));
            }
            // What remains is a full share but for rounding, and keeps its own target.
            light.clear();
            heavy.clear();
        }
        Ok(Self(entries))
    }

    #[inline(always)]
    pub fn prefetch(&self, arc: usize) {
        prefetch_item(&self.0, arc);
    }

    #[inline(always)]
    pub fn pick(&self, arc: usize, coin: u32) -> u32 {
        let entry = &self.0[arc];
        entry[1 + usize::from(coin >= entry[0])]
    }
}
