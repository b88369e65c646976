//! Keys, and a vector for each.

use std::ops::Range;
use std::sync::Arc;

use walkvec_engine::Watch;
use walkvec_engine::matrix::Matrix;

use walkvec_format::{Key, Keys, VectorFile, Vectors};

use crate::error::Result;
use crate::runtime::CountedKeys;

#[derive(Clone)]
pub struct KeyedVectors {
    pub keys: Arc<CountedKeys>,
    pub vectors: Arc<Matrix>,
}

/// Some rows of a whole part, or of one row group of it.
pub struct Stretch {
    pub table: KeyedVectors,
    /// The part's row at which `table` starts.
    pub first: usize,
    pub rows: Range<usize>,
}

/// A matrix as the store takes it.
pub fn vectors_to_write<'a>(keys: &'a Keys, matrix: &'a Matrix) -> Vectors<'a> {
    Vectors {
        keys,
        values: matrix.values(),
        dim: matrix.dim(),
        stride: matrix.width(),
    }
}

impl KeyedVectors {
    fn new(keys: CountedKeys, vectors: Matrix) -> Self {
        Self {
            keys: Arc::new(keys),
            vectors: Arc::new(vectors),
        }
    }

    pub fn read(file: &VectorFile, watch: &Watch) -> Result<Self> {
        let cancelled = &|| watch.is_cancelled();
        let mut vectors = Matrix::zeros(file.rows(), file.dim())?;
        // The matrix takes no memory until it is written, so the keys' own copies come and go before that.
        let keys = CountedKeys::new(file.keys(cancelled)?)?;
        let width = vectors.width();
        file.read_vectors(vectors.values_mut(), width, cancelled)?;
        Ok(Self::new(keys, vectors))
    }

    pub fn read_group(file: &VectorFile, group: usize) -> Result<Self> {
        let mut vectors = Matrix::zeros(file.groups()[group].len(), file.dim())?;
        let width = vectors.width();
        file.read_group(group, vectors.values_mut(), width)?;
        Ok(Self::new(
            CountedKeys::new(file.group_keys(group)?)?,
            vectors,
        ))
    }

    pub fn find(&self, key: Key) -> Option<Stretch> {
        self.keys.find(key).map(|row| Stretch {
            table: self.clone(),
            first: 0,
            rows: row..row + 1,
        })
    }
}

impl Stretch {
    pub fn whole(table: KeyedVectors, first: usize) -> Self {
        Self {
            rows: 0..table.keys.len(),
            table,
            first,
        }
    }

    /// The part's row at which the stretch starts.
    pub fn position(&self) -> usize {
        self.first + self.rows.start
    }
}
