//! Large lists.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::budget::Claim;
use crate::{Error, Result};

/// A `Vec` that draws on the budget, and whose growth can fail without aborting the process.
pub struct Buffer<T> {
    items: Vec<T>,
    claim: Claim,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            claim: Claim::default(),
        }
    }
}

impl<T> Buffer<T> {
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let mut buffer = Self::default();
        buffer.grow_to(capacity)?;
        Ok(buffer)
    }

    pub fn filled(len: usize, item: T) -> Result<Self>
    where
        T: Clone,
    {
        Self::collect(std::iter::repeat_n(item, len))
    }

    pub fn collect(items: impl IntoIterator<Item = T>) -> Result<Self> {
        let items = items.into_iter();
        let mut buffer = Self::with_capacity(items.size_hint().0)?;
        buffer.extend(items)?;
        Ok(buffer)
    }

    #[cold]
    fn grow_to(&mut self, capacity: usize) -> Result<()> {
        let bytes = capacity.saturating_mul(size_of::<T>());
        self.claim.resize(bytes)?;
        self.items
            .try_reserve_exact(capacity - self.items.len())
            .map_err(|_| Error::OutOfMemory(bytes))
    }

    /// Spare room counts against the budget too, so a list grows by a quarter, and does not double.
    #[inline(always)]
    fn reserve(&mut self, more: usize) -> Result<()> {
        const LEAST_GROWTH: usize = 16;
        let len = self.items.len();
        if self.items.capacity() - len >= more {
            return Ok(());
        }
        self.grow_to(len.saturating_add(more.max(len / 4).max(LEAST_GROWTH)))
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.reserve(1)?;
        self.items.push(item);
        Ok(())
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) -> Result<()> {
        let mut items = items.into_iter();
        match items.size_hint() {
            (least, Some(most)) if least == most => {
                self.reserve(most).map(|()| self.items.extend(items))
            }
            _ => items.try_for_each(|item| self.push(item)),
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
    }

    /// Also gives back the spare room.
    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
        self.items.shrink_to_fit();
        self.claim.shrink_to(size_of_val(&self.items[..]));
    }

    /// Removes neighbouring repeats, and gives back the spare room.
    pub fn dedup(&mut self)
    where
        T: PartialEq,
    {
        self.items.dedup();
        self.truncate(self.items.len());
    }
}

impl<T: Pod> Buffer<T> {
    /// The same bytes as items of another type, of which they must make a whole number.
    pub fn cast<U: Pod>(mut self) -> Buffer<U> {
        self.truncate(self.items.len());
        Buffer {
            items: bytemuck::allocation::cast_vec(self.items),
            claim: self.claim,
        }
    }
}

/// Counts a list that was made elsewhere.
impl<T> From<Vec<T>> for Buffer<T> {
    fn from(items: Vec<T>) -> Self {
        Self {
            claim: Claim::in_arrears(items.capacity() * size_of::<T>()),
            items,
        }
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<'a, T> IntoIterator for &'a Buffer<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.iter()
    }
}
