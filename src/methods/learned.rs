//! What training gives: named tables, and figures about them.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde_json::Value;
use walkvec_engine::methods::nodes::NodeVectors;
use walkvec_format::{Contents, KeyType, Keys, Part, VectorSource};

#[derive(Default)]
pub struct Learned<'a> {
    pub tables: BTreeMap<Part, Contents<'a>>,
    pub stats: BTreeMap<String, Value>,
    /// The type of the ids behind each prefix of the keys.
    pub prefixes: BTreeMap<String, KeyType>,
}

impl<'a> Learned<'a> {
    pub fn with_table(mut self, part: Part, contents: Contents<'a>) -> Self {
        self.tables.insert(part, contents);
        self
    }

    pub fn with_vectors(
        self,
        part: Part,
        keys: impl Deref<Target = Keys> + Sync + 'a,
        vectors: impl Into<NodeVectors>,
    ) -> Self {
        self.with_table(
            part,
            Contents::Vectors(Box::new(Keyed {
                keys,
                vectors: vectors.into(),
            })),
        )
    }

    pub fn with_stat(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.stats.insert(name.to_owned(), value.into());
        self
    }
}

struct Keyed<K> {
    keys: K,
    vectors: NodeVectors,
}

impl<K: Deref<Target = Keys> + Sync> VectorSource for Keyed<K> {
    fn keys(&self) -> &Keys {
        &self.keys
    }

    fn dim(&self) -> usize {
        self.vectors.dim()
    }

    fn copy_row(&self, row: usize, vector: &mut [f32]) {
        self.vectors.copy_row(row, vector);
    }
}
