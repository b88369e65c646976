//! Graphs over dense node ids: the canonical edge list, and adjacency lists made from it.

mod edges;
mod lists;
pub mod sides;
mod triangles;

pub(crate) use edges::pack;
pub use edges::{Edges, MAX_EDGES, NO_NODE, second_side};
pub use lists::{Graph, for_each_common};
pub use triangles::count_triangles;
