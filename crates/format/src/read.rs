//! Reading a model's Parquet files, one checked row group at a time.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;
use bytes::{Buf, Bytes};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use rayon::prelude::*;

use crate::checked_file::CheckedFile;
use crate::error::{damaged, proceed};
use crate::{Cancelled, Error, Key, KeyType, Keys, Result};

/// A checked stretch of a file, which is all that the Parquet reader gets to see.
struct Window {
    start: u64,
    bytes: Bytes,
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Window {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(self
            .get_bytes(start, self.len().saturating_sub(start) as usize)?
            .reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if start < self.start || start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF(
                "a page lies outside its row group".into(),
            ));
        }
        Ok(self
            .bytes
            .slice((start - self.start) as usize..)
            .slice(..length))
    }
}

pub(crate) struct ParquetFile {
    pub file: CheckedFile,
    metadata: ArrowReaderMetadata,
    /// The rows of each row group.
    pub groups: Vec<Range<usize>>,
}

impl ParquetFile {
    pub fn open(file: CheckedFile) -> Result<Self> {
        /// The footer's length, and the magic bytes.
        const TAIL: u64 = 8;
        let footer = TAIL
            + u64::from(
                file.read(file.len().saturating_sub(TAIL), TAIL)?
                    .get_u32_le(),
            );
        let start = file.len().saturating_sub(footer);
        let window = Window {
            start,
            bytes: file.read(start, footer)?,
        };
        let metadata = ArrowReaderMetadata::load(&window, ArrowReaderOptions::new())
            .map_err(|error| damaged(&file.path, error))?;
        let mut groups = Vec::new();
        let mut rows = 0;
        for group in metadata.metadata().row_groups() {
            // Nothing is compressed, so a row takes a bit at least.
            let room = file.len().saturating_mul(8).min(i32::MAX as u64) as i64 - rows as i64;
            if !(1..=room).contains(&group.num_rows()) {
                return Err(damaged(&file.path, "its row counts do not fit its size"));
            }
            groups.push(rows..rows + group.num_rows() as usize);
            rows += group.num_rows() as usize;
        }
        Ok(Self {
            file,
            metadata,
            groups,
        })
    }

    pub fn rows(&self) -> usize {
        self.groups.last().map_or(0, |group| group.end)
    }

    /// Readers allocate by the count of rows, so the file must be large enough to hold them.
    pub fn check_room_for_rows(&self, row_bytes: usize) -> Result<()> {
        if self.rows().saturating_mul(row_bytes) as u64 > self.file.len() {
            return Err(self.damaged("its row counts do not fit its size"));
        }
        Ok(())
    }

    pub fn read_all(&self, cancelled: Cancelled) -> Result<Vec<RecordBatch>> {
        let read =
            |group| proceed(cancelled).and_then(|()| self.read(group, 0..self.column_count()));
        (0..self.groups.len()).into_par_iter().map(read).collect()
    }

    pub fn column_count(&self) -> usize {
        self.metadata.parquet_schema().num_columns()
    }

    pub fn damaged(&self, reason: impl ToString) -> Error {
        damaged(&self.file.path, reason)
    }

    /// Some neighbouring columns of one row group.
    pub fn read(&self, group: usize, columns: Range<usize>) -> Result<RecordBatch> {
        let chunks = self
            .metadata
            .metadata()
            .row_group(group)
            .columns()
            .get(columns.clone())
            .filter(|chunks| !chunks.is_empty());
        let chunks = chunks.filter(|chunks| {
            chunks.iter().all(|chunk| {
                chunk.data_page_offset() >= 0
                    && chunk.compressed_size() >= 0
                    && chunk.dictionary_page_offset().is_none()
            })
        });
        let chunks =
            chunks.ok_or_else(|| self.damaged("its columns are not laid out as a model's are"))?;
        let start = chunks[0].byte_range().0;
        let (last, len) = chunks[chunks.len() - 1].byte_range();
        let window = Window {
            start,
            bytes: self.file.read(start, (last + len).saturating_sub(start))?,
        };
        let rows = self.groups[group].len();
        let mut batches =
            ParquetRecordBatchReaderBuilder::new_with_metadata(window, self.metadata.clone())
                .with_row_groups(vec![group])
                .with_projection(ProjectionMask::leaves(
                    self.metadata.parquet_schema(),
                    columns,
                ))
                .with_batch_size(rows)
                .build()
                .map_err(|error| self.damaged(error))?;
        let batch = batches
            .next()
            .transpose()
            .map_err(|error| self.damaged(error))?;
        batch
            .filter(|batch| batch.num_rows() == rows)
            .ok_or_else(|| self.damaged("a row group is short"))
    }
}

