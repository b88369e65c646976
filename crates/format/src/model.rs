//! An open model. Its files are opened together, so it stays readable if it is then dropped.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type};

use crate::checked_file::CheckedFile;
use crate::error::proceed;
use crate::read::ParquetFile;
use crate::write::{EDGE_COLUMNS, NUMBER_COLUMN, TRIPLE_COLUMNS, WEIGHT_COLUMN};
use crate::{Cancelled, FileSum, Manifest, Part, Result, VectorFile};

pub struct Model {
    manifest: Manifest,
    folder: PathBuf,
    embeddings: VectorFile,
    relations: Option<VectorFile>,
    files: BTreeMap<Part, CheckedFile>,
    own_hold: Option<Hold>,
}

/// Keeps a model's files open.
pub struct Hold {
    _files: Vec<Arc<File>>,
}

impl Hold {
    fn of(files: &BTreeMap<Part, CheckedFile>) -> Result<Self> {
        Ok(Self {
            _files: files
                .values()
                .map(CheckedFile::hold)
                .collect::<Result<_>>()?,
        })
    }
}

/// A node model's edges, as rows of its embeddings, in ascending order.
pub struct EdgeRows {
    pub ends: Vec<[u32; 2]>,
    pub weights: Option<Vec<f64>>,
}

impl Model {
    pub(crate) fn open(folder: PathBuf, manifest: Manifest) -> Result<Self> {
        let checked = |(part, sum): (&Part, &FileSum)| {
            (
                part.clone(),
                CheckedFile::new(folder.join(part.file_name()), sum.clone()),
            )
        };
        let files: BTreeMap<_, _> = manifest.files.iter().map(checked).collect();
        let own_hold = Some(Hold::of(&files)?);
        let vectors = |part: Part| files.get(&part).cloned().map(VectorFile::open).transpose();
        let embeddings =
            vectors(Part::EMBEDDINGS)?.expect("a checked manifest lists the embeddings");
        if embeddings.rows() != manifest.keys || embeddings.dim() != manifest.dim {
            return Err(embeddings
                .parquet
                .damaged("its shape is not the manifest's"));
        }
        Ok(Self {
            embeddings,
            relations: vectors(Part::RELATIONS)?,
            files,
            own_hold,
            manifest,
            folder,
        })
    }

    /// Keeps the files open while the result lives.
    pub fn hold(&self) -> Result<Hold> {
        Hold::of(&self.files)
    }

