//! Sources of `(key, embedding)` rows, where a vector is a BLOB or a JSON array.

use rusqlite::types::ValueRef;
use walkvec_engine::matrix::Matrix;
use walkvec_engine::memory::Buffer;
use walkvec_format::InputDigest;

use super::input::Input;
use super::meaning::{EMBEDDING, VECTOR_KEY};
use super::reading::ColumnChoices;
use super::rules::with_way_through;
use super::scan::{Source, in_source, require_rows};
use super::scanned::{Field, Scanned};
use crate::error::{Result, bail, error, quoted};
use crate::options::{Opt, Options, catalog};
use crate::runtime::{CountedKeys, Job};
use crate::sqlite::Query;
use crate::sqlite::value::{check_magnitude, vector_from_json, vector_of};

const NOT_FLOAT32: &str = "the BLOBs look like 8-byte floats, and a vector is of 4-byte ones; in NumPy, use astype('float32')";

pub struct GivenVectors {
    pub keys: CountedKeys,
    pub vectors: Matrix,
}

impl Input for GivenVectors {
    const ARGUMENT: &'static str = "vectors";
    const OPTIONS: &'static [&'static [&'static Opt]] =
        &[&[&catalog::KEY, &catalog::EMBEDDING, &catalog::STRICT]];
    type Reading = ColumnChoices;

    fn reading(options: &mut Options) -> Result<ColumnChoices> {
        Ok(ColumnChoices::new(options))
    }

    fn read(job: &Job, sources: &[&str], columns: &ColumnChoices) -> Result<Self> {
        let text = sources[0];
        let (source, found) = Source::open(job, text, [&VECTOR_KEY, &EMBEDDING], [], columns)?;
        let [key, embedding] = found.required;
        let mut rows = VectorRows::default();
        let scanned = source.scan(&[Field::new(&VECTOR_KEY, key, 0)], |row: &Query| {
            rows.add(row.value(embedding))
        })?;
        require_rows(text, &scanned)?;
        rows.check_are_floats(columns.strict)
            .map_err(|cause| in_source(text, cause))?;
        let usable_of = job
            .here(|| one_row_for_each_key(&scanned, &rows))
            .map_err(|cause| in_source(text, cause))?;
        let copy =
            |key: usize, vector: &mut [f32]| vector.copy_from_slice(rows.vector(usable_of[key]));
        let vectors =
            job.run(|watch| Ok(Matrix::build(usable_of.len(), rows.dim, watch, copy)?))?;
        let [space] = scanned.into_spaces();
        Ok(Self {
            keys: space.keys,
            vectors,
        })
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        digest.keys(&self.keys)?;
        for row in 0..self.vectors.rows() {
            digest.array(self.vectors.vector(row))?;
        }
        Ok(())
    }
}

/// The vectors of the usable rows, in the source's order.
#[derive(Default)]
pub(super) struct VectorRows {
    pub dim: usize,
    values: Buffer<f32>,
    halves: Halves,
}

impl VectorRows {
    /// False if the value is NULL.
    pub fn add(&mut self, value: ValueRef) -> Result<bool> {
        let Some(vector) = checked_vector(value)? else {
            return Ok(false);
        };
        if vector.len() != self.dim && !self.values.is_empty() {
            bail!(
                "its vector has {} numbers, which is not the length of the vectors before it",
                vector.len()
            );
        }
        self.dim = vector.len();
        self.values.extend(vector)?;
        self.halves.add(value);
        Ok(true)
    }

    pub fn check_are_floats(&self, strict: bool) -> Result<()> {
        if strict && self.halves.are_of_doubles() {
            return Err(with_way_through(error!("{NOT_FLOAT32}")));
        }
        Ok(())
    }

    pub fn vector(&self, usable: usize) -> &[f32] {
        &self.values[usable * self.dim..][..self.dim]
    }
}

fn checked_vector(value: ValueRef) -> Result<Option<Vec<f32>>> {
    let read = || {
        let vector = if let ValueRef::Text(_) = value {
            vector_from_json(value)?
        } else {
            vector_of(value)?
        };
        vector.as_deref().map_or(Ok(()), check_magnitude)?;
        Ok(vector)
    };
    read().map_err(|cause| {
        let mut halves = Halves::default();
        halves.add(value);
        if halves.are_of_doubles() {
            error!("{cause}; {NOT_FLOAT32}")
        } else {
            cause
        }
    })
}

/// A key may come in several rows, if they agree.
fn one_row_for_each_key(scanned: &Scanned, rows: &VectorRows) -> Result<Buffer<usize>> {
    let space = &scanned.spaces[0];
    let bits = |usable: usize| bytemuck::cast_slice::<f32, u32>(rows.vector(usable));
    let mut usable_of = Buffer::filled(space.keys.len(), usize::MAX)?;
    for (usable, &key) in space.rows.iter().enumerate() {
        let first = usable_of[key as usize].min(usable);
        usable_of[key as usize] = first;
        if first != usable && bits(first) != bits(usable) {
            bail!(
                "the key {} has different vectors in rows {} and {}; keep one, or combine them with emb_avg",
                quoted(&space.keys.get(key as usize).to_string()),
                scanned.row_number(first),
                scanned.row_number(usable)
            );
        }
    }
    Ok(usable_of)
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
        // Of random bits, over two thirds read as wild; of real floats, none.
        !self.is_ruled_out && self.nonzero_high > 0 && 3 * self.wild_low >= self.nonzero_low
    }
}
