//! Sources of triples.

use walkvec_engine::knowledge::Triple;
use walkvec_engine::sort::sort_by_key;
use walkvec_format::{InputDigest, Keys};

use super::meaning::{ASKED_HEAD, ASKED_TAIL, HEAD, Meaning, RELATION, TAIL};
use super::scan::{Source, require_rows};
use super::scanned::{Field, Space};
use crate::error::Result;
use crate::job::Job;
use crate::options::Options;

/// A knowledge graph, with each triple once and in order.
pub struct TripleSource {
    pub entities: Keys,
    pub relations: Keys,
    pub triples: Vec<Triple>,
    pub skipped: usize,
}

pub fn read_triples(job: &Job, text: &str, options: &Options) -> Result<TripleSource> {
    read(job, text, [&HEAD, &RELATION, &TAIL], options)
}

/// Triples to put to a model, among which a stray name is only unknown.
pub fn read_asked_triples(job: &Job, text: &str, options: &Options) -> Result<TripleSource> {
    read(job, text, [&ASKED_HEAD, &RELATION, &ASKED_TAIL], options)
}

fn read(job: &Job, text: &str, meanings: [&Meaning; 3], options: &Options) -> Result<TripleSource> {
    const SPACES: [usize; 3] = [0, 1, 0];
    let (source, found) = Source::open(job, text, meanings, [], options)?;
    let fields = [0, 1, 2].map(|at| Field::new(meanings[at], found.required[at], SPACES[at]));
    let scanned = source.scan(&fields, || 0, |_| Ok(true))?;
    require_rows(text, &scanned)?;
    let skipped = scanned.skipped();
    let Ok([entities, relations]) = <[Space; 2]>::try_from(scanned.spaces) else {
        unreachable!("there are two spaces")
    };
    let triples = job.run(|watch| {
        let mut triples: Vec<Triple> = entities
            .rows
            .as_chunks()
            .0
            .iter()
            .zip(&relations.rows)
            .map(|(&[head, tail], &relation)| [head, relation, tail])
            .collect();
        sort_by_key(&mut triples, |&triple| triple, watch)?;
        triples.dedup();
        Ok(triples)
    })?;
    Ok(TripleSource { entities: entities.keys, relations: relations.keys, triples, skipped })
}

impl TripleSource {
    pub fn digest(&self, digest: &mut InputDigest) -> Result<()> {
        digest.keys(&self.entities)?.keys(&self.relations)?.array(&self.triples)?;
        Ok(())
    }
}
