//! A scanned source, as the rules look at it: the distinct ids of each field.

use std::cell::OnceCell;

use walkvec_format::{Key, Keys};

use crate::error::quoted;
use crate::source::meaning::Content;
use crate::source::scanned::{Field, Scanned};

/// A *key* is a row of a space's keys, and its *id* is what the source held, before any prefix.
pub struct Survey<'a> {
    pub fields: &'a [Field<'a>],
    pub scanned: &'a Scanned,
    names: &'a [String],
    /// For each field, whether it holds each key. Plain integer ids mostly never need this.
    holds: Vec<OnceCell<Vec<bool>>>,
}

impl<'a> Survey<'a> {
    pub fn new(fields: &'a [Field], names: &'a [String], scanned: &'a Scanned) -> Self {
        Self {
            fields,
            scanned,
            names,
            holds: vec![OnceCell::new(); fields.len()],
        }
    }

    pub fn name(&self, field: usize) -> &'a str {
        &self.names[self.fields[field].column]
    }

    pub fn keys(&self, field: usize) -> &'a Keys {
        &self.scanned.spaces[self.fields[field].space].keys
    }

    pub fn content(&self, field: usize) -> Content {
        self.fields[field].meaning.content
    }

    /// The fields that hold any of `contents`.
    pub fn fields_of(&self, contents: &[Content]) -> Vec<usize> {
        (0..self.fields.len())
            .filter(|&field| contents.contains(&self.content(field)))
            .collect()
    }

    /// The two fields that share a space, if any do: an edge's ends, or a triple's head and tail.
    pub fn ends(&self) -> Option<[usize; 2]> {
        let other = (1..self.fields.len())
            .find(|&field| self.fields[field].space == self.fields[0].space)?;
        Some([0, other])
    }

    /// The field's key in each usable row.
    pub fn column(&self, field: usize) -> impl Iterator<Item = usize> + use<'a> {
        let space = self.fields[field].space;
        let sharing = |fields: &[Field]| fields.iter().filter(|other| other.space == space).count();
        let keys = self.scanned.spaces[space]
            .rows
            .iter()
            .map(|&key| key as usize);
        keys.skip(sharing(&self.fields[..field]))
            .step_by(sharing(self.fields))
    }

    pub fn holds(&self, field: usize) -> &[bool] {
        self.holds[field].get_or_init(|| {
            let mut holds = vec![false; self.keys(field).len()];
            self.column(field).for_each(|key| holds[key] = true);
            holds
        })
    }

    /// The field's distinct keys.
    pub fn distinct(&self, field: usize) -> impl Iterator<Item = usize> {
        let holds = self.holds(field);
        (0..holds.len()).filter(|&key| holds[key])
    }

    /// The id in one of a field's keys, unless it is a BLOB or a plain integer.
    pub fn text(&self, field: usize, key: usize) -> Option<&'a str> {
        let Key::Text(text) = self.keys(field).get(key) else {
            return None;
        };
        let id = text.strip_prefix(self.fields[field].prefix.as_bytes())?;
        matches!(Key::text(id), Key::Text(_)).then(|| str::from_utf8(id).ok())?
    }

    /// The field's distinct keys that have a [`Self::text`], with it.
    pub fn texts(&self, field: usize) -> impl Iterator<Item = (usize, &'a str)> {
        let keys = self.keys(field);
        let texts = (keys.integer_count()..keys.len())
            .filter_map(move |key| Some((key, self.text(field, key)?)));
        texts.filter(move |&(key, _)| self.holds(field)[key])
    }

    /// The key that an id would have in a field, if the source has it.
    pub fn find(&self, field: usize, id: &str) -> Option<usize> {
        self.keys(field).search(Key::text(
            format!("{}{id}", self.fields[field].prefix).as_bytes(),
        ))
    }

    pub fn shown(&self, field: usize, key: usize) -> String {
        let key = self.keys(field).get(key).to_string();
        quoted(key.strip_prefix(self.fields[field].prefix).unwrap_or(&key))
    }

    /// A key's id, and the first row that has it in any field of that space.
    pub fn cited(&self, field: usize, key: usize) -> String {
        let sharing = (0..self.fields.len())
            .filter(|&other| self.fields[other].space == self.fields[field].space);
        let first = sharing
            .filter_map(|other| self.column(other).position(|held| held == key))
            .min();
        format!(
            "{} (row {})",
            self.shown(field, key),
            self.scanned.row_number(first.unwrap_or(0))
        )
    }
}
