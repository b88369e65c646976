//! SIMD kernels: one source, compiled for each instruction set and chosen at run time.
//!
//! Every kernel gives the same bits everywhere. A sum along a row always uses eight lanes and one
//! fixed tree; elsewhere a lane is an output of its own, so the vector width cannot matter.
//! Multiply-add is either always fused or never, and nothing is approximated by the hardware.

mod combine;
mod coordinate;
pub mod fixed;
pub mod math;
mod pair_gradient;
mod pairs;

use std::sync::OnceLock;

use fearless_simd::Level;

pub use combine::{Weights, add_combinations, set_combinations};
pub use coordinate::Coordinate;
pub use pair_gradient::add_pair_gradient;
pub(crate) use pairs::for_pairing;
pub use pairs::{Pairing, dot, pair_sum, pair_sums};

/// The best instruction set of this CPU, or the lower one that `WALKVEC_SIMD` names.
pub fn level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_init(|| match std::env::var("WALKVEC_SIMD").as_deref() {
        Ok("portable") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => Level::new().as_avx2().map_or(Level::baseline(), Level::Avx2),
        _ => Level::new(),
    })
}

/// Compiles `$body` once for each instruction set, and runs the chosen one. Whatever it calls must
/// be `#[inline(always)]` to be compiled likewise.
macro_rules! vectorized {
    (|$simd:pat_param| $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
}
pub(crate) use vectorized;

/// Compiles `$body` apart for the usual width of a row, for which its loops then unroll.
macro_rules! for_width {
    (|$width:ident| $body:expr) => {
        if $width == 128 {
            let $width: usize = 128;
            $body
        } else {
            $body
        }
    };
}
pub(crate) use for_width;

/// Gives this thread IEEE arithmetic. A new thread inherits its parent's mode, and a host may have
/// turned on flush-to-zero, which would change the bits.
pub fn reset_float_mode() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the power-on mode, which Rust code assumes.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1F80u32, options(nostack, readonly));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: zero is the default mode, which Rust code assumes.
    unsafe {
        std::arch::asm!("msr fpcr, xzr", options(nostack, nomem));
    }
}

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

#[cfg(test)]
mod tests;
