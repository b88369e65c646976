//! Labelled rows, and fair ways to divide them.

use crate::random::{Purpose, Random};

/// The labelled rows, and the ascending classes of each. A *position* is a place in `rows`.
pub struct Labels {
    pub rows: Vec<u32>,
    pub classes: Vec<Vec<u32>>,
    pub class_count: usize,
    /// Whether no row has two classes.
    pub exclusive: bool,
}

impl Labels {
    /// From `[row, class]` pairs in any order, with repeats allowed. The rows come to ascend.
    pub fn new(mut pairs: Vec<[u32; 2]>, class_count: usize) -> Self {
        pairs.sort_unstable();
        pairs.dedup();
        let by_row = pairs.chunk_by(|a, b| a[0] == b[0]);
        let (rows, classes): (Vec<u32>, _) =
            by_row.map(|pairs| (pairs[0][0], pairs.iter().map(|pair| pair[1]).collect())).unzip();
        Self { exclusive: rows.len() == pairs.len(), rows, classes, class_count }
    }

    pub(super) fn subset(&self, positions: &[u32]) -> Self {
        Self {
            rows: positions.iter().map(|&at| self.rows[at as usize]).collect(),
            classes: positions.iter().map(|&at| self.classes[at as usize].clone()).collect(),
            ..*self
        }
    }

    pub(super) fn class_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.class_count];
        self.classes.iter().flatten().for_each(|&class| sizes[class as usize] += 1);
        sizes
    }

    /// The shuffled positions, grouped by their rarest class.
    fn strata(&self, random: &mut Random) -> Vec<Vec<u32>> {
        let sizes = self.class_sizes();
        let rarest_of = |classes: &Vec<u32>| classes.iter().map(|&class| (sizes[class as usize], class)).min();
        let rarest: Vec<_> = self.classes.iter().map(rarest_of).collect();
        let mut order = random.permutation(self.rows.len());
        order.sort_by_key(|&at| rarest[at as usize]);
        order.chunk_by(|&a, &b| rarest[a as usize] == rarest[b as usize]).map(<[u32]>::to_vec).collect()
    }

    /// Training and held-out rows. Each class is shared out in proportion, so a rare one is on both sides.
    pub(super) fn split(&self, fraction: f64, random: &mut Random) -> (Self, Self) {
        let mut train = Vec::new();
        let mut test = Vec::new();
        for stratum in self.strata(random) {
            let wanted = (stratum.len() as f64 * fraction + random.unit()) as usize;
            let (first, second) = stratum.split_at(wanted.clamp(1, (stratum.len() - 1).max(1)));
            train.extend(first);
            test.extend(second);
        }
        (self.subset(&train), self.subset(&test))
    }

    /// Each position's fold. A row that is alone in its stratum has none, since no other fold could teach its class.
    pub(super) fn folds(&self, count: usize) -> Vec<Option<usize>> {
        let strata = self.strata(&mut Random::new(0, Purpose::Split, 0));
        let mut folds = vec![None; self.rows.len()];
        for (turn, &at) in strata.iter().filter(|stratum| stratum.len() > 1).flatten().enumerate() {
            folds[at as usize] = Some(turn % count);
        }
        folds
    }
}
