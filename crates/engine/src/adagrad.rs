//! Row-wise Adagrad: one accumulator for each row, and one step for each row in a round.
//!
//! Adding a row's gradients before the step bounds that step by the rate, however often a hub
//! appears in the round. Plain SGD on such sums diverges.

use crate::Result;
use crate::chains::{Chain, Chains};
use crate::matrix::Matrix;
use crate::memory::{prefetch, prefetch_to_write, zeroed};
use crate::rounds::Gradients;
use crate::simd::{self, vectorized};
use crate::team::Team;

/// Rows between the request for a row and its use.
const AHEAD: usize = 6;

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

pub struct Adagrad<'a> {
    optimiser: Optimiser<'a>,
    accumulators: Vec<f32>,
    /// One share of the rows for each thread to chain.
    shares: Vec<Chains>,
    /// A row of scratch for each thread.
    sums: Vec<Matrix>,
}

/// Lets threads write to different rows of one array at the same time.
struct Shared(*mut f32);

// SAFETY: a row is in one chain, and a chain goes to one thread.
unsafe impl Sync for Shared {}

impl Shared {
    /// # Safety
    /// The range must lie in the array, and nothing else may use it while the result lives.
    #[inline(always)]
    unsafe fn slice<'a>(&self, start: usize, len: usize) -> &'a mut [f32] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(start), len) }
    }
}

impl<'a> Adagrad<'a> {
    pub fn new(optimiser: Optimiser<'a>, table: &Matrix, threads: usize) -> Result<Self> {
        Ok(Self {
            optimiser,
            accumulators: zeroed(table.rows())?,
            shares: (0..threads).map(|share| Chains::new(share, threads)).collect(),
            sums: (0..threads).map(|_| Matrix::zeros(1, table.dim())).collect::<Result<_>>()?,
        })
    }

    pub fn apply(&mut self, team: &mut Team, table: &mut Matrix, batches: &[&Gradients], progress: f32) {
        let Optimiser { rate, damping, trainable, unit_rows } = self.optimiser;
        let (rows, width, per_coordinate) = (table.rows(), table.width(), 1.0 / table.dim() as f32);
        team.for_each(&mut self.shares, |_, _, share| share.collect(batches, rows, trainable));

        let rate = rate * (1.0 - progress);
        let (values, accumulators) =
            (Shared(table.values_mut().as_mut_ptr()), Shared(self.accumulators[..rows].as_mut_ptr()));
        // SAFETY: chains hold only rows of the table, each row once, and no result of this outlives
        // the statement or the turn of the loop that asked for it.
        let state = |chain: &Chain| unsafe {
            (values.slice(chain.row as usize * width, width), accumulators.slice(chain.row as usize, 1))
        };
        team.for_each(&mut self.sums, |_, thread, sum| {
            let sum = sum.row_mut(0);
            vectorized!(|simd| for share in &self.shares {
                let chains = share.for_thread(thread);
                for at in 0..chains.len() + AHEAD {
                    if let Some(later) = chains.get(at) {
                        let (row, accumulator) = state(later);
                        prefetch_to_write(row);
                        prefetch_to_write(accumulator);
                        share.gradients(later, batches).take(4).for_each(prefetch);
                    }
                    let Some(chain) = chains.get(at.wrapping_sub(AHEAD)) else { continue };
                    let mut gradients = share.gradients(chain, batches);
                    let mut gradient = gradients.next().expect("a chain is never empty");
                    if let Some(second) = gradients.next() {
                        sum.iter_mut()
                            .zip(gradient)
                            .zip(second)
                            .for_each(|((sum, first), second)| *sum = first + second);
                        for more in gradients {
                            simd::add_scaled(sum, 1.0, more);
                        }
                        gradient = sum;
                    }
                    let (row, accumulator) = state(chain);
                    accumulator[0] += simd::squared_length(simd, gradient) * per_coordinate;
                    simd::add_scaled(row, -rate / (accumulator[0] + damping).sqrt(), gradient);
                    if (chain.row as usize) < unit_rows {
                        simd::normalize(row);
                    }
                }
            });
        });
    }
}
