//! Copies of a model's vectors in other tools' formats, under the store's `exports/`.

use std::fs::{self};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use arrow_ipc::writer::FileWriter;
use rayon::prelude::*;

use crate::error::{During, proceed};
use crate::staging::sync_folder;
use crate::write::Table;
use crate::{Cancelled, Error, Key, ModelId, Result, Store, Vectors};

const EXPORTS: &str = "exports";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExportFormat {
    /// An Arrow IPC file with the columns of `embeddings.parquet`.
    Arrow,
    /// word2vec's text format.
    Word2vec,
}

impl ExportFormat {
    pub const ALL: [Self; 2] = [Self::Arrow, Self::Word2vec];
}

impl Store {
    pub(crate) fn remove_exports(&self, id: &ModelId) {
        if fs::symlink_metadata(self.root().join(EXPORTS)).is_ok_and(|found| found.is_dir()) {
            ExportFormat::ALL.iter().for_each(|&format| _ = fs::remove_file(self.export_path(id, format)));
        }
    }

    fn export_path(&self, id: &ModelId, format: ExportFormat) -> PathBuf {
        let extension = if format == ExportFormat::Arrow { "arrow" } else { "txt" };
        self.root().join(EXPORTS).join(format!("{id}.{extension}"))
    }

    /// Writes the vectors of model `id`, whole or not at all, and returns the path.
    pub fn export(
        &self,
        id: &ModelId,
        vectors: Vectors,
        format: ExportFormat,
        cancelled: Cancelled,
    ) -> Result<PathBuf> {
        if format == ExportFormat::Word2vec {
            vectors.keys.iter().try_for_each(check_word)?;
        }
        let staging = self.stage(cancelled)?;
        let (staged, path) = (staging.path("export"), self.export_path(id, format));
        let mut file = BufWriter::new(self.privacy().create_file(&staged).during("create", &path)?);
        match format {
            ExportFormat::Arrow => write_arrow(&mut file, vectors, &path, cancelled)?,
            ExportFormat::Word2vec => write_words(&mut file, vectors, &path, cancelled)?,
        }
        file.into_inner().map_err(io::Error::from).and_then(|file| file.sync_all()).during("write", &path)?;

        let folder = self.root().join(EXPORTS);
        self.ensure_folder(&folder).during("create", &folder)?;
        if fs::symlink_metadata(&folder).during("read", &folder)?.is_symlink() {
            return Err(Error::Invalid(format!(
                "{} is a link, which walkvec does not follow; remove it",
                folder.display()
            )));
        }
        fs::rename(&staged, &path).during("publish", &path)?;
        sync_folder(&folder)?;
        Ok(path)
    }
}

fn check_word(key: Key) -> Result<()> {
    let reason = match key {
        Key::Blob(_) => "is a BLOB",
        Key::Text(_) if key.to_string().contains(|letter: char| letter.is_whitespace() || letter.is_control()) => {
            "has white space or a control character"
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!(
        "the word2vec format cannot hold the key {:?}, which {reason}; export to arrow instead",
        key.to_string()
    )))
}

fn write_arrow(file: &mut impl Write, vectors: Vectors, path: &Path, cancelled: Cancelled) -> Result<()> {
    let mut writer =
        FileWriter::try_new(file, &vectors.batch(0..0).schema()).map_err(io::Error::other).during("write", path)?;
    for rows in vectors.groups() {
        proceed(cancelled)?;
        writer.write(&vectors.batch(rows)).map_err(io::Error::other).during("write", path)?;
    }
    writer.finish().map_err(io::Error::other).during("write", path)
}

fn write_words(file: &mut impl Write, vectors: Vectors, path: &Path, cancelled: Cancelled) -> Result<()> {
    writeln!(file, "{} {}", vectors.keys.len(), vectors.dim).during("write", path)?;
    let line = |row: usize| -> io::Result<Vec<u8>> {
        let mut line = vectors.keys.get(row).to_string().into_bytes();
        line.reserve(12 * vectors.dim);
        for value in vectors.row(row) {
            line.push(b' ');
            // It prints floats several times as fast as `write!`.
            serde_json::to_writer(&mut line, value)?;
        }
        line.push(b'\n');
        Ok(line)
    };
    for rows in vectors.groups() {
        proceed(cancelled)?;
        let lines: io::Result<Vec<_>> = rows.into_par_iter().map(line).collect();
        lines.and_then(|lines| file.write_all(&lines.concat())).during("write", path)?;
    }
    Ok(())
}
