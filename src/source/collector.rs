//! Turns a stream of keys into [`Codes`].

use std::sync::mpsc::Receiver;

use walkvec_format::{Key, Strings};

use super::codes::{Codes, SMALL};
use super::dictionary::Dictionary;
use crate::error::Result;
use crate::job::Job;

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
    codes: Vec<u32>,
    largest_small: u32,
    waiting: Batch,
    /// A worker numbers the batch before, while SQLite gives the next. It has the dictionary meanwhile.
    numbering: Option<Receiver<(Dictionary, Batch, Vec<u32>)>>,
    dictionary_bytes: usize,
}

impl Batch {
    fn settle(&mut self, numbers: &[u32], codes: &mut [u32]) {
        self.places.drain(..).zip(numbers).for_each(|(place, number)| codes[place] = SMALL + number);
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

    /// Hands the waiting keys to a worker, if there are enough.
    pub fn number_ahead(&mut self, job: &Job) -> Result<()> {
        if self.waiting.keys.bytes() >= BATCH_BYTES {
            let (mut dictionary, spare) = self.take_back();
            self.dictionary_bytes = dictionary.bytes();
            let batch = std::mem::replace(&mut self.waiting, spare);
            self.numbering = Some(job.spawn(move || {
                let numbers = dictionary.number_all(&batch.keys);
                (dictionary, batch, numbers)
            })?);
        }
        Ok(())
    }

    /// Waits for the worker, and returns the dictionary and an empty batch.
    fn take_back(&mut self) -> (Dictionary, Batch) {
        let received = self.numbering.take().map(|numbering| numbering.recv().expect("a worker stopped"));
        let (dictionary, mut batch, numbers) = received.unwrap_or_default();
        batch.settle(&numbers, &mut self.codes);
        (dictionary, batch)
    }

    /// The memory in use.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.codes[..]) + self.waiting.keys.bytes() + self.dictionary_bytes
    }

    /// Numbers the last keys. The calling thread does, since a worker must not wait for another.
    pub fn finish(mut self) -> Codes {
        let (mut dictionary, _) = self.take_back();
        let numbers = dictionary.number_all(&self.waiting.keys);
        self.waiting.settle(&numbers, &mut self.codes);
        Codes { codes: self.codes, largest_small: self.largest_small, others: dictionary.strings }
    }
}
