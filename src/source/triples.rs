//! A source of triples.

use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::{Shape, Triple};
use walkvec_engine::runtime::sort::sort_by_key;
use walkvec_format::InputDigest;

use super::input::Input;
use super::meaning::{ASKED_HEAD, ASKED_TAIL, HEAD, Meaning, RELATION, TAIL};
use super::reading::ColumnChoices;
use super::scan::{Source, require_rows};
use super::scanned::Field;
use crate::error::Result;
use crate::options::catalog::TRIPLE_SOURCE;
use crate::options::{Opt, Options};
use crate::runtime::{CountedKeys, Job};

/// A knowledge graph, with each triple once and in order.
pub struct TripleSource {
    pub entities: CountedKeys,
    pub relations: CountedKeys,
    pub triples: Buffer<Triple>,
    pub skipped: usize,
}

impl Input for TripleSource {
    const ARGUMENT: &'static str = "triples";
    const OPTIONS: &'static [&'static [&'static Opt]] = &[TRIPLE_SOURCE];
    type Reading = ColumnChoices;

    fn reading(options: &mut Options) -> Result<ColumnChoices> {
        Ok(ColumnChoices::new(options))
    }

    fn read(job: &Job, sources: &[&str], columns: &ColumnChoices) -> Result<Self> {
        Self::read_as(job, sources[0], [&HEAD, &RELATION, &TAIL], columns)
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        digest
            .keys(&self.entities)?
            .keys(&self.relations)?
            .array(&self.triples)?;
        Ok(())
    }
}

impl TripleSource {
    /// Triples to put to a model, among which a stray name is only unknown.
    pub fn read_asked(job: &Job, text: &str, columns: &ColumnChoices) -> Result<Self> {
        Self::read_as(job, text, [&ASKED_HEAD, &RELATION, &ASKED_TAIL], columns)
    }

    fn read_as(
        job: &Job,
        text: &str,
        meanings: [&Meaning; 3],
        columns: &ColumnChoices,
    ) -> Result<Self> {
        /// Heads and tails share their keys.
        const SPACES: [usize; 3] = [0, 1, 0];
        let (source, found) = Source::open(job, text, meanings, [], columns)?;
        let fields = [0, 1, 2].map(|at| Field::new(meanings[at], found.required[at], SPACES[at]));
        let scanned = source.scan(&fields, |_| Ok(true))?;
        require_rows(text, &scanned)?;
        let skipped = scanned.skipped();
        let [entities, relations] = scanned.into_spaces();
        job.run(|watch| {
            let ends: Buffer<[u32; 2]> = entities.rows.cast();
            let triples = ends
                .iter()
                .zip(&relations.rows)
                .map(|(&[head, tail], &relation)| [head, relation, tail]);
            let mut triples = Buffer::collect(triples)?;
            sort_by_key(&mut triples, |&triple| triple, watch)?;
            triples.dedup();
            Ok(Self {
                entities: entities.keys,
                relations: relations.keys,
                triples,
                skipped,
            })
        })
    }

    pub fn shape(&self) -> Shape {
        Shape {
            entities: self.entities.len(),
            relations: self.relations.len(),
            triples: self.triples.len(),
        }
    }
}
