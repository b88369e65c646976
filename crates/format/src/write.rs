//! A model's contents as Arrow batches, and those as Parquet files.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, FixedSizeListArray, Float32Array, Float64Array, Int32Array, Int64Array,
    RecordBatch, StringArray,
};
use arrow_schema::{DataType, Field};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, compute_leaves};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use rayon::prelude::*;

use crate::checked_file::SummingWriter;
use crate::error::{During, proceed};
use crate::{Cancelled, FileSum, Key, KeyType, Keys, Privacy, Result};

/// A look-up reads one row group, so they are small.
const GROUP_BYTES: usize = 1 << 20;
/// The row groups that are encoded side by side. More would only wait for the disk.
const WAVE: usize = 8;
/// About the memory that writing a model takes: a wave being encoded, and one being written.
pub const WRITE_BYTES: usize = 2 * WAVE * GROUP_BYTES;

/// A vector for each key, asked for only as it is written.
pub trait VectorSource: Sync {
    fn keys(&self) -> &Keys;
    fn dim(&self) -> usize;
    fn copy_row(&self, row: usize, vector: &mut [f32]);
}

/// Vectors in memory. Row `i` is `values[i * stride..][..dim]`.
#[derive(Clone, Copy)]
pub struct Vectors<'a> {
    pub keys: &'a Keys,
    pub values: &'a [f32],
    pub dim: usize,
    pub stride: usize,
}

/// Rows that can be cut into Arrow batches.
pub(crate) trait Batches: Sync {
    fn rows(&self) -> usize;
    fn row_bytes(&self) -> usize;
    fn batch(&self, rows: Range<usize>) -> RecordBatch;

    fn groups(&self) -> Vec<Range<usize>> {
        /// Parquet numbers its row groups in 16 bits.
        const MAX_GROUPS: usize = 30_000;
        let size = (GROUP_BYTES / self.row_bytes())
            .max(self.rows().div_ceil(MAX_GROUPS))
            .max(1);
        (0..self.rows())
            .step_by(size)
            .map(|first| first..self.rows().min(first + size))
            .collect()
    }
}

pub(crate) fn batch_of(columns: impl IntoIterator<Item = (&'static str, ArrayRef)>) -> RecordBatch {
    let columns = columns
        .into_iter()
        .map(|(name, column)| (name, column, false));
    RecordBatch::try_from_iter_with_nullable(columns).expect("the columns are equally long")
}

impl Batches for RecordBatch {
    fn rows(&self) -> usize {
        self.num_rows()
    }

    fn row_bytes(&self) -> usize {
        (self.get_array_memory_size() / self.num_rows().max(1)).max(1)
    }

    fn batch(&self, rows: Range<usize>) -> RecordBatch {
        self.slice(rows.start, rows.len())
    }
}

impl Vectors<'_> {
    pub(crate) fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.stride..][..self.dim]
    }
}

impl VectorSource for Vectors<'_> {
    fn keys(&self) -> &Keys {
        self.keys
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn copy_row(&self, row: usize, vector: &mut [f32]) {
        vector.copy_from_slice(self.row(row));
    }
}

impl Batches for &(dyn VectorSource + '_) {
    fn rows(&self) -> usize {
        self.keys().len()
    }

    fn row_bytes(&self) -> usize {
        self.dim() * size_of::<f32>() + self.keys().bytes() / self.rows().max(1)
    }

    fn batch(&self, rows: Range<usize>) -> RecordBatch {
        let keys = rows.clone().map(|row| self.keys().get(row));
        let keys: ArrayRef = match self.keys().key_type() {
            KeyType::Integer => Arc::new(Int64Array::from_iter_values(keys.map(|key| {
                if let Key::Integer(integer) = key {
                    integer
                } else {
                    0
                }
            }))),
            KeyType::Text => Arc::new(StringArray::from_iter_values(
                keys.map(|key| key.to_string()),
            )),
            KeyType::Blob => Arc::new(BinaryArray::from_iter_values(
                keys.map(|key| if let Key::Blob(blob) = key { blob } else { &[] }),
            )),
        };
        let mut values = vec![0.0; rows.len() * self.dim()];
        rows.enumerate()
            .for_each(|(at, row)| self.copy_row(row, &mut values[at * self.dim()..][..self.dim()]));
        let element = Arc::new(Field::new_list_field(DataType::Float32, false));
        let vectors = FixedSizeListArray::new(
            element,
            self.dim() as i32,
            Arc::new(Float32Array::from(values)),
            None,
        );
        batch_of([("key", keys), ("embedding", Arc::new(vectors))])
    }
}

