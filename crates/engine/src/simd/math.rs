//! Branch-free functions of one float, which the compiler vectorises. The platform's own `exp` and
//! `ln` differ in their last bits between systems.

use std::f32::consts::{LN_2, LOG2_E};

/// e^x to about six digits, with x held to ±60 so that no product of results is subnormal.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let x = x.clamp(-60.0, 60.0);
    let shifted = x * LOG2_E + ROUND;
    let rest = x - (shifted - ROUND) * LN_2;
    let taylor = 1.0
        + rest
            * (1.0
                + rest
                    * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0 + rest * (1.0 / 120.0 + rest * (1.0 / 720.0))))));
    taylor * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// ln(1 + e^x), which is -ln σ(-x).
#[inline(always)]
pub fn softplus(x: f32) -> f32 {
    // ln(1 + y) = 2 atanh(y / (2 + y)), and that ratio is at most 1/3 here.
    let small = exp(-x.abs());
    let ratio = small / (2.0 + small);
    let square = (ratio * ratio).max(1e-12);
    let series = 1.0
        + square * (1.0 / 3.0 + square * (0.2 + square * (1.0 / 7.0 + square * (1.0 / 9.0 + square * (1.0 / 11.0)))));
    x.max(0.0) + 2.0 * ratio * series
}
