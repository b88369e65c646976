//! Stored models in memory: their parts, loaded when first needed, and who keeps them for how long.

mod cache;
mod keyed_vectors;
mod knowledge;
mod lazy;
mod loaded;
mod pins;
mod prefix;
mod row_groups;
mod selection;

pub use cache::ModelCache;
pub use keyed_vectors::{KeyedVectors, Stretch, vectors_to_write};
pub use knowledge::Knowledge;
pub use loaded::LoadedModel;
pub use pins::Pins;
pub use prefix::Prefix;
pub use selection::{Selection, rows_in_set};
