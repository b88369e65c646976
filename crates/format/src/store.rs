//! Finding and opening models. Nothing here writes or locks.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::checked_file::{opened, read_plain};
use crate::error::{During, damaged};
use crate::manifest::MANIFEST;
use crate::names::{self, NAMES, could_be_id};
use crate::{Error, Manifest, Model, ModelId, Privacy, Result};

/// A folder of models. It need not exist until the first is published.
#[derive(Clone, Debug, PartialEq)]
pub struct Store {
    root: PathBuf,
    privacy: Privacy,
}

impl Store {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            privacy: Privacy::default(),
        }
    }

    /// Limits who may read what is written through this handle.
    #[must_use]
    pub fn with_privacy(self, privacy: Privacy) -> Self {
        Self { privacy, ..self }
    }

    pub(crate) fn privacy(&self) -> Privacy {
        self.privacy
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, id: &ModelId) -> PathBuf {
        self.root.join(id.as_str())
    }

    /// Whether something stands under this id, intact or not.
    pub fn contains(&self, id: &ModelId) -> bool {
        fs::symlink_metadata(self.folder(id)).is_ok()
    }

    /// Every model's id, in order.
    pub fn ids(&self) -> Result<Vec<ModelId>> {
        let entries = match fs::read_dir(&self.root) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries
                .and_then(Iterator::collect::<std::io::Result<Vec<_>>>)
                .during("list", &self.root)?,
        };
        let mut ids: Vec<ModelId> = entries
            .iter()
            .filter_map(|entry| entry.file_name().into_string().ok()?.try_into().ok())
            .collect();
        ids.sort();
        Ok(ids)
    }

    pub fn names(&self) -> Result<BTreeMap<String, ModelId>> {
        names::read(&self.root, NAMES)
    }

    /// The id that a name, an id, or a unique id prefix of 8 or more characters stands for.
    pub fn resolve(&self, reference: &str) -> Result<ModelId> {
        if !could_be_id(reference) {
            return self
                .names()?
                .remove(reference)
                .ok_or_else(|| self.unknown(reference));
        }
        let prefix = reference.to_ascii_lowercase();
        let mut matches = match ModelId::try_from(prefix.clone()) {
            Ok(id) => vec![id],
            Err(_) => self.ids()?,
        };
        matches.retain(|id| id.as_str().starts_with(&prefix) && self.contains(id));
        match &matches[..] {
            [] => Err(self.unknown(reference)),
            [id] => Ok(id.clone()),
            _ => Err(Error::Invalid(format!(
                "{} model ids start with '{reference}'; give more of the id",
                matches.len()
            ))),
        }
    }

    pub(crate) fn unknown(&self, reference: &str) -> Error {
        Error::UnknownModel {
            reference: reference.to_owned(),
            store: self.root.clone(),
        }
    }

    pub fn manifest(&self, id: &ModelId) -> Result<Manifest> {
        self.unless_gone(id, |folder| {
            if !opened(fs::symlink_metadata(&folder), &folder)?.is_dir() {
                return Err(damaged(&folder, "it is not a plain folder"));
            }
            let path = folder.join(MANIFEST);
            let manifest = Manifest::from_bytes(&opened(read_plain(&path), &path)?, &path)?;
            if manifest.id == *id {
                Ok(manifest)
            } else {
                Err(damaged(&path, "it belongs to another model"))
            }
        })
    }

    /// Opens a model, checking its manifest and the size and footer of its files. Other bytes are
    /// checked as they are read.
    pub fn open(&self, id: &ModelId) -> Result<Model> {
        self.unless_gone(id, |folder| Model::open(folder, self.manifest(id)?))
    }

    /// A model that another process drops or replaces during `read` is not damaged.
    fn unless_gone<T>(&self, id: &ModelId, read: impl Fn(PathBuf) -> Result<T>) -> Result<T> {
        let attempt = || {
            read(self.folder(id)).map_err(|error| {
                if self.contains(id) {
                    error
                } else {
                    self.unknown(id.as_str())
                }
            })
        };
        attempt().or_else(|_| attempt())
    }
}
