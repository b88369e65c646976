//! Sparse matrices, and their product with a dense one.

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::memory::{Array, Buffer, prefetch_item, zeroed};
use crate::simd::{Term, add_terms, vectorized};
use crate::{Error, Result, Watch};

/// Rows that a thread takes at a time.
const ROWS: usize = 128;
/// Entries between two looks at the watch.
const STRIDE: usize = 1 << 16;

/// The terms of each row, in the order in which they were given.
pub struct Sparse {
    columns: usize,
    /// Where each row starts, where the last ends, and a spare.
    starts: Array<u32>,
    terms: Array<Term>,
}

impl Sparse {
    /// `entries` gives each `(row, column, value)`, and is called twice.
    pub fn new<I: Iterator<Item = (u32, u32, f32)>>(
        rows: usize,
        columns: usize,
        entries: impl Fn() -> I,
        watch: &Watch,
    ) -> Result<Self> {
        // While the rows fill, `starts[row + 1]` is the next free place in the row.
        let mut starts: Array<u32> = zeroed(rows + 2)?;
        let counts = &mut starts[2..];
        let count = visit(entries(), watch, |(row, ..)| {
            counts[row as usize] = counts[row as usize].wrapping_add(1);
        })?;
        if count.max(columns) > u32::MAX as usize {
            return Err(Error::Input(format!(
                "a matrix would have over {} entries, which is the limit",
                u32::MAX
            )));
        }
        for row in 1..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut terms: Array<Term> = zeroed(count)?;
        let (free, places) = (&mut starts[1..], &mut terms[..]);
        visit(entries(), watch, |(row, column, value)| {
            let place = free[row as usize] as usize;
            free[row as usize] += 1;
            // A store that misses the cache holds up those after it, unless its line is on the way.
            prefetch_item(places, place);
            places[place] = Term { column, value };
        })?;
        Ok(Self {
            columns,
            starts,
            terms,
        })
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 2
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Term] {
        &self.terms[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    /// Where each row's terms end, and all the terms.
    pub fn parts(&self) -> (&[u32], &[Term]) {
        (&self.starts[1..=self.rows()], &self.terms)
    }

    pub fn transposed(&self, watch: &Watch) -> Result<Self> {
        let flipped = |row: usize| {
            self.row(row)
                .iter()
                .map(move |term| (term.column, row as u32, term.value))
        };
        Self::new(
            self.columns,
            self.rows(),
            || (0..self.rows()).flat_map(flipped),
            watch,
        )
    }

    pub fn row_sums(&self) -> Result<Buffer<f64>> {
        let mut sums = Buffer::filled(self.rows(), 0.0)?;
        sums.par_iter_mut().enumerate().for_each(|(row, sum)| {
            *sum = self.row(row).iter().map(|term| f64::from(term.value)).sum();
        });
        Ok(sums)
    }

    /// Lets `change(row, terms)` give each row new values.
    pub fn change_rows(
        &mut self,
        watch: &Watch,
        change: impl Fn(usize, &mut [Term]) + Sync,
    ) -> Result<()> {
        let rows = self.rows();
        let starts = &self.starts[..=rows];
        let mut rest = &mut self.terms[..];
        let pieces = (0..rows).step_by(ROWS).map(|first| {
            let end = rows.min(first + ROWS);
            let terms = rest.split_off_mut(..(starts[end] - starts[first]) as usize);
            (first..end, terms.expect("the rows lie within the terms"))
        });
        pieces
            .collect::<Vec<_>>()
            .into_par_iter()
            .try_for_each(|(rows, terms)| {
                let place = |row: usize| (starts[row] - starts[rows.start]) as usize;
                rows.clone()
                    .for_each(|row| change(row, &mut terms[place(row)..place(row + 1)]));
                watch.check()
            })
    }

    /// Sets `out` to this matrix times `sources`, plus `addend` if there is one.
    pub fn multiply(
        &self,
        sources: &Matrix,
        addend: Option<&Matrix>,
        out: &mut Matrix,
        watch: &Watch,
    ) -> Result<()> {
        assert!(
            sources.rows() == self.columns
                && out.rows() == self.rows()
                && out.dim() == sources.dim()
        );
        let width = out.width();
        let terms = &self.terms[..];
        let sources = sources.view();
        out.values_mut()
            .par_chunks_mut(ROWS * width)
            .enumerate()
            .try_for_each(|(piece, out)| {
                let first = piece * ROWS;
                match addend {
                    Some(addend) => {
                        out.copy_from_slice(&addend.values()[first * width..][..out.len()])
                    }
                    None => out.fill(0.0),
                }
                let bounds = self.starts[first..].windows(2);
                vectorized!(
                    |simd| for (out, bounds) in out.chunks_exact_mut(width).zip(bounds) {
                        let count = (bounds[1] - bounds[0]) as usize;
                        add_terms(simd, &terms[bounds[0] as usize..], count, sources, out);
                    }
                );
                watch.check()
            })
    }

    pub fn times(&self, sources: &Matrix, watch: &Watch) -> Result<Matrix> {
        let mut product = Matrix::zeros(self.rows(), sources.dim())?;
        self.multiply(sources, None, &mut product, watch)?;
        Ok(product)
    }
}

/// Calls `each` with every item, and counts them.
fn visit<T>(
    mut items: impl Iterator<Item = T>,
    watch: &Watch,
    mut each: impl FnMut(T),
) -> Result<usize> {
    items.try_fold(0usize, |count, item| {
        if count.is_multiple_of(STRIDE) {
            watch.check()?;
        }
        each(item);
        Ok(count + 1)
    })
}
