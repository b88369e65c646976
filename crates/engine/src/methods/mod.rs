//! The ways to make vectors: for nodes, groups of nodes, knowledge graphs and whole graphs.

pub mod anonymous;
pub mod combined;
pub mod groups;
pub(crate) mod inherit;
pub mod knowledge;
pub mod multihop;
pub mod nodes;
pub mod roles;
pub mod skipgram;
mod smoothing;
