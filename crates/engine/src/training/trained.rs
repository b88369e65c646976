//! What a training starts from, and what it ends with.

use crate::matrix::Matrix;
use crate::{Result, Watch};

/// Learned vectors, and the mean loss at the end of their training.
pub struct Trained<V = Matrix> {
    pub vectors: V,
    pub loss: f64,
}

impl<V> Trained<V> {
    /// For a method that computes its vectors, and descends no loss. The loss is then NaN.
    pub fn computed(vectors: impl Into<V>) -> Self {
        Self {
            vectors: vectors.into(),
            loss: f64::NAN,
        }
    }
}

/// An earlier model's vectors, to start from.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub vectors: &'a Matrix,
    /// For each row being trained, its row in `vectors` if it has one.
    pub rows: &'a [Option<u32>],
    /// Whether the rows that it has must stay as they are.
    pub frozen: bool,
}

impl<'a> Base<'a> {
    pub fn vector(&self, row: usize) -> Option<&'a [f32]> {
        self.rows[row].map(|old| self.vectors.vector(old as usize))
    }
}

impl Base<'_> {
    /// Puts back the rows that must stay as they are, if any must.
    pub fn restore_frozen(&self, vectors: &mut Matrix, watch: &Watch) -> Result<()> {
        vectors.fill(watch, |row, vector| {
            if let Some(old) = self.vector(row).filter(|_| self.frozen) {
                vector.copy_from_slice(old);
            }
        })
    }
}
