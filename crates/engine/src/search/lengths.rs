//! The length of each row, computed once for every kind of search.

use rayon::prelude::*;

use crate::Result;
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::simd::{BLOCK, length};

pub struct Lengths {
    /// Padded with zeros to whole blocks.
    pub(super) plain: Buffer<f32>,
    pub(super) inverse: Buffer<f32>,
}

/// One over a length, or zero for a zero row, whose cosine with anything is then zero.
pub(super) fn inverse(length: f32) -> f32 {
    if length > 0.0 { length.recip() } else { 0.0 }
}

impl Lengths {
    pub fn of(vectors: &Matrix) -> Result<Self> {
        let mut plain = Buffer::filled(vectors.rows().next_multiple_of(BLOCK), 0.0)?;
        plain
            .par_iter_mut()
            .zip(vectors.values().par_chunks(vectors.width()))
            .for_each(|(out, row)| *out = length(row));
        Ok(Self {
            inverse: Buffer::collect(plain.iter().copied().map(inverse))?,
            plain,
        })
    }
}
