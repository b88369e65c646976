//! Every change to a store. Each is a rename made under one lock, so a crash at any point leaves
//! whole models, and at most some leftovers that the next change sweeps.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::error::{During, proceed};
use crate::export::EXPORTS;
use crate::manifest::MANIFEST;
use crate::write::{EDGE_COLUMNS, LinkTable, TRIPLE_COLUMNS, Table, write_parquet};
use crate::{
    Cancelled, Error, ExportFormat, FORMAT_VERSION, Identity, KeyType, Manifest, ModelId, Part, Result, Store,
    VectorSource, Vectors, check_name, names,
};

const LOCK: &str = ".lock";
/// Starts the name of anything in a store that is not yet, or no longer, part of it.
pub(crate) const LEFTOVER: &str = ".tmp-";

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

/// An OS lock, which ends with its process.
struct Lock(File);

impl Lock {
    fn try_take(path: &Path) -> io::Result<Option<Self>> {
        if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not a plain file"));
        }
        // A lock file that another user made may be readable only, which is enough to lock it.
        let file = File::create_new(path).or_else(|error| {
            if error.kind() == io::ErrorKind::AlreadyExists { File::open(path) } else { Err(error) }
        })?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile shares the lock.
        _ = self.0.unlock();
    }
}

/// A private folder in the store, locked against sweeping while it lives.
pub(crate) struct Staging {
    _lock: Option<Lock>,
    folder: TempDir,
}

impl Staging {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    // Windows cannot open a folder to sync it.
    if cfg!(unix) { File::open(folder).and_then(|folder| folder.sync_all()).during("sync", folder) } else { Ok(()) }
}

/// Removes a file, a link or a folder, following no link.
fn remove(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

impl Store {
    /// Fails where [`Self::publish`] surely would, so that no training is wasted. Leaves nothing.
    pub fn check_writable(&self) -> Result<()> {
        let nearest = self.root().ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest).map(drop).during("write to the store", self.root())
    }

    /// Waits for the store's lock, then sweeps what crashed writers left.
    fn lock(&self, cancelled: Cancelled) -> Result<Lock> {
        if !self.root().is_dir() {
            fs::create_dir_all(self.root()).during("create the store", self.root())?;
            self.root().parent().filter(|parent| parent.is_dir()).map_or(Ok(()), sync_folder)?;
        }
        let path = self.root().join(LOCK);
        let lock = loop {
            proceed(cancelled)?;
            match Lock::try_take(&path).during("lock", &path)? {
                Some(lock) => break lock,
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        let entries = fs::read_dir(self.root()).during("list", self.root())?.flatten();
        for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(LEFTOVER)) {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !(is_folder && matches!(Lock::try_take(&entry.path().join(LOCK)), Ok(None))) {
                _ = remove(&entry.path());
            }
        }
        Ok(lock)
    }

    pub(crate) fn stage(&self, cancelled: Cancelled) -> Result<Staging> {
        let _store = self.lock(cancelled)?;
        let folder = tempfile::Builder::new()
            .prefix(LEFTOVER)
            .tempdir_in(self.root())
            .during("write to the store", self.root())?;
        Ok(Staging { _lock: Lock::try_take(&folder.path().join(LOCK)).during("lock", folder.path())?, folder })
    }

    /// Whether the model is there with every byte right.
    pub fn is_intact(&self, id: &ModelId, cancelled: Cancelled) -> Result<bool> {
        match self.open(id).and_then(|model| model.verify(cancelled)) {
            Ok(()) => Ok(true),
            Err(Error::UnknownModel { .. } | Error::Damaged { .. } | Error::LaterFormat { .. }) => Ok(false),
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
        let id = write_model(draft, &staged, cancelled)?;

        let _store = self.lock(cancelled)?;
        if !self.is_intact(&id, cancelled)? {
            let folder = self.folder(&id);
            if self.contains(&id) {
                fs::rename(&folder, staging.path("damaged")).during("replace", &folder)?;
            }
            fs::rename(&staged, &folder).during("publish", &folder)?;
            sync_folder(self.root())?;
        }
        name.map_or(Ok(()), |name| self.move_name(name, &id))?;
        Ok(id)
    }

    /// Points `name` at a stored model.
    pub fn set_name(&self, name: &str, id: &ModelId, cancelled: Cancelled) -> Result<()> {
        check_name(name)?;
        let _store = self.lock(cancelled)?;
        if self.contains(id) { self.move_name(name, id) } else { Err(self.unknown(id.as_str())) }
    }

    fn move_name(&self, name: &str, id: &ModelId) -> Result<()> {
        let mut names = self.names()?;
        if names.insert(name.to_owned(), id.clone()).as_ref() == Some(id) {
            Ok(())
        } else {
            names::write(self.root(), &names)
        }
    }

    /// Removes a model, intact or not, with its names and exports.
    pub fn remove(&self, id: &ModelId, cancelled: Cancelled) -> Result<()> {
        let _store = self.lock(cancelled)?;
        // The files go before the names, whose rewriting needs room that a full disk lacks.
        let stored = self.contains(id);
        if stored {
            let (folder, trash) = (self.folder(id), self.root().join(format!("{LEFTOVER}{id}")));
            fs::rename(&folder, &trash).during("drop", &folder)?;
            sync_folder(self.root())?;
            remove(&trash).during("drop", &folder)?;
        }
        if fs::symlink_metadata(self.root().join(EXPORTS)).is_ok_and(|found| found.is_dir()) {
            ExportFormat::ALL.iter().for_each(|&format| _ = fs::remove_file(self.export_path(id, format)));
        }
        let mut names = match self.names() {
            Err(Error::DamagedNames { .. }) => BTreeMap::new(),
            names => names?,
        };
        match (names.extract_if(.., |_, named| named == id).count(), stored) {
            (0, true) => Ok(()),
            (0, false) => Err(self.unknown(id.as_str())),
            _ => names::write(self.root(), &names),
        }
    }
}

/// Writes a model into the new folder `folder`, and syncs all of it.
fn write_model(draft: Draft<impl VectorSource>, folder: &Path, cancelled: Cancelled) -> Result<ModelId> {
    fs::create_dir(folder).during("create", folder)?;
    let write =
        |part: Part, table: &dyn Table| Ok((part, write_parquet(table, &folder.join(part.file_name()), cancelled)?));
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
    File::create_new(&path)
        .and_then(|mut file| file.write_all(&manifest.to_bytes()).and_then(|()| file.sync_all()))
        .during("write", &path)?;
    sync_folder(folder)?;
    Ok(manifest.id)
}
