//! Groups a round's gradients by row, in task order.
//!
//! A row's chain goes to the thread that computed all of it, if one did. That thread has the
//! gradients and the row in its cache, and moving them to another core costs more than the step does.

use std::hint::select_unpredictable;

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
        Self { thread: 0, by_share: vec![Vec::new(); threads] }
    }

    pub fn deal(&mut self, thread: usize, batch: usize, rows: &[u32], may_move: impl Fn(usize) -> bool) {
        self.thread = thread;
        self.by_share.iter_mut().for_each(Vec::clear);
        let shares = self.by_share.len() as u64;
        for (entry, &row) in (0..).zip(rows).filter(|&(_, &row)| may_move(row as usize)) {
            let share = (u64::from(row.wrapping_mul(0x85EB_CA6B)) * shares) >> 32;
            self.by_share[share as usize].push((row, Place { batch: batch as u16, entry }));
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
    /// A hash table of tallies, from 1, by their rows. It is so empty that a probe rarely goes on.
    slots: Vec<u32>,
}

impl Chains {
    pub fn new(threads: usize) -> Self {
        Self { by_thread: vec![Bundle::default(); threads], ..Self::default() }
    }

    /// Whether a gradient is its row's first is a coin toss, so that is no branch.
    pub fn collect(&mut self, share: usize, hands: &[&Hands]) {
        self.own.clear();
        hands.iter().for_each(|hands| self.own.extend_from_slice(&hands.by_share[share]));
        let count = self.own.len();
        self.tallies.clear();
        self.tallies.resize(count + 1, Tally::default());
        let bits = (8 * count).next_power_of_two().ilog2().max(1);
        self.slots.clear();
        self.slots.resize(1 << bits, 0);
        let (own, tallies, slots, mut distinct) = (&mut self.own[..], &mut self.tallies[..], &mut self.slots[..], 0);
        for (key, place) in own.iter_mut() {
            let (row, thread) = (*key, hands[usize::from(place.batch)].thread as u32);
            let mut slot = (row.wrapping_mul(0x9E37_79B1) >> (32 - bits)) as usize;
            // The tally of an empty slot stands for the row being looked for.
            tallies[0].row = row;
            while tallies[slots[slot] as usize].row != row {
                slot = (slot + 1) % slots.len();
            }
            let known = &mut slots[slot];
            let is_first = *known == 0;
            distinct += u32::from(is_first);
            *known = select_unpredictable(is_first, distinct, *known);
            *key = *known;
            let tally = &mut tallies[*known as usize];
            let thread = select_unpredictable(is_first | (tally.thread == thread), thread, share as u32);
            *tally = Tally { row, thread, cursor: tally.cursor + 1 };
        }

        let bundles = &mut self.by_thread[..];
        bundles.iter_mut().for_each(|bundle| bundle.chains.clear());
        let mut ends = [0; crate::team::MAX_ITEMS];
        for Tally { row, thread, cursor } in &mut tallies[1..=distinct as usize] {
            let end = &mut ends[*thread as usize];
            (*cursor, *end) = (*end, *end + *cursor);
            bundles[*thread as usize].chains.push(Chain { row: *row, end: *end });
        }
        bundles.iter_mut().zip(ends).for_each(|(bundle, end)| bundle.places.resize(end as usize, Place::default()));
        for &(tally, place) in &*own {
            let Tally { thread, cursor, .. } = &mut tallies[tally as usize];
            bundles[*thread as usize].places[*cursor as usize] = place;
            *cursor += 1;
        }
    }
}
