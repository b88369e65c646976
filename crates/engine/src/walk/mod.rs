//! Exact random walks, first- and second-order, in memory linear in the graph.
//!
//! Walks advance many at a time, so that their cache misses overlap.

mod alias;
mod bias;
mod first_order;
mod neighbour_set;
mod plan;
mod turning;
mod walker;

pub use first_order::Lanes;
pub use plan::{BATCH, WalkOptions, WalkPlan};
pub use walker::Walker;

#[cfg(test)]
mod tests;
