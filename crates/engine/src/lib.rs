mod adagrad;
pub mod analysis;
mod error;
pub mod graph;
pub mod matrix;
mod memory;
pub mod random;
mod rounds;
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
