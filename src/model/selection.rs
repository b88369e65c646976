//! The part of a model that the options `prefix` and `among` choose.

use std::sync::Arc;

use rusqlite::types::Value;
use walkvec_engine::Watch;
use walkvec_engine::matrix::Matrix;
use walkvec_format::{Key, KeyType, Keys, Manifest};

use crate::error::{Result, bail, quoted};
use crate::job::Job;
use crate::options::{Options, catalog};
use crate::source::for_each_key;
use crate::value::{asked_key, prefixed, typed_key};

/// Users give and get the ids behind a prefix, in the type that their source had.
#[derive(Clone)]
pub struct Prefix {
    text: String,
    id_type: KeyType,
}

impl Prefix {
    pub fn new(text: &str, manifest: &Manifest, key_type: KeyType) -> Self {
        Self { text: text.to_owned(), id_type: manifest.prefixes.get(text).copied().unwrap_or(key_type) }
    }

    pub fn add<'a>(&self, id: Key<'a>, buffer: &'a mut Vec<u8>) -> Key<'a> {
        prefixed(&self.text, id, buffer)
    }

    pub fn is_on(&self, key: Key) -> bool {
        match key {
            _ if self.text.is_empty() => true,
            Key::Text(text) => text.starts_with(self.text.as_bytes()),
            Key::Integer(integer) => itoa::Buffer::new().format(integer).starts_with(&self.text),
            Key::Blob(_) => false,
        }
    }

    /// Refuses a prefix that is on none of `keys`, since every result would be empty.
    pub fn check_is_on_some(&self, keys: &Keys) -> Result<()> {
        if !keys.iter().any(|key| self.is_on(key)) {
            let example = quoted(&keys.get(keys.len() - 1).to_string());
            bail!("no key of the model starts with the prefix {}; its keys are such as {example}", quoted(&self.text));
        }
        Ok(())
    }

    /// Whether every id behind it is known to be an integer.
    pub fn has_only_integers(&self, manifest: &Manifest) -> bool {
        self.id_type == KeyType::Integer && self.is_known_from(manifest)
    }

    /// Whether the manifest alone shows that keys have it.
    pub fn is_known_from(&self, manifest: &Manifest) -> bool {
        self.text.is_empty() || manifest.prefixes.contains_key(&self.text)
    }

    /// The id in a key that the prefix is on.
    pub fn strip(&self, key: Key) -> Value {
        if self.text.is_empty() {
            return typed_key(key, self.id_type);
        }
        typed_key(Key::text(&key.to_string().as_bytes()[self.text.len()..]), self.id_type)
    }
}

pub struct Selection {
    keys: Arc<Keys>,
    prefix: Prefix,
    /// Ascending; every row, if absent.
    pub rows: Option<Vec<u32>>,
}

impl Selection {
    pub fn new(job: &Job, options: &Options, manifest: &Manifest, keys: &Arc<Keys>) -> Result<Self> {
        let prefix = Prefix::new(options.text(&catalog::PREFIX).unwrap_or_default(), manifest, keys.key_type());
        prefix.check_is_on_some(keys)?;
        let mut selection = Self { keys: Arc::clone(keys), prefix, rows: None };
        if let Some(set) = options.given(&catalog::AMONG) {
            selection.rows = Some(rows_in_set(job, "among", set, keys, &selection.prefix.text)?);
        } else if !selection.prefix.text.is_empty() {
            selection.rows =
                Some((0..keys.len() as u32).filter(|&row| selection.prefix.is_on(keys.get(row as usize))).collect());
        }
        Ok(selection)
    }

    pub fn len(&self) -> usize {
        self.rows.as_ref().map_or(self.keys.len(), Vec::len)
    }

    /// The model's row for the chosen row `at`.
    pub fn row(&self, at: usize) -> u32 {
        self.rows.as_ref().map_or(at as u32, |rows| rows[at])
    }

    /// The place among the chosen rows of the model's row `row`.
    pub fn place(&self, row: u32) -> Option<usize> {
        self.rows.as_ref().map_or(Some(row as usize), |rows| rows.binary_search(&row).ok())
    }

    /// The model's row for each of `ids`, which lack the prefix.
    pub fn find_all(&self, ids: &Keys) -> Vec<Option<u32>> {
        let mut buffer = Vec::new();
        ids.iter().map(|id| self.keys.find(self.prefix.add(id, &mut buffer)).map(|row| row as u32)).collect()
    }

    /// The key of the model's row `row`, as users get it.
    pub fn key(&self, row: u32) -> Value {
        self.prefix.strip(self.keys.get(row as usize))
    }

    /// A copy of the chosen rows.
    pub fn copy(&self, vectors: &Matrix, watch: &Watch) -> Result<Matrix> {
        Ok(Matrix::build(self.len(), vectors.dim(), watch, |at, vector| {
            vector.copy_from_slice(vectors.vector(self.row(at) as usize))
        })?)
    }
}

/// The distinct rows, ascending, that the ids of a key set have in `keys`, behind `prefix`. Unknown ones are left out.
pub fn rows_in_set(job: &Job, role: &str, set: &serde_json::Value, keys: &Keys, prefix: &str) -> Result<Vec<u32>> {
    let mut rows = Vec::new();
    let mut buffer = Vec::new();
    let tidy = |rows: &mut Vec<u32>| {
        rows.sort_unstable();
        rows.dedup();
    };
    for_each_key(job, role, set, |value| {
        // Dropping repeats before the list grows keeps it near the model's size, however long the set is.
        if rows.len() == rows.capacity() {
            tidy(&mut rows);
            rows.reserve(rows.len() + 1024);
        }
        let row = asked_key(value, keys.key_type())?.and_then(|id| keys.find(prefixed(prefix, id, &mut buffer)));
        rows.extend(row.map(|row| row as u32));
        Ok(())
    })?;
    tidy(&mut rows);
    Ok(rows)
}
