//! Asking for memory ahead of its use, so that cache misses overlap.

pub const CACHE_LINE: usize = 64;

/// Asks for the cache line of `values[index]` ahead of its use. Any index is harmless.
#[inline(always)]
pub fn prefetch_item<T>(values: &[T], index: usize) {
    let _address = values.as_ptr().wrapping_add(index).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// Asks for every cache line of a row.
#[inline(always)]
pub fn prefetch<T>(row: &[T]) {
    let line = CACHE_LINE / size_of::<T>();
    (0..row.len().div_ceil(line)).for_each(|at| prefetch_item(row, at * line));
}

/// As [`prefetch`], but also takes the lines away from other cores.
#[inline(always)]
pub fn prefetch_to_write<T>(row: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in row.chunks(CACHE_LINE / size_of::<T>()) {
        // SAFETY: a prefetch never faults, and x86-64 CPUs without this one take it as a no-op.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) line.as_ptr(), options(nostack, readonly, preserves_flags))
        };
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(row);
}
