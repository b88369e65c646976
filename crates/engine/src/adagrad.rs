//! Row-wise Adagrad: one accumulator for each row, and one step for each row in a round.
//!
//! Adding a row's gradients before the step bounds that step by the rate, however often a hub
//! appears in the round. Plain SGD on such sums diverges.

use crate::Result;
use crate::graph::NO_NODE;
use crate::matrix::{BLOCK, Matrix};
use crate::memory::{prefetch, zeroed};
use crate::rounds::Gradients;
use crate::simd::{self, vectorized};
use crate::team::Team;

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
    owners: Vec<Owner>,
}

/// Where a gradient is, and the next one for the same row.
#[derive(Clone, Copy)]
struct Link {
    batch: u32,
    entry: u32,
    next: u32,
}

/// The first and last of a row's gradients.
#[derive(Clone, Copy)]
struct Chain {
    row: u32,
    first: u32,
    last: u32,
}

/// One thread's share of the rows, and its scratch space.
#[repr(align(128))]
struct Owner {
    /// A hash table from a row to its place in `chains`.
    places: Vec<u32>,
    chains: Vec<Chain>,
    links: Vec<Link>,
    owned: Vec<u32>,
    sum: Vec<f32>,
}

/// Lets the owners write to their own rows at the same time.
struct Shared(*mut f32);

// SAFETY: it is only used for rows that `owner_of` gives to one owner.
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

/// Rows are dealt in runs of one cache line of accumulators, which two threads then never share.
#[inline(always)]
fn owner_of(row: u32, owners: usize) -> usize {
    ((u64::from((row / BLOCK as u32).wrapping_mul(0x9E37_79B1)) * owners as u64) >> 32) as usize
}

impl<'a> Adagrad<'a> {
    /// `capacity` is the most gradients in one round.
    pub fn new(optimiser: Optimiser<'a>, table: &Matrix, capacity: usize, threads: usize) -> Result<Self> {
        let owner = |_| Owner {
            places: vec![NO_NODE; (2 * capacity).next_power_of_two()],
            chains: Vec::new(),
            links: Vec::new(),
            owned: Vec::new(),
            sum: vec![0.0; table.width()],
        };
        let owners = (0..threads).map(owner).collect();
        Ok(Self { optimiser, accumulators: zeroed(table.rows() + BLOCK)?, owners })
    }

    pub fn apply(&mut self, team: &mut Team, table: &mut Matrix, batches: &[&Gradients], progress: f32) {
        let Optimiser { rate, damping, trainable, unit_rows } = self.optimiser;
        let rate = rate * (1.0 - progress);
        let (rows, dim, width, owners) = (table.rows(), table.dim(), table.width(), self.owners.len());
        let values = Shared(table.values_mut().as_mut_ptr());
        let aligned = self.accumulators.as_ptr().align_offset(BLOCK * size_of::<f32>());
        let accumulators = Shared(self.accumulators[aligned..][..rows].as_mut_ptr());
        let per_coordinate = 1.0 / dim as f32;
        team.for_each(&mut self.owners, |_, index, owner| {
            owner.collect(batches, |row| (row as usize) < rows && owner_of(row, owners) == index, trainable);
            let Owner { chains, links, sum, .. } = owner;
            let gradient_at = |link: Link| batches[link.batch as usize].values.row(link.entry as usize);
            // SAFETY: `collect` kept only rows that are in the table and belong to this owner, and
            // no result outlives the statement or iteration that asked for it.
            let state = |row: u32| unsafe { (values.slice(row as usize * width, width), accumulators.slice(row as usize, 1)) };
            vectorized!(|simd| for (at, chain) in chains.iter().enumerate() {
                if let Some(later) = chains.get(at + 4) {
                    let (row, accumulator) = state(later.row);
                    prefetch(row);
                    prefetch(accumulator);
                    prefetch(gradient_at(links[later.first as usize]));
                    if later.last != later.first {
                        prefetch(gradient_at(links[later.last as usize]));
                    }
                }
                let mut link = links[chain.first as usize];
                let mut gradient = gradient_at(link);
                if link.next != NO_NODE {
                    link = links[link.next as usize];
                    sum.iter_mut().zip(gradient).zip(gradient_at(link)).for_each(|((sum, first), second)| *sum = first + second);
                    while link.next != NO_NODE {
                        link = links[link.next as usize];
                        simd::add_scaled(sum, 1.0, gradient_at(link));
                    }
                    gradient = sum;
                }
                let (row, accumulator) = state(chain.row);
                accumulator[0] += simd::squared_length(simd, gradient) * per_coordinate;
                simd::add_scaled(row, -rate / (accumulator[0] + damping).sqrt(), gradient);
                if (chain.row as usize) < unit_rows {
                    simd::normalize(row);
                }
            });
        });
    }
}

impl Owner {
    /// Chains the gradients of each row that is this owner's and may move, in task order.
    fn collect(&mut self, batches: &[&Gradients], owns: impl Fn(u32) -> bool, trainable: Option<&[bool]>) {
        self.places.fill(NO_NODE);
        self.chains.clear();
        self.links.clear();
        let mask = self.places.len() - 1;
        for (batch, gradients) in batches.iter().enumerate() {
            // Ownership is a coin toss, so it is tested without a branch.
            self.owned.resize(gradients.rows.len(), 0);
            let mut count = 0;
            for (entry, &row) in gradients.rows.iter().enumerate() {
                self.owned[count] = entry as u32;
                count += usize::from(owns(row));
            }
            for &entry in &self.owned[..count] {
                let row = gradients.rows[entry as usize];
                if trainable.is_some_and(|trainable| !trainable[row as usize]) {
                    continue;
                }
                let link = self.links.len() as u32;
                self.links.push(Link { batch: batch as u32, entry, next: NO_NODE });
                let mut slot = (u64::from(row).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & mask;
                loop {
                    match self.chains.get_mut(self.places[slot] as usize) {
                        None => {
                            self.places[slot] = self.chains.len() as u32;
                            self.chains.push(Chain { row, first: link, last: link });
                            break;
                        }
                        Some(chain) if chain.row == row => {
                            self.links[chain.last as usize].next = link;
                            chain.last = link;
                            break;
                        }
                        Some(_) => slot = (slot + 1) & mask,
                    }
                }
            }
        }
    }
}
