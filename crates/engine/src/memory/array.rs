//! Large arrays that are read at random.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::slice;

use bytemuck::Pod;

use crate::{Error, Result};

pub const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// An array that starts at a cache line. A large one fills whole huge pages: with small pages, most
/// random reads of it would also miss the TLB.
pub struct Array<T> {
    storage: Vec<u8>,
    start: usize,
    len: usize,
    items: PhantomData<T>,
}

/// A zeroed array whose allocation can fail without aborting the process.
pub fn zeroed<T: Pod>(len: usize) -> Result<Array<T>> {
    const { assert!(align_of::<T>() <= CACHE_LINE) };
    let bytes = len.saturating_mul(size_of::<T>());
    let page = if bytes > HUGE_PAGE / 2 { HUGE_PAGE } else { CACHE_LINE };
    let pages = bytes.div_ceil(page);
    let storage: Vec<u8> = bytemuck::allocation::try_zeroed_vec((pages + 1).saturating_mul(page))
        .map_err(|()| Error::OutOfMemory(bytes))?;
    let start = storage.as_ptr().addr().wrapping_neg() % page;
    #[cfg(target_os = "linux")]
    if page == HUGE_PAGE {
        // SAFETY: the range lies inside `storage`, and this advice changes no content.
        unsafe { libc::madvise(storage[start..].as_ptr().cast_mut().cast(), pages * page, libc::MADV_HUGEPAGE) };
    }
    Ok(Array { storage, start, len, items: PhantomData })
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `zeroed` left room for `len` aligned items from `start`, and any bytes are a `Pod`.
        unsafe { slice::from_raw_parts(self.storage.as_ptr().add(self.start).cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for Array<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { slice::from_raw_parts_mut(self.storage.as_mut_ptr().add(self.start).cast(), self.len) }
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
