//! Adding, naming and removing models.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::error::{During, proceed};
use crate::manifest::MANIFEST;
use crate::names::{HISTORY, History, NAMES, Names};
use crate::staging::{LEFTOVER, Lock, remove_leftover, sync_folder};
use crate::write::{EDGE_COLUMNS, LinkTable, TRIPLE_COLUMNS, Table, write_parquet};
use crate::{
    Cancelled, Error, FORMAT_VERSION, Identity, KeyType, Manifest, ModelId, Part, Result, Store, VectorSource, Vectors,
    check_name, names,
};

/// What a model holds besides its embeddings.
#[derive(Clone, Copy)]
pub enum Links<'a> {
    None,
    Edges { ends: &'a [[u32; 2]], weights: Option<&'a [f64]> },
    Triples { triples: &'a [[u32; 3]], relations: Vectors<'a> },
}

/// A model to be published. [`Manifest`] explains the fields.
pub struct Draft<'a, V = Vectors<'a>> {
    pub identity: Identity,
    /// The base's space, if there is a base.
    pub space: Option<ModelId>,
    pub embeddings: V,
    pub links: Links<'a>,
    pub prefixes: BTreeMap<String, KeyType>,
    pub columns: BTreeMap<String, Value>,
    pub stats: BTreeMap<String, Value>,
}

