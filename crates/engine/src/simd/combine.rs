//! Weighted sums of rows: the matrix product behind most gradients.

use fearless_simd::{Simd, f32x16, prelude::*};

use super::vectorized;
use super::view::{BLOCK, View, rows_fit};

/// Output rows that share each load of a source.
const OUTPUTS: usize = 4;

/// The weight of each source row in each output row.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    values: &'a [f32],
    outputs: usize,
    output_step: usize,
    source_step: usize,
}

impl<'a> Weights<'a> {
    /// `values[output * step + source]`.
    pub fn by_output(values: &'a [f32], outputs: usize, step: usize) -> Self {
        Self {
            values,
            outputs,
            output_step: step,
            source_step: 1,
        }
    }

    /// `values[source * step + output]`.
    pub fn by_source(values: &'a [f32], outputs: usize, step: usize) -> Self {
        Self {
            values,
            outputs,
            output_step: 1,
            source_step: step,
        }
    }
}

/// Sets the row at `out[i * out_step..]` to the weighted sum of `sources` for output `i`.
pub fn set_combinations(weights: Weights, sources: View, out: &mut [f32], out_step: usize) {
    vectorized!(|simd| combine::<_, false>(simd, weights, sources, out, out_step));
}

/// As [`set_combinations`], but adds to what `out` holds.
pub fn add_combinations(weights: Weights, sources: View, out: &mut [f32], out_step: usize) {
    vectorized!(|simd| combine::<_, true>(simd, weights, sources, out, out_step));
}

#[inline(always)]
fn combine<S: Simd, const ADD: bool>(
    simd: S,
    weights: Weights,
    sources: View,
    out: &mut [f32],
    out_step: usize,
) {
    // Eight registers of sums keep both multiply-add units busy.
    if S::f32s::LEN == BLOCK && sources.width().is_multiple_of(2 * BLOCK) {
        strips::<S, ADD, 2, { 2 * BLOCK }>(simd, weights, sources, out, out_step);
    } else {
        strips::<S, ADD, 1, BLOCK>(simd, weights, sources, out, out_step);
    }
}

#[inline(always)]
#[expect(
    clippy::needless_range_loop,
    reason = "constant ranges unroll, which keeps the sums in registers"
)]
fn strips<S: Simd, const ADD: bool, const BLOCKS: usize, const STRIP: usize>(
    simd: S,
    weights: Weights,
    sources: View,
    out: &mut [f32],
    out_step: usize,
) {
    let Weights {
        values,
        outputs,
        output_step,
        source_step,
    } = weights;
    if outputs == 0 {
        return;
    }
    let last_output = (outputs - 1)
        .checked_mul(output_step)
        .and_then(|first| values.get(first..));
    assert!(
        sources.rows() == 0
            || last_output.is_some_and(|weights| rows_fit(
                sources.rows(),
                source_step,
                1,
                weights.len()
            ))
    );
    let width = sources.width();
    assert!(rows_fit(outputs, out_step, width, out.len()));
    for top in (0..outputs).step_by(OUTPUTS) {
        // A partial tile repeats the last output, and so writes the same values to it again.
        let rows = [0, 1, 2, 3].map(
            #[inline(always)]
            |m| (top + m).min(outputs - 1),
        );
        for offset in (0..width / STRIP).map(|strip| strip * STRIP) {
            let mut sums = [[f32x16::splat(simd, 0.0); BLOCKS]; OUTPUTS];
            let place = |m: usize, block: usize| rows[m] * out_step + offset + block * BLOCK;
            for m in 0..if ADD { OUTPUTS } else { 0 } {
                for block in 0..BLOCKS {
                    // SAFETY: the second assertion above covers the whole of every output row.
                    sums[m][block] = f32x16::from_slice(simd, unsafe {
                        out.get_unchecked(place(m, block)..place(m, block) + BLOCK)
                    });
                }
            }
            for (source, strip) in sources.columns::<STRIP>(offset).enumerate() {
                for m in 0..OUTPUTS {
                    // SAFETY: the first assertion above covers the last output and the last source.
                    let weight = unsafe {
                        *values.get_unchecked(rows[m] * output_step + source * source_step)
                    };
                    for block in 0..BLOCKS {
                        let term = f32x16::from_slice(simd, &strip[block * BLOCK..][..BLOCK]);
                        sums[m][block] = term.mul_add_precise(weight, sums[m][block]);
                    }
                }
            }
            for m in 0..OUTPUTS {
                for block in 0..BLOCKS {
                    // SAFETY: as for the load.
                    sums[m][block].store_slice(unsafe {
                        out.get_unchecked_mut(place(m, block)..place(m, block) + BLOCK)
                    });
                }
            }
        }
    }
}
