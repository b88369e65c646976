//! Files that follow from a model, such as an index or an export. They lie outside its folder, are no
//! part of its id, go when it goes, and can be made again.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::checked_file::open_plain;
use crate::error::During;
use crate::identity::sha256;
use crate::part::check_plain;
use crate::staging::sync_folder;
use crate::{Cancelled, Error, ModelId, Result, Store};

/// The folders for other programs' formats, and for walkvec's own use.
pub(crate) const EXPORTS: &str = "exports";
const DERIVED: &str = "derived";
/// A derived file ends with the SHA-256 of the rest, in hex.
const CHECKSUM_BYTES: usize = 64;

impl Store {
    fn path_in(&self, folder: &str, id: &ModelId, kind: &str) -> Result<PathBuf> {
        check_plain(kind)?;
        Ok(self.root().join(folder).join(format!("{id}.{kind}")))
    }

    /// Keeps `bytes` beside the model, in place of any earlier ones of this `kind`.
    pub fn write_derived(
        &self,
        id: &ModelId,
        kind: &str,
        bytes: &[u8],
        cancelled: Cancelled,
    ) -> Result<()> {
        let write = |file: &mut BufWriter<File>, path: &Path| {
            file.write_all(bytes)
                .and_then(|()| file.write_all(sha256(bytes).as_bytes()))
                .during("write", path)
        };
        self.place_beside(DERIVED, id, kind, cancelled, write)
            .map(drop)
    }

    /// What [`Self::write_derived`] kept, unless it is missing or damaged, and so has to be made again.
    pub fn read_derived(&self, id: &ModelId, kind: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path_in(DERIVED, id, kind)?;
        let mut bytes = Vec::new();
        match open_plain(&path).and_then(|mut file| file.read_to_end(&mut bytes)) {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::InvalidData
                ) =>
            {
                return Ok(None);
            }
            read => read.during("read", &path)?,
        };
        let checksum = bytes.split_off(bytes.len().saturating_sub(CHECKSUM_BYTES));
        Ok((sha256(&bytes).as_bytes() == checksum).then_some(bytes))
    }

    /// Makes the file `<folder>/<id>.<kind>`, whole or not at all, and returns its path.
    pub(crate) fn place_beside(
        &self,
        folder: &str,
        id: &ModelId,
        kind: &str,
        cancelled: Cancelled,
        write: impl FnOnce(&mut BufWriter<File>, &Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let path = self.path_in(folder, id, kind)?;
        let staging = self.stage(cancelled)?;
        let staged = staging.path(kind);
        let mut file = BufWriter::new(
            self.privacy()
                .create_file(&staged)
                .during("create", &path)?,
        );
        write(&mut file, &path)?;
        file.into_inner()
            .map_err(io::Error::from)
            .and_then(|file| file.sync_all())
            .during("write", &path)?;

        // Under the lock, a model that is dropped meanwhile leaves no file behind.
        let _store = self.lock(cancelled)?;
        if !self.contains(id) {
            return Err(self.unknown(id.as_str()));
        }
        let folder = self.root().join(folder);
        self.ensure_folder(&folder).during("create", &folder)?;
        if fs::symlink_metadata(&folder)
            .during("read", &folder)?
            .is_symlink()
        {
            return Err(Error::Invalid(format!(
                "{} is a link, which walkvec does not follow; remove it",
                folder.display()
            )));
        }
        fs::rename(&staged, &path).during("publish", &path)?;
        sync_folder(&folder)?;
        Ok(path)
    }

    pub(crate) fn remove_derived(&self, id: &ModelId) {
        let folders = [EXPORTS, DERIVED].map(|folder| self.root().join(folder));
        let plain = folders
            .iter()
            .filter(|folder| fs::symlink_metadata(folder).is_ok_and(|found| found.is_dir()));
        let files = plain
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        files
            .filter(|file| file.file_stem().is_some_and(|stem| stem == id.as_str()))
            .for_each(|file| _ = fs::remove_file(file));
    }
}