impl Store {
    /// Whether the model is there with every byte right. One of a later format is an error, so that
    /// nothing takes it for damaged and replaces it.
    pub fn is_intact(&self, id: &ModelId, cancelled: Cancelled) -> Result<bool> {
        match self.open(id).and_then(|model| model.verify(cancelled)) {
            Ok(()) => Ok(true),
            Err(Error::UnknownModel { .. } | Error::Damaged { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Adds a model and moves `name` to it. An intact model of the same id is kept; a damaged one
    /// is replaced.
    pub fn publish(
        &self,
        draft: Draft<impl VectorSource>,
        name: Option<&str>,
        cancelled: Cancelled,
    ) -> Result<ModelId> {
        name.map_or(Ok(()), check_name)?;
        let staging = self.stage(cancelled)?;
        let staged = staging.path("model");
        let id = write_model(self, draft, &staged, cancelled)?;

        let lock = self.lock(cancelled)?;
        if !self.is_intact(&id, cancelled)? {
            let folder = self.folder(&id);
            if self.contains(&id) {
                fs::rename(&folder, staging.path("damaged")).during("replace", &folder)?;
            }
            fs::rename(&staged, &folder).during("publish", &folder)?;
            sync_folder(self.root())?;
        }
        name.map_or(Ok(()), |name| self.move_name(&lock, name, &id))?;
        Ok(id)
    }

    /// Points `name` at a stored model.
    pub fn set_name(&self, name: &str, id: &ModelId, cancelled: Cancelled) -> Result<()> {
        check_name(name)?;
        let lock = self.lock_and_sweep(cancelled)?;
        if self.contains(id) { self.move_name(&lock, name, id) } else { Err(self.unknown(id.as_str())) }
    }

    fn move_name(&self, lock: &Lock, name: &str, id: &ModelId) -> Result<()> {
        let mut names = self.names()?;
        match names.insert(name.to_owned(), id.clone()) {
            Some(before) if before == *id => return Ok(()),
            Some(before) => {
                let mut history: History = names::read(self.root(), HISTORY)?;
                let losers = history.entry(name.to_owned()).or_default();
                losers.retain(|loser| *loser != before && loser != id);
                losers.push(before);
                self.replace_file(lock, HISTORY, &names::to_bytes(&history))?;
            }
            None => (),
        }
        self.replace_file(lock, NAMES, &names::to_bytes(&names))
    }

    /// Of the models that have had `name` and have no other, removes all but the latest `keep`. The one
    /// that has it now always stays.
    pub fn prune(&self, name: &str, keep: usize, cancelled: Cancelled) -> Result<()> {
        let lock = self.lock_and_sweep(cancelled)?;
        let names = self.names()?;
        let name_count = |id: &ModelId| names.values().filter(|&named| named == id).count();
        let current_counts = names.get(name).is_some_and(|current| name_count(current) == 1);
        let mut history: History = names::read(self.root(), HISTORY)?;
        let losers = history.remove(name).unwrap_or_default();
        let nameless = losers.iter().rev().filter(|id| name_count(id) == 0 && self.contains(id));
        for id in nameless.skip(keep.saturating_sub(current_counts.into())) {
            proceed(cancelled)?;
            self.remove_locked(&lock, id)?;
        }
        Ok(())
    }

    /// Removes a model, intact or not, with its names and exports.
    pub fn remove(&self, id: &ModelId, cancelled: Cancelled) -> Result<()> {
        self.remove_locked(&self.lock_and_sweep(cancelled)?, id)
    }

    fn remove_locked(&self, lock: &Lock, id: &ModelId) -> Result<()> {
        // The files go before the names, whose rewriting needs room that a full disk lacks.
        let was_stored = self.contains(id);
        if was_stored {
            let folder = self.folder(id);
            let trash = self.root().join(format!("{LEFTOVER}{id}"));
            fs::rename(&folder, &trash).during("drop", &folder)?;
            sync_folder(self.root())?;
            remove_leftover(&trash);
        }
        self.remove_exports(id);
        let was_named = self.forget_names(lock, id)?;
        if was_stored || was_named { Ok(()) } else { Err(self.unknown(id.as_str())) }
    }

    /// Takes the id out of both files of names, and says whether it had a name.
    fn forget_names(&self, lock: &Lock, id: &ModelId) -> Result<bool> {
        let mut history: History = unless_damaged(names::read(self.root(), HISTORY))?;
        if history.values().flatten().any(|loser| loser == id) {
            history.values_mut().for_each(|losers| losers.retain(|loser| loser != id));
            history.retain(|_, losers| !losers.is_empty());
            self.replace_file(lock, HISTORY, &names::to_bytes(&history))?;
        }
        let mut names: Names = unless_damaged(self.names())?;
        let was_named = names.extract_if(.., |_, named| named == id).count() > 0;
        if was_named {
            self.replace_file(lock, NAMES, &names::to_bytes(&names))?;
        }
        Ok(was_named)
    }
}

/// A damaged file of names counts as empty, so that it is left as it is and a model can still be dropped.
fn unless_damaged<T: Default>(read: Result<T>) -> Result<T> {
    match read {
        Err(Error::DamagedNames { .. }) => Ok(T::default()),
        other => other,
    }
}

/// Writes a model into the new folder `folder`, and syncs all of it.
fn write_model(store: &Store, draft: Draft<impl VectorSource>, folder: &Path, cancelled: Cancelled) -> Result<ModelId> {
    store.privacy().create_folder(folder).during("create", folder)?;
    let write = |part: Part, table: &dyn Table| {
        Ok((part, write_parquet(table, &folder.join(part.file_name()), store.privacy(), cancelled)?))
    };
    let write_links = || -> Result<Vec<_>> {
        Ok(match draft.links {
            Links::None => vec![],
            Links::Edges { ends, weights } => {
                vec![write(Part::Edges, &LinkTable { names: EDGE_COLUMNS, links: ends, weights })?]
            }
            Links::Triples { triples, relations } => {
                vec![
                    write(Part::Triples, &LinkTable { names: TRIPLE_COLUMNS, links: triples, weights: None })?,
                    write(Part::Relations, &relations)?,
                ]
            }
        })
    };
    let (embeddings, links) = rayon::join(|| write(Part::Embeddings, &draft.embeddings), write_links);
    let manifest = Manifest {
        format_version: FORMAT_VERSION,
        id: draft.identity.id(),
        space: draft.space.unwrap_or_else(|| draft.identity.id()),
        identity: draft.identity,
        dim: draft.embeddings.dim(),
        keys: draft.embeddings.rows(),
        prefixes: draft.prefixes,
        columns: draft.columns,
        stats: draft.stats,
        created: chrono::Utc::now().format("%Y-%m-%d %H:%M:%S").to_string(),
        files: links?.into_iter().chain([embeddings?]).collect(),
    };
    let path = folder.join(MANIFEST);
    store.write_file(&path, &manifest.to_bytes()).during("write", &path)?;
    sync_folder(folder)?;
    Ok(manifest.id)
}
