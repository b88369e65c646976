//! The ways to make a model. Each is a type with the trait [`method::Method`], and a line in [`registry`].

mod anon_walk;
mod any_nodes;
mod base;
mod complex;
mod entry;
mod import;
mod kg;
mod knowledge;
mod learned;
mod link;
mod method;
mod multihop;
mod node;
mod node2vec;
mod nodes;
mod registry;
mod role;
mod rotate;
mod staleness;
mod subgraph;
mod training;
mod transe;

pub use anon_walk::{ESTIMATING, estimator};
pub use any_nodes::{ANY_NODES, chosen_trainer};
pub use kg::{KG_OPTIONS, completion_trainer};
pub use knowledge::asked_triple;
pub use link::link_trainer;
pub use node2vec::walk_options;
pub use nodes::NodeMethod;
pub use registry::{affinity_of, has_fixed_space, knowledge_of};

use crate::adapter::Function;

/// Each method's functions, and `model_is_stale`.
pub fn functions() -> impl Iterator<Item = &'static Function> {
    registry::METHODS
        .iter()
        .flat_map(|method| &method.functions)
        .chain([&*staleness::FUNCTION])
}
