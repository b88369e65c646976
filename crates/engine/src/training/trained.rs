//! What a training starts from, and what it ends with.

use crate::matrix::Matrix;

/// Learned vectors, and the mean loss at the end of their training.
pub struct Trained<V = Matrix> {
    pub vectors: V,
    pub loss: f64,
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
