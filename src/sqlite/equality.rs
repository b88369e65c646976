//! Which keys SQLite may find equal to a value.
//!
//! A look-up must give every row that a scan would keep, or a result would depend on the plan. SQLite
//! checks each row again, so it may give more. Against a numeric column, SQLite reads text as a number:
//! 7 then equals `'7'`, which is the same key, and also `'007'` and `'7.0'`, which are others.

use std::borrow::Borrow;

use rusqlite::types::{Value, ValueRef};
use walkvec_format::Key;

use crate::sqlite::value::key_of;

/// The key that has a value's own identity. A comparison is exact, however large a REAL is.
pub fn equal_key(value: ValueRef<'_>) -> Option<Key<'_>> {
    if let ValueRef::Real(real) = value {
        Key::real(real)
    } else {
        key_of(value)
    }
}

pub fn number_of(value: ValueRef) -> Option<f64> {
    match value {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) => Some(real),
        _ => None,
    }
}

/// The rows whose keys spell a number, other than as a plain integer.
pub struct Spellings(Vec<(f64, usize)>);

impl Spellings {
    /// From each row's key.
    pub fn among(keys: impl Iterator<Item = (usize, impl Borrow<Value>)>) -> Self {
        let spelled = |(row, key): (usize, _)| {
            let Some(Key::Text(text)) = key_of(Borrow::<Value>::borrow(&key).into()) else {
                return None;
            };
            let number: f64 = str::from_utf8(text).ok()?.trim().parse().ok()?;
            (!number.is_nan()).then_some((number, row))
        };
        let mut numbers: Vec<_> = keys.filter_map(spelled).collect();
        numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        Self(numbers)
    }

    /// SQLite may round a text to a neighbour of the float that Rust reads, so those count too.
    pub fn rows_near(&self, number: f64) -> impl Iterator<Item = usize> {
        let first = self
            .0
            .partition_point(|entry| entry.0 < number.next_down().next_down());
        self.0[first..]
            .iter()
            .take_while(move |entry| entry.0 <= number.next_up().next_up())
            .map(|entry| entry.1)
    }
}
