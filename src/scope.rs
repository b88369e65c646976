//! What walkvec keeps for one run of one statement.
//!
//! Whatever came from SQL is kept this long and no longer, because nothing reveals a ROLLBACK. The
//! statement's cursors and function calls hold the scope, so it ends with them.

use std::any::Any;
use std::sync::{Arc, Mutex};

use rusqlite::types::{Value, ValueRef};

use crate::error::Result;
use crate::model::Model;
use crate::session::lock;
use crate::value::owned;

/// Bounds the memory where the arguments differ in every row.
const KEPT_RESULTS: usize = 16;

#[derive(Default)]
pub struct Scope {
    /// A name means one model for the whole statement.
    models: Mutex<Vec<Resolved>>,
    /// The most recently used last.
    results: Mutex<Vec<Kept>>,
}

/// A reference as it was typed, and its model.
type Resolved = (Vec<u8>, Arc<Model>);

struct Kept {
    owner: &'static str,
    key: Vec<Value>,
    result: Arc<dyn Any + Send + Sync>,
}

impl Scope {
    #[inline]
    pub fn model(&self, reference: &[u8], open: impl FnOnce() -> Result<Arc<Model>>) -> Result<Arc<Model>> {
        if let Some((_, model)) = lock(&self.models).iter().find(|(known, _)| **known == *reference) {
            return Ok(Arc::clone(model));
        }
        let model = open()?;
        let mut models = lock(&self.models);
        // An id always means the same model, so a statement over a whole store need not hold them all open.
        if models.len() >= KEPT_RESULTS {
            models.retain(|(known, model)| **known != *model.manifest().id.as_str().as_bytes());
        }
        models.push((reference.into(), Arc::clone(&model)));
        Ok(model)
    }

    /// What `compute` gave for this owner, key and type, computing it on the first call.
    pub fn once<T: Send + Sync + 'static>(
        &self,
        owner: &'static str,
        key: &[ValueRef],
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let is_match = |kept: &mut Kept| {
            kept.owner == owner && kept.result.is::<T>() && kept.key.iter().map(ValueRef::from).eq(key.iter().copied())
        };
        let found = lock(&self.results).extract_if(.., is_match).next();
        let kept = match found {
            Some(kept) => kept,
            None => Kept { owner, key: key.iter().map(|&value| owned(value)).collect(), result: Arc::new(compute()?) },
        };
        let result = Arc::clone(&kept.result).downcast().expect("its type was checked");
        let mut results = lock(&self.results);
        if results.len() >= KEPT_RESULTS {
            results.remove(0);
        }
        results.push(kept);
        Ok(result)
    }
}
