//! Sums over the coordinates of a pair of rows, for many pairs at once.

use fearless_simd::{Simd, f32x8, f32x16, prelude::*};

use super::view::{BLOCK, View};

const LANES: usize = 8;

/// What is summed over the coordinates of two rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pairing {
    Product,
    AbsoluteDifference,
    SquaredDifference,
    /// The modulus of the difference of complex numbers. Each block of a row holds eight real
    /// parts and then their imaginary parts.
    Modulus,
}

impl Pairing {
    /// The sum as a score, which is better when higher: the product, or minus the distance.
    #[inline(always)]
    pub fn score(self, sum: f32) -> f32 {
        match self {
            Self::Product => sum + 0.0,
            Self::SquaredDifference => 0.0 - sum.sqrt(),
            Self::AbsoluteDifference | Self::Modulus => 0.0 - sum,
        }
    }

    /// The slope of [`Self::score`] in the sum, where the score is `score`.
    #[inline(always)]
    pub fn score_slope(self, score: f32) -> f32 {
        match self {
            Self::Product => 1.0,
            Self::SquaredDifference => 0.5 / score.min(-1e-6),
            Self::AbsoluteDifference | Self::Modulus => -1.0,
        }
    }
}

/// Runs `$body` with `$pairing` as a constant, so that each gets a loop of its own.
macro_rules! for_pairing {
    (|$simd:ident, $pairing:ident| $body:expr) => {
        for_pairing!($simd, $pairing, $body, Product AbsoluteDifference SquaredDifference Modulus)
    };
    ($simd:ident, $pairing:ident, $body:expr, $($variant:ident)*) => {
        match $pairing {
            $(Pairing::$variant => $crate::simd::vectorized!(|$simd| {
                let $pairing = Pairing::$variant;
                $body
            }),)*
        }
    };
}
pub(crate) use for_pairing;

/// A vector that holds the eight lanes of one sum, or of two side by side. That fills the widest
/// registers without changing any sum's bits.
trait Stack<S: Simd>: SimdFloat<S, Element = f32> {
    const SUMS: usize = Self::LEN / LANES;

    fn join(parts: [f32x8<S>; 2]) -> Self;
}

impl<S: Simd> Stack<S> for f32x8<S> {
    #[inline(always)]
    fn join([only, _]: [Self; 2]) -> Self {
        only
    }
}

impl<S: Simd> Stack<S> for f32x16<S> {
    #[inline(always)]
    fn join([low, high]: [f32x8<S>; 2]) -> Self {
        low.combine(high)
    }
}

/// The lanes of the sums of `M` stacks of rows against `N` rows, with `M * N <= 8`.
#[inline(always)]
fn tile<S: Simd, V: Stack<S>, const M: usize, const N: usize>(
    simd: S,
    pairing: Pairing,
    left: [[&[f32]; M]; 2],
    right: [&[f32]; N],
) -> [V; LANES] {
    let blocks = right[0].len() / BLOCK;
    let left = [cut(left[0], blocks), cut(left[V::SUMS - 1], blocks)];
    let right = cut(right, blocks);
    // Adding by a multiply-add with 1 gives the same bits, and shares the work among more of the
    // CPU's units. The compiler would undo that if it knew the 1.
    let one = V::splat(
        simd,
        if pairing == Pairing::AbsoluteDifference {
            std::hint::black_box(1.0)
        } else {
            1.0
        },
    );
    let mut sums = [V::splat(simd, 0.0); LANES];
    for block in 0..blocks {
        let halves = if pairing == Pairing::Modulus { 1 } else { 2 };
        for half in 0..halves {
            for m in 0..M {
                for n in 0..N {
                    let a = [&left[0][m][block], &left[1][m][block]];
                    let b = [&right[n][block]; 2];
                    let (x, y, sum): (V, V, V) =
                        (load(simd, a, half), load(simd, b, half), sums[m * N + n]);
                    sums[m * N + n] = match pairing {
                        Pairing::Product => x.mul_add_precise(y, sum),
                        Pairing::AbsoluteDifference => (x - y).abs().mul_add(one, sum),
                        Pairing::SquaredDifference => (x - y).mul_add_precise(x - y, sum),
                        Pairing::Modulus => {
                            let imaginary = load::<S, V>(simd, a, 1) - load::<S, V>(simd, b, 1);
                            sum + (x - y).mul_add_precise(x - y, imaginary * imaginary).sqrt()
                        }
                    };
                }
            }
        }
    }
    sums
}

/// Rows that the compiler knows to be equally long.
#[inline(always)]
fn cut<const N: usize>(rows: [&[f32]; N], blocks: usize) -> [&[[f32; BLOCK]]; N] {
    rows.map(
        #[inline(always)]
        |row| &row.as_chunks().0[..blocks],
    )
}

