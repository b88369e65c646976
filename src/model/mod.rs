//! Stored models in memory: their parts, loaded when first needed, and who keeps them for how long.

mod cache;
mod completion;
mod keyed_vectors;
mod knowledge;
mod lazy;
mod links;
mod loaded;
mod pins;
mod prefix;
mod row_groups;
mod selection;

pub use cache::ModelCache;
pub use completion::{Completion, read_weights};
pub use keyed_vectors::{KeyedVectors, Stretch, vectors_to_write};
pub use knowledge::Knowledge;
pub use links::{LinkIndex, stored_blend, targets_of, trained_prefixes};
pub use loaded::LoadedModel;
pub use pins::Pins;
pub use prefix::Prefix;
pub use selection::{Selection, rows_in_set, rows_of_set};
