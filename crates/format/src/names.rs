//! `names.json`: one JSON object from names to ids.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::checked_file::read_plain;
use crate::error::During;
use crate::publish::{LEFTOVER, sync_folder};
use crate::{Error, ModelId, Result};

const NAMES: &str = "names.json";
const MAX_NAME_BYTES: usize = 255;
const MIN_ID_PREFIX: usize = 8;

pub(crate) type Names = BTreeMap<String, ModelId>;

pub(crate) fn could_be_id(text: &str) -> bool {
    (MIN_ID_PREFIX..=64).contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Refuses what cannot be a model's name. A name is never used as a path.
pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        Err(Error::Invalid(format!("a model's name must have 1 to {MAX_NAME_BYTES} bytes, and no control characters")))
    } else if could_be_id(name) {
        Err(Error::Invalid(format!(
            "the name '{name}' could be read as a model id, being {MIN_ID_PREFIX} or more hex digits; \
             add another character, as in 'm_{name}'"
        )))
    } else {
        Ok(())
    }
}

pub(crate) fn read(store: &Path) -> Result<Names> {
    let path = store.join(NAMES);
    match read_plain(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Names::new()),
        bytes => serde_json::from_slice(&bytes.during("read", &path)?)
            .map_err(|error| Error::DamagedNames { reason: error.to_string(), path }),
    }
}

/// Replaces the file atomically. The caller holds the store's lock.
pub(crate) fn write(store: &Path, names: &Names) -> Result<()> {
    let (draft, path) = (store.join(format!("{LEFTOVER}{NAMES}")), store.join(NAMES));
    let json = serde_json::to_string_pretty(names).expect("names are text") + "\n";
    let written =
        File::create_new(&draft).and_then(|mut file| file.write_all(json.as_bytes()).and_then(|()| file.sync_all()));
    written
        .and_then(|()| fs::rename(&draft, &path))
        .inspect_err(|_| _ = fs::remove_file(&draft))
        .during("write", &path)?;
    sync_folder(store)
}
