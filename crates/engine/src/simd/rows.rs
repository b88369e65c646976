//! Arithmetic on whole rows.

use super::pairs::dot;

/// `target += scale * source`.
#[inline(always)]
pub fn add_scaled(target: &mut [f32], scale: f32, source: &[f32]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += scale * source;
    }
}

#[inline(always)]
pub fn scale(values: &mut [f32], factor: f32) {
    for value in values {
        *value *= factor;
    }
}

/// A padded row's Euclidean length.
pub fn length(row: &[f32]) -> f32 {
    dot(row, row).sqrt()
}

/// Scales a padded row to length 1, unless it is zero.
pub fn normalize(row: &mut [f32]) {
    let length = length(row);
    if length > 0.0 {
        scale(row, 1.0 / length);
    }
}
