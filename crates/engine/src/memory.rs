//! Large arrays that are read at random.

use crate::{Error, Result};

/// A zeroed array whose allocation can fail without aborting the process.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let values = bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory(len.saturating_mul(size_of::<T>())))?;
    #[cfg(target_os = "linux")]
    prefer_huge_pages(&values);
    Ok(values)
}

/// With small pages, most random reads of a large array also miss the TLB.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(values: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = values.as_ptr().cast::<u8>();
    let skip = start.align_offset(HUGE_PAGE);
    let len = size_of_val(values).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies inside `values`, and this advice changes no content.
        unsafe { libc::madvise(start.add(skip).cast_mut().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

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
pub fn prefetch(row: &[f32]) {
    (0..row.len().div_ceil(16)).for_each(|line| prefetch_item(row, line * 16));
}

/// As [`prefetch`], but also takes the lines away from other cores.
#[inline(always)]
pub fn prefetch_to_write(row: &[f32]) {
    #[cfg(target_arch = "x86_64")]
    for line in row.chunks(16) {
        // SAFETY: a prefetch never faults, and x86-64 CPUs without this one take it as a no-op.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) line.as_ptr(), options(nostack, readonly, preserves_flags))
        };
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(row);
}
