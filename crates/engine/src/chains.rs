//! Groups a round's gradients by row, in task order.
//!
//! A row's chain goes to the thread that computed its first gradient. That thread has the gradient
//! and the row in its cache, and moving them to another core costs more than the step does.

use crate::rounds::Gradients;

const NONE: u32 = u32::MAX;

/// Where a gradient is, and the next one for the same row.
#[derive(Clone, Copy)]
struct Link {
    batch: u32,
    entry: u32,
    next: u32,
}

pub struct Chain {
    pub row: u32,
    first: u32,
}

/// The chains of one share of the rows.
#[repr(align(128))]
pub struct Chains {
    share: usize,
    by_thread: Vec<Vec<Chain>>,
    links: Vec<Link>,
    /// A hash table from a row to its last link.
    ends: Vec<[u32; 2]>,
    own_entries: Vec<u32>,
}

impl Chains {
    pub fn new(share: usize, threads: usize) -> Self {
        let by_thread = (0..threads).map(|_| Vec::new()).collect();
        Self { share, by_thread, links: Vec::new(), ends: Vec::new(), own_entries: Vec::new() }
    }

    /// Chains the gradients of this share's rows that are below `rows` and may move.
    pub fn collect(&mut self, batches: &[&Gradients], rows: usize, trainable: Option<&[bool]>) {
        let (share, shares) = (self.share as u64, self.by_thread.len() as u64);
        let is_own =
            |row: u32| ((row as usize) < rows) & ((u64::from(row.wrapping_mul(0x9E37_79B1)) * shares) >> 32 == share);
        self.links.clear();
        for (batch, gradients) in (0..).zip(batches) {
            // Whose row it is, is a coin toss, so it is tested without a branch.
            self.own_entries.resize(gradients.rows.len(), 0);
            let mut count = 0;
            for (entry, &row) in (0..).zip(&gradients.rows) {
                self.own_entries[count] = entry;
                count += usize::from(is_own(row));
            }
            self.links.extend(self.own_entries[..count].iter().map(|&entry| Link { batch, entry, next: NONE }));
        }

        self.by_thread.iter_mut().for_each(Vec::clear);
        self.ends.clear();
        self.ends.resize((4 * self.links.len()).next_power_of_two(), [NONE; 2]);
        let mask = self.ends.len() - 1;
        for link in 0..self.links.len() as u32 {
            let Link { batch, entry, .. } = self.links[link as usize];
            let gradients = batches[batch as usize];
            let row = gradients.rows[entry as usize];
            if trainable.is_some_and(|trainable| !trainable[row as usize]) {
                continue;
            }
            let mut slot = (u64::from(row).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32) as usize & mask;
            while self.ends[slot][0] != NONE && self.ends[slot][0] != row {
                slot = (slot + 1) & mask;
            }
            match std::mem::replace(&mut self.ends[slot], [row, link]) {
                [NONE, _] => self.by_thread[gradients.thread].push(Chain { row, first: link }),
                [_, last] => self.links[last as usize].next = link,
            }
        }
    }

    #[inline(always)]
    pub fn for_thread(&self, thread: usize) -> &[Chain] {
        &self.by_thread[thread]
    }

    #[inline(always)]
    pub fn gradients<'a>(&'a self, chain: &Chain, batches: &'a [&Gradients]) -> impl Iterator<Item = &'a [f32]> {
        let mut next = chain.first;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let link = self.links.get(next as usize)?;
                next = link.next;
                Some(batches[link.batch as usize].values.row(link.entry as usize))
            },
        )
    }
}
