//! Groups a round's gradients by row, in task order.
//!
//! A row's chain goes to the thread that computed all of it, if one did. That thread has the
//! gradients and the row in its cache, and moving them to another core costs more than the step does.

use std::hint::select_unpredictable;

use crate::runtime::team::MAX_ITEMS;

/// Two unrelated multiplicative hashes of a row, so that the rows of one share still spread over its slots.
const SHARE_HASH: u32 = 0x85EB_CA6B;
const SLOT_HASH: u32 = 0x9E37_79B1;
/// A table this empty seldom makes a probe go on.
const SLOTS_PER_GRADIENT: usize = 8;

/// Where a gradient is.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub batch: u16,
    pub entry: u16,
}

#[derive(Clone, Copy)]
pub struct Chain {
    pub row: u32,
    /// Where its places end, and those of the next chain start.
    pub end: u32,
}

/// The chains for one thread.
#[derive(Clone, Default)]
#[repr(align(128))]
pub struct Bundle {
    pub chains: Vec<Chain>,
    pub places: Vec<Place>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    row: u32,
    thread: u32,
    /// The number of its gradients, and later where the next of them goes.
    cursor: u32,
}

/// One batch's gradients, dealt out by row into a share for each thread. So the work of chaining
/// is divided among the threads, and none looks at the whole round.
pub struct Hands {
    /// The thread that computed the batch.
    thread: usize,
    by_share: Vec<Vec<(u32, Place)>>,
}

impl Hands {
    pub fn new(threads: usize) -> Self {
        Self {
            thread: 0,
            by_share: vec![Vec::new(); threads],
        }
    }

    pub fn deal(
        &mut self,
        thread: usize,
        batch: usize,
        rows: &[u32],
        may_move: impl Fn(usize) -> bool,
    ) {
        self.thread = thread;
        self.by_share.iter_mut().for_each(Vec::clear);
        let shares = self.by_share.len() as u64;
        for (entry, &row) in (0..).zip(rows).filter(|&(_, &row)| may_move(row as usize)) {
            let share = (u64::from(row.wrapping_mul(SHARE_HASH)) * shares) >> 32;
            self.by_share[share as usize].push((
                row,
                Place {
                    batch: batch as u16,
                    entry,
                },
            ));
        }
    }
}

/// Chains one share of the rows.
#[derive(Clone, Default)]
#[repr(align(128))]
pub struct Chains {
    pub by_thread: Vec<Bundle>,
    /// The share's gradients, each with its row and later with its tally.
    own: Vec<(u32, Place)>,
    tallies: Vec<Tally>,
    /// A hash table of tallies, from 1, by their rows.
    slots: Vec<u32>,
}

impl Chains {
    pub fn new(threads: usize) -> Self {
        Self {
            by_thread: vec![Bundle::default(); threads],
            ..Self::default()
        }
    }

    /// A counting sort of the share's gradients, by thread and then by row.
    pub fn collect(&mut self, share: usize, hands: &[&Hands]) {
        self.own.clear();
        hands
            .iter()
            .for_each(|hands| self.own.extend_from_slice(&hands.by_share[share]));
        let rows = self.tally_rows(share, hands);
        self.lay_out_chains(rows);
        self.place_gradients();
    }

    /// Counts each row's gradients, chooses its thread, and returns the number of rows. Whether a
    /// gradient is its row's first is a coin toss, so that is no branch.
    fn tally_rows(&mut self, share: usize, hands: &[&Hands]) -> usize {
        let bits = (SLOTS_PER_GRADIENT * self.own.len())
            .next_power_of_two()
            .ilog2()
            .max(1);
        self.slots.clear();
        self.slots.resize(1 << bits, 0);
        self.tallies.clear();
        self.tallies.resize(self.own.len() + 1, Tally::default());
        let slots = &mut self.slots[..];
        let tallies = &mut self.tallies[..];

        let mut rows = 0;
        for (key, place) in &mut self.own {
            let row = *key;
            let slot = find_slot(slots, bits, tallies, row);
            let is_first = *slot == 0;
            rows += u32::from(is_first);
            *slot = select_unpredictable(is_first, rows, *slot);
            *key = *slot;

            let tally = &mut tallies[*slot as usize];
            let computer = hands[usize::from(place.batch)].thread as u32;
            let has_one_computer = is_first | (tally.thread == computer);
            let thread = select_unpredictable(has_one_computer, computer, share as u32);
            *tally = Tally {
                row,
                thread,
                cursor: tally.cursor + 1,
            };
        }
        rows as usize
    }

    /// Gives each row its stretch of its thread's places, and points its cursor at the start of that.
    fn lay_out_chains(&mut self, rows: usize) {
        self.by_thread
            .iter_mut()
            .for_each(|bundle| bundle.chains.clear());
        let mut ends = [0; MAX_ITEMS];
        for Tally {
            row,
            thread,
            cursor,
        } in &mut self.tallies[1..=rows]
        {
            let end = &mut ends[*thread as usize];
            let gradients = std::mem::replace(cursor, *end);
            *end += gradients;
            self.by_thread[*thread as usize].chains.push(Chain {
                row: *row,
                end: *end,
            });
        }
        for (bundle, end) in self.by_thread.iter_mut().zip(ends) {
            bundle.places.resize(end as usize, Place::default());
        }
    }

    fn place_gradients(&mut self) {
        let tallies = &mut self.tallies[..];
        let bundles = &mut self.by_thread[..];
        for &(tally, place) in &self.own {
            let Tally { thread, cursor, .. } = &mut tallies[tally as usize];
            bundles[*thread as usize].places[*cursor as usize] = place;
            *cursor += 1;
        }
    }
}

/// The slot that has the row's tally, or the empty one where it goes.
#[inline(always)]
fn find_slot<'a>(slots: &'a mut [u32], bits: u32, tallies: &mut [Tally], row: u32) -> &'a mut u32 {
    // An empty slot points at tally 0, which is made to match, so one test ends the probe either way.
    tallies[0].row = row;
    let mut slot = (row.wrapping_mul(SLOT_HASH) >> (u32::BITS - bits)) as usize;
    while tallies[slots[slot] as usize].row != row {
        slot = (slot + 1) % slots.len();
    }
    &mut slots[slot]
}
