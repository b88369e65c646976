//! Rows of numbers, padded with zeros to whole cache lines so that kernels never meet a partial SIMD vector.

use rayon::prelude::*;

use crate::memory::{Array, CACHE_LINE, prefetch, zeroed};
use crate::random::{Purpose, Random};
use crate::simd::Coordinate;
use crate::{Error, Result, Watch};

/// The floats in a cache line, and in the widest SIMD vector.
pub const BLOCK: usize = 16;

pub struct Matrix<T = f32> {
    storage: Array<T>,
    rows: usize,
    dim: usize,
}

impl<T: Coordinate> Matrix<T> {
    const LINE: usize = CACHE_LINE / size_of::<T>();

    pub fn zeros(rows: usize, dim: usize) -> Result<Self> {
        assert!(dim > 0);
        Ok(Self { storage: zeroed(rows.saturating_mul(dim.next_multiple_of(Self::LINE)))?, rows, dim })
    }

    /// The memory that a matrix of this shape takes.
    pub fn size(rows: usize, dim: usize) -> u64 {
        (rows as u64).saturating_mul((dim.next_multiple_of(Self::LINE) * size_of::<T>()) as u64)
    }

    /// Builds each row in parallel, from its number.
    pub fn build(rows: usize, dim: usize, watch: &Watch, fill: impl Fn(usize, &mut [T]) + Sync) -> Result<Self> {
        let mut matrix = Self::zeros(rows, dim)?;
        let width = matrix.width();
        matrix.values_mut().par_chunks_mut(width).enumerate().try_for_each(|(row, values)| {
            fill(row, &mut values[..dim]);
            watch.check()
        })?;
        Ok(matrix)
    }

    /// A copy of the given rows.
    pub fn select(&self, rows: &[u32], watch: &Watch) -> Result<Self> {
        Self::build(rows.len(), self.dim, watch, |at, values| values.copy_from_slice(self.vector(rows[at] as usize)))
    }

    /// Overwrites the first rows with the given rows of `source`.
    pub fn gather(&mut self, source: &Self, rows: &[u32]) {
        const AHEAD: usize = 6;
        for (at, &row) in rows.iter().enumerate() {
            if let Some(&later) = rows.get(at + AHEAD) {
                prefetch(source.row(later as usize));
            }
            self.row_mut(at).copy_from_slice(source.row(row as usize));
        }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The length of a row with its padding.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.dim.next_multiple_of(Self::LINE)
    }

    /// Every row with its padding, which must stay zero.
    #[inline(always)]
    pub fn values(&self) -> &[T] {
        &self.storage
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.storage
    }

    /// A row with its padding.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.values()[row * self.width()..][..self.width()]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        let width = self.width();
        &mut self.values_mut()[row * width..][..width]
    }

    /// A row without its padding.
    #[inline(always)]
    pub fn vector(&self, row: usize) -> &[T] {
        &self.row(row)[..self.dim]
    }
}

impl Matrix {
    /// As [`Self::size`], without having to name the type.
    pub fn bytes(rows: usize, dim: usize) -> u64 {
        Self::size(rows, dim)
    }

    /// Uniform values in [-radius, radius).
    pub fn random(rows: usize, dim: usize, radius: f32, seed: u64, watch: &Watch) -> Result<Self> {
        Self::build(rows, dim, watch, |row, values| Random::new(seed, Purpose::Init, row as u64).fill(values, radius))
    }

    pub fn view(&self) -> View<'_> {
        self.span(0..self.rows)
    }

    pub fn span(&self, rows: std::ops::Range<usize>) -> View<'_> {
        self.every(rows.start, 1, rows.len())
    }

    /// The `count` rows `first`, `first + step`, and so on.
    pub fn every(&self, first: usize, step: usize, count: usize) -> View<'_> {
        View::new(&self.values()[first * self.width()..], count, self.width(), step * self.width())
    }

    pub fn check_finite(&self, watch: &Watch) -> Result<()> {
        self.values().par_chunks(1 << 16).try_for_each(|chunk| {
            let finite = chunk.iter().fold(true, |all, value| all & value.is_finite());
            if finite { watch.check() } else { Err(Error::Diverged) }
        })
    }
}

/// Evenly spaced rows of a matrix, as the kernels take them.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    rows: usize,
    width: usize,
    step: usize,
}

impl<'a> View<'a> {
    #[inline(always)]
    fn new(values: &'a [f32], rows: usize, width: usize, step: usize) -> Self {
        assert!(width.is_multiple_of(BLOCK) && (rows == 0 || (rows - 1) * step + width <= values.len()));
        Self { values, rows, width, step }
    }

    /// One padded row.
    #[inline(always)]
    pub fn single(row: &'a [f32]) -> Self {
        Self::new(row, 1, row.len(), row.len())
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// Row `row`, or the last row where `row` is past it: a kernel's partial tile repeats that one.
    #[inline(always)]
    pub fn row_or_last(&self, row: usize) -> &'a [f32] {
        assert!(self.rows > 0);
        let start = row.min(self.rows - 1) * self.step;
        // SAFETY: `new` checked that the last row ends inside `values`.
        unsafe { self.values.get_unchecked(start..start + self.width) }
    }

    /// `N` floats from `offset` in each row, in order.
    #[inline(always)]
    pub fn columns<const N: usize>(&self, offset: usize) -> impl Iterator<Item = &'a [f32]> {
        assert!(offset + N <= self.width);
        let Self { values, step, .. } = *self;
        // SAFETY: `new` checked that every row lies inside `values`, and the range is within a row.
        (0..self.rows).map(move |row| unsafe { values.get_unchecked(row * step + offset..row * step + offset + N) })
    }
}
