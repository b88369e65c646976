//! Graphs, walks, SIMD kernels, trainers, search and analysis, on plain slices and dense ids.
//!
//! Work runs on the current rayon pool, takes a [`Watch`] through which it can be cancelled, draws its
//! large buffers on the threads' [`memory::Budget`], and gives the same bits at any thread count and on
//! any instruction set.

pub mod analysis;
pub mod completion;
pub mod graph;
pub mod linear;
pub mod links;
pub mod matrix;
pub mod memory;
pub mod methods;
pub mod ranking;
pub mod runtime;
pub mod search;
pub mod simd;
#[cfg(test)]
mod testing;
mod training;
pub mod walk;

pub use runtime::error::{Error, Result};
pub use runtime::watch::Watch;
pub use training::trained::{Base, Trained};
