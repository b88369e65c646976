//! Graphs, walks, SIMD kernels, trainers, search and analysis, on plain slices and dense ids.
//!
//! Work runs on the current rayon pool, takes a [`Watch`] through which it can be cancelled, and
//! gives the same bits at any thread count and on any instruction set.

mod adagrad;
pub mod analysis;
pub mod anonymous;
mod chains;
mod error;
pub mod graph;
pub mod groups;
pub mod knowledge;
pub mod matrix;
pub mod memory;
pub mod random;
mod rounds;
pub mod search;
pub mod sides;
pub mod simd;
pub mod skipgram;
pub mod sort;
mod team;
#[cfg(test)]
mod testing;
pub mod walk;
mod watch;

pub use error::{Error, Result};
pub use watch::Watch;

/// Learned vectors, and the mean loss at the end of their training.
pub struct Trained<V = matrix::Matrix> {
    pub vectors: V,
    pub loss: f64,
}

/// An earlier model's vectors, to start from.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub vectors: &'a matrix::Matrix,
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
