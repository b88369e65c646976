//! Sources of triples.

use walkvec_engine::knowledge::Triple;
use walkvec_engine::sort::sort_by_key;
use walkvec_format::{InputDigest, Keys};

use super::Source;
use super::columns::Meaning;
use super::scan::{Field, Space, require_rows};
use crate::error::Result;
use crate::job::Job;
use crate::options::{Options, catalog};

const HEAD: Meaning = Meaning { option: &catalog::HEAD, usual_names: &["head", "subject"] };
const RELATION: Meaning = Meaning { option: &catalog::RELATION, usual_names: &["relation", "predicate"] };
const TAIL: Meaning = Meaning { option: &catalog::TAIL, usual_names: &["tail", "object"] };

/// A knowledge graph, with each triple once and in order.
pub struct TripleSource {
    pub entities: Keys,
    pub relations: Keys,
    pub triples: Vec<Triple>,
    pub skipped: u64,
}

pub fn read_triples(job: &Job, text: &str, options: &Options) -> Result<TripleSource> {
    let (source, found) = Source::open(job, text, [&HEAD, &RELATION, &TAIL], [], options)?;
    let [head, relation, tail] = found.required;
    let fields = [Field::new(&HEAD, head, 0), Field::new(&RELATION, relation, 1), Field::new(&TAIL, tail, 0)];
    let scanned = source.scan(&fields, || 0, |_| Ok(true))?;
    require_rows(text, &scanned)?;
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
    Ok(TripleSource { entities: entities.keys, relations: relations.keys, triples, skipped: scanned.skipped })
}

impl TripleSource {
    pub fn digest(&self, digest: &mut InputDigest) -> Result<()> {
        digest.keys(&self.entities)?.keys(&self.relations)?.array(&self.triples)?;
        Ok(())
    }
}
