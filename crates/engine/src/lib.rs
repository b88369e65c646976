mod adagrad;
pub mod analysis;
pub mod anonymous;
mod chains;
mod error;
pub mod graph;
pub mod groups;
pub mod knowledge;
pub mod matrix;
mod memory;
pub mod random;
mod rounds;
pub mod search;
pub mod simd;
pub mod skipgram;
pub mod sort;
mod team;
pub mod walk;
mod watch;

pub use error::{Error, Result};
pub use watch::Watch;

/// Learned vectors, and the mean loss at the end of their training.
pub struct Trained {
    pub vectors: matrix::Matrix,
    pub loss: f64,
}

pub fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}
pub fn knob_cached(i: usize) -> f32 {
    static K: std::sync::OnceLock<[f32;2]> = std::sync::OnceLock::new();
    K.get_or_init(|| [knob("W0", 8.0), knob("WP", 0.5)])[i]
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

/// The share of the learning rate with which a base's vectors go on training. At the full rate, the
/// first steps would scramble their space.
const WARM_RATE: f32 = 0.3;
