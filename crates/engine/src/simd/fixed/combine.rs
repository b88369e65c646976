//! Weighted sums of some rows, one for each of them.

use fearless_simd::{Simd, prelude::*};

use super::sums::{GROUP, Group, Sums, Weights, width_of};
use crate::Result;
use crate::memory::{Array, zeroed};
use crate::simd::view::rows_fit;
use crate::simd::{for_width, vectorized};

pub struct Combiner {
    /// For each vector of a row, and each pair of sources: their even coordinates side by side, then
    /// their odd ones.
    zipped: Array<i32>,
}

impl Combiner {
    /// For at most `rows` rows of this width.
    pub fn new(rows: usize, width: usize) -> Result<Self> {
        Ok(Self {
            zipped: zeroed(rows * width / 2)?,
        })
    }

    /// Sets the row at `out[i * step..]` to the sum for row `i`, rounded, or with `ADD` adds that to it.
    /// `weights` is by output, then by source.
    pub fn combine<const ADD: bool>(
        &mut self,
        weights: &[Weights],
        groups: &[Group],
        out: &mut [i16],
        step: usize,
    ) {
        let width = width_of(groups);
        assert!(
            weights.len() == groups.len().pow(2)
                && rows_fit(GROUP * groups.len(), step, width, out.len())
        );
        vectorized!(|simd| for_width!(|width| combine::<_, ADD>(
            simd,
            width,
            &mut self.zipped,
            weights,
            groups,
            out,
            step
        )));
    }
}

/// The low halves of the lanes of `low`, with the high halves of those of `high`.
#[inline(always)]
fn halves<S: Simd>(low: S::i32s, high: S::i32s) -> S::i32s {
    (low & 0xFFFF) | (high & !0xFFFF)
}

#[inline(always)]
fn combine<S: Simd, const ADD: bool>(
    simd: S,
    width: usize,
    zipped: &mut [i32],
    weights: &[Weights],
    groups: &[Group],
    out: &mut [i16],
    step: usize,
) {
    let lanes = S::i16s::LEN;
    let words = S::i32s::LEN;
    let strip = groups.len() * GROUP * words;
    let zipped = &mut zipped[..width / lanes * strip];
    for (pair, [a, b]) in groups.as_flattened().as_chunks().0.iter().enumerate() {
        for ((a, b), strip) in a[..width]
            .chunks_exact(lanes)
            .zip(b[..width].chunks_exact(lanes))
            .zip(zipped.chunks_exact_mut(strip))
        {
            let (a, b): (S::i32s, S::i32s) = (
                S::i16s::from_slice(simd, a).bitcast(),
                S::i16s::from_slice(simd, b).bitcast(),
            );
            let (even, odd) = strip[pair * 2 * words..][..2 * words].split_at_mut(words);
            halves::<S>(a, b << 16).store_slice(even);
            halves::<S>(a >> 16, b).store_slice(odd);
        }
    }
    for (group, weights) in weights.chunks_exact(groups.len()).enumerate() {
        for (vector, strip) in zipped.chunks_exact(strip).enumerate() {
            // Starting from a half makes the last shift round.
            let mut sums = [[Sums::new(simd, 1 << 15); 2]; GROUP];
            for (weights, sources) in weights.iter().zip(strip.chunks_exact(GROUP * words)) {
                for pair in 0..GROUP / 2 {
                    for (sums, weights) in sums.iter_mut().zip(weights) {
                        let both: i32 = bytemuck::cast(weights.as_chunks::<2>().0[pair]);
                        let weights: S::i16s = S::i32s::splat(simd, both).bitcast();
                        for (parity, sum) in sums.iter_mut().enumerate() {
                            let sources = S::i32s::from_slice(
                                simd,
                                &sources[(2 * pair + parity) * words..][..words],
                            );
                            sum.add(weights, sources.bitcast());
                        }
                    }
                }
            }
            for (member, [even, odd]) in sums.into_iter().enumerate() {
                let start = (group * GROUP + member) * step + vector * lanes;
                // SAFETY: the caller asserted that the last output row ends inside `out`.
                let out = unsafe { out.get_unchecked_mut(start..start + lanes) };
                let sum: S::i16s = halves::<S>(even.finish() >> 16, odd.finish()).bitcast();
                if ADD {
                    sum + S::i16s::from_slice(simd, out)
                } else {
                    sum
                }
                .store_slice(out);
            }
        }
    }
}
