//! Sums over the coordinates of a pair of rows, for many pairs at once.

use fearless_simd::{Simd, f32x8, prelude::*};

use crate::matrix::{BLOCK, View};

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

/// The lanes of the sums of `M` rows against `N` rows, with `M * N <= 8`.
#[inline(always)]
fn tile<S: Simd, const M: usize, const N: usize>(
    simd: S,
    pairing: Pairing,
    left: [&[f32]; M],
    right: [&[f32]; N],
) -> [f32x8<S>; LANES] {
    let blocks = left[0].len() / BLOCK;
    let left = left.map(
        #[inline(always)]
        |row| &row.as_chunks::<BLOCK>().0[..blocks],
    );
    let right = right.map(
        #[inline(always)]
        |row| &row.as_chunks::<BLOCK>().0[..blocks],
    );
    // Adding by a multiply-add with 1 gives the same bits, and shares the work among more of the
    // CPU's units. The compiler would undo that if it knew the 1.
    let one = f32x8::splat(simd, if pairing == Pairing::AbsoluteDifference { std::hint::black_box(1.0) } else { 1.0 });
    let mut sums = [f32x8::splat(simd, 0.0); LANES];
    for block in 0..blocks {
        let halves = if pairing == Pairing::Modulus { 1 } else { 2 };
        for half in 0..halves {
            for m in 0..M {
                for n in 0..N {
                    let (a, b) = (&left[m][block], &right[n][block]);
                    let x = f32x8::from_slice(simd, &a[half * LANES..][..LANES]);
                    let y = f32x8::from_slice(simd, &b[half * LANES..][..LANES]);
                    let sum = sums[m * N + n];
                    sums[m * N + n] = match pairing {
                        Pairing::Product => x.mul_add_precise(y, sum),
                        Pairing::AbsoluteDifference => (x - y).abs().mul_add(one, sum),
                        Pairing::SquaredDifference => (x - y).mul_add_precise(x - y, sum),
                        Pairing::Modulus => {
                            let imaginary = f32x8::from_slice(simd, &a[LANES..]) - f32x8::from_slice(simd, &b[LANES..]);
                            sum + (x - y).mul_add_precise(x - y, imaginary * imaginary).sqrt()
                        }
                    };
                }
            }
        }
    }
    sums
}

/// Adds lanes `first[i]` and `first[i] + distance` of `a` and `b` laid end to end.
#[inline(always)]
fn fold<S: Simd>(simd: S, a: f32x8<S>, b: f32x8<S>, first: [usize; LANES], distance: usize) -> f32x8<S> {
    let both = simd.combine_f32x8(a, b);
    f32x8::from_fn(
        simd,
        #[inline(always)]
        |i| both[first[i]],
    ) + f32x8::from_fn(
        simd,
        #[inline(always)]
        |i| both[first[i] + distance],
    )
}

/// The total of each of eight vectors, all by the tree of [`total`].
#[inline(always)]
fn totals<S: Simd>(simd: S, sums: [f32x8<S>; LANES]) -> [f32; LANES] {
    const NEIGHBOURS: [usize; LANES] = [0, 2, 8, 10, 4, 6, 12, 14];
    const HALVES: [usize; LANES] = [0, 1, 2, 3, 8, 9, 10, 11];
    let [a, b, c, d, e, f, g, h] = sums;
    let low = fold(simd, fold(simd, a, b, NEIGHBOURS, 1), fold(simd, c, d, NEIGHBOURS, 1), NEIGHBOURS, 1);
    let high = fold(simd, fold(simd, e, f, NEIGHBOURS, 1), fold(simd, g, h, NEIGHBOURS, 1), NEIGHBOURS, 1);
    fold(simd, low, high, HALVES, 4).to_array()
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
fn all_tiles<S: Simd, const M: usize, const N: usize>(
    simd: S,
    pairing: Pairing,
    left: View,
    right: View,
    out: &mut [f32],
) {
    let columns = right.rows();
    // A band of the right rows stays in the first-level cache while every left row passes it.
    let band = if M == 1 { columns.max(1) } else { (4096 / right.width()).max(1).next_multiple_of(N) };
    for (start, top) in
        (0..columns).step_by(band).flat_map(|start| (0..left.rows()).step_by(M).map(move |top| (start, top)))
    {
        let left_rows = rows_from::<M>(left, top);
        for first in (start..columns.min(start + band)).step_by(N) {
            let sums = totals(simd, tile::<S, M, N>(simd, pairing, left_rows, rows_from(right, first)));
            for m in 0..M.min(left.rows() - top) {
                let target = &mut out[(top + m) * columns + first..];
                if first + N <= columns {
                    target[..N].copy_from_slice(&sums[m * N..][..N]);
                } else {
                    target[..columns - first].copy_from_slice(&sums[m * N..][..columns - first]);
                }
            }
        }
    }
}

/// Writes the sum for left row `i` and right row `j` to `out[i * right.rows() + j]`.
pub fn pair_sums(pairing: Pairing, left: View, right: View, out: &mut [f32]) {
    assert_eq!(left.width(), right.width());
    if left.rows() == 1 {
        for_pairing!(|simd, pairing| all_tiles::<_, 1, 8>(simd, pairing, left, right, out));
    } else {
        for_pairing!(|simd, pairing| all_tiles::<_, 2, 4>(simd, pairing, left, right, out));
    }
}

/// The sum for two padded rows, with the same bits as [`pair_sums`] gives.
pub fn pair_sum(pairing: Pairing, left: &[f32], right: &[f32]) -> f32 {
    for_pairing!(|simd, pairing| total(tile(simd, pairing, [left], [right])[0]))
}

pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    pair_sum(Pairing::Product, left, right)
}
