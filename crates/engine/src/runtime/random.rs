//! Seeded randomness that is the same on every platform.
//!
//! Only the generator comes from `rand`: its distributions and shuffles may change between
//! releases, which would change the bits of a model.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

/// What a stream is used for. Streams with one seed and different purposes are independent.
#[derive(Clone, Copy)]
pub enum Purpose {
    Walk = 1,
    Order = 2,
    Init = 3,
    Negatives = 4,
    Split = 5,
    Sample = 6,
}

#[derive(Clone)]
pub struct Random(Xoshiro256PlusPlus);

impl Random {
    /// The stream for one piece of work. `item` numbers the work, never the thread.
    pub fn new(seed: u64, purpose: Purpose, item: u64) -> Self {
        let mut family = Xoshiro256PlusPlus::seed_from_u64(seed ^ ((purpose as u64) << 56));
        Self(Xoshiro256PlusPlus::seed_from_u64(family.next_u64() ^ item))
    }

    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A uniform number below `count`, and 32 further uniform bits from the same draw.
    #[inline(always)]
    pub fn below_with_coin(&mut self, count: usize) -> (usize, u32) {
        let wide = u128::from(self.bits()) * count as u128;
        ((wide >> 64) as usize, (wide >> 32) as u32)
    }

    #[inline(always)]
    pub fn below(&mut self, count: usize) -> usize {
        self.below_with_coin(count).0
    }

    /// Uniform in [0, 1).
    #[inline(always)]
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as i64 as f64 / (1u64 << 53) as f64
    }

    /// Fills `values` uniformly from [-radius, radius).
    pub fn fill(&mut self, values: &mut [f32], radius: f32) {
        for value in values {
            *value = ((self.bits() >> 32) as i32) as f32 * (radius / (1u32 << 31) as f32);
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    pub fn permutation(&mut self, count: usize) -> Vec<u32> {
        let mut order: Vec<u32> = (0..count as u32).collect();
        self.shuffle(&mut order);
        order
    }
}

/// Draws positions in proportion to their weights.
pub struct RunningTotal(Vec<f64>);

impl RunningTotal {
    pub fn new(weights: impl Iterator<Item = f64>) -> Self {
        let mut totals: Vec<f64> = weights.collect();
        (1..totals.len()).for_each(|at| totals[at] += totals[at - 1]);
        Self(totals)
    }

    pub fn draw(&self, random: &mut Random) -> usize {
        let total = self.0.last().expect("there is a weight");
        position_at(&self.0, random.unit() * total)
    }
}

/// The position whose weight covers `dart`, among running totals. Rounding cannot take it past the last.
pub fn position_at(totals: &[f64], dart: f64) -> usize {
    totals[..totals.len() - 1].partition_point(|&total| total <= dart)
}
