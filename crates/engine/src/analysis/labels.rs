//! Labelled rows, and fair ways to divide them.

use crate::Result;
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};

/// The labelled rows, and the classes of each. A *position* is a place in `rows`.
pub struct Labels {
    pub rows: Buffer<u32>,
    /// Each position's classes, end to end, and where those of each end.
    classes: Buffer<u32>,
    ends: Buffer<u32>,
    pub class_count: usize,
    /// Whether no row has two classes.
    pub exclusive: bool,
}

impl Labels {
    /// From `[row, class]` pairs in any order, with repeats allowed. The rows come to ascend.
    pub fn new(mut pairs: Buffer<[u32; 2]>, class_count: usize) -> Result<Self> {
        pairs.sort_unstable();
        pairs.dedup();
        let mut labels = Self::empty(
            class_count,
            pairs.array_windows().all(|[a, b]| a[0] != b[0]),
        );
        for of_row in pairs.chunk_by(|a, b| a[0] == b[0]) {
            labels.push(of_row[0][0], of_row.iter().map(|pair| pair[1]))?;
        }
        Ok(labels)
    }

    fn empty(class_count: usize, exclusive: bool) -> Self {
        Self {
            rows: Buffer::default(),
            classes: Buffer::default(),
            ends: Buffer::default(),
            class_count,
            exclusive,
        }
    }

    fn push(&mut self, row: u32, classes: impl Iterator<Item = u32>) -> Result<()> {
        self.rows.push(row)?;
        self.classes.extend(classes)?;
        self.ends.push(self.classes.len() as u32)
    }

    /// Ascending.
    pub fn classes_at(&self, position: usize) -> &[u32] {
        let start = position
            .checked_sub(1)
            .map_or(0, |before| self.ends[before]);
        &self.classes[start as usize..self.ends[position] as usize]
    }

    pub(super) fn subset(&self, positions: impl IntoIterator<Item = u32>) -> Result<Self> {
        let mut subset = Self::empty(self.class_count, self.exclusive);
        for position in positions.into_iter().map(|position| position as usize) {
            subset.push(
                self.rows[position],
                self.classes_at(position).iter().copied(),
            )?;
        }
        Ok(subset)
    }

    pub(super) fn class_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.class_count];
        self.classes
            .iter()
            .for_each(|&class| sizes[class as usize] += 1);
        sizes
    }

    /// The shuffled positions, grouped by their rarest class.
    fn strata(&self, random: &mut Random) -> Result<Vec<Buffer<u32>>> {
        let sizes = self.class_sizes();
        let rarity = |class: u32| (sizes[class as usize], class);
        let mut by_class: Vec<(u32, Buffer<u32>)> = (0..self.class_count as u32)
            .map(|class| (class, Buffer::default()))
            .collect();
        for position in random.permutation(self.rows.len()) {
            let rarest = self
                .classes_at(position as usize)
                .iter()
                .min_by_key(|&&class| rarity(class));
            by_class[*rarest.expect("a labelled row has a class") as usize]
                .1
                .push(position)?;
        }
        by_class.sort_by_key(|&(class, _)| rarity(class));
        Ok(by_class
            .into_iter()
            .map(|(_, stratum)| stratum)
            .filter(|stratum| !stratum.is_empty())
            .collect())
    }

    /// Training and held-out rows. Each class is shared out in proportion, so a rare one is on both sides.
    pub(super) fn split(&self, fraction: f64, random: &mut Random) -> Result<(Self, Self)> {
        let strata = self.strata(random)?;
        let cut = |stratum: &Buffer<u32>| {
            let wanted = (stratum.len() as f64 * fraction + random.unit()) as usize;
            wanted.clamp(1, (stratum.len() - 1).max(1))
        };
        let cuts: Vec<usize> = strata.iter().map(cut).collect();
        let train = strata
            .iter()
            .zip(&cuts)
            .flat_map(|(stratum, &cut)| &stratum[..cut]);
        let test = strata
            .iter()
            .zip(&cuts)
            .flat_map(|(stratum, &cut)| &stratum[cut..]);
        Ok((self.subset(train.copied())?, self.subset(test.copied())?))
    }

    /// Each position's fold. A row that is alone in its stratum has none, since no other fold could teach its class.
    pub(super) fn folds(&self, count: usize) -> Result<Buffer<Option<u8>>> {
        let strata = self.strata(&mut Random::new(0, Purpose::Split, 0))?;
        let mut folds = Buffer::filled(self.rows.len(), None)?;
        for (turn, &position) in strata
            .iter()
            .filter(|stratum| stratum.len() > 1)
            .flatten()
            .enumerate()
        {
            folds[position as usize] = Some((turn % count) as u8);
        }
        Ok(folds)
    }
}
