//! What differs between the methods: the query, and its gradient.
//!
//! Stored complex vectors alternate real and imaginary parts. The kernels take *working* rows, in
//! which each block holds eight real parts and then their imaginary parts.

use super::Triple;
use crate::matrix::BLOCK;
use crate::simd::{Pairing, add_scaled};

const HALF: usize = BLOCK / 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// -‖h + r - t‖₁
    TransEL1,
    /// -‖h + r - t‖₂
    TransEL2,
    /// -Σ |h r - t|, where each r has modulus 1
    RotatE,
    /// Σ Re(h r t̄)
    ComplEx,
}

/// The end of a triple that is asked for. The other is the *anchor*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Tail,
    Head,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Tail, Self::Head];

    /// `[anchor, relation, answer]` for a triple, and the other way round.
    #[inline(always)]
    pub fn orient<T>(self, [head, relation, tail]: [T; 3]) -> [T; 3] {
        match self {
            Self::Tail => [head, relation, tail],
            Self::Head => [tail, relation, head],
        }
    }

    pub(super) fn oriented(self, triples: &[Triple]) -> Vec<Triple> {
        triples.iter().map(|&triple| self.orient(triple)).collect()
    }

    /// A head is found by undoing the relation: subtracting it, or multiplying by its conjugate.
    #[inline(always)]
    fn sign(self) -> f32 {
        if self == Self::Tail { 1.0 } else { -1.0 }
    }
}

/// `out += a * b`, with b's imaginary parts times `b_sign` and the product's times `out_sign`.
#[inline(always)]
fn add_complex_product(out: &mut [f32], out_sign: f32, a: &[f32], b: &[f32], b_sign: f32) {
    for ((out, &a), &b) in
        out.as_chunks_mut::<BLOCK>().0.iter_mut().zip(a.as_chunks::<BLOCK>().0).zip(b.as_chunks::<BLOCK>().0)
    {
        for real in 0..HALF {
            let (imaginary, turn) = (real + HALF, b_sign * b[real + HALF]);
            out[real] += a[real] * b[real] - a[imaginary] * turn;
            out[imaginary] += out_sign * (a[real] * turn + a[imaginary] * b[real]);
        }
    }
}

#[inline(always)]
fn moduli(block: &[f32; BLOCK]) -> [f32; HALF] {
    std::array::from_fn(|at| (block[at] * block[at] + block[at + HALF] * block[at + HALF] + 1e-30).sqrt())
}

/// Scales each complex number of a working row to modulus 1.
#[inline(always)]
pub(super) fn to_rotations(row: &mut [f32]) {
    for block in row.as_chunks_mut::<BLOCK>().0 {
        let moduli = moduli(block);
        (0..BLOCK).for_each(|at| block[at] /= moduli[at % HALF]);
    }
}

/// Turns a gradient for `to_rotations(raw)` into one for `raw`: its part along the circle, over the radius.
#[inline(always)]
pub(super) fn through_rotations(gradient: &mut [f32], raw: &[f32]) {
    for (gradient, &raw) in gradient.as_chunks_mut::<BLOCK>().0.iter_mut().zip(raw.as_chunks::<BLOCK>().0) {
        let moduli = moduli(&raw);
        for at in 0..HALF {
            let (cosine, sine) = (raw[at] / moduli[at], raw[at + HALF] / moduli[at]);
            let along = (gradient[at + HALF] * cosine - gradient[at] * sine) / moduli[at];
            (gradient[at], gradient[at + HALF]) = (-along * sine, along * cosine);
        }
    }
}

/// Adds the gradient of `strength` times the sum of cubed moduli (N3, Lacroix et al. 2018).
#[inline(always)]
pub(super) fn add_penalty_gradient(gradient: &mut [f32], strength: f32, row: &[f32]) {
    for (gradient, &row) in gradient.as_chunks_mut::<BLOCK>().0.iter_mut().zip(row.as_chunks::<BLOCK>().0) {
        let moduli = moduli(&row);
        (0..BLOCK).for_each(|at| gradient[at] += 3.0 * strength * moduli[at % HALF] * row[at]);
    }
}

impl Method {
    /// The method of this name in SQL. `norm` matters to TransE alone.
    pub fn named(name: &str, norm: u64) -> Option<Self> {
        match (name, norm) {
            ("transe", 2) => Some(Self::TransEL2),
            ("transe", _) => Some(Self::TransEL1),
            ("rotate", _) => Some(Self::RotatE),
            ("complex", _) => Some(Self::ComplEx),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn is_complex(self) -> bool {
        matches!(self, Self::RotatE | Self::ComplEx)
    }

    #[inline(always)]
    pub fn pairing(self) -> Pairing {
        match self {
            Self::TransEL1 => Pairing::AbsoluteDifference,
            Self::TransEL2 => Pairing::SquaredDifference,
            Self::RotatE => Pairing::Modulus,
            Self::ComplEx => Pairing::Product,
        }
    }

    pub(super) fn working_dim(self, dim: usize) -> usize {
        if self.is_complex() { dim.next_multiple_of(BLOCK) } else { dim }
    }

    /// Where a stored coordinate is in a working row.
    fn place(self, stored: usize) -> usize {
        if self.is_complex() { stored / BLOCK * BLOCK + stored % BLOCK / 2 + stored % 2 * HALF } else { stored }
    }

    pub(super) fn to_working(self, stored: &[f32], working: &mut [f32]) {
        stored.iter().enumerate().for_each(|(at, &value)| working[self.place(at)] = value);
    }

    pub(super) fn to_stored(self, working: &[f32], stored: &mut [f32]) {
        stored.iter_mut().enumerate().for_each(|(at, value)| *value = working[self.place(at)]);
    }

    #[inline(always)]
    pub(super) fn query(self, side: Side, anchor: &[f32], relation: &[f32], query: &mut [f32]) {
        if self.is_complex() {
            query.fill(0.0);
            add_complex_product(query, 1.0, anchor, relation, side.sign());
        } else {
            query
                .iter_mut()
                .zip(anchor)
                .zip(relation)
                .for_each(|((query, anchor), relation)| *query = anchor + side.sign() * relation);
        }
    }

    /// Passes a query's gradient on to its anchor and its relation.
    #[inline(always)]
    pub(super) fn through_query(
        self,
        side: Side,
        gradient: &[f32],
        [anchor, relation]: [&[f32]; 2],
        [anchor_out, relation_out]: [&mut [f32]; 2],
    ) {
        if self.is_complex() {
            // For q = a r, these are g r̄ and g ā.
            add_complex_product(anchor_out, 1.0, gradient, relation, -side.sign());
            add_complex_product(relation_out, side.sign(), gradient, anchor, -1.0);
        } else {
            add_scaled(anchor_out, 1.0, gradient);
            add_scaled(relation_out, side.sign(), gradient);
        }
    }
}
