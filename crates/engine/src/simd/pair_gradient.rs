//! The gradients of the sums in `pairs`.

use fearless_simd::{Simd, f32x8, f32x16, prelude::*};

use super::Pairing;
use super::view::BLOCK;

/// Adds `slope` times the gradient of the two rows' sum to `left_out` and `right_out`.
#[inline(always)]
pub fn add_pair_gradient<S: Simd>(
    simd: S,
    pairing: Pairing,
    slope: f32,
    [left, right]: [&[f32]; 2],
    [left_out, right_out]: [&mut [f32]; 2],
) {
    let inputs = left
        .as_chunks::<BLOCK>()
        .0
        .iter()
        .zip(right.as_chunks::<BLOCK>().0);
    let outputs = left_out
        .as_chunks_mut::<BLOCK>()
        .0
        .iter_mut()
        .zip(right_out.as_chunks_mut::<BLOCK>().0);
    for ((left, right), (left_out, right_out)) in inputs.zip(outputs) {
        let x = f32x16::from_slice(simd, left);
        let y = f32x16::from_slice(simd, right);
        let x_sum = f32x16::from_slice(simd, left_out);
        let y_sum = f32x16::from_slice(simd, right_out);
        let step = match pairing {
            Pairing::Product => {
                y.mul_add_precise(slope, x_sum).store_slice(left_out);
                x.mul_add_precise(slope, y_sum).store_slice(right_out);
                continue;
            }
            // The sign of a zero difference is zero, which also keeps the padding at zero.
            Pairing::AbsoluteDifference => x.simd_eq(y).select(
                f32x16::splat(simd, 0.0),
                f32x16::from_bits(((x - y).to_bits() & (1 << 31)) ^ slope.to_bits()),
            ),
            Pairing::SquaredDifference => (x - y) * (2.0 * slope),
            Pairing::Modulus => {
                let (real, imaginary) = (x - y).split();
                let modulus = real
                    .mul_add_precise(real, imaginary.mul_add_precise(imaginary, 1e-24))
                    .sqrt();
                let scale = f32x8::splat(simd, slope) / modulus;
                (real * scale).combine(imaginary * scale)
            }
        };
        (x_sum + step).store_slice(left_out);
        (y_sum - step).store_slice(right_out);
    }
}
