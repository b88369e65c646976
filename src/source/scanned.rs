//! What a pass over a source leaves: its keys, and each usable row as a key for each field.

use std::collections::BTreeMap;

use walkvec_engine::memory::Buffer;
use walkvec_format::KeyType;

use super::meaning::Meaning;
use crate::runtime::CountedKeys;

/// A column of keys.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub meaning: &'a Meaning,
    pub column: usize,
    /// Fields of one space share their keys, as an edge's two ends do.
    pub space: usize,
    pub prefix: &'a str,
}

impl<'a> Field<'a> {
    pub fn new(meaning: &'a Meaning, column: usize, space: usize) -> Self {
        Self {
            meaning,
            column,
            space,
            prefix: "",
        }
    }
}

/// The keys of a space, and for each usable row, the key of each of the space's fields.
pub struct Space {
    pub keys: CountedKeys,
    pub rows: Buffer<u32>,
}

#[derive(Default)]
pub struct Scanned {
    pub spaces: Vec<Space>,
    /// The type of each field's own values, before any prefix.
    pub field_types: Vec<KeyType>,
    pub usable: usize,
    /// Rows in which some keys are NULL or empty, and rows in which all are.
    pub incomplete: usize,
    pub blank: usize,
    /// For each row that was not used, how many usable ones came before it.
    pub unused: Buffer<u32>,
    /// The columns' names that stood in incomplete rows, each with the number of such a row.
    pub skipped_names: BTreeMap<String, usize>,
}

impl Scanned {
    pub fn into_spaces<const SPACES: usize>(self) -> [Space; SPACES] {
        self.spaces
            .try_into()
            .ok()
            .expect("the fields had this many spaces")
    }

    /// Rows that lack a key, or have a zero weight or no vector.
    pub fn skipped(&self) -> usize {
        self.unused.len()
    }

    /// The number, from 1, that a usable row has in the source.
    pub fn row_number(&self, usable: usize) -> usize {
        usable
            + 1
            + self
                .unused
                .partition_point(|&before| before as usize <= usable)
    }
}