/// A part such as `embeddings.parquet`: keys in ascending order, and a vector for each.
pub struct VectorFile {
    pub(crate) parquet: ParquetFile,
    key_type: KeyType,
    dim: usize,
}

impl VectorFile {
    pub(crate) fn open(file: CheckedFile) -> Result<Self> {
        let parquet = ParquetFile::open(file)?;
        let shape =
            Self::shape_of(&parquet).filter(|_| parquet.rows() > 0 && parquet.column_count() == 2);
        let (key_type, dim) =
            shape.ok_or_else(|| parquet.damaged("it does not hold keys and vectors"))?;
        parquet.check_room_for_rows(dim * size_of::<f32>())?;
        Ok(Self {
            parquet,
            key_type,
            dim,
        })
    }

    fn shape_of(parquet: &ParquetFile) -> Option<(KeyType, usize)> {
        let required = parquet
            .metadata
            .schema()
            .fields()
            .iter()
            .filter(|field| !field.is_nullable());
        let [key, DataType::FixedSizeList(element, dim @ 1..)] =
            required.map(|field| field.data_type()).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let key_type = match key {
            DataType::Int64 => KeyType::Integer,
            DataType::Utf8 => KeyType::Text,
            DataType::Binary => KeyType::Blob,
            _ => return None,
        };
        (*element.data_type() == DataType::Float32).then_some((key_type, *dim as usize))
    }

    pub fn rows(&self) -> usize {
        self.parquet.rows()
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    pub fn key_type(&self) -> KeyType {
        self.key_type
    }

    /// The rows of each row group.
    pub fn groups(&self) -> &[Range<usize>] {
        &self.parquet.groups
    }

    pub fn group_keys(&self, group: usize) -> Result<Keys> {
        let batch = self.parquet.read(group, 0..1)?;
        let column = batch.column(0);
        let mut keys = Keys::new(self.key_type);
        let in_order = (0..column.len()).all(|row| {
            keys.push(match self.key_type {
                KeyType::Integer => Key::Integer(column.as_primitive::<Int64Type>().value(row)),
                KeyType::Text => Key::text(column.as_string::<i32>().value(row).as_bytes()),
                KeyType::Blob => Key::Blob(column.as_binary::<i32>().value(row)),
            })
        });
        if in_order {
            Ok(keys)
        } else {
            Err(self.parquet.damaged("its keys are out of order"))
        }
    }

    /// Writes the vector of the group's row `i` to `out[i * stride..]`.
    pub fn read_group(&self, group: usize, out: &mut [f32], stride: usize) -> Result<()> {
        let batch = self.parquet.read(group, 1..2)?;
        let values = batch
            .column(0)
            .as_fixed_size_list()
            .values()
            .as_primitive::<Float32Type>()
            .values();
        values
            .chunks_exact(self.dim)
            .zip(out.chunks_mut(stride))
            .for_each(|(vector, row)| row[..self.dim].copy_from_slice(vector));
        Ok(())
    }

    pub fn keys(&self, cancelled: Cancelled) -> Result<Keys> {
        let read = |group| proceed(cancelled).and_then(|()| self.group_keys(group));
        let groups: Vec<Keys> = (0..self.groups().len())
            .into_par_iter()
            .map(read)
            .collect::<Result<_>>()?;
        let mut keys = Keys::new(self.key_type);
        let in_order = groups.iter().flat_map(Keys::iter).all(|key| keys.push(key));
        if in_order {
            Ok(keys)
        } else {
            Err(self.parquet.damaged("its keys are out of order"))
        }
    }

    /// Writes the vector of row `i` to `out[i * stride..]`, where `out` has `rows() * stride` floats.
    pub fn read_vectors(
        &self,
        mut out: &mut [f32],
        stride: usize,
        cancelled: Cancelled,
    ) -> Result<()> {
        let pieces: Vec<_> = self
            .groups()
            .iter()
            .map(|rows| {
                out.split_off_mut(..rows.len() * stride)
                    .expect("`out` has room for every row")
            })
            .collect();
        pieces
            .into_par_iter()
            .enumerate()
            .try_for_each(|(group, piece)| {
                proceed(cancelled).and_then(|()| self.read_group(group, piece, stride))
            })
    }
}
