//! Names: `names.json` says which model has each, and `history.json` which models had it before.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::checked_file::read_plain;
use crate::error::During;
use crate::{Error, ModelId, Result};

pub(crate) const NAMES: &str = "names.json";
pub(crate) const HISTORY: &str = "history.json";
const MAX_NAME_BYTES: usize = 255;
const MIN_ID_PREFIX: usize = 8;

pub(crate) type Names = BTreeMap<String, ModelId>;
/// For each name, the stored models that have lost it, the latest last.
pub(crate) type History = BTreeMap<String, Vec<ModelId>>;

pub(crate) fn could_be_id(text: &str) -> bool {
    (MIN_ID_PREFIX..=64).contains(&text.len())
        && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Refuses what cannot be a model's name. A name is never used as a path.
pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        Err(Error::Invalid(format!(
            "a model's name must have 1 to {MAX_NAME_BYTES} bytes, and no control characters"
        )))
    } else if could_be_id(name) {
        Err(Error::Invalid(format!(
            "the name '{name}' could be read as a model id, being {MIN_ID_PREFIX} or more hex digits; \
             add another character, as in 'm_{name}'"
        )))
    } else {
        Ok(())
    }
}

/// One of the store's own JSON files, which is empty until it is first written.
pub(crate) fn read<T: DeserializeOwned + Default>(store: &Path, file: &str) -> Result<T> {
    let path = store.join(file);
    match read_plain(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(T::default())
        }
        bytes => serde_json::from_slice(&bytes.during("read", &path)?).map_err(|error| {
            Error::DamagedNames {
                reason: error.to_string(),
                path,
            }
        }),
    }
}

pub(crate) fn to_bytes(content: &impl serde::Serialize) -> Vec<u8> {
    (serde_json::to_string_pretty(content).expect("names are text") + "\n").into_bytes()
}

/// A damaged file counts as empty, so that it is left as it is and a model can still be dropped.
pub(crate) fn unless_damaged<T: Default>(read: Result<T>) -> Result<T> {
    match read {
        Err(Error::DamagedNames { .. }) => Ok(T::default()),
        other => other,
    }
}
