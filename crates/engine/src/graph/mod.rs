//! Graphs over dense node ids: the canonical edge list, and adjacency lists made from it.

mod edges;
mod lists;
pub mod sides;

pub(crate) use edges::pack;
pub use edges::{Edges, MAX_EDGES, NO_NODE};
pub use lists::{Graph, for_each_common};
