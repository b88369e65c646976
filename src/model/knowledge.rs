//! A knowledge graph's model, ready for questions.

use std::sync::{Arc, OnceLock};

use walkvec_engine::Watch;
use walkvec_engine::completion::{Completer, Frequencies};
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::{Facts, Scorer, Scoring, SelfAnswers, Tables, Triple};
use walkvec_format::{Key, Model, Part};

use super::completion::Completion;
use super::keyed_vectors::KeyedVectors;
use super::lazy::{cached, claim_for_reading};
use super::prefix::Prefix;
use crate::error::{Error, Result, error};
use crate::options::Options;
use crate::options::catalog::{HEAD_PREFIX, TAIL_PREFIX};
use crate::runtime::{CountedKeys, Job};

pub struct Knowledge {
    pub scorer: Scorer,
    pub entities: Arc<CountedKeys>,
    pub relations: Arc<CountedKeys>,
    /// Of the heads, and of the tails.
    pub prefixes: [Prefix; 2],
    completion: Option<Completion>,
    frequencies: OnceLock<Frequencies>,
    stored: Arc<Model>,
    facts: OnceLock<Facts>,
    self_answers: OnceLock<Arc<SelfAnswers>>,
}

pub fn not_knowledge(model: &Model) -> Error {
    error!(
        "this is a {} model, not a knowledge graph's; train one with kg_train, transe_train, rotate_train or complex_train",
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
        tables: Tables<KeyedVectors>,
        watch: &Watch,
    ) -> Result<Self> {
        let vectors = tables.clone().map(|table| table.vectors);
        let declared = [&HEAD_PREFIX, &TAIL_PREFIX];
        let options = Options::of_model(&declared, stored.manifest())?;
        let prefix = |option| {
            Prefix::new(
                options.text(option).unwrap_or_default(),
                stored.manifest(),
                tables.entities.keys.key_type(),
            )
        };
        Ok(Self {
            prefixes: declared.map(prefix),
            completion: Completion::read(&stored, tables.relations.keys.len(), watch)?,
            frequencies: OnceLock::new(),
            scorer: Scorer::new(scoring, vectors, watch)?,
            entities: tables.entities.keys,
            relations: tables.relations.keys,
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

    pub fn frequencies(&self, job: &Job) -> Result<&Frequencies> {
        let facts = self.facts(job)?;
        cached(&self.frequencies, job, |watch| {
            Ok(Frequencies::new(facts, self.relations.len(), watch)?)
        })
    }

    pub fn has_rules(&self) -> bool {
        self.completion.is_some()
    }

    /// Present for a model of `kg_train`.
    pub fn completer(&self, job: &Job) -> Result<Option<Completer<'_>>> {
        let Some(Completion { rules, weights }) = &self.completion else {
            return Ok(None);
        };
        Ok(Some(Completer {
            scorer: &self.scorer,
            facts: self.facts(job)?,
            frequencies: self.frequencies(job)?,
            rules,
            weights,
        }))
    }

    /// The row of a head (0) or a tail (1), which may lack its prefix.
    #[inline]
    pub fn entity(&self, end: usize, id: Option<Key>) -> Option<u32> {
        self.prefixes[end].find(&self.entities, id?)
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
