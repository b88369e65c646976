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

/// Asks for the cache lines of `values` ahead of their use.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of_val(values)).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: the address is inside `values`, and SSE is part of x86-64.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().cast::<i8>().add(offset)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}
