//! A model before it is stored, and writing its folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use rayon::prelude::*;
use serde_json::Value;

use crate::error::During;
use crate::staging::sync_folder;
use crate::write::{
    Batches, EDGE_COLUMNS, LinkTable, NUMBER_COLUMN, TRIPLE_COLUMNS, batch_of, write_parquet,
};
use crate::{
    Cancelled, Error, FORMAT_VERSION, Identity, KeyType, MANIFEST, Manifest, ModelId, Part, Recipe,
    Result, Store, VectorSource,
};

/// One of a model's tables. Each has its own shape.
pub enum Contents<'a> {
    Vectors(Box<dyn VectorSource + 'a>),
    /// Rows of the embeddings, sorted and distinct.
    Edges {
        ends: &'a [[u32; 2]],
        weights: Option<&'a [f64]>,
    },
    /// Rows of the embeddings and the relations, sorted and distinct.
    Triples(&'a [[u32; 3]]),
    /// Any other columns.
    Columns(RecordBatch),
}

/// A model to be published. [`Manifest`] explains the fields.
pub struct Draft<'a> {
    pub identity: Identity,
    /// The base's space, if there is a base.
    pub space: Option<ModelId>,
    /// [`Part::EMBEDDINGS`] must be among them, as vectors.
    pub tables: BTreeMap<Part, Contents<'a>>,
    pub prefixes: BTreeMap<String, KeyType>,
    pub recipe: Recipe,
    pub stats: BTreeMap<String, Value>,
}

impl Contents<'_> {
    /// Columns of int32 with these names, which [`Model::integers`](crate::Model::integers) reads. The rows ascend.
    pub fn integers<const N: usize>(names: [&'static str; N], rows: &[[u32; N]]) -> Self {
        Self::Columns(
            LinkTable {
                names,
                links: rows,
                weights: None,
            }
            .batch(0..rows.len()),
        )
    }

    /// One column of float64, which [`Model::numbers`](crate::Model::numbers) reads.
    pub fn numbers(numbers: impl IntoIterator<Item = f64>) -> Self {
        let column: ArrayRef = Arc::new(Float64Array::from_iter_values(numbers));
        Self::Columns(batch_of([(NUMBER_COLUMN, column)]))
    }
    fn batches(&self) -> Box<dyn Batches + '_> {
        match *self {
            Self::Vectors(ref vectors) => Box::new(&**vectors),
            Self::Edges { ends, weights } => Box::new(LinkTable {
                names: EDGE_COLUMNS,
                links: ends,
                weights,
            }),
            Self::Triples(triples) => Box::new(LinkTable {
                names: TRIPLE_COLUMNS,
                links: triples,
                weights: None,
            }),
            Self::Columns(ref batch) => Box::new(batch.clone()),
        }
    }
}

impl Draft<'_> {
    /// Writes the model into the new folder `folder`, and syncs all of it.
    pub(crate) fn write(
        self,
        store: &Store,
        folder: &Path,
        cancelled: Cancelled,
    ) -> Result<ModelId> {
        let Some(Contents::Vectors(embeddings)) = self.tables.get(&Part::EMBEDDINGS) else {
            return Err(Error::Invalid("a model needs a table of embeddings".into()));
        };
        store
            .privacy()
            .create_folder(folder)
            .during("create", folder)?;
        let write = |(part, contents): (&Part, &Contents)| {
            let sum = write_parquet(
                &*contents.batches(),
                &folder.join(part.file_name()),
                store.privacy(),
                cancelled,
            )?;
            Ok((part.clone(), sum))
        };
        let id = self.identity.id();
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            space: self.space.unwrap_or_else(|| id.clone()),
            id,
            identity: self.identity,
            dim: embeddings.dim(),
            keys: embeddings.keys().len(),
            prefixes: self.prefixes,
            recipe: self.recipe,
            stats: self.stats,
            created: chrono::Utc::now().format("%Y-%m-%d %H:%M:%S").to_string(),
            files: self.tables.par_iter().map(write).collect::<Result<_>>()?,
        };
        let path = folder.join(MANIFEST);
        store
            .write_file(&path, &manifest.to_bytes())
            .during("write", &path)?;
        sync_folder(folder)?;
        Ok(manifest.id)
    }
}
