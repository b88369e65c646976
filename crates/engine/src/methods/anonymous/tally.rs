//! The mass of each pattern, as an integer: its sum is then the same in any order, so neither the
//! threads nor the nodes' names can change a bit of it.

use crate::Result;
use crate::memory::{Array, zeroed};

pub struct Tally {
    masses: Array<u128>,
    /// So that emptying costs what was added, not the number of patterns.
    touched: Vec<u32>,
}

impl Tally {
    pub fn new(patterns: usize) -> Result<Self> {
        Ok(Self {
            masses: zeroed(patterns)?,
            touched: Vec::new(),
        })
    }

    /// `mass` is positive.
    #[inline(always)]
    pub fn add(&mut self, pattern: u32, mass: u128) {
        let total = &mut self.masses[pattern as usize];
        if *total == 0 {
            self.touched.push(pattern);
        }
        *total += mass;
    }

    /// Empties the tally, by ascending pattern.
    pub fn drain(&mut self) -> impl Iterator<Item = (u32, u128)> {
        self.touched.sort_unstable();
        self.touched
            .drain(..)
            .map(|pattern| (pattern, std::mem::take(&mut self.masses[pattern as usize])))
    }
}

/// A probability in units of 2^-90, which leaves room to add one for each of 2^32 start nodes.
#[inline(always)]
pub fn mass_of(probability: f64) -> u128 {
    const HALF: f64 = (1u64 << 45) as f64;
    let high = (probability * HALF) as i64;
    let low = ((probability * HALF - high as f64) * HALF) as i64;
    (((high as u128) << 45) + low as u128).max(1)
}
