//! Rows of numbers, padded with zeros to whole cache lines so that kernels never meet a partial SIMD vector.

use rayon::prelude::*;

use crate::memory::{Array, CACHE_LINE, prefetch, zeroed};
use crate::runtime::random::{Purpose, Random};
use crate::simd::{Coordinate, View};
use crate::{Error, Result, Watch};

pub struct Matrix<T = f32> {
    storage: Array<T>,
    rows: usize,
    dim: usize,
}

impl<T: Coordinate> Matrix<T> {
    const LINE: usize = CACHE_LINE / size_of::<T>();

    pub fn zeros(rows: usize, dim: usize) -> Result<Self> {
        assert!(dim > 0);
        Ok(Self {
            storage: zeroed(rows.saturating_mul(dim.next_multiple_of(Self::LINE)))?,
            rows,
            dim,
        })
    }

    /// The memory that a matrix of this shape takes.
    pub fn bytes(rows: usize, dim: usize) -> usize {
        rows.saturating_mul(dim.next_multiple_of(Self::LINE) * size_of::<T>())
    }

    /// Builds each row in parallel, from its number.
    pub fn build(
        rows: usize,
        dim: usize,
        watch: &Watch,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<Self> {
        let mut matrix = Self::zeros(rows, dim)?;
        matrix.fill(watch, fill)?;
        Ok(matrix)
    }

    /// Writes each row in parallel, from its number.
    pub fn fill(&mut self, watch: &Watch, fill: impl Fn(usize, &mut [T]) + Sync) -> Result<()> {
        let dim = self.dim;
        self.change_rows(watch, |row, values| fill(row, &mut values[..dim]))
    }

    /// As [`Self::fill`], with each row's padding, which must stay zero.
    pub fn change_rows(
        &mut self,
        watch: &Watch,
        change: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let width = self.width();
        self.values_mut()
            .par_chunks_mut(width)
            .enumerate()
            .try_for_each(|(row, values)| {
                change(row, values);
                watch.check()
            })
    }

    /// A copy of the given rows.
    pub fn select(&self, rows: &[u32], watch: &Watch) -> Result<Self> {
        Self::build(rows.len(), self.dim, watch, |at, values| {
            values.copy_from_slice(self.vector(rows[at] as usize))
        })
    }

    /// Overwrites the first rows with the given rows of `source`.
    pub fn gather(&mut self, source: &Self, rows: &[u32]) {
        /// Rows that are copied while a later one arrives.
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
    /// Uniform values in [-radius, radius).
    pub fn random(rows: usize, dim: usize, radius: f32, seed: u64, watch: &Watch) -> Result<Self> {
        Self::build(rows, dim, watch, |row, values| {
            Random::new(seed, Purpose::Init, row as u64).fill(values, radius)
        })
    }

    pub fn view(&self) -> View<'_> {
        self.span(0..self.rows)
    }

    pub fn span(&self, rows: std::ops::Range<usize>) -> View<'_> {
        self.every(rows.start, 1, rows.len())
    }

    /// The `count` rows `first`, `first + step`, and so on.
    pub fn every(&self, first: usize, step: usize, count: usize) -> View<'_> {
        View::new(
            &self.values()[first * self.width()..],
            count,
            self.width(),
            step * self.width(),
        )
    }

    pub fn check_finite(&self, watch: &Watch) -> Result<()> {
        self.values().par_chunks(1 << 16).try_for_each(|chunk| {
            let finite = chunk
                .iter()
                .fold(true, |all, value| all & value.is_finite());
            if finite {
                watch.check()
            } else {
                Err(Error::Diverged)
            }
        })
    }
}
