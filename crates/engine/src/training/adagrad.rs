//! Row-wise Adagrad: one accumulator for each row, and one step for each row in a round.
//!
//! Adding a row's gradients before the step bounds that step by the rate, however often a hub
//! appears in the round. Plain SGD on such sums diverges.

use std::ops::Range;

use fearless_simd::{Simd, f32x8, f32x16, prelude::*};

use super::chains::{Bundle, Chain, Chains, Hands, Place};
use super::gradients::Gradients;
use crate::Result;
use crate::matrix::Matrix;
use crate::memory::{Array, prefetch, prefetch_to_write, zeroed};
use crate::runtime::team::Team;
use crate::simd::{self, BLOCK, Coordinate, for_width, vectorized};

/// Rows that are stepped together, so that their square roots overlap, while the next are fetched.
const FEW: usize = 8;

#[derive(Clone, Copy)]
pub struct Optimiser<'a> {
    /// The first rate. It falls linearly to zero.
    pub rate: f32,
    /// Added to every accumulator, so that a row's first small gradients make small steps.
    pub damping: f32,
    /// Which rows may move; all, if absent.
    pub trainable: Option<&'a [bool]>,
    /// Rows below this number are scaled to length 1 after each step.
    pub unit_rows: usize,
}

impl Optimiser<'_> {
    /// Whether `row` is one of a table's `rows`, and takes steps.
    pub fn moves(&self, row: usize, rows: usize) -> bool {
        row < rows && self.trainable.is_none_or(|trainable| trainable[row])
    }
}

pub struct Adagrad<'a> {
    optimiser: Optimiser<'a>,
    accumulators: Array<f32>,
    /// One share of the rows for each thread to chain.
    shares: Vec<Chains>,
    /// Scratch for each thread.
    sums: Vec<Matrix>,
    rounds: u32,
}

/// Lets threads write to different rows of one array at the same time.
struct Shared<T>(*mut T);

// SAFETY: a row is in one chain, and a chain goes to one thread.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    /// # Safety
    /// The range must lie in the array, and nothing else may use it while the result lives.
    #[inline(always)]
    unsafe fn slice<'a>(&self, start: usize, len: usize) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(start), len) }
    }
}

/// The floats from one accumulator to the next. In a small table each has a cache line to itself,
/// or the threads would keep taking the lines from each other.
fn spacing(rows: usize) -> usize {
    const SMALL_TABLE: usize = 1 << 16;
    if rows <= SMALL_TABLE { BLOCK } else { 1 }
}

impl<'a> Adagrad<'a> {
    pub fn bytes(rows: usize) -> usize {
        rows * spacing(rows) * size_of::<f32>()
    }

    pub fn new<T: Coordinate>(
        optimiser: Optimiser<'a>,
        table: &Matrix<T>,
        threads: usize,
    ) -> Result<Self> {
        Ok(Self {
            optimiser,
            accumulators: zeroed(table.rows() * spacing(table.rows()))?,
            shares: vec![Chains::new(threads); threads],
            sums: (0..threads)
                .map(|_| Matrix::zeros(FEW, table.width()))
                .collect::<Result<_>>()?,
            rounds: 0,
        })
    }

    /// # Safety
    /// `hands`, one for each batch, must be made for this many threads and hold only rows of `table`.
    pub unsafe fn apply<T: Coordinate>(
        &mut self,
        team: &mut Team,
        table: &mut Matrix<T>,
        batches: &[&Gradients<T>],
        hands: &[&Hands],
        progress: f32,
    ) {
        let rows = table.rows();
        let width = table.width();
        team.for_each(&mut self.shares, |_, share, chains| {
            chains.collect(share, hands)
        });

        self.rounds = self.rounds.wrapping_add(1);
        let step = Step {
            round: self.rounds,
            optimiser: Optimiser {
                rate: self.optimiser.rate * (1.0 - progress),
                ..self.optimiser
            },
            per_coordinate: 1.0 / table.dim() as f32,
            gradients: batches.iter().map(|batch| batch.values.values()).collect(),
            values: Shared(table.values_mut().as_mut_ptr()),
            spacing: self.accumulators.len() / rows,
            accumulators: Shared(self.accumulators.as_mut_ptr()),
        };
        team.for_each(&mut self.sums, |_, thread, sums| {
            let sums = sums.values_mut();
            for share in &self.shares {
                // SAFETY: by the caller's promise a row is of this table and in one share, which chained it once.
                vectorized!(|simd| for_width!(|width| unsafe {
                    step.take(simd, width, &share.by_thread[thread], sums)
                }));
            }
        });
    }
}

/// 32 bits that look unrelated for any two rounds or rows: the middle of a product of large odd numbers.
#[inline(always)]
fn scramble(round: u32, row: u32) -> u32 {
    let spread = crate::graph::pack([round, row]).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((spread ^ spread >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32) as u32
}

/// One round's step.
struct Step<'a, T> {
    round: u32,
    optimiser: Optimiser<'a>,
    per_coordinate: f32,
    gradients: Vec<&'a [T]>,
    values: Shared<T>,
    accumulators: Shared<f32>,
    spacing: usize,
}

