//! From a code for each key that was read to [`Keys`] and the row of each, whatever order they came in.

use hashbrown::HashMap;
use rayon::prelude::*;
use walkvec_engine::Watch;
use walkvec_engine::sort::sort_by_key;
use walkvec_format::{Key, KeyType, Keys, Strings};

use crate::error::Result;

/// Integers below this are their own code, which spares most sources any hashing. Any other key's
/// code is this plus its number among them.
pub const SMALL: u32 = 1 << 31;

pub struct Codes {
    pub codes: Vec<u32>,
    pub largest_small: u32,
    /// Each other key's bytes, and then whether those are an integer's.
    pub others: Strings,
}

impl Codes {
    /// The distinct keys, and the row of each key that was pushed. Text must have been UTF-8, blobs
    /// must not have been mixed with other keys, and `key_type` must be able to hold them all.
    pub fn sort(self, key_type: KeyType, watch: &Watch) -> Result<(Keys, Vec<u32>)> {
        let Self { mut codes, largest_small, others } = self;
        let other_key = |other: u32| {
            let (is_integer, bytes) = others.get(other as usize).split_last().expect("it ends with a flag");
            match bytes.try_into() {
                Ok(bytes) if *is_integer == 1 => Key::Integer(i64::from_le_bytes(bytes)),
                _ if key_type == KeyType::Blob => Key::Blob(bytes),
                _ => Key::Text(bytes),
            }
        };
        let mut sorted: Vec<(Key, u32)> = (0..others.len() as u32).map(|other| (other_key(other), other)).collect();
        sort_by_key(&mut sorted, |other| other.0, watch)?;
        let negatives = sorted.partition_point(|(key, _)| *key < Key::Integer(0));
        let small = SmallKeys::new(&codes, largest_small, watch)?;

        let mut keys = Keys::new(key_type);
        let small_keys = small.sorted.iter().map(|&code| Key::Integer(code.into()));
        let mut in_order = sorted[..negatives]
            .iter()
            .map(|other| other.0)
            .chain(small_keys)
            .chain(sorted[negatives..].iter().map(|other| other.0));
        assert!(in_order.all(|key| watch.is_cancelled() || keys.push(key)), "the type holds every key");
        let mut other_rows = vec![0; sorted.len()];
        for (at, &(_, other)) in sorted.iter().enumerate() {
            other_rows[other as usize] = (if at < negatives { at } else { at + small.sorted.len() }) as u32;
        }
        codes.par_chunks_mut(CHUNK).try_for_each(|chunk| {
            for code in chunk {
                *code = if *code < SMALL {
                    negatives as u32 + small.rank(*code)
                } else {
                    other_rows[(*code - SMALL) as usize]
                };
            }
            watch.check()
        })?;
        Ok((keys, codes))
    }
}

/// Codes between two looks at whether the work is cancelled.
const CHUNK: usize = 1 << 16;

/// The distinct small integers, and the rank of each.
struct SmallKeys {
    sorted: Vec<u32>,
    /// Where they are dense: for each 32 integers, which are present, and how many come before.
    bitmap: Vec<(u32, u32)>,
    sparse: HashMap<u32, u32>,
}

impl SmallKeys {
    fn new(codes: &[u32], largest: u32, watch: &Watch) -> Result<Self> {
        let words = largest as usize / 32 + 1;
        let mut bitmap = vec![(0u32, 0u32); if words <= codes.len() { words } else { 0 }];
        let mut sparse = HashMap::new();
        for chunk in codes.chunks(CHUNK) {
            watch.check()?;
            for &code in chunk.iter().filter(|&&code| code < SMALL) {
                match bitmap.get_mut(code as usize / 32) {
                    Some(word) => word.0 |= 1 << (code % 32),
                    None => _ = sparse.insert(code, 0),
                }
            }
        }
        let mut sorted: Vec<u32> = sparse.keys().copied().collect();
        sort_by_key(&mut sorted, |&code| code, watch)?;
        sparse.extend(sorted.iter().copied().zip(0..));
        for (word, (present, before)) in (0..).zip(&mut bitmap).filter(|(_, word)| word.0 != 0) {
            *before = sorted.len() as u32;
            sorted.extend((0..32).filter(|bit| *present >> bit & 1 == 1).map(|bit| word * 32 + bit));
        }
        Ok(Self { sorted, bitmap, sparse })
    }

    #[inline]
    fn rank(&self, code: u32) -> u32 {
        match self.bitmap.get(code as usize / 32) {
            Some(&(present, before)) => before + (present & ((1 << (code % 32)) - 1)).count_ones(),
            None => self.sparse[&code],
        }
    }
}
