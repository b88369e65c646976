//! Results that are kept for one run of one statement.
//!
//! Whatever came from SQL is kept this long and no longer, because nothing reveals a ROLLBACK.

use std::any::Any;
use std::sync::{Arc, Mutex};

use rusqlite::types::{Value, ValueRef};

use super::lock::lock;
use crate::error::Result;
use crate::sqlite::value::owned;

/// Bounds the memory where the arguments differ in every row.
const KEPT_RESULTS: usize = 16;

type Anything = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub struct Memo {
    /// The most recently used last.
    results: Mutex<Vec<Kept>>,
    /// Each is a `(key, result)`. The most recently used last.
    latest: Mutex<Vec<Anything>>,
}

struct Kept {
    owner: &'static str,
    key: Vec<Value>,
    result: Anything,
}

impl Memo {
    /// What `compute` gave for this owner, key and type, computing it on the first call.
    pub fn once<T: Send + Sync + 'static>(
        &self,
        owner: &'static str,
        key: &[ValueRef],
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let is_match = |kept: &mut Kept| {
            kept.owner == owner
                && kept.result.is::<T>()
                && kept.key.iter().map(ValueRef::from).eq(key.iter().copied())
        };
        let found = lock(&self.results).extract_if(.., is_match).next();
        let kept = match found {
            Some(kept) => kept,
            None => Kept {
                owner,
                key: key.iter().map(|&value| owned(value)).collect(),
                result: Arc::new(compute()?),
            },
        };
        let result = Arc::clone(&kept.result)
            .downcast()
            .expect("its type was checked");
        let mut results = lock(&self.results);
        if results.len() >= KEPT_RESULTS {
            results.remove(0);
        }
        results.push(kept);
        Ok(result)
    }

    /// As [`Self::once`] for what is as large as a source: only the latest `most` of its type are kept.
    pub fn latest<K, T>(
        &self,
        most: usize,
        key: K,
        compute: impl FnOnce(&K) -> Result<T>,
    ) -> Result<Arc<T>>
    where
        K: PartialEq + Send + Sync + 'static,
        T: Send + Sync + 'static,
    {
        let taken: Vec<_> = lock(&self.latest)
            .extract_if(.., |kept| kept.is::<(K, Arc<T>)>())
            .collect();
        let mut of_type: Vec<Arc<(K, Arc<T>)>> = taken
            .into_iter()
            .filter_map(|kept| kept.downcast().ok())
            .collect();
        let found = of_type.extract_if(.., |kept| kept.0 == key).next();
        // The oldest goes first, to make room for the new one.
        of_type.drain(..of_type.len().saturating_sub(most - 1));
        let kept = match found {
            Some(kept) => kept,
            None => compute(&key).map(|result| Arc::new((key, Arc::new(result))))?,
        };
        let result = Arc::clone(&kept.1);
        lock(&self.latest).extend(
            of_type
                .into_iter()
                .chain([kept])
                .map(|kept| kept as Anything),
        );
        Ok(result)
    }
}