impl<T: Coordinate> Step<'_, T> {
    /// Steps the rows of a thread's chains, a few at a time.
    ///
    /// # Safety
    /// They must be distinct rows of the table, which has this `width`, and nothing else may use them.
    #[inline(always)]
    unsafe fn take<S: Simd>(
        &self,
        simd: S,
        width: usize,
        Bundle { chains, places }: &Bundle,
        sums: &mut [f32],
    ) {
        let mut start = 0;
        for (first, few) in (0..).step_by(FEW).zip(chains.chunks(FEW)) {
            let mut squares = [0.0; FEW];
            for (at, (chain, sum)) in few.iter().zip(sums.chunks_exact_mut(width)).enumerate() {
                if let Some(later) = chains.get(first + at + FEW) {
                    // SAFETY: the caller's promise.
                    unsafe { self.prefetch_row(width, later.row) };
                }
                let own = start..chain.end as usize;
                start = own.end;
                squares[at] = self.add_up(simd, width, places, own, sum.as_chunks_mut().0);
            }
            // SAFETY: the caller's promise.
            let sizes = unsafe { self.step_sizes(simd, few, squares) };
            for ((chain, sum), size) in few.iter().zip(sums.chunks_exact(width)).zip(sizes) {
                // SAFETY: the caller's promise.
                unsafe { self.move_row(simd, width, chain.row, sum, size) };
            }
        }
    }

    /// # Safety
    /// As for [`Self::take`], and the result must end before the row is asked for again.
    #[inline(always)]
    unsafe fn row<'a>(&self, width: usize, row: u32) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        unsafe { self.values.slice(row as usize * width, width) }
    }

    /// # Safety
    /// As for [`Self::row`].
    #[inline(always)]
    unsafe fn accumulator<'a>(&self, row: u32) -> &'a mut [f32] {
        // SAFETY: the caller's promise, and each row of the table has an accumulator.
        unsafe { self.accumulators.slice(row as usize * self.spacing, 1) }
    }

    /// # Safety
    /// As for [`Self::take`].
    #[inline(always)]
    unsafe fn prefetch_row(&self, width: usize, row: u32) {
        // SAFETY: the caller's promise, and neither borrow outlives its line.
        unsafe {
            prefetch_to_write(self.row(width, row));
            prefetch_to_write(self.accumulator(row));
        }
    }

    /// Sets `sum` to the total of the gradients at `places[own]`, in order, and returns its squared length.
    #[inline(always)]
    fn add_up<S: Simd>(
        &self,
        simd: S,
        width: usize,
        places: &[Place],
        own: Range<usize>,
        sum: &mut [[f32; BLOCK]],
    ) -> f32 {
        let gradient = |place: &Place| {
            &self.gradients[usize::from(place.batch)][usize::from(place.entry) * width..][..width]
        };
        let prefetch_after =
            |at: usize| prefetch(gradient(&places[(at + FEW).min(places.len() - 1)]));

        prefetch_after(own.start);
        for (sum, block) in sum
            .iter_mut()
            .zip(gradient(&places[own.start]).as_chunks().0)
        {
            T::load(simd, block).store_slice(sum);
        }
        for (at, place) in (own.start + 1..).zip(&places[own.start + 1..own.end]) {
            prefetch_after(at);
            for (sum, block) in sum.iter_mut().zip(gradient(place).as_chunks().0) {
                f32::add(simd, sum, T::load(simd, block));
            }
        }
        let mut lanes = f32x16::splat(simd, 0.0);
        for block in &*sum {
            lanes = f32::load(simd, block).mul_add_precise(f32::load(simd, block), lanes);
        }
        lanes.reduce_sum()
    }

    /// Adds each gradient's mean square to its row's accumulator, and returns what to multiply the gradient by.
    ///
    /// # Safety
    /// As for [`Self::take`].
    #[inline(always)]
    unsafe fn step_sizes<S: Simd>(
        &self,
        simd: S,
        few: &[Chain],
        squares: [f32; FEW],
    ) -> [f32; FEW] {
        let mut totals = [0.0; FEW];
        for ((chain, square), total) in few.iter().zip(squares).zip(&mut totals) {
            // SAFETY: the caller's promise, and the borrow ends with this turn of the loop.
            let accumulator = unsafe { &mut self.accumulator(chain.row)[0] };
            *accumulator += square * self.per_coordinate;
            *total = *accumulator;
        }
        let Optimiser { rate, damping, .. } = self.optimiser;
        let sizes = f32x8::splat(simd, rate) / (f32x8::from_slice(simd, &totals) + damping).sqrt();
        let largest = f32x8::splat(simd, T::MAX_STEP) / f32x8::from_slice(simd, &squares).sqrt();
        sizes.min_precise(largest).to_array()
    }

    /// # Safety
    /// As for [`Self::take`].
    #[inline(always)]
    unsafe fn move_row<S: Simd>(
        &self,
        simd: S,
        width: usize,
        row: u32,
        gradient: &[f32],
        size: f32,
    ) {
        // SAFETY: the caller's promise, and the borrow ends with this call.
        let values = unsafe { self.row(width, row) };
        let dither = T::dither(simd, scramble(self.round, row));
        for (block, gradient) in values
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(gradient.as_chunks().0)
        {
            T::add(simd, block, f32::load(simd, gradient) * -size + dither);
        }
        if (row as usize) < self.optimiser.unit_rows {
            simd::normalize(bytemuck::cast_slice_mut(values));
        }
    }
}
