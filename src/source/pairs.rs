//! Sources of two columns of keys: labels, group members, and pairs to ask about.

use walkvec_engine::memory::Buffer;
use walkvec_engine::runtime::sort::sort_by_key;

use super::meaning::{ASKED_DST, ASKED_SRC, GROUP, KEY, LABEL, Meaning, NODE};
use super::reading::ColumnChoices;
use super::scan::{Source, require_rows};
use super::scanned::{Field, Scanned};
use crate::error::Result;
use crate::runtime::{CountedKeys, Job};

/// Each column's keys, and the usable rows.
pub struct KeyPairs {
    pub left: CountedKeys,
    pub right: CountedKeys,
    pub pairs: Buffer<[u32; 2]>,
}

fn scan(
    job: &Job,
    text: &str,
    meanings: [&Meaning; 2],
    columns: &ColumnChoices,
) -> Result<Scanned> {
    let (source, found) = Source::open(job, text, meanings, [], columns)?;
    let fields = [0, 1].map(|at| Field::new(meanings[at], found.required[at], at));
    source.scan(&fields, |_| Ok(true))
}

fn pair_up(job: &Job, scanned: Scanned) -> Result<KeyPairs> {
    let [left, right] = scanned.into_spaces();
    let pairs = left
        .rows
        .iter()
        .zip(&right.rows)
        .map(|(&left, &right)| [left, right]);
    let pairs = job.here(|| Ok(Buffer::collect(pairs)?))?;
    Ok(KeyPairs {
        left: left.keys,
        right: right.keys,
        pairs,
    })
}

/// `(key, label)`. A row whose label is NULL is left out, so its key is unlabelled.
pub fn read_labels(job: &Job, text: &str, columns: &ColumnChoices) -> Result<KeyPairs> {
    let scanned = scan(job, text, [&KEY, &LABEL], columns)?;
    require_rows(text, &scanned)?;
    pair_up(job, scanned)
}

/// `(graph, node)`, each once and in order.
pub fn read_members(job: &Job, text: &str, columns: &ColumnChoices) -> Result<KeyPairs> {
    let scanned = scan(job, text, [&GROUP, &NODE], columns)?;
    require_rows(text, &scanned)?;
    let mut members = pair_up(job, scanned)?;
    job.run(|watch| Ok(sort_by_key(&mut members.pairs, |&pair| pair, watch)?))?;
    members.pairs.dedup();
    Ok(members)
}

/// `(src, dst)`, in the source's order. These are questions, so to have none is no mistake.
pub fn read_pairs(job: &Job, text: &str, columns: &ColumnChoices) -> Result<KeyPairs> {
    pair_up(job, scan(job, text, [&ASKED_SRC, &ASKED_DST], columns)?)
}