    /// Lets the files close whenever there is no [`Hold`] on them. A model that is kept for long should:
    /// descriptors are few, and Windows drops no model whose files are open.
    pub fn release(&mut self) {
        self.own_hold = None;
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn embeddings(&self) -> &VectorFile {
        &self.embeddings
    }

    /// A knowledge graph's relation vectors.
    pub fn relations(&self) -> Option<&VectorFile> {
        self.relations.as_ref()
    }

    /// Any part that holds keys and vectors.
    pub fn vectors(&self, part: &Part) -> Result<Option<VectorFile>> {
        self.files
            .get(part)
            .cloned()
            .map(VectorFile::open)
            .transpose()
    }

    /// Any part, as a batch for each row group.
    pub fn batches(&self, part: &Part, cancelled: Cancelled) -> Result<Option<Vec<RecordBatch>>> {
        self.files
            .get(part)
            .map(|file| ParquetFile::open(file.clone())?.read_all(cancelled))
            .transpose()
    }

    /// A part that is ascending rows of integers, each below its column's limit.
    pub fn integers<const N: usize>(
        &self,
        part: &Part,
        names: [&str; N],
        limits: [usize; N],
        cancelled: Cancelled,
    ) -> Result<Option<Vec<[u32; N]>>> {
        self.files
            .get(part)
            .map(|file| Ok(read_links(file, names, limits, cancelled)?.0))
            .transpose()
    }

    /// A part that is one column of `count` finite numbers.
    pub fn numbers(
        &self,
        part: &Part,
        count: usize,
        cancelled: Cancelled,
    ) -> Result<Option<Vec<f64>>> {
        let read = |file: &CheckedFile| {
            let parquet = ParquetFile::open(file.clone())?;
            parquet.check_room_for_rows(size_of::<f64>())?;
            let mut numbers: Vec<f64> = Vec::with_capacity(parquet.rows());
            for batch in parquet.read_all(cancelled)? {
                let column = batch
                    .column_by_name(NUMBER_COLUMN)
                    .and_then(|column| column.as_primitive_opt::<Float64Type>());
                numbers.extend(column.iter().flat_map(|column| column.values()));
            }
            if numbers.len() != count || !numbers.iter().all(|number| number.is_finite()) {
                return Err(parquet.damaged(format!("it does not hold {count} numbers")));
            }
            Ok(numbers)
        };
        self.files.get(part).map(read).transpose()
    }

    /// A node model's edges.
    pub fn edges(&self, cancelled: Cancelled) -> Result<Option<EdgeRows>> {
        let read = |file| {
            read_links(file, EDGE_COLUMNS, [self.manifest.keys; 2], cancelled)
                .map(|(ends, weights)| EdgeRows { ends, weights })
        };
        self.files.get(&Part::EDGES).map(read).transpose()
    }

    /// A knowledge graph's `[head, relation, tail]` rows, in ascending order.
    pub fn triples(&self, cancelled: Cancelled) -> Result<Option<Vec<[u32; 3]>>> {
        let limits = [
            self.manifest.keys,
            self.relations().map_or(0, VectorFile::rows),
            self.manifest.keys,
        ];
        self.files
            .get(&Part::TRIPLES)
            .map(|file| Ok(read_links(file, TRIPLE_COLUMNS, limits, cancelled)?.0))
            .transpose()
    }

    /// Checks every byte of every file.
    pub fn verify(&self, cancelled: Cancelled) -> Result<()> {
        self.files
            .values()
            .try_for_each(|file| file.verify(cancelled))
    }
}

type LinkRows<const N: usize> = (Vec<[u32; N]>, Option<Vec<f64>>);

/// Reads the columns `names`, each of row numbers below its limit, and the weights if there are any.
fn read_links<const N: usize>(
    file: &CheckedFile,
    names: [&str; N],
    limits: [usize; N],
    cancelled: Cancelled,
) -> Result<LinkRows<N>> {
    let parquet = ParquetFile::open(file.clone())?;
    parquet.check_room_for_rows(N * size_of::<u32>())?;
    let batches = parquet.read_all(cancelled)?;
    let mut links = Vec::with_capacity(parquet.rows());
    let mut weights = Vec::new();
    for batch in batches {
        proceed(cancelled)?;
        let columns: Option<Vec<_>> = names
            .iter()
            .map(|name| {
                Some(
                    batch
                        .column_by_name(name)?
                        .as_primitive_opt::<Int32Type>()?
                        .values(),
                )
            })
            .collect();
        let columns = columns.ok_or_else(|| parquet.damaged("it lacks a column of row numbers"))?;
        links.extend(
            (0..batch.num_rows()).map(|row| std::array::from_fn(|at| columns[at][row] as u32)),
        );
        weights.extend(
            batch
                .column_by_name(WEIGHT_COLUMN)
                .and_then(|column| column.as_primitive_opt::<Float64Type>())
                .iter()
                .flat_map(|column| column.values()),
        );
    }
    let in_range = links.iter().all(|link: &[u32; N]| {
        link.iter()
            .zip(limits)
            .all(|(&row, limit)| (row as usize) < limit)
    });
    if !in_range
        || !links.is_sorted_by(|a, b| a < b)
        || !weights
            .iter()
            .all(|&weight: &f64| weight > 0.0 && weight.is_finite())
    {
        return Err(parquet.damaged("its rows are out of range or out of order"));
    }
    Ok((links, (!weights.is_empty()).then_some(weights)))
}
