//! Large arrays that are read at random.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::slice;

use bytemuck::Pod;

use super::budget::Claim;
use super::prefetch::CACHE_LINE;
use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// An array that starts at a cache line. A large one fills whole huge pages: with small pages, most
/// random reads of it would also miss the TLB.
pub struct Array<T> {
    storage: Vec<u8>,
    start: usize,
    len: usize,
    items: PhantomData<T>,
    _claim: Claim,
}

/// A zeroed array that draws on the budget, and whose allocation can fail without aborting the process.
pub fn zeroed<T: Pod>(len: usize) -> Result<Array<T>> {
    const { assert!(align_of::<T>() <= CACHE_LINE) };
    let bytes = len.saturating_mul(size_of::<T>());
    let page = if bytes > HUGE_PAGE / 2 {
        HUGE_PAGE
    } else {
        CACHE_LINE
    };
    let pages = bytes.div_ceil(page);
    let claim = Claim::new(pages.saturating_mul(page))?;
    // One more page leaves room to start at a page's start. It is never touched.
    let storage: Vec<u8> = bytemuck::allocation::try_zeroed_vec((pages + 1).saturating_mul(page))
        .map_err(|()| Error::OutOfMemory(bytes))?;
    let start = storage.as_ptr().addr().wrapping_neg() % page;
    #[cfg(target_os = "linux")]
    if page == HUGE_PAGE {
        // SAFETY: the range lies inside `storage`, and this advice changes no content.
        unsafe {
            libc::madvise(
                storage[start..].as_ptr().cast_mut().cast(),
                pages * page,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    Ok(Array {
        storage,
        start,
        len,
        items: PhantomData,
        _claim: claim,
    })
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
        unsafe {
            slice::from_raw_parts_mut(self.storage.as_mut_ptr().add(self.start).cast(), self.len)
        }
    }
}
