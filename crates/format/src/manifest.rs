//! `manifest.json`: what a model is, and the checksums of its files and of the manifest itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::damaged;
use crate::identity::sha256;
use crate::{Error, Identity, KeyType, ModelId, Part, Result};

pub const FORMAT_VERSION: u64 = 1;
pub const MANIFEST: &str = "manifest.json";

/// The manifest ends with its own checksum between these.
const SEAL_START: &str = ",\n  \"checksum\": \"";
const SEAL_END: &str = "\"\n}\n";

/// What a call said, beyond a model's identity. It is no part of the id, so two calls can give one model
/// by different recipes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The options that were given to say how the source is read.
    pub columns: BTreeMap<String, Value>,
    /// The identity's options that nobody chose, but that followed from the input.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub derived_options: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileSum {
    pub bytes: u64,
    /// The SHA-256 of each 256 KiB, so that a reader checks only what it reads.
    pub blocks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u64,
    pub id: ModelId,
    #[serde(flatten)]
    pub identity: Identity,
    /// The first model in its chain of bases, or itself. Models of one space can be compared.
    pub space: ModelId,
    pub dim: usize,
    /// The rows of `embeddings.parquet`.
    pub keys: usize,
    /// For each prefix that was put before ids, the type that those ids had.
    pub prefixes: BTreeMap<String, KeyType>,
    /// That of the call that wrote the model. [`Store::recipes`](crate::Store::recipes) knows those of others.
    #[serde(flatten)]
    pub recipe: Recipe,
    /// Counts, and the loss.
    pub stats: BTreeMap<String, Value>,
    /// UTC, as `YYYY-MM-DD HH:MM:SS`.
    pub created: String,
    pub files: BTreeMap<Part, FileSum>,
}

impl Manifest {
    pub fn to_bytes(&self) -> Vec<u8> {
        let json = serde_json::to_string_pretty(self).expect("a manifest's keys are all text");
        let body = format!(
            "{}{SEAL_START}",
            json.strip_suffix("\n}").expect("it is an object")
        );
        format!("{body}{}{SEAL_END}", sha256(body.as_bytes())).into_bytes()
    }

    /// Parses and checks a manifest. `path` is for messages.
    pub fn from_bytes(bytes: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let Versioned {
            format_version: found,
        } = serde_json::from_slice(bytes).map_err(|error| damaged(path, error))?;
        if found > FORMAT_VERSION {
            return Err(Error::LaterFormat {
                path: path.to_owned(),
                found,
                known: FORMAT_VERSION,
            });
        }
        let sealed = bytes
            .strip_suffix(SEAL_END.as_bytes())
            .and_then(<[u8]>::split_last_chunk::<64>);
        if sealed.is_none_or(|(body, checksum)| sha256(body).as_bytes() != checksum) {
            return Err(damaged(path, "its checksum does not match"));
        }
        let manifest: Self = serde_json::from_slice(bytes).map_err(|error| damaged(path, error))?;
        if manifest.identity.id() != manifest.id {
            return Err(damaged(path, "its id does not follow from its content"));
        }
        // Readers allocate by these counts, so the file must be large enough to hold them.
        let floats = manifest
            .files
            .get(&Part::EMBEDDINGS)
            .map_or(0, |file| file.bytes / 4);
        if !(1..=floats).contains(&(manifest.keys as u64).saturating_mul(manifest.dim as u64)) {
            return Err(damaged(path, "its counts do not fit its files"));
        }
        Ok(manifest)
    }

    /// The size of the model's Parquet files.
    pub fn bytes(&self) -> u64 {
        self.files
            .values()
            .fold(0, |total, file| total.saturating_add(file.bytes))
    }
}
