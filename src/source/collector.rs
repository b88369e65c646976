//! Turns a stream of keys into [`Codes`].

use std::sync::mpsc::Receiver;

use walkvec_engine::Error::OutOfMemory;
use walkvec_engine::memory::Claim;
use walkvec_format::{Key, Strings};

use super::codes::{Codes, SMALL};
use super::dictionary::Dictionary;
use crate::error::Result;
use crate::runtime::Job;

/// The bytes of other keys that are numbered at a time.
const BATCH_BYTES: usize = 512 << 10;

/// Other keys that have no number yet, in the form of [`Codes::others`].
#[derive(Default)]
struct Batch {
    keys: Strings,
    /// The place of each in the codes.
    places: Vec<usize>,
}

#[derive(Default)]
pub struct KeyCollector {
    /// A plain list, which cannot fail, keeps the loop over rows short. `claim` catches up with it.
    codes: Vec<u32>,
    claim: Claim,
    largest_small: u32,
    waiting: Batch,
    /// A worker numbers the batch before, while SQLite gives the next. It has the dictionary meanwhile.
    numbering: Option<Receiver<Result<Numbered>>>,
}

#[derive(Default)]
struct Numbered {
    dictionary: Dictionary,
    batch: Batch,
    numbers: Vec<u32>,
}

impl Batch {
    fn settle(&mut self, numbers: &[u32], codes: &mut [u32]) {
        self.places
            .drain(..)
            .zip(numbers)
            .for_each(|(place, number)| codes[place] = SMALL + number);
        self.keys.clear();
    }
}

impl KeyCollector {
    #[inline(always)]
    pub fn push(&mut self, key: Key) {
        match key {
            Key::Integer(integer) if (0..i64::from(SMALL)).contains(&integer) => {
                self.largest_small = self.largest_small.max(integer as u32);
                self.codes.push(integer as u32);
            }
            Key::Integer(integer) => self.push_other(&integer.to_le_bytes(), true),
            Key::Text(bytes) | Key::Blob(bytes) => self.push_other(bytes, false),
        }
    }

    #[inline(always)]
    fn push_other(&mut self, bytes: &[u8], is_integer: bool) {
        self.waiting.keys.push_parts([bytes, &[is_integer.into()]]);
        self.waiting.places.push(self.codes.len());
        self.codes.push(SMALL);
    }

    /// Claims the memory in use, makes room for `coming` keys, and hands the waiting ones to a worker if there are enough.
    pub fn catch_up(&mut self, job: &Job, coming: usize) -> Result<()> {
        let bytes = size_of_val(&self.codes[..]) + self.waiting.keys.bytes();
        self.claim.resize(bytes)?;
        self.codes
            .try_reserve(coming)
            .map_err(|_| OutOfMemory(bytes))?;
        if self.waiting.keys.bytes() >= BATCH_BYTES {
            let (mut dictionary, spare) = self.take_back()?;
            let batch = std::mem::replace(&mut self.waiting, spare);
            self.numbering = Some(job.spawn(move || {
                let numbers = dictionary.number_all(&batch.keys)?;
                Ok(Numbered {
                    dictionary,
                    batch,
                    numbers,
                })
            })?);
        }
        Ok(())
    }

    /// Waits for the worker, and returns the dictionary and an empty batch.
    fn take_back(&mut self) -> Result<(Dictionary, Batch)> {
        let received = self
            .numbering
            .take()
            .map(|numbering| numbering.recv().expect("a worker stopped"));
        let Numbered {
            dictionary,
            mut batch,
            numbers,
        } = received.transpose()?.unwrap_or_default();
        batch.settle(&numbers, &mut self.codes);
        Ok((dictionary, batch))
    }

    /// Numbers the last keys. The calling thread does, since a worker must not wait for another.
    pub fn finish(mut self) -> Result<Codes> {
        let (mut dictionary, _) = self.take_back()?;
        let numbers = dictionary.number_all(&self.waiting.keys)?;
        self.waiting.settle(&numbers, &mut self.codes);
        self.codes.shrink_to_fit();
        Ok(Codes {
            codes: self.codes.into(),
            largest_small: self.largest_small,
            others: dictionary.strings,
            _others_claim: dictionary.strings_claim,
        })
    }
}
