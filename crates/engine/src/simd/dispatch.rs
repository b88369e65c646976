//! Choosing the instruction set, and compiling a kernel for each.

use std::sync::OnceLock;

use fearless_simd::Level;

/// The best instruction set of this CPU, or the lower one that `WALKVEC_SIMD` names.
pub fn level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_init(|| match std::env::var("WALKVEC_SIMD").as_deref() {
        Ok("portable") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => Level::new()
            .as_avx2()
            .map_or(Level::baseline(), Level::Avx2),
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
