//! Copies of a model's vectors in other tools' formats, under the store's `exports/`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_ipc::writer::FileWriter;
use rayon::prelude::*;

use crate::derived::EXPORTS;
use crate::error::{During, proceed};
use crate::write::Batches;
use crate::{Cancelled, Error, Key, ModelId, Result, Store, VectorSource, Vectors};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExportFormat {
    /// An Arrow IPC file with the columns of `embeddings.parquet`.
    Arrow,
    /// word2vec's text format.
    Word2vec,
}

impl Store {
    /// Writes the vectors of model `id`, whole or not at all, and returns the path.
    pub fn export(
        &self,
        id: &ModelId,
        vectors: Vectors,
        format: ExportFormat,
        cancelled: Cancelled,
    ) -> Result<PathBuf> {
        match format {
            ExportFormat::Arrow => {
                self.place_beside(EXPORTS, id, "arrow", cancelled, |file, path| {
                    write_arrow(file, &vectors, path, cancelled)
                })
            }
            ExportFormat::Word2vec => {
                vectors.keys.iter().try_for_each(check_word)?;
                self.place_beside(EXPORTS, id, "txt", cancelled, |file, path| {
                    write_words(file, vectors, path, cancelled)
                })
            }
        }
    }
}

fn check_word(key: Key) -> Result<()> {
    let reason = match key {
        Key::Blob(_) => "is a BLOB",
        Key::Text(_)
            if key
                .to_string()
                .contains(|letter: char| letter.is_whitespace() || letter.is_control()) =>
        {
            "has white space or a control character"
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!(
        "the word2vec format cannot hold the key {:?}, which {reason}; export to arrow instead",
        key.to_string()
    )))
}

fn write_arrow(
    file: &mut impl Write,
    vectors: &dyn VectorSource,
    path: &Path,
    cancelled: Cancelled,
) -> Result<()> {
    let mut writer = FileWriter::try_new(file, &vectors.batch(0..0).schema())
        .map_err(io::Error::other)
        .during("write", path)?;
    for rows in vectors.groups() {
        proceed(cancelled)?;
        writer
            .write(&vectors.batch(rows))
            .map_err(io::Error::other)
            .during("write", path)?;
    }
    writer
        .finish()
        .map_err(io::Error::other)
        .during("write", path)
}

fn write_words(
    file: &mut impl Write,
    vectors: Vectors,
    path: &Path,
    cancelled: Cancelled,
) -> Result<()> {
    /// A space, a sign, and a float's usual digits.
    const BYTES_PER_NUMBER: usize = 12;
    writeln!(file, "{} {}", vectors.keys.len(), vectors.dim).during("write", path)?;
    let line = |row: usize| -> io::Result<Vec<u8>> {
        let mut line = vectors.keys.get(row).to_string().into_bytes();
        line.reserve(BYTES_PER_NUMBER * vectors.dim);
        for value in vectors.row(row) {
            line.push(b' ');
            // It prints floats several times as fast as `write!`.
            serde_json::to_writer(&mut line, value)?;
        }
        line.push(b'\n');
        Ok(line)
    };
    for rows in (&vectors as &dyn VectorSource).groups() {
        proceed(cancelled)?;
        let lines: io::Result<Vec<_>> = rows.into_par_iter().map(line).collect();
        lines
            .and_then(|lines| file.write_all(&lines.concat()))
            .during("write", path)?;
    }
    Ok(())
}
