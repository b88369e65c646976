//! Sources of two columns of keys: labels, group members, and pairs to ask about.

use walkvec_format::{InputDigest, Keys};

use super::meaning::{ASKED_DST, ASKED_SRC, GROUP, KEY, LABEL, Meaning, NODE};
use super::scan::{Source, require_rows};
use super::scanned::{Field, Space};
use crate::error::Result;
use crate::job::Job;
use crate::options::Options;

/// Each column's keys, and the usable rows in the source's order.
pub struct KeyPairs {
    pub left: Keys,
    pub right: Keys,
    pub pairs: Vec<[u32; 2]>,
}

impl KeyPairs {
    /// Hashes the set of pairs, whatever their order and repeats.
    pub fn digest(&self, digest: &mut InputDigest) -> Result<()> {
        digest.keys(&self.left)?.keys(&self.right)?.array(&self.distinct())?;
        Ok(())
    }

    pub fn distinct(&self) -> Vec<[u32; 2]> {
        let mut pairs = self.pairs.clone();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }
}

fn read(job: &Job, text: &str, meanings: [&Meaning; 2], options: &Options, may_be_empty: bool) -> Result<KeyPairs> {
    let (source, found) = Source::open(job, text, meanings, [], options)?;
    let fields = [0, 1].map(|at| Field::new(meanings[at], found.required[at], at));
    let scanned = source.scan(&fields, || 16, |_| Ok(true))?;
    if !may_be_empty {
        require_rows(text, &scanned)?;
    }
    let Ok([left, right]) = <[Space; 2]>::try_from(scanned.spaces) else { unreachable!("there are two spaces") };
    let pairs = left.rows.iter().zip(&right.rows).map(|(&left, &right)| [left, right]).collect();
    Ok(KeyPairs { left: left.keys, right: right.keys, pairs })
}

/// `(key, label)`. A row whose label is NULL is left out, so its key is unlabelled.
pub fn read_labels(job: &Job, text: &str, options: &Options) -> Result<KeyPairs> {
    read(job, text, [&KEY, &LABEL], options, false)
}

/// `(graph, node)`.
pub fn read_members(job: &Job, text: &str, options: &Options) -> Result<KeyPairs> {
    read(job, text, [&GROUP, &NODE], options, false)
}

/// `(src, dst)`. These are questions, so to have none is no mistake.
pub fn read_pairs(job: &Job, text: &str, options: &Options) -> Result<KeyPairs> {
    read(job, text, [&ASKED_SRC, &ASKED_DST], options, true)
}
