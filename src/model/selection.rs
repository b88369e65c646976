//! The part of a model that the options `prefix`, `among` and `except` choose.

use std::sync::Arc;

use rusqlite::types::Value;
use walkvec_engine::Watch;
use walkvec_engine::matrix::Matrix;
use walkvec_engine::memory::Buffer;
use walkvec_format::{Key, KeyType, Keys, Manifest};

use super::prefix::Prefix;
use crate::error::Result;
use crate::options::{Options, catalog};
use crate::runtime::{CountedKeys, Job};
use crate::source::for_each_key;
use crate::sqlite::value::{asked_key, prefixed};

pub struct Selection {
    keys: Arc<CountedKeys>,
    prefix: Prefix,
    /// Ascending; every row, if absent.
    pub rows: Option<Buffer<u32>>,
}

impl Selection {
    pub fn new(
        job: &Job,
        options: &Options,
        manifest: &Manifest,
        keys: &Arc<CountedKeys>,
    ) -> Result<Self> {
        let prefix = Prefix::new(
            options.text(&catalog::PREFIX).unwrap_or_default(),
            manifest,
            keys.key_type(),
        );
        prefix.check_is_on_some(keys)?;
        let with_prefix =
            (0..keys.len() as u32).filter(|&row| prefix.is_on(keys.get(row as usize)));
        let except = options.given(&catalog::EXCEPT);
        let mut rows = match options.given(&catalog::AMONG) {
            Some(set) => Some(rows_in_set(job, "among", set, keys, &prefix.text)?),
            None if prefix.text.is_empty() && except.is_none() => None,
            None => Some(job.here(|| Ok(Buffer::collect(with_prefix)?))?),
        };
        if let Some((rows, except)) = rows.as_mut().zip(except) {
            let barred = rows_in_set(job, "except", except, keys, &prefix.text)?;
            rows.retain(|row| barred.binary_search(row).is_err());
        }
        Ok(Self {
            keys: Arc::clone(keys),
            prefix,
            rows,
        })
    }

    pub fn len(&self) -> usize {
        self.rows
            .as_ref()
            .map_or(self.keys.len(), |rows| rows.len())
    }

    /// The model's row for the chosen row `at`.
    pub fn row(&self, at: usize) -> u32 {
        self.rows.as_ref().map_or(at as u32, |rows| rows[at])
    }

    /// The place among the chosen rows of the model's row `row`.
    pub fn place(&self, row: u32) -> Option<usize> {
        self.rows
            .as_ref()
            .map_or(Some(row as usize), |rows| rows.binary_search(&row).ok())
    }

    /// The model's row for each of `ids`, which lack the prefix.
    pub fn find_all(&self, ids: &Keys) -> Result<Buffer<Option<u32>>> {
        let mut buffer = Vec::new();
        Ok(Buffer::collect(ids.iter().map(|id| {
            self.keys
                .find(self.prefix.add(id, &mut buffer))
                .map(|row| row as u32)
        }))?)
    }

    /// The key of the model's row `row`, as users get it.
    pub fn key(&self, row: u32) -> Value {
        self.prefix.strip(self.keys.get(row as usize))
    }

    /// A copy of the chosen rows.
    pub fn copy(&self, vectors: &Matrix, watch: &Watch) -> Result<Matrix> {
        Ok(Matrix::build(
            self.len(),
            vectors.dim(),
            watch,
            |at, vector| vector.copy_from_slice(vectors.vector(self.row(at) as usize)),
        )?)
    }
}

/// The distinct rows, ascending, that the ids of a key set have in `keys`, behind `prefix`. Unknown ones are left out.
pub fn rows_in_set(
    job: &Job,
    role: &str,
    set: &serde_json::Value,
    keys: &Keys,
    prefix: &str,
) -> Result<Buffer<u32>> {
    let mut buffer = Vec::new();
    let row_of = |id: Key| {
        keys.find(prefixed(prefix, id, &mut buffer))
            .map(|row| row as u32)
    };
    rows_of_set(job, role, set, keys.key_type(), row_of)
}

/// As [`rows_in_set`], where `row_of` finds an id among keys of this type.
pub fn rows_of_set(
    job: &Job,
    role: &str,
    set: &serde_json::Value,
    key_type: KeyType,
    mut row_of: impl FnMut(Key) -> Option<u32>,
) -> Result<Buffer<u32>> {
    /// A list this short is not worth tidying.
    const SHORT: usize = 1024;
    let mut rows = Buffer::default();
    let mut tidy_at = SHORT;
    let tidy = |rows: &mut Buffer<u32>| {
        rows.sort_unstable();
        rows.dedup();
    };
    for_each_key(job, role, set, |value| {
        // Dropping repeats whenever the list has doubled keeps it near the model's size, however long the set is.
        if rows.len() >= tidy_at {
            tidy(&mut rows);
            tidy_at = 2 * rows.len() + SHORT;
        }
        Ok(rows.extend(asked_key(value, key_type)?.and_then(&mut row_of))?)
    })?;
    tidy(&mut rows);
    Ok(rows)
}
