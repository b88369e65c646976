//! The prefix that keeps one kind of id apart from another.

use std::collections::BTreeMap;

use rusqlite::types::Value;
use walkvec_format::{Key, KeyType, Keys, Manifest};

use crate::error::{Result, bail, quoted};
use crate::sqlite::value::{prefixed, typed_key};

/// Users give and get the ids behind a prefix, in the type that their source had.
#[derive(Clone)]
pub struct Prefix {
    pub(super) text: String,
    id_type: KeyType,
}

impl Prefix {
    pub fn new(text: &str, manifest: &Manifest, key_type: KeyType) -> Self {
        Self::among(text, &manifest.prefixes, key_type)
    }

    /// `types` has the type of the ids behind each prefix that a source was given.
    pub fn among(text: &str, types: &BTreeMap<String, KeyType>, key_type: KeyType) -> Self {
        Self {
            text: text.to_owned(),
            id_type: types.get(text).copied().unwrap_or(key_type),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn add<'a>(&self, id: Key<'a>, buffer: &'a mut Vec<u8>) -> Key<'a> {
        prefixed(&self.text, id, buffer)
    }

    /// The row of an id that lacks the prefix, or else of a whole key.
    #[inline]
    pub fn find(&self, keys: &Keys, id: Key) -> Option<u32> {
        let bare = (!self.text.is_empty()).then(|| keys.find(self.add(id, &mut Vec::new())));
        bare.flatten()
            .or_else(|| keys.find(id))
            .map(|row| row as u32)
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
            bail!(
                "no key of the model starts with the prefix {}; its keys are such as {example}",
                quoted(&self.text)
            );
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

    /// The id in a key. One that lacks the prefix, as a node that only has features may, stays whole.
    pub fn strip(&self, key: Key) -> Value {
        if self.text.is_empty() || !self.is_on(key) {
            return typed_key(key, self.id_type);
        }
        typed_key(
            Key::text(&key.to_string().as_bytes()[self.text.len()..]),
            self.id_type,
        )
    }
}