/// Edges or triples, as row numbers in the files of vectors.
pub(crate) struct LinkTable<'a, const N: usize> {
    pub names: [&'static str; N],
    pub links: &'a [[u32; N]],
    pub weights: Option<&'a [f64]>,
}

pub(crate) const EDGE_COLUMNS: [&str; 2] = ["src_row", "dst_row"];
pub(crate) const TRIPLE_COLUMNS: [&str; 3] = ["head_row", "relation_row", "tail_row"];
pub(crate) const NUMBER_COLUMN: &str = "value";
pub(crate) const WEIGHT_COLUMN: &str = "weight";

impl<const N: usize> Batches for LinkTable<'_, N> {
    fn rows(&self) -> usize {
        self.links.len()
    }

    fn row_bytes(&self) -> usize {
        N * size_of::<u32>()
    }

    fn batch(&self, rows: Range<usize>) -> RecordBatch {
        let column = |at: usize| {
            Arc::new(Int32Array::from_iter_values(
                self.links[rows.clone()].iter().map(|link| link[at] as i32),
            )) as ArrayRef
        };
        let weights = self.weights.map(|weights| {
            (
                WEIGHT_COLUMN,
                Arc::new(Float64Array::from(weights[rows.clone()].to_vec())) as ArrayRef,
            )
        });
        batch_of((0..N).map(|at| (self.names[at], column(at))).chain(weights))
    }
}

/// Writes and syncs a new Parquet file, encoding its row groups in parallel.
pub(crate) fn write_parquet(
    table: &dyn Batches,
    path: &Path,
    privacy: Privacy,
    cancelled: Cancelled,
) -> Result<FileSum> {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_column_statistics_enabled("key".into(), EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_write_batch_size(1 << 14)
        .build();
    let schema = table.batch(0..0).schema();
    let file = SummingWriter::new(privacy.create_file(path).during("create", path)?);
    let (mut writer, factory) = ArrowWriter::try_new(file, schema.clone(), Some(properties))
        .and_then(ArrowWriter::into_serialized_writer)
        .during("write", path)?;

    let encode =
        |(index, rows): &(usize, Range<usize>)| -> parquet::errors::Result<Vec<ArrowColumnChunk>> {
            let batch = table.batch(rows.clone());
            let columns = factory
                .create_column_writers(*index)?
                .into_iter()
                .zip(schema.fields())
                .zip(batch.columns());
            columns
                .map(|((mut column, field), values)| {
                    compute_leaves(field, values)?
                        .iter()
                        .try_for_each(|leaf| column.write(leaf))?;
                    column.close()
                })
                .collect()
        };
    let groups: Vec<_> = table.groups().into_iter().enumerate().collect();
    // Each wave is encoded while the one before is written. An empty one comes last.
    let mut ready: Vec<Vec<ArrowColumnChunk>> = Vec::new();
    for wave in groups.chunks(WAVE).chain([&[][..]]) {
        proceed(cancelled)?;
        let append = |chunks: Vec<ArrowColumnChunk>| {
            let mut group = writer.next_row_group()?;
            chunks
                .into_iter()
                .try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close().map(drop)
        };
        let (appended, encoded) = rayon::join(
            || ready.into_iter().try_for_each(append),
            || wave.par_iter().map(encode).collect(),
        );
        ready = appended.and(encoded).during("write", path)?;
    }
    writer
        .into_inner()
        .during("write", path)?
        .finish()
        .during("write", path)
}
