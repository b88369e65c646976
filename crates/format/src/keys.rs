//! Keys: what makes two of them the same, their order, and finding one among many.

use std::collections::TryReserveError;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use hashbrown::{DefaultHashBuilder, HashTable};
use serde::{Deserialize, Serialize};

/// The type in which a model gives its keys back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyType {
    Integer,
    Text,
    Blob,
}

/// A key's identity. Text that is an integer's plain decimal form is that integer, so `7` and `"7"`
/// are one key and `"007"` is another. Integers sort by value, and before the rest, which sort by
/// their bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key<'a> {
    Integer(i64),
    /// UTF-8, and never an integer's plain form: make it with [`Key::text`].
    Text(&'a [u8]),
    Blob(&'a [u8]),
}

impl<'a> Key<'a> {
    #[inline]
    pub fn text(text: &'a [u8]) -> Self {
        let plain = matches!(text, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..])
            && text.len() <= "-9223372036854775808".len();
        let integer = plain
            .then(|| str::from_utf8(text).ok()?.parse().ok())
            .flatten();
        integer.map_or(Self::Text(text), Self::Integer)
    }

    /// The integer that a whole number equals, if there is one.
    pub fn real(real: f64) -> Option<Self> {
        (real.fract() == 0.0 && real >= i64::MIN as f64 && real < i64::MAX as f64)
            .then_some(Self::Integer(real as i64))
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(out, "{integer}"),
            Self::Text(text) => out.write_str(&String::from_utf8_lossy(text)),
            Self::Blob(blob) => write!(out, "x'{}'", hex::encode(blob)),
        }
    }
}

/// Byte strings laid end to end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Strings {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Strings {
    pub fn push(&mut self, string: &[u8]) {
        self.push_parts([string]);
    }

    /// Adds one string that is made of `parts`.
    #[inline]
    pub fn push_parts<const N: usize>(&mut self, parts: [&[u8]; N]) {
        parts
            .iter()
            .for_each(|part| self.bytes.extend_from_slice(part));
        self.ends.push(self.bytes.len());
    }

    /// Makes room for all of `more`, so that adding them cannot abort the process.
    pub fn try_reserve_for(&mut self, more: &Self) -> Result<(), TryReserveError> {
        self.bytes.try_reserve(more.bytes.len())?;
        self.ends.try_reserve(more.len())
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The memory that the strings take.
    pub fn bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..])
    }
}

/// Distinct keys in ascending order. A key's position is its *row*.
#[derive(Clone, Debug)]
pub struct Keys {
    key_type: KeyType,
    integers: Vec<i64>,
    strings: Strings,
    index: OnceLock<(DefaultHashBuilder, HashTable<u32>)>,
}

impl Keys {
    pub fn new(key_type: KeyType) -> Self {
        Self {
            key_type,
            integers: Vec::new(),
            strings: Strings::default(),
            index: OnceLock::new(),
        }
    }

    /// Appends a key, or returns false if it is out of order, or not a valid key of this type.
    #[must_use]
    pub fn push(&mut self, key: Key) -> bool {
        if self
            .len()
            .checked_sub(1)
            .is_some_and(|last| self.get(last) >= key)
        {
            return false;
        }
        match (key, self.key_type) {
            (Key::Integer(integer), KeyType::Integer | KeyType::Text) => {
                self.integers.push(integer)
            }
            (Key::Text(text), KeyType::Text) if str::from_utf8(text).is_ok() => {
                self.strings.push(text)
            }
            (Key::Blob(blob), KeyType::Blob) => self.strings.push(blob),
            _ => return false,
        }
        self.index.take();
        true
    }

    pub fn key_type(&self) -> KeyType {
        self.key_type
    }

    pub fn len(&self) -> usize {
        self.integers.len() + self.strings.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many keys are integers. They are the first rows.
    pub fn integer_count(&self) -> usize {
        self.integers.len()
    }

    /// The memory that the keys take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.integers[..]) + self.strings.bytes()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Key<'_> {
        match (self.integers.get(row), self.key_type) {
            (Some(&integer), _) => Key::Integer(integer),
            (None, KeyType::Blob) => Key::Blob(self.strings.get(row - self.integers.len())),
            (None, _) => Key::Text(self.strings.get(row - self.integers.len())),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Key<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// The row of `key`. The first call may build a hash index.
    #[inline]
    pub fn find(&self, key: Key) -> Option<usize> {
        if let (Key::Integer(integer), Some(&first), Some(&last)) =
            (key, self.integers.first(), self.integers.last())
            && last.abs_diff(first) == self.integers.len() as u64 - 1
        {
            return (first..=last)
                .contains(&integer)
                .then(|| integer.abs_diff(first) as usize);
        }
        let (hasher, table) = self.index.get_or_init(|| {
            let hasher = DefaultHashBuilder::default();
            let mut table = HashTable::with_capacity(self.len());
            let hash = |row: &u32| hasher.hash_one(self.get(*row as usize));
            (0..self.len() as u32).for_each(|row| _ = table.insert_unique(hash(&row), row, hash));
            (hasher, table)
        });
        table
            .find(hasher.hash_one(key), |&row| self.get(row as usize) == key)
            .map(|&row| row as usize)
    }

    /// The row of `key` by binary search, for when one look-up is not worth an index.
    pub fn search(&self, key: Key) -> Option<usize> {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle) < key {
                low = middle + 1
            } else {
                high = middle
            }
        }
        (low < self.len() && self.get(low) == key).then_some(low)
    }
}
