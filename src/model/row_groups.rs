//! Looking keys up in a model that is not loaded whole, one row group at a time.

use walkvec_format::{Key, Keys, VectorFile};

use super::keyed_vectors::{KeyedVectors, Stretch};
use crate::error::Result;

/// The most groups that stay loaded, of about 1 MiB each.
const MAX_GROUPS: usize = 64;
/// Once look-ups have read one in this many of the groups, loading them all is worth it.
const WORTH_LOADING: usize = 8;

#[derive(Default)]
pub struct RowGroups {
    /// The keys of the groups that searches have probed.
    probed: Vec<Option<Keys>>,
    /// The most recently used first, each with its number.
    loaded: Vec<(usize, KeyedVectors)>,
}

impl RowGroups {
    pub fn have_cost_enough(&self, file: &VectorFile) -> bool {
        self.loaded.len() > MAX_GROUPS.min(file.groups().len() / WORTH_LOADING)
    }

    pub fn find(&mut self, file: &VectorFile, key: Key) -> Result<Option<Stretch>> {
        let group = self.group_for(file, key)?;
        let table = self.load(file, group)?;
        let first = file.groups()[group].start;
        Ok(table.keys.search(key).map(|row| Stretch {
            table,
            first,
            rows: row..row + 1,
        }))
    }

    /// The last group whose first key is not above `key`, by binary search.
    fn group_for(&mut self, file: &VectorFile, key: Key) -> Result<usize> {
        self.probed.resize(file.groups().len(), None);
        let mut candidates = 0..self.probed.len();
        while candidates.len() > 1 {
            let middle = candidates.start.midpoint(candidates.end);
            let keys = match &mut self.probed[middle] {
                Some(keys) => keys,
                empty => empty.insert(file.group_keys(middle)?),
            };
            if keys.get(0) <= key {
                candidates.start = middle
            } else {
                candidates.end = middle
            }
        }
        Ok(candidates.start)
    }

    fn load(&mut self, file: &VectorFile, group: usize) -> Result<KeyedVectors> {
        let kept = self
            .loaded
            .extract_if(.., |(number, _)| *number == group)
            .next();
        let table = kept.map_or_else(
            || KeyedVectors::read_group(file, group),
            |(_, table)| Ok(table),
        )?;
        self.loaded.truncate(MAX_GROUPS);
        self.loaded.insert(0, (group, table.clone()));
        Ok(table)
    }
}
