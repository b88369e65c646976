//! Groups a round's gradients by row, in task order.
//!
//! A row's chain goes to the thread that computed all of it, if one did. That thread has the
//! gradients and the row in its cache, and moving them to another core costs more than the step does.

use std::hint::select_unpredictable;

use crate::Result;
use crate::memory::{Array, zeroed};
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
#[repr(align(128))]
pub struct Chains {
    share: u32,
    bits: u32,
    pub by_thread: Vec<Bundle>,
    /// The share's gradients, each with its row and later with its tally.
    own: Vec<(u32, Place)>,
    tallies: Vec<Tally>,
    /// For each of the share's rows, its tally, from 1; zero between rounds.
    tally_of: Array<u32>,
}

impl Chains {
    /// Cuts a table's rows into at most one share for each thread.
    pub fn shares(rows: usize, threads: usize) -> Result<Vec<Self>> {
        let bits = threads.ilog2();
        let share = |share| {
            let (by_thread, tally_of) = (vec![Bundle::default(); threads], zeroed((rows >> bits) + 1)?);
            Ok(Self { share, bits, by_thread, own: Vec::new(), tallies: Vec::new(), tally_of })
        };
        (0..1 << bits).map(share).collect()
    }

    /// Chains the gradients of this share's rows that are below `rows` and may move. Whose row an
    /// entry is, and whether it is the row's first, are coin tosses, so neither is a branch.
    pub fn collect<T>(&mut self, batches: &[&Gradients<T>], rows: usize, trainable: Option<&[bool]>) {
        let Self { share, bits, .. } = *self;
        self.own.resize(1 + batches.iter().map(|batch| batch.rows.len()).sum::<usize>(), Default::default());
        let (own, mut count, mask) = (&mut self.own[..], 0, (1 << bits) - 1);
        for (batch, gradients) in (0..).zip(batches) {
            for (entry, &row) in (0..).zip(&gradients.rows) {
                own[count] = (row, Place { batch, entry });
                let may_move = trainable.map_or((row as usize) < rows, |rows| rows.get(row as usize) == Some(&true));
                count += usize::from(may_move & (row & mask == share));
            }
        }

        self.tallies.clear();
        self.tallies.resize(count + 1, Tally::default());
        let (own, tallies, tally_of, mut distinct) =
            (&mut own[..count], &mut self.tallies[..], &mut self.tally_of[..], 0);
        for (key, place) in own.iter_mut() {
            let (row, thread) = (*key, batches[usize::from(place.batch)].thread as u32);
            let known = &mut tally_of[(row >> bits) as usize];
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
            tally_of[(*row >> bits) as usize] = 0;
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
