//! Reading users' tables and queries into dense ids.

mod codes;
mod collection;
mod collector;
mod columns;
mod dictionary;
mod edge_rows;
mod features;
mod graph;
mod groups;
mod input;
mod key_set;
mod links;
mod meaning;
mod pairs;
mod reading;
mod rules;
mod scan;
mod scanned;
mod sides;
mod table;
mod time;
mod triples;
mod vectors;

pub use collection::Collection;
pub use features::FeaturedGraph;
pub use graph::GraphSource;
pub use groups::GroupSource;
pub use input::Input;
pub use key_set::for_each_key;
pub use links::{LinkReading, LinkSource};
pub use pairs::{KeyPairs, read_labels, read_pairs};
pub use reading::{ColumnChoices, EdgeReading};
pub use triples::{TripleSource, TriplesAndValid};
pub use vectors::GivenVectors;
