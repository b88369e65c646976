//! Groups a round's gradients by row, in task order.
//!
//! A row's chain goes to the thread that computed all of it, if one did. That thread has the
//! gradients and the row in its cache, and moving them to another core costs more than the step does.

use std::hint::select_unpredictable;

use crate::rounds::Gradients;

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

/// Chains the rows whose low bits are `share`.
#[derive(Default)]
#[repr(align(128))]
pub struct Chains {
    share: u32,
    mask: u32,
    pub by_thread: Vec<Bundle>,
    /// The share's gradients, each with its row and later with its tally.
    own: Vec<(u32, Place)>,
    tallies: Vec<Tally>,
    /// A hash table of tallies, from 1, by their rows. It is so empty that a probe rarely goes on.
    slots: Vec<u32>,
}

impl Chains {
    /// Cuts a table's rows into at most one share for each thread.
    pub fn shares(threads: usize) -> Vec<Self> {
        let mask = (1 << threads.ilog2()) - 1;
        let by_thread = vec![Bundle::default(); threads];
        (0..=mask).map(|share| Self { share, mask, by_thread: by_thread.clone(), ..Self::default() }).collect()
    }

    /// Chains the gradients of this share's rows that are below `rows` and may move. Whose row an
    /// entry is, and whether it is the row's first, are coin tosses, so neither is a branch.
    pub fn collect<T>(&mut self, batches: &[&Gradients<T>], rows: usize, trainable: Option<&[bool]>) {
        let Self { share, mask, .. } = *self;
        self.own.resize(1 + batches.iter().map(|batch| batch.rows.len()).sum::<usize>(), Default::default());
        let (own, mut count) = (&mut self.own[..], 0);
        for (batch, gradients) in (0..).zip(batches) {
            for (entry, &row) in (0..).zip(&gradients.rows) {
                own[count] = (row, Place { batch, entry });
                let may_move = trainable.map_or((row as usize) < rows, |rows| rows.get(row as usize) == Some(&true));
                count += usize::from(may_move & (row & mask == share));
            }
        }

        self.tallies.clear();
        self.tallies.resize(count + 1, Tally::default());
        let bits = (8 * count).next_power_of_two().ilog2().max(1);
        self.slots.clear();
        self.slots.resize(1 << bits, 0);
        let (own, tallies, slots, mut distinct) = (&mut own[..count], &mut self.tallies[..], &mut self.slots[..], 0);
        for (key, place) in own.iter_mut() {
            let (row, thread) = (*key, batches[usize::from(place.batch)].thread as u32);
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
            let thread = select_unpredictable(is_first | (tally.thread == thread), thread, share);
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
