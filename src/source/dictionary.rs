//! Numbers byte strings in the order in which they first come.
//!
//! A look-up misses the cache three times in a row: for the slot, the string's bounds and its bytes.
//! So each of those steps is taken for many strings at once, which no library's table allows.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;
use walkvec_engine::Error::OutOfMemory;
use walkvec_engine::memory::{Buffer, Claim, prefetch, prefetch_item};
use walkvec_format::Strings;

use crate::error::Result;

/// The strings that take each step together.
const FEW: usize = 64;
/// A comparison loads a whole SIMD vector, which may reach into another cache line.
const COMPARED_BYTES: usize = 32;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// Never zero, except in an empty slot.
    hash: u32,
    number: u32,
}

#[derive(Default)]
pub struct Dictionary {
    pub strings: Strings,
    pub strings_claim: Claim,
    /// Open addressing, at most half full.
    slots: Buffer<Slot>,
    hasher: DefaultHashBuilder,
}

impl Dictionary {
    /// The number of each string of a batch, adding those that are new.
    pub fn number_all(&mut self, batch: &Strings) -> Result<Vec<u32>> {
        let most_bytes = self.strings.bytes() + batch.bytes();
        self.strings_claim.resize(most_bytes)?;
        self.strings
            .try_reserve_for(batch)
            .map_err(|_| OutOfMemory(most_bytes))?;
        let mut numbers = Vec::with_capacity(batch.len());
        for first in (0..batch.len()).step_by(FEW) {
            let few = first..batch.len().min(first + FEW);
            if 2 * (self.strings.len() + FEW) > self.slots.len() {
                self.grow()?;
            }
            let mut hashes = [0; FEW];
            for (hash, at) in hashes.iter_mut().zip(few.clone()) {
                *hash = (self.hasher.hash_one(batch.get(at)) >> 32) as u32 | 1;
                prefetch_item(&self.slots, self.home(*hash));
            }
            if !self.strings.is_empty() {
                let guesses = hashes.map(|hash| self.slots[self.find(hash, |_| true)].number);
                for string in guesses.map(|guess| self.strings.get(guess as usize)) {
                    prefetch(string);
                    prefetch_item(string, string.len().max(COMPARED_BYTES) - 1);
                }
            }
            numbers.extend(
                few.zip(hashes)
                    .map(|(at, hash)| self.number(batch.get(at), hash)),
            );
        }
        Ok(numbers)
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// The first slot with this hash whose number `accepts`, or else the empty one where it would go.
    #[inline]
    fn find(&self, hash: u32, accepts: impl Fn(u32) -> bool) -> usize {
        let mut at = self.home(hash);
        while !(self.slots[at].hash == hash && accepts(self.slots[at].number))
            && self.slots[at].hash != 0
        {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    #[inline]
    fn number(&mut self, string: &[u8], hash: u32) -> u32 {
        let at = self.find(hash, |number| self.strings.get(number as usize) == string);
        if self.slots[at].hash == 0 {
            self.slots[at] = Slot {
                hash,
                number: self.strings.len() as u32,
            };
            self.strings.push(string);
        }
        self.slots[at].number
    }

    fn grow(&mut self) -> Result<()> {
        let larger = Buffer::filled((2 * self.slots.len()).max(4 * FEW), Slot::default())?;
        for &slot in std::mem::replace(&mut self.slots, larger)
            .iter()
            .filter(|slot| slot.hash != 0)
        {
            let at = self.find(slot.hash, |_| false);
            self.slots[at] = slot;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    /// Among this many strings, some dozens of pairs share a hash.
    #[test]
    fn numbers_equal_those_of_a_plain_map() {
        let mut dictionary = Dictionary::default();
        let mut plain = HashMap::new();
        for (first, count) in [(0u64, 0), (0, 1), (1, 333_333), (5, 400_000)] {
            let texts: Vec<String> = (first..first + count)
                .map(|at| (at * at % 1_000_003).to_string())
                .collect();
            let mut batch = Strings::default();
            texts.iter().for_each(|text| batch.push(text.as_bytes()));
            let number = |text| {
                let next = plain.len() as u32;
                *plain.entry(text).or_insert(next)
            };
            assert!(
                dictionary.number_all(&batch).unwrap()
                    == texts.into_iter().map(number).collect::<Vec<_>>()
            );
        }
    }
}
