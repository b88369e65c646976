//! The ways to make vectors: for nodes, groups of nodes, knowledge graphs and whole graphs.

pub mod anonymous;
pub mod groups;
pub mod knowledge;
pub mod nodes;
pub mod skipgram;
