//! How a vector's numbers lie in a row, and arithmetic on rows of complex ones.
//!
//! Stored complex vectors alternate real and imaginary parts. The kernels take *working* rows, in
//! which each block holds eight real parts and then their imaginary parts.

use super::triple::Side;
use crate::simd::{BLOCK, vectorized};

/// The complex numbers in a block.
pub const HALF: usize = BLOCK / 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Real,
    Complex,
}

impl Layout {
    pub(super) fn working_dim(self, dim: usize) -> usize {
        match self {
            Self::Real => dim,
            Self::Complex => dim.next_multiple_of(BLOCK),
        }
    }

    /// Where a stored coordinate is in a working row.
    fn place(self, stored: usize) -> usize {
        match self {
            Self::Real => stored,
            Self::Complex => stored / BLOCK * BLOCK + stored % BLOCK / 2 + stored % 2 * HALF,
        }
    }

    pub(super) fn to_working(self, stored: &[f32], working: &mut [f32]) {
        stored
            .iter()
            .enumerate()
            .for_each(|(at, &value)| working[self.place(at)] = value);
    }

    pub(super) fn to_stored(self, working: &[f32], stored: &mut [f32]) {
        stored
            .iter_mut()
            .enumerate()
            .for_each(|(at, value)| *value = working[self.place(at)]);
    }
}

/// `out += a * b`, with b's imaginary parts times `b_sign` and the product's times `out_sign`.
#[inline(always)]
fn add_product(out: &mut [f32], out_sign: f32, a: &[f32], b: &[f32], b_sign: f32) {
    let factors = a
        .as_chunks::<BLOCK>()
        .0
        .iter()
        .zip(b.as_chunks::<BLOCK>().0);
    for (out, (&a, &b)) in out.as_chunks_mut::<BLOCK>().0.iter_mut().zip(factors) {
        for real in 0..HALF {
            let imaginary = real + HALF;
            let turn = b_sign * b[imaginary];
            out[real] += a[real] * b[real] - a[imaginary] * turn;
            out[imaginary] += out_sign * (a[real] * turn + a[imaginary] * b[real]);
        }
    }
}

/// The query a r for a tail, and a r̄ for a head.
pub fn product_query(side: Side, anchor: &[f32], relation: &[f32], query: &mut [f32]) {
    query.fill(0.0);
    vectorized!(|_| add_product(query, 1.0, anchor, relation, side.sign()));
}

/// For the query a r with the gradient g, the anchor's is g r̄ and the relation's g ā.
pub fn through_product_query(
    side: Side,
    gradient: &[f32],
    [anchor, relation]: [&[f32]; 2],
    [anchor_out, relation_out]: [&mut [f32]; 2],
) {
    vectorized!(|_| {
        add_product(anchor_out, 1.0, gradient, relation, -side.sign());
        add_product(relation_out, side.sign(), gradient, anchor, -1.0);
    });
}

#[inline(always)]
pub fn moduli(block: &[f32; BLOCK]) -> [f32; HALF] {
    /// Keeps the padding's zeros from dividing by zero.
    const TINY: f32 = 1e-30;
    std::array::from_fn(|at| {
        (block[at] * block[at] + block[at + HALF] * block[at + HALF] + TINY).sqrt()
    })
}
