//! What the paths from one basket add up to, at each node.

use crate::Result;
use crate::memory::{Array, zeroed};
use crate::search::{Hit, best_of};
use crate::simd::Term;

/// What the paths to one node add up to.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Sums {
    /// The chance that a random walk from the basket's owner ends here.
    pub chance: f32,
    /// The same, from the recent links.
    pub recent: f32,
    /// At two links, the overlap with the basket. At three, the votes of those that overlap the most.
    pub likeness: f32,
    pub count: f32,
}

pub(super) struct Tally {
    sums: Array<Sums>,
    /// The first `count` are the nodes that were reached. One more place takes the writes that are not kept.
    reached: Array<u32>,
    count: usize,
}

impl Tally {
    fn new(nodes: usize) -> Result<Self> {
        Ok(Self {
            sums: zeroed(nodes)?,
            reached: zeroed(nodes + 1)?,
            count: 0,
        })
    }

    pub fn clear(&mut self) {
        let sums = &mut self.sums[..];
        self.reached[..self.count]
            .iter()
            .for_each(|&node| sums[node as usize] = Sums::default());
        self.count = 0;
    }

    #[inline(always)]
    pub fn add(&mut self, links: &[Term], brought: Sums) {
        let brought: [f32; 4] = bytemuck::cast(brought);
        let all_sums: &mut [[f32; 4]] = bytemuck::cast_slice_mut(&mut self.sums);
        let reached = &mut self.reached[..];
        let mut count = self.count;
        for link in links {
            let sums = &mut all_sums[link.column as usize];
            reached[count] = link.column;
            count += usize::from(sums[3] == 0.0);
            let weights = [link.value, link.value, link.value, 1.0];
            *sums = std::array::from_fn(|at| sums[at] + brought[at] * weights[at]);
        }
        self.count = count;
    }

    pub fn at(&self, node: u32) -> Sums {
        self.sums[node as usize]
    }

    /// The `k` nodes that `accepts` with the highest `score`.
    pub fn best(
        &self,
        k: usize,
        score: impl Fn(u32, &Sums) -> f32,
        accepts: impl Fn(u32) -> bool,
    ) -> Vec<Hit> {
        let sums = &self.sums[..];
        let hit = |&row: &u32| Hit {
            row,
            score: score(row, &sums[row as usize]),
        };
        best_of(self.reached[..self.count].iter().map(hit), k, accepts)
    }
}

pub(super) struct Paths {
    pub two: Tally,
    pub three: Tally,
    /// The likeness of the node that is most like the basket, and the share of the walks that were followed to the end.
    pub best_likeness: f32,
    pub followed: f32,
}

impl Paths {
    pub fn new(nodes: usize) -> Result<Self> {
        Ok(Self {
            two: Tally::new(nodes)?,
            three: Tally::new(nodes)?,
            best_likeness: 0.0,
            followed: 0.0,
        })
    }
}
