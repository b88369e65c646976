//! Sources of two columns: labels, group members, pairs of keys, and vectors.

use std::cell::Cell;

use rusqlite::types::ValueRef;
use walkvec_engine::matrix::Matrix;
use walkvec_format::{InputDigest, Keys};

use super::columns::Meaning;
use super::edges::{DST, SRC};
use super::scan::{Field, Space, require_rows};
use super::{Source, in_source};
use crate::error::{Result, bail, error, quoted};
use crate::job::Job;
use crate::options::{Options, catalog};
use crate::value::{check_magnitude, vector_from_json, vector_of};

const KEY: Meaning = Meaning { option: &catalog::KEY, usual_names: &["key"] };
const LABEL: Meaning = Meaning { option: &catalog::LABEL, usual_names: &["label"] };
const EMBEDDING: Meaning = Meaning { option: &catalog::EMBEDDING, usual_names: &["embedding", "vector"] };
const GROUP: Meaning = Meaning { option: &catalog::GROUP, usual_names: &["graph", "graph_id", "group", "group_id"] };
const NODE: Meaning = Meaning { option: &catalog::NODE, usual_names: &["node", "node_id"] };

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

pub fn digest_vectors(digest: &mut InputDigest, keys: &Keys, vectors: &Matrix) -> Result<()> {
    digest.keys(keys)?;
    (0..vectors.rows()).try_for_each(|row| Ok(digest.array(vectors.vector(row)).map(drop)?))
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
    read(job, text, [&SRC, &DST], options, true)
}

/// `(key, embedding)`, where a vector is a BLOB or a JSON array.
pub fn read_vectors(job: &Job, text: &str, options: &Options) -> Result<(Keys, Matrix)> {
    let (source, found) = Source::open(job, text, [&KEY, &EMBEDDING], [], options)?;
    let [key, embedding] = found.required;
    let (dim, mut values) = (Cell::new(0), Vec::new());
    let mut scanned = source.scan(
        &[Field::new(&KEY, key, 0)],
        || 3 * Matrix::bytes(1, dim.get()),
        |row| {
            let vector = match row.value(embedding) {
                json @ ValueRef::Text(_) => vector_from_json(json)?,
                other => vector_of(other)?,
            };
            let Some(vector) = vector else { return Ok(false) };
            if dim.replace(vector.len()) != vector.len() && !values.is_empty() {
                bail!("its vector has {} numbers, which is not the length of the vectors before it", vector.len());
            }
            check_magnitude(&vector)?;
            // Long vectors can fill the memory between two of the scan's own checks.
            job.need(12 * values.len() as u64, "reading the vectors")?;
            values.extend(vector);
            Ok(true)
        },
    )?;
    require_rows(text, &scanned)?;

    let (Space { keys, rows }, dim) = (scanned.spaces.remove(0), dim.get());
    let mut usable_of = vec![usize::MAX; keys.len()];
    let vector = |usable: usize| &values[usable * dim..][..dim];
    for (usable, &key) in rows.iter().enumerate() {
        let earlier = std::mem::replace(&mut usable_of[key as usize], usable);
        if earlier != usize::MAX
            && bytemuck::cast_slice::<_, u32>(vector(earlier)) != bytemuck::cast_slice::<_, u32>(vector(usable))
        {
            let (key, rows) = (
                quoted(&keys.get(key as usize).to_string()),
                [earlier, usable].map(|usable| scanned.row_number(usable)),
            );
            return Err(in_source(
                text,
                error!(
                    "the key {key} has different vectors in rows {} and {}; keep one, or combine them with emb_avg",
                    rows[0], rows[1]
                ),
            ));
        }
    }
    let matrix = job.run(|watch| {
        Ok(Matrix::build(keys.len(), dim, watch, |key, row| row.copy_from_slice(vector(usable_of[key])))?)
    })?;
    Ok((keys, matrix))
}