#[inline(always)]
fn load<S: Simd, V: Stack<S>>(simd: S, [low, high]: [&[f32; BLOCK]; 2], half: usize) -> V {
    let lanes = half * LANES..(half + 1) * LANES;
    V::join([
        f32x8::from_slice(simd, &low[lanes.clone()]),
        f32x8::from_slice(simd, &high[lanes]),
    ])
}

/// For each sum of a stack, adds lanes `first[i]` and `first[i] + distance` of `a` and `b` laid end to end.
#[inline(always)]
fn fold<S: Simd, V: Stack<S>>(simd: S, a: V, b: V, first: [usize; LANES], distance: usize) -> V {
    let pick = |lane: usize, distance: usize| {
        let from = first[lane % LANES] + distance;
        (if from < LANES { a } else { b })[lane / LANES * LANES + from % LANES]
    };
    V::from_fn(
        simd,
        #[inline(always)]
        |lane| pick(lane, 0),
    ) + V::from_fn(
        simd,
        #[inline(always)]
        |lane| pick(lane, distance),
    )
}

/// The totals of eight stacks, all by the tree of [`total`]: first of their first sums, then of any second.
#[inline(always)]
fn totals<S: Simd, V: Stack<S>>(simd: S, sums: [V; LANES]) -> V {
    const NEIGHBOURS: [usize; LANES] = [0, 2, 8, 10, 4, 6, 12, 14];
    const HALVES: [usize; LANES] = [0, 1, 2, 3, 8, 9, 10, 11];
    let [a, b, c, d, e, f, g, h] = sums;
    let low = fold(
        simd,
        fold(simd, a, b, NEIGHBOURS, 1),
        fold(simd, c, d, NEIGHBOURS, 1),
        NEIGHBOURS,
        1,
    );
    let high = fold(
        simd,
        fold(simd, e, f, NEIGHBOURS, 1),
        fold(simd, g, h, NEIGHBOURS, 1),
        NEIGHBOURS,
        1,
    );
    fold(simd, low, high, HALVES, 4)
}

#[inline(always)]
fn total<S: Simd>(sum: f32x8<S>) -> f32 {
    ((sum[0] + sum[1]) + (sum[2] + sum[3])) + ((sum[4] + sum[5]) + (sum[6] + sum[7]))
}

#[inline(always)]
fn rows_from<const N: usize>(view: View<'_>, first: usize) -> [&[f32]; N] {
    let mut rows = [&[][..]; N];
    for (offset, row) in rows.iter_mut().enumerate() {
        *row = view.row_or_last(first + offset);
    }
    rows
}

#[inline(always)]
fn all_tiles<S: Simd, V: Stack<S>, const M: usize, const N: usize>(
    simd: S,
    pairing: Pairing,
    left: View,
    right: View,
    out: &mut [f32],
) {
    let columns = right.rows();
    let height = V::SUMS * M;
    // A band of the right rows stays in the first-level cache while every left row passes it.
    let band = if M == 1 {
        columns.max(1)
    } else {
        (4096 / right.width()).max(1).next_multiple_of(N)
    };
    for start in (0..columns).step_by(band) {
        for top in (0..left.rows()).step_by(height) {
            let left_rows = [rows_from(left, top), rows_from(left, top + M)];
            for first in (start..columns.min(start + band)).step_by(N) {
                let sums = totals(
                    simd,
                    tile::<S, V, M, N>(simd, pairing, left_rows, rows_from(right, first)),
                );
                for m in 0..height.min(left.rows() - top) {
                    let target = &mut out[(top + m) * columns + first..];
                    let sums = &sums.as_slice()[m * N..];
                    if first + N <= columns {
                        target[..N].copy_from_slice(&sums[..N]);
                    } else {
                        target[..columns - first].copy_from_slice(&sums[..columns - first]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn widest_tiles<S: Simd>(simd: S, pairing: Pairing, left: View, right: View, out: &mut [f32]) {
    if S::f32s::LEN == 2 * LANES {
        all_tiles::<S, f32x16<S>, 2, 4>(simd, pairing, left, right, out);
    } else {
        all_tiles::<S, f32x8<S>, 2, 4>(simd, pairing, left, right, out);
    }
}

/// Writes the sum for left row `i` and right row `j` to `out[i * right.rows() + j]`.
pub fn pair_sums(pairing: Pairing, left: View, right: View, out: &mut [f32]) {
    assert_eq!(left.width(), right.width());
    if left.rows() == 1 {
        for_pairing!(|simd, pairing| all_tiles::<_, f32x8<_>, 1, 8>(
            simd, pairing, left, right, out
        ));
    } else {
        for_pairing!(|simd, pairing| widest_tiles(simd, pairing, left, right, out));
    }
}

/// The sum for two padded rows, with the same bits as [`pair_sums`] gives.
pub fn pair_sum(pairing: Pairing, left: &[f32], right: &[f32]) -> f32 {
    for_pairing!(|simd, pairing| total(tile(simd, pairing, [[left]; 2], [right])[0]))
}

pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    pair_sum(Pairing::Product, left, right)
}
