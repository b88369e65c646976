//! The models of one statement. A name means one model for the whole of it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use walkvec_format::Hold;

use super::loaded::LoadedModel;
use crate::error::Result;
use crate::runtime::{Found, lock};

/// Bounds the memory and the open files where the model differs in every row.
const OPEN_MODELS: usize = 16;

#[derive(Default)]
pub struct Pins {
    meanings: Mutex<HashMap<String, Found>>,
    /// The most recently opened last.
    open: Mutex<Vec<OpenModel>>,
}

struct OpenModel {
    /// As it was typed.
    reference: Box<[u8]>,
    model: Arc<LoadedModel>,
    /// Keeps the model readable if it is dropped during the statement.
    hold: Option<Hold>,
}

impl Pins {
    /// What `resolve` gave for this reference, the first time.
    pub fn meaning(
        &self,
        reference: &str,
        resolve: impl FnOnce() -> Result<Found>,
    ) -> Result<Found> {
        if let Some(meaning) = lock(&self.meanings).get(reference) {
            return Ok(meaning.clone());
        }
        let meaning = resolve()?;
        lock(&self.meanings).insert(reference.to_owned(), meaning.clone());
        Ok(meaning)
    }

    #[inline]
    pub fn model(
        &self,
        reference: &[u8],
        open: impl FnOnce() -> Result<(Arc<LoadedModel>, Hold)>,
    ) -> Result<Arc<LoadedModel>> {
        if let Some(known) = lock(&self.open)
            .iter()
            .find(|known| *known.reference == *reference)
        {
            return Ok(Arc::clone(&known.model));
        }
        let (model, hold) = open()?;
        let mut all = lock(&self.open);
        if all.len() >= OPEN_MODELS {
            all.remove(0);
        }
        all.push(OpenModel {
            reference: reference.into(),
            model: Arc::clone(&model),
            hold: Some(hold),
        });
        Ok(model)
    }

    /// Windows cannot drop or repair a model whose files are open, so there a change closes them first.
    pub fn prepare_for_change(&self) {
        if cfg!(windows) {
            lock(&self.open)
                .iter_mut()
                .for_each(|open| open.hold = None);
        }
    }
}
