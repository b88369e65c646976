//! The models that stay loaded between a connection's statements.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use walkvec_format::{Hold, MANIFEST, Model, ModelId, Part, Store};

use super::loaded::LoadedModel;
use crate::error::Result;
use crate::runtime::lock;

/// The latest model stays whatever its size.
const KEPT_MODELS: usize = 8;
const KEPT_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct ModelCache {
    /// The most recently used last.
    kept: Mutex<Vec<Kept>>,
}

struct Kept {
    model: Arc<LoadedModel>,
    stamp: Stamp,
}

/// The size and time of each file, to notice that it was replaced or damaged.
type Stamp = Vec<Option<(u64, Option<SystemTime>)>>;

fn stamp(model: &Model) -> Stamp {
    let names = model
        .manifest()
        .files
        .keys()
        .map(Part::file_name)
        .chain([MANIFEST]);
    let paths = names
        .map(|name| model.folder().join(name))
        .chain([model.folder().to_owned()]);
    let stamp_one = |path: PathBuf| {
        fs::symlink_metadata(path)
            .ok()
            .map(|found| (found.len(), found.modified().ok()))
    };
    paths.map(stamp_one).collect()
}

impl Kept {
    fn open(store: &Store, id: &ModelId) -> Result<(Self, Hold)> {
        let mut stored = store.open(id)?;
        let hold = stored.hold()?;
        stored.release();
        Ok((
            Self {
                stamp: stamp(&stored),
                model: Arc::new(LoadedModel::new(stored)),
            },
            hold,
        ))
    }

    /// Opens its files again, if they are this store's and have not changed.
    fn reopen(self, store: &Store) -> Option<(Self, Hold)> {
        let stored = &self.model.stored;
        let is_current =
            stored.folder() == store.folder(&stored.manifest().id) && self.stamp == stamp(stored);
        let hold = is_current.then(|| stored.hold().ok())??;
        Some((self, hold))
    }
}

impl ModelCache {
    /// The model, with whatever was loaded of it before. Its files are open only while it is held.
    pub fn open(&self, store: &Store, id: &ModelId) -> Result<(Arc<LoadedModel>, Hold)> {
        let (latest, hold) = self
            .take(id)
            .and_then(|kept| kept.reopen(store))
            .map_or_else(|| Kept::open(store, id), Ok)?;
        let model = Arc::clone(&latest.model);
        let mut kept = lock(&self.kept);
        while kept.len() >= KEPT_MODELS
            || kept
                .iter()
                .map(|kept| kept.model.manifest().bytes())
                .sum::<u64>()
                > KEPT_BYTES
        {
            kept.remove(0);
        }
        kept.push(latest);
        Ok((model, hold))
    }

    pub fn forget(&self, id: &ModelId) {
        self.take(id);
    }

    fn take(&self, id: &ModelId) -> Option<Kept> {
        lock(&self.kept)
            .extract_if(.., |kept| kept.model.manifest().id == *id)
            .next()
    }
}
