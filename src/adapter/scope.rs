//! What walkvec keeps for one run of one statement.
//!
//! Whatever came from SQL is kept this long and no longer, because nothing reveals a ROLLBACK. The
//! statement's cursors and function calls hold the scope, so it ends with them.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rusqlite::types::{Value, ValueRef};
use walkvec_format::{Hold, ModelId};

use crate::error::Result;
use crate::model::Model;
use crate::session::{Session, lock};
use crate::stores::Location;
use crate::value::owned;

/// These bound the memory and the open files where the arguments differ in every row.
const KEPT_RESULTS: usize = 16;
const OPEN_MODELS: usize = 16;

#[derive(Default)]
pub struct Scope {
    /// A name means one model for the whole statement.
    meanings: Mutex<HashMap<String, (Location, ModelId)>>,
    /// The most recently opened last.
    open: Mutex<Vec<OpenModel>>,
    /// The most recently used last.
    results: Mutex<Vec<Kept>>,
}

struct OpenModel {
    /// As it was typed.
    reference: Box<[u8]>,
    model: Arc<Model>,
    /// Keeps the model readable if it is dropped during the statement.
    hold: Option<Hold>,
}

struct Kept {
    owner: &'static str,
    key: Vec<Value>,
    result: Arc<dyn Any + Send + Sync>,
}

impl Scope {
    pub fn resolve(&self, session: &Session, reference: &str) -> Result<(Location, ModelId)> {
        if let Some(meaning) = lock(&self.meanings).get(reference) {
            return Ok(meaning.clone());
        }
        let meaning = session.stores.resolve(&session.host, reference)?;
        lock(&self.meanings).insert(reference.to_owned(), meaning.clone());
        Ok(meaning)
    }

    #[inline]
    pub fn model(&self, session: &Session, reference: &[u8]) -> Result<Arc<Model>> {
        let found =
            lock(&self.open).iter().find(|open| *open.reference == *reference).map(|open| Arc::clone(&open.model));
        found.map_or_else(|| self.open_model(session, reference), Ok)
    }

    fn open_model(&self, session: &Session, reference: &[u8]) -> Result<Arc<Model>> {
        let (location, id) = self.resolve(session, &String::from_utf8_lossy(reference))?;
        let (model, hold) = session.model(&location, &id)?;
        let mut open = lock(&self.open);
        if open.len() >= OPEN_MODELS {
            open.remove(0);
        }
        open.push(OpenModel { reference: reference.into(), model: Arc::clone(&model), hold: Some(hold) });
        Ok(model)
    }

    /// Windows cannot drop or repair a model whose files are open, so there a change closes them first.
    pub fn prepare_for_change(&self) {
        if cfg!(windows) {
            lock(&self.open).iter_mut().for_each(|open| open.hold = None);
        }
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
