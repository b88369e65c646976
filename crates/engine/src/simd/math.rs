//! Branch-free functions of one float, which the compiler vectorises. The platform's own `exp` and
//! `ln` differ in their last bits between systems.

use std::f32::consts::{LN_2, LOG2_E};

use fearless_simd::{Simd, f32x16, i16x16, i32x16, prelude::*};

/// Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
pub(super) const ROUND: f32 = 12_582_912.0;

/// The nearest integer, which must fit.
#[inline(always)]
pub fn nearest(x: f32) -> i16 {
    (x + ROUND).to_bits() as i16
}

/// The nearest integers that fit, for values above -2^22.
#[inline(always)]
pub fn nearest_each<S: Simd>(values: f32x16<S>) -> i16x16<S> {
    let (low, high) = ((values + ROUND).bitcast::<i32x16<S>>() - ROUND.to_bits() as i32).split();
    low.saturating_narrow(high)
}

/// e^x to about six digits, with x held to ±60 so that no product of results is subnormal.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let x = x.clamp(-60.0, 60.0);
    let shifted = x * LOG2_E + ROUND;
    let rest = x - (shifted - ROUND) * LN_2;
    let taylor = 1.0
        + rest
            * (1.0
                + rest
                    * (0.5
                        + rest
                            * (1.0 / 6.0
                                + rest
                                    * (1.0 / 24.0 + rest * (1.0 / 120.0 + rest * (1.0 / 720.0))))));
    taylor * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// The natural logarithm, with the same bits on every system. It does not vectorise.
pub fn ln(x: f32) -> f32 {
    libm::logf(x)
}

/// ln x to about two decimals, for a positive normal x. It rises with x, and has no step.
#[inline(always)]
pub fn rough_ln(x: f32) -> f32 {
    const FRACTION_BITS: u32 = 23;
    /// The bulge of log₂ over its chord from 1 to 2.
    const BULGE: f32 = 0.346_6;
    let bits = x.to_bits();
    let exponent = (bits >> FRACTION_BITS) as i32 - 127;
    let fraction = (bits % (1 << FRACTION_BITS)) as f32 / (1 << FRACTION_BITS) as f32;
    (exponent as f32 + fraction + BULGE * fraction * (1.0 - fraction)) * LN_2
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// 1 / (1 + 2^x) to about four digits, which is enough for a 16-bit slope and takes half the time.
#[inline(always)]
pub fn falling_sigmoid(x: f32) -> f32 {
    let x = x.clamp(-60.0, 60.0);
    let shifted = x + ROUND;
    let rest = x - (shifted - ROUND);
    let power = (0.999_928 + rest * 0.693_261) + rest * rest * (0.242_611 + rest * 0.055_172);
    1.0 / (1.0 + f32::from_bits(power.to_bits().wrapping_add(shifted.to_bits() << 23)))
}

/// ln(1 + e^x), which is -ln σ(-x).
#[inline(always)]
pub fn softplus(x: f32) -> f32 {
    // ln(1 + y) = 2 atanh(y / (2 + y)), and that ratio is at most 1/3 here.
    let small = exp(-x.abs());
    let ratio = small / (2.0 + small);
    let square = (ratio * ratio).max(1e-12);
    let series = 1.0
        + square
            * (1.0 / 3.0
                + square
                    * (0.2 + square * (1.0 / 7.0 + square * (1.0 / 9.0 + square * (1.0 / 11.0)))));
    x.max(0.0) + 2.0 * ratio * series
}
