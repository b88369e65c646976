//! Files that are checksummed in blocks as they are written, and checked as they are read.
//!
//! They are read, not mapped: a mapped file that is truncated kills the process.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytes::Bytes;
use rayon::prelude::*;

use crate::error::{During, damaged, proceed};
use crate::identity::sha256;
use crate::{Cancelled, FileSum, Result};

const BLOCK: usize = 256 << 10;

/// Opens a file of the store for reading, unless it is a link, a pipe or the like.
pub(crate) fn open_plain(path: &Path) -> io::Result<File> {
    if !fs::symlink_metadata(path)?.is_file() {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it is not a plain file",
        ));
    }
    File::open(path)
}

/// The whole of a small file.
pub(crate) fn read_plain(path: &Path) -> io::Result<Vec<u8>> {
    const LIMIT: u64 = 256 << 20;
    let file = open_plain(path)?;
    if file.metadata()?.len() > LIMIT {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it is far too large",
        ));
    }
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut &file, &mut bytes)?;
    Ok(bytes)
}

/// Tells a model's file that is gone or replaced from one that could not be read just now.
pub(crate) fn opened<T>(result: io::Result<T>, path: &Path) -> Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(damaged(path, "it is missing"))
        }
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(damaged(path, "it is truncated"))
        }
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(damaged(path, error)),
        other => other.during("read", path),
    }
}

/// A file that stays open only while someone holds it. Any other read opens it for that moment.
#[derive(Clone)]
pub(crate) struct CheckedFile {
    held: Arc<Mutex<Weak<File>>>,
    pub path: PathBuf,
    sum: FileSum,
}

impl CheckedFile {
    pub fn new(path: PathBuf, sum: FileSum) -> Self {
        Self {
            held: Arc::default(),
            path,
            sum,
        }
    }

    /// Opens the file, unless it is open, and keeps it so while the result lives.
    pub fn hold(&self) -> Result<Arc<File>> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = held.upgrade() {
            return Ok(file);
        }
        let file = Arc::new(opened(open_plain(&self.path), &self.path)?);
        let bytes = file.metadata().during("read", &self.path)?.len();
        if bytes != self.sum.bytes || bytes.div_ceil(BLOCK as u64) != self.sum.blocks.len() as u64 {
            return Err(damaged(
                &self.path,
                format!(
                    "it has {bytes} bytes, and the manifest says {}",
                    self.sum.bytes
                ),
            ));
        }
        *held = Arc::downgrade(&file);
        Ok(file)
    }

    pub fn len(&self) -> u64 {
        self.sum.bytes
    }

    pub fn read(&self, start: u64, len: u64) -> Result<Bytes> {
        let end = start
            .checked_add(len)
            .filter(|&end| end <= self.len())
            .ok_or_else(|| damaged(&self.path, "it points past its own end"))?;
        let first = start / BLOCK as u64;
        let from = first * BLOCK as u64;
        let mut bytes =
            vec![0; (end.next_multiple_of(BLOCK as u64).min(self.len()) - from) as usize];
        opened(read_at(&*self.hold()?, &mut bytes, from), &self.path)?;
        if !bytes
            .chunks(BLOCK)
            .zip(&self.sum.blocks[first as usize..])
            .all(|(block, sum)| sha256(block) == *sum)
        {
            return Err(damaged(&self.path, "its checksum does not match"));
        }
        Ok(Bytes::from(bytes).slice((start - from) as usize..(end - from) as usize))
    }

    pub fn verify(&self, cancelled: Cancelled) -> Result<()> {
        (0..self.sum.blocks.len())
            .into_par_iter()
            .try_for_each(|block| {
                proceed(cancelled)?;
                self.read((block * BLOCK) as u64, 1).map(drop)
            })
    }
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

/// A short read leaves zeros, which then fail the checksum.
#[cfg(windows)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::windows::fs::FileExt::seek_read(file, bytes, offset).map(drop)
}

pub(crate) struct SummingWriter {
    file: File,
    pending: Vec<u8>,
    sum: FileSum,
    unsynced: usize,
}

impl SummingWriter {
    pub fn new(file: File) -> Self {
        Self {
            file,
            pending: Vec::new(),
            sum: FileSum {
                bytes: 0,
                blocks: Vec::new(),
            },
            unsynced: 0,
        }
    }

    /// Writes the first `len` pending bytes, and hashes them meanwhile.
    fn drain(&mut self, len: usize) -> io::Result<()> {
        let bytes = &self.pending[..len];
        let (written, sums) = rayon::join(
            || self.file.write_all(bytes),
            || bytes.par_chunks(BLOCK).map(sha256).collect::<Vec<_>>(),
        );
        written?;
        self.sum.blocks.extend(sums);
        self.sum.bytes += len as u64;
        self.pending.drain(..len);
        // One sync of gigabytes at the end could not be cancelled.
        self.unsynced += len;
        if self.unsynced >= 512 * BLOCK {
            self.unsynced = 0;
            self.file.sync_data()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<FileSum> {
        self.drain(self.pending.len())?;
        self.file.sync_all()?;
        Ok(self.sum)
    }
}

impl Write for SummingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= 8 * BLOCK {
            self.drain(self.pending.len() / BLOCK * BLOCK)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
