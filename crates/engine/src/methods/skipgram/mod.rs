//! node2vec: skip-gram with negative sampling over random walks.
//!
//! The loss of two nodes u, v within a window is `-ln σ(u·v - b) - Σ ln σ(b - u·n)`, over
//! `negatives` nodes n, with a constant b. A window looks both ways, so the counts being fitted are
//! symmetric, and one vector serves a node both as centre and as context.

mod clique;
mod corpus;
mod fold_in;
mod settings;
mod start;
mod tile;
mod train;

pub use settings::{DEFAULT_LEARNING_RATE, SkipGram};

#[cfg(test)]
mod tests;
