//! A knowledge graph's model, ready for questions.

use std::sync::{Arc, OnceLock};

use walkvec_engine::Watch;
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::{Facts, Scorer, Scoring, SelfAnswers, Triple};
use walkvec_format::{Model, Part};

use super::keyed_vectors::KeyedVectors;
use super::lazy::{cached, claim_for_reading};
use crate::error::{Error, Result, bail, error};
use crate::runtime::{CountedKeys, Job};

pub struct Knowledge {
    pub scorer: Scorer,
    pub entities: Arc<CountedKeys>,
    pub relations: Arc<CountedKeys>,
    stored: Arc<Model>,
    facts: OnceLock<Facts>,
    self_answers: OnceLock<Arc<SelfAnswers>>,
}

pub fn not_knowledge(model: &Model) -> Error {
    error!(
        "this is a {} model, not a knowledge graph's; train one with transe_train, rotate_train or complex_train",
        model.manifest().identity.method
    )
}

/// The triples that a model was trained on, if it is a knowledge graph's.
pub fn read_triples(model: &Model, watch: &Watch) -> Result<Option<Buffer<Triple>>> {
    let reading = claim_for_reading(model, &Part::TRIPLES)?;
    let triples = model.triples(&|| watch.is_cancelled())?;
    drop(reading);
    Ok(triples.map(Buffer::from))
}

impl Knowledge {
    pub(super) fn new(
        stored: Arc<Model>,
        scoring: Box<dyn Scoring>,
        entities: KeyedVectors,
        relations: KeyedVectors,
        watch: &Watch,
    ) -> Result<Self> {
        if entities.vectors.dim() != relations.vectors.dim() {
            bail!("the model is damaged: its relations' vectors are not as long as its entities'");
        }
        Ok(Self {
            scorer: Scorer::new(scoring, entities.vectors, relations.vectors, watch)?,
            entities: entities.keys,
            relations: relations.keys,
            stored,
            facts: OnceLock::new(),
            self_answers: OnceLock::new(),
        })
    }

    /// In order.
    pub fn triples(&self, watch: &Watch) -> Result<Buffer<Triple>> {
        read_triples(&self.stored, watch)?.ok_or_else(|| not_knowledge(&self.stored))
    }

    pub fn facts(&self, job: &Job) -> Result<&Facts> {
        cached(&self.facts, job, |watch| {
            Ok(Facts::new(
                self.entities.len(),
                &self.triples(watch)?,
                watch,
            )?)
        })
    }

    /// Where an entity may answer a question about itself. `exclude` overrides what the facts say.
    pub fn self_answers(&self, job: &Job, exclude: Option<bool>) -> Result<Arc<SelfAnswers>> {
        if let Some(exclude) = exclude {
            return Ok(Arc::new(SelfAnswers::always(
                self.relations.len(),
                !exclude,
            )));
        }
        let load = |watch: &Watch| {
            Ok(Arc::new(SelfAnswers::as_in(
                self.relations.len(),
                &self.triples(watch)?,
            )))
        };
        cached(&self.self_answers, job, load).cloned()
    }
}
