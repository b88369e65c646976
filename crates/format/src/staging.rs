//! How a store is changed safely. Each change is a rename made under one lock, so a crash at any point
//! leaves whole models, and at most some leftovers that the next change sweeps.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{During, proceed};
use crate::{Cancelled, Privacy, Result, Store};

const LOCK: &str = ".lock";
/// Starts the name of anything in a store that is not yet, or no longer, part of it.
pub(crate) const LEFTOVER: &str = ".tmp-";

/// An OS lock, which ends with its process.
pub(crate) struct Lock(File);

impl Lock {
    fn try_take(path: &Path, privacy: Privacy) -> io::Result<Option<Self>> {
        let file = Self::open(path, privacy)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// NFS locks only a file that is open for writing. Elsewhere reading is enough, which may be all
    /// that another user's lock file allows.
    fn open(path: &Path, privacy: Privacy) -> io::Result<File> {
        match privacy.create_file(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => (),
            created => return created,
        }
        if !fs::symlink_metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        match File::options().read(true).write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => File::open(path),
            opened => opened,
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile shares the lock.
        _ = self.0.unlock();
    }
}

/// A writer's own folder in the store, locked against sweeping while it lives.
pub(crate) struct Staging {
    folder: PathBuf,
    lock: Option<Lock>,
}

impl Staging {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // Neither NFS nor Windows removes a folder in which a file is open.
        self.lock = None;
        _ = fs::remove_dir_all(&self.folder);
    }
}

pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    // Windows cannot open a folder to sync it.
    if cfg!(unix) {
        File::open(folder)
            .and_then(|folder| folder.sync_all())
            .during("sync", folder)
    } else {
        Ok(())
    }
}

/// Removes a file, a link or a folder, following no link. What stays is swept by a later change.
pub(crate) fn remove_leftover(path: &Path) {
    let is_folder = fs::symlink_metadata(path).is_ok_and(|found| found.is_dir());
    _ = if is_folder {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
}

impl Store {
    /// Fails where [`Self::publish`] surely would, so that no training is wasted. Leaves nothing.
    pub fn check_writable(&self) -> Result<()> {
        let nearest = self
            .root()
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest)
            .map(drop)
            .during("write to the store", self.root())
    }

    /// Makes a folder of the store, unless it is there.
    pub(crate) fn ensure_folder(&self, folder: &Path) -> io::Result<()> {
        match self.privacy().create_folder(folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => Ok(()),
            created => created,
        }
    }

    fn create(&self) -> Result<()> {
        let parent = self.root().parent().unwrap_or(Path::new(""));
        fs::create_dir_all(parent)
            .and_then(|()| self.ensure_folder(self.root()))
            .during("create the store", self.root())?;
        if parent.is_dir() {
            sync_folder(parent)
        } else {
            Ok(())
        }
    }

    /// Waits for the store's lock.
    pub(crate) fn lock(&self, cancelled: Cancelled) -> Result<Lock> {
        if !self.root().is_dir() {
            self.create()?;
        }
        let path = self.root().join(LOCK);
        loop {
            proceed(cancelled)?;
            match Lock::try_take(&path, self.privacy()).during("lock", &path)? {
                Some(lock) => return Ok(lock),
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    /// Waits for the store's lock, then removes what crashed writers left. The caller has no [`Staging`]:
    /// where locks belong to a process, its own would look abandoned.
    pub(crate) fn lock_and_sweep(&self, cancelled: Cancelled) -> Result<Lock> {
        let lock = self.lock(cancelled)?;
        let entries = fs::read_dir(self.root())
            .during("list", self.root())?
            .flatten();
        for entry in
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(LEFTOVER))
        {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let is_in_use = is_folder
                && matches!(
                    Lock::try_take(&entry.path().join(LOCK), self.privacy()),
                    Ok(None)
                );
            if !is_in_use {
                remove_leftover(&entry.path());
            }
        }
        Ok(lock)
    }

    pub(crate) fn stage(&self, cancelled: Cancelled) -> Result<Staging> {
        let _store = self.lock_and_sweep(cancelled)?;
        let made = tempfile::Builder::new()
            .prefix(LEFTOVER)
            .disable_cleanup(true)
            .make_in(self.root(), |path| self.privacy().create_folder(path))
            .during("write to the store", self.root())?;
        let mut staging = Staging {
            folder: made.path().to_owned(),
            lock: None,
        };
        staging.lock =
            Lock::try_take(&staging.path(LOCK), self.privacy()).during("lock", &staging.folder)?;
        Ok(staging)
    }

    /// Writes and syncs a small new file.
    pub(crate) fn write_file(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.privacy().create_file(path)?;
        file.write_all(bytes)?;
        file.sync_all()
    }

    /// Replaces a small file of the store atomically.
    pub(crate) fn replace_file(&self, _: &Lock, name: &str, bytes: &[u8]) -> Result<()> {
        let draft = self.root().join(format!("{LEFTOVER}{name}"));
        let path = self.root().join(name);
        remove_leftover(&draft);
        self.write_file(&draft, bytes)
            .and_then(|()| fs::rename(&draft, &path))
            .inspect_err(|_| remove_leftover(&draft))
            .during("write", &path)?;
        sync_folder(self.root())
    }
}
