//! The dot products of some rows with each other.

use fearless_simd::{Simd, f32x8, i16x8, i16x16, i32x8, prelude::*};

use super::sums::{GROUP, Group, SPAN, Sums, Weights, width_of};
use crate::simd::{for_width, vectorized};

/// The pairs of rows within a group.
pub const PAIRS: [[usize; 2]; 6] = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];

/// The dot product of every pair of rows. For each group in turn, `within` gets its [`PAIRS`], and
/// `across` gets its rows against the rows of each later group.
pub fn all_products(
    groups: &[Group],
    across: &mut [[[f32; GROUP]; GROUP]],
    within: &mut [[f32; 8]],
) {
    const TWO_BY_FOUR: [[usize; 2]; 8] = [
        [4, 0],
        [4, 1],
        [4, 2],
        [4, 3],
        [5, 0],
        [5, 1],
        [5, 2],
        [5, 3],
    ];
    let width = width_of(groups);
    let mut across = across.iter_mut();
    vectorized!(|simd| for_width!(|width| for (at, (group, within)) in
        groups.iter().zip(within).enumerate()
    {
        products(simd, width, *group, PAIRS).store_slice(within);
        for (&[a, b, c, d], block) in groups[at + 1..].iter().zip(&mut across) {
            for (&[e, f], half) in group.as_chunks().0.iter().zip(block.as_chunks_mut::<2>().0) {
                products(simd, width, [a, b, c, d, e, f], TWO_BY_FOUR)
                    .store_slice(half.as_flattened_mut());
            }
        }
    }));
}

#[inline(always)]
fn products<S: Simd, const ROWS: usize, const COUNT: usize>(
    simd: S,
    width: usize,
    rows: [&[i16]; ROWS],
    pairs: [[usize; 2]; COUNT],
) -> f32x8<S> {
    let lanes = S::i16s::LEN;
    let mut total = f32x8::splat(simd, -0.0);
    for span in 0..width.div_ceil(SPAN) {
        let mut sums = [Sums::new(simd, 0); 8];
        for vector in span * SPAN / lanes..width.min((span + 1) * SPAN) / lanes {
            let mut values = [S::i16s::splat(simd, 0); ROWS];
            for (values, row) in values.iter_mut().zip(rows) {
                // SAFETY: the vector ends within `width`, which every row has.
                *values = S::i16s::from_slice(simd, unsafe {
                    row.get_unchecked(vector * lanes..(vector + 1) * lanes)
                });
            }
            for (sum, [left, right]) in sums.iter_mut().zip(pairs) {
                sum.add(values[left], values[right]);
            }
        }
        total += totals(simd, sums).to_float::<f32x8<S>>();
    }
    total
}

/// Adds the lanes `first` and `second` of `a` and `b` laid end to end.
#[inline(always)]
fn fold<S: Simd>(simd: S, a: i32x8<S>, b: i32x8<S>, [first, second]: [[usize; 8]; 2]) -> i32x8<S> {
    let both = a.combine(b);
    i32x8::from_fn(
        simd,
        #[inline(always)]
        |lane| both[first[lane]],
    ) + i32x8::from_fn(
        simd,
        #[inline(always)]
        |lane| both[second[lane]],
    )
}

/// The total of each vector's lanes.
#[inline(always)]
fn totals<S: Simd>(simd: S, sums: [Sums<S>; 8]) -> i32x8<S> {
    const SINGLES: [[usize; 8]; 2] = [[0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]];
    const DOUBLES: [[usize; 8]; 2] = [[0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]];
    const HALVES: [[usize; 8]; 2] = [[0, 1, 2, 3, 12, 13, 14, 15], [4, 5, 6, 7, 8, 9, 10, 11]];
    let mut narrowed = [i32x8::splat(simd, 0); 8];
    for (narrowed, sum) in narrowed.iter_mut().zip(sums) {
        let mut lanes = [0; 16];
        sum.finish().store_slice(&mut lanes[..S::i32s::LEN]);
        *narrowed = i32x8::from_slice(simd, &lanes[..8]) + i32x8::from_slice(simd, &lanes[8..]);
    }
    let [a, b, c, d, e, f, g, h] = narrowed;
    let low = fold(
        simd,
        fold(simd, a, b, SINGLES),
        fold(simd, c, d, SINGLES),
        DOUBLES,
    );
    let high = fold(
        simd,
        fold(simd, e, f, SINGLES),
        fold(simd, g, h, SINGLES),
        DOUBLES,
    );
    fold(simd, low, high, HALVES)
}

/// Lays out a number for each pair of rows, in the order of [`all_products`], as a symmetric matrix.
#[inline(always)]
pub fn symmetric<S: Simd>(
    simd: S,
    groups: usize,
    [across, within]: [&[i16]; 2],
    diagonal: i16,
    out: &mut [Weights],
) {
    /// For each entry of a block on the diagonal, its place in [`PAIRS`], or 6.
    const PLACES: [usize; 16] = [6, 0, 1, 2, 0, 6, 3, 4, 1, 3, 6, 5, 2, 4, 5, 6];
    let mut across = across.as_chunks::<16>().0.iter();
    for (group, within) in (0..groups).zip(within.as_chunks::<8>().0) {
        let mut within = i16x8::from_slice(simd, within);
        within[6] = diagonal;
        let block = i16x16::from_fn(
            simd,
            #[inline(always)]
            |at| within[PLACES[at]],
        );
        block.store_slice(out[group * groups + group].as_flattened_mut());
        for (later, block) in (group + 1..groups).zip(&mut across) {
            let block = i16x16::from_slice(simd, block);
            block.store_slice(out[group * groups + later].as_flattened_mut());
            // Interleaving the halves twice transposes the block.
            let (top, bottom) = block.split();
            let (top, bottom) = top.interleave(bottom);
            let (top, bottom) = top.interleave(bottom);
            top.combine(bottom)
                .store_slice(out[later * groups + group].as_flattened_mut());
        }
    }
}
