//! Sources of `(key, embedding)` rows, where a vector is a BLOB or a JSON array.

use std::cell::Cell;

use rusqlite::types::ValueRef;
use walkvec_engine::matrix::Matrix;
use walkvec_format::{InputDigest, Keys};

use super::meaning::{EMBEDDING, VECTOR_KEY};
use super::rules::with_way_through;
use super::scan::{Source, in_source, require_rows};
use super::scanned::{Field, Scanned};
use crate::error::{Result, bail, error, quoted};
use crate::job::Job;
use crate::options::Options;
use crate::value::{check_magnitude, vector_from_json, vector_of};

const NOT_FLOAT32: &str =
    "the BLOBs look like 8-byte floats, and a vector is of 4-byte ones; in NumPy, use astype('float32')";

pub fn digest_vectors(digest: &mut InputDigest, keys: &Keys, vectors: &Matrix) -> Result<()> {
    digest.keys(keys)?;
    (0..vectors.rows()).try_for_each(|row| Ok(digest.array(vectors.vector(row)).map(drop)?))
}

pub fn read_vectors(job: &Job, text: &str, options: &Options) -> Result<(Keys, Matrix)> {
    let (source, found) = Source::open(job, text, [&VECTOR_KEY, &EMBEDDING], [], options)?;
    let [key, embedding] = found.required;
    let strict = source.strict;
    let dim = Cell::new(0);
    let mut values = Vec::new();
    let mut halves = Halves::default();
    let read_vector = |row: &crate::sqlite::Query| {
        let value = row.value(embedding);
        let Some(vector) = checked_vector(value)? else { return Ok(false) };
        if dim.replace(vector.len()) != vector.len() && !values.is_empty() {
            bail!("its vector has {} numbers, which is not the length of the vectors before it", vector.len());
        }
        // Long vectors can fill the memory between two of the scan's own checks.
        job.need(3 * size_of_val(&values[..]) as u64, "reading the vectors")?;
        values.extend(vector);
        halves.add(value);
        Ok(true)
    };
    let mut scanned =
        source.scan(&[Field::new(&VECTOR_KEY, key, 0)], || 3 * Matrix::bytes(1, dim.get()), read_vector)?;
    require_rows(text, &scanned)?;
    if strict && halves.are_of_doubles() {
        return Err(in_source(text, with_way_through(error!("{NOT_FLOAT32}"))));
    }

    let dim = dim.get();
    let vector = |usable: usize| &values[usable * dim..][..dim];
    let usable_of = one_row_for_each_key(&scanned, vector).map_err(|cause| in_source(text, cause))?;
    let keys = scanned.spaces.remove(0).keys;
    let copy = |key: usize, row: &mut [f32]| row.copy_from_slice(vector(usable_of[key]));
    let matrix = job.run(|watch| Ok(Matrix::build(keys.len(), dim, watch, copy)?))?;
    Ok((keys, matrix))
}

fn checked_vector(value: ValueRef) -> Result<Option<Vec<f32>>> {
    let read = || {
        let vector = if let ValueRef::Text(_) = value { vector_from_json(value)? } else { vector_of(value)? };
        vector.as_deref().map_or(Ok(()), check_magnitude)?;
        Ok(vector)
    };
    read().map_err(|cause| {
        let mut halves = Halves::default();
        halves.add(value);
        if halves.are_of_doubles() { error!("{cause}; {NOT_FLOAT32}") } else { cause }
    })
}

/// A key may come in several rows, if they agree.
fn one_row_for_each_key<'a>(scanned: &Scanned, vector: impl Fn(usize) -> &'a [f32]) -> Result<Vec<usize>> {
    let space = &scanned.spaces[0];
    let bits = |usable: usize| bytemuck::cast_slice::<f32, u32>(vector(usable));
    let mut usable_of = vec![None; space.keys.len()];
    for (usable, &key) in space.rows.iter().enumerate() {
        let first = *usable_of[key as usize].get_or_insert(usable);
        if first != usable && bits(first) != bits(usable) {
            bail!(
                "the key {} has different vectors in rows {} and {}; keep one, or combine them with emb_avg",
                quoted(&space.keys.get(key as usize).to_string()),
                scanned.row_number(first),
                scanned.row_number(usable)
            );
        }
    }
    Ok(usable_of.into_iter().flatten().collect())
}

/// What BLOBs hold, if they are read as 8-byte floats in two 4-byte halves. The high half of any ordinary
/// double reads as a number near 1, and the low half as zero, or as a number of any size at all.
#[derive(Default)]
struct Halves {
    is_ruled_out: bool,
    nonzero_high: usize,
    nonzero_low: usize,
    wild_low: usize,
}

impl Halves {
    fn add(&mut self, value: ValueRef) {
        /// The high halves of the doubles from about 10⁻¹⁹ to 10¹⁹.
        const HIGH: std::ops::Range<f32> = 0.007..500.0;
        const TAME: std::ops::Range<f32> = 1e-12..1e12;
        let (doubles, rest) = value.as_blob().unwrap_or_default().as_chunks::<8>();
        self.is_ruled_out |= doubles.is_empty() || !rest.is_empty();
        if self.is_ruled_out {
            return;
        }
        for &double in doubles {
            let [low, high] = bytemuck::cast::<_, [f32; 2]>(double).map(f32::abs);
            self.is_ruled_out |= high >= HIGH.end || high.is_nan();
            self.nonzero_high += usize::from(HIGH.contains(&high));
            self.nonzero_low += usize::from(low != 0.0);
            self.wild_low += usize::from(low != 0.0 && !TAME.contains(&low));
        }
    }

    fn are_of_doubles(&self) -> bool {
        !self.is_ruled_out && self.nonzero_high > 0 && 3 * self.wild_low >= self.nonzero_low
    }
}
