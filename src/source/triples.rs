//! A source of triples.

use std::collections::BTreeMap;

use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::{Shape, Triple};
use walkvec_engine::runtime::sort::sort_by_key;
use walkvec_format::{InputDigest, KeyType, Keys};

use super::edge_rows::types_behind_prefixes;
use super::input::Input;
use super::meaning::{ASKED_HEAD, ASKED_TAIL, HEAD, Meaning, RELATION, TAIL};
use super::reading::ColumnChoices;
use super::scan::{Source, in_source, require_rows};
use super::scanned::Field;
use crate::error::{Result, error};
use crate::options::catalog::{HEAD_PREFIX, TAIL_PREFIX, TRIPLE_SOURCE, VALID_SOURCE};
use crate::options::{Opt, Options};
use crate::runtime::{CountedKeys, Job};

/// A knowledge graph, with each triple once and in order.
pub struct TripleSource {
    pub entities: CountedKeys,
    pub relations: CountedKeys,
    pub triples: Buffer<Triple>,
    /// The type of the ids behind each prefix.
    pub prefixes: BTreeMap<String, KeyType>,
    pub skipped: usize,
}

#[derive(PartialEq)]
pub struct TripleReading {
    columns: ColumnChoices,
    /// Of the heads, and of the tails.
    pub prefixes: [String; 2],
}

impl Input for TripleSource {
    const ARGUMENT: &'static str = "triples";
    const OPTIONS: &'static [&'static [&'static Opt]] = &[TRIPLE_SOURCE];
    type Reading = TripleReading;

    fn reading(options: &mut Options) -> Result<TripleReading> {
        let prefixes = [&HEAD_PREFIX, &TAIL_PREFIX]
            .map(|option| options.text(option).unwrap_or_default().to_owned());
        Ok(TripleReading {
            columns: ColumnChoices::new(options),
            prefixes,
        })
    }

    fn read(job: &Job, sources: &[&str], reading: &TripleReading) -> Result<Self> {
        Self::read_as(job, sources[0], [&HEAD, &RELATION, &TAIL], reading)
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        digest
            .keys(&self.entities)?
            .keys(&self.relations)?
            .array(&self.triples)?
            .prefixes(&self.prefixes)?;
        Ok(())
    }
}

impl TripleSource {
    /// Triples to put to a model, among which a stray name is only unknown.
    pub fn read_asked(job: &Job, text: &str, reading: &TripleReading) -> Result<Self> {
        Self::read_as(job, text, [&ASKED_HEAD, &RELATION, &ASKED_TAIL], reading)
    }

    fn read_as(
        job: &Job,
        text: &str,
        meanings: [&Meaning; 3],
        reading: &TripleReading,
    ) -> Result<Self> {
        /// Heads and tails share their keys.
        const SPACES: [usize; 3] = [0, 1, 0];
        let (source, found) = Source::open(job, text, meanings, [], &reading.columns)?;
        let prefixes = [&reading.prefixes[0], "", &reading.prefixes[1]];
        let fields = [0, 1, 2].map(|at| Field {
            prefix: prefixes[at],
            ..Field::new(meanings[at], found.required[at], SPACES[at])
        });
        let scanned = source.scan(&fields, |_| Ok(true))?;
        require_rows(text, &scanned)?;
        let skipped = scanned.skipped();
        let prefixes = types_behind_prefixes(
            [fields[0], fields[2]],
            &[0, 2].map(|at| scanned.field_types[at]),
        );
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
                prefixes,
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

    /// Each triple as rows of other keys, if they have all three of its names.
    pub fn among(&self, entities: &Keys, relations: &Keys) -> Result<Buffer<Option<Triple>>> {
        let rows = |own: &Keys, other: &Keys| {
            Buffer::collect(own.iter().map(|key| other.find(key).map(|row| row as u32)))
        };
        let entities = rows(&self.entities, entities)?;
        let relations = rows(&self.relations, relations)?;
        let translate = |&[head, relation, tail]: &Triple| {
            Some([
                entities[head as usize]?,
                relations[relation as usize]?,
                entities[tail as usize]?,
            ])
        };
        Ok(Buffer::collect(self.triples.iter().map(translate))?)
    }
}

/// Triples, and perhaps others to fit on.
pub struct TriplesAndValid {
    pub source: TripleSource,
    /// In order, and none of them among the source's.
    pub valid: Option<Buffer<Triple>>,
}

impl Input for TriplesAndValid {
    const ARGUMENT: &'static str = "triples";
    const OPTIONS: &'static [&'static [&'static Opt]] = &[TRIPLE_SOURCE, &[&VALID_SOURCE]];
    type Reading = (TripleReading, Option<String>);

    fn reading(options: &mut Options) -> Result<Self::Reading> {
        Ok((
            TripleSource::reading(options)?,
            options.text(&VALID_SOURCE).map(str::to_owned),
        ))
    }

    fn read(job: &Job, sources: &[&str], (reading, valid): &Self::Reading) -> Result<Self> {
        let source = TripleSource::read(job, sources, reading)?;
        let read_valid = |text: &str| {
            let given = TripleSource::read_asked(job, text, reading)?;
            job.run(|_| {
                let found = given.among(&source.entities, &source.relations)?;
                let new = Buffer::collect(
                    found
                        .iter()
                        .flatten()
                        .copied()
                        .filter(|fact| source.triples.binary_search(fact).is_err()),
                )?;
                if new.is_empty() {
                    return Err(in_source(
                        text,
                        error!(
                            "`valid` needs triples that are not trained on, but whose names are"
                        ),
                    ));
                }
                Ok(new)
            })
        };
        Ok(Self {
            valid: valid.as_deref().map(read_valid).transpose()?,
            source,
        })
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        self.source.describe(digest)?;
        self.valid
            .iter()
            .try_for_each(|valid| Ok(digest.array(valid).map(drop)?))
    }
}
