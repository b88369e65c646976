//! Reading users' tables and queries into dense ids.

mod codes;
mod collector;
mod columns;
mod dictionary;
mod edges;
mod key_set;
mod meaning;
mod pairs;
mod rules;
mod scan;
mod scanned;
mod sides;
mod table;
mod triples;
mod vectors;

pub use edges::{Collection, EdgeSource, read_collection, read_graph};
pub use key_set::for_each_key;
pub use pairs::{KeyPairs, read_labels, read_members, read_pairs};
pub use sides::{prefixes, settle_prefixes};
pub use triples::{TripleSource, read_asked_triples, read_triples};
pub use vectors::{digest_vectors, read_vectors};
