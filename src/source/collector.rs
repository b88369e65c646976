//! Turns a stream of keys into [`Keys`] and the row of each, whatever order they came in.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use walkvec_engine::Watch;
use walkvec_engine::sort::sort_by_key;
use walkvec_format::{Key, KeyType, Keys, Strings};

use crate::error::Result;

/// Integers below this are their own code, which spares most sources any hashing. Any other key's
/// code is this plus its number among them.
const SMALL: u32 = 1 << 31;

#[derive(Default)]
pub struct KeyCollector {
    codes: Vec<u32>,
    largest_small: u32,
    /// The other keys, each as its bytes, and whether those are an integer's.
    others: Strings,
    is_integer: Vec<bool>,
    /// The high half of each other key's hash, kept so that growing reads no key again, and its number.
    table: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

impl KeyCollector {
    /// Adds a key. Returns false, and adds nothing, for text that is not UTF-8.
    #[inline]
    #[must_use]
    pub fn push(&mut self, key: Key) -> bool {
        match key {
            Key::Integer(integer) if (0..i64::from(SMALL)).contains(&integer) => {
                self.largest_small = self.largest_small.max(integer as u32);
                self.codes.push(integer as u32);
                true
            }
            Key::Integer(integer) => self.push_other(&integer.to_le_bytes(), key),
            Key::Text(bytes) | Key::Blob(bytes) => self.push_other(bytes, key),
        }
    }

    fn push_other(&mut self, bytes: &[u8], key: Key) -> bool {
        let is_integer = matches!(key, Key::Integer(_));
        let hash = (self.hasher.hash_one(bytes) >> 32) as u32;
        let spread = |hash: u32| u64::from(hash) * 0x1_0000_0001;
        let same = |&(known, other): &(u32, u32)| {
            known == hash && self.others.get(other as usize) == bytes && self.is_integer[other as usize] == is_integer
        };
        let other = match self.table.find(spread(hash), same) {
            Some(&(_, other)) => other,
            None if matches!(key, Key::Text(text) if str::from_utf8(text).is_err()) => return false,
            None => {
                let other = self.others.len() as u32;
                self.others.push(bytes);
                self.is_integer.push(is_integer);
                self.table.insert_unique(spread(hash), (hash, other), |entry| spread(entry.0));
                other
            }
        };
        self.codes.push(SMALL + other);
        true
    }

    /// The memory in use.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.codes[..]) + self.others.bytes() + self.table.allocation_size()
    }

    /// The distinct keys, and the row of each key that was pushed. Blobs must not have been mixed
    /// with other keys, and `key_type` must be able to hold them all.
    pub fn finish(self, key_type: KeyType, watch: &Watch) -> Result<(Keys, Vec<u32>)> {
        let Self { mut codes, largest_small, others, is_integer, .. } = self;
        let other_key = |other: u32| {
            let bytes = others.get(other as usize);
            match bytes.try_into() {
                Ok(bytes) if is_integer[other as usize] => Key::Integer(i64::from_le_bytes(bytes)),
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
        for chunk in codes.chunks_mut(CHUNK) {
            watch.check()?;
            for code in chunk {
                *code = if *code < SMALL {
                    negatives as u32 + small.rank(*code)
                } else {
                    other_rows[(*code - SMALL) as usize]
                };
            }
        }
        Ok((keys, codes))
    }
}

/// Codes between two looks at whether the work is cancelled.
const CHUNK: usize = 1 << 20;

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
