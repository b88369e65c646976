//! Products of tall matrices with each other, and with small square ones.

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::runtime::share::share;
use crate::simd::{BLOCK, Weights, add_combinations, length, scale, set_combinations, vectorized};
use crate::{Result, Watch};

/// Rows that stay in the first-level cache during a product.
const CHUNK: usize = 48;
/// Rows that are summed in single precision, before they join the total.
const RUN: usize = 16 * CHUNK;
/// Each piece has a total of its own, so there are few.
const MAX_PIECES: usize = 16;
/// Columns that are taken together, where half of a square can be left out.
const BAND: usize = 2 * BLOCK;

/// AᵀB, which sums over the rows.
pub fn cross(a: &Matrix, b: &Matrix, watch: &Watch) -> Result<DMatrix<f64>> {
    sum_over_rows(a.rows(), [a.dim(), b.dim()], watch, |rows, sums| {
        let weights = Weights::by_source(&a.values()[rows.start * a.width()..], a.dim(), a.width());
        add_combinations(weights, b.span(rows), sums.values_mut(), b.width());
    })
}

/// XᵀX, for little over half the work of [`cross`].
pub fn gram(x: &Matrix, watch: &Watch) -> Result<DMatrix<f64>> {
    let dim = x.dim();
    let width = x.width();
    let mut products = sum_over_rows(x.rows(), [dim, dim], watch, |rows, sums| {
        for first in (0..dim).step_by(BAND) {
            let weights = Weights::by_source(
                &x.values()[rows.start * width + first..],
                BAND.min(dim - first),
                width,
            );
            let out = &mut sums.values_mut()[first * width + first..];
            add_combinations(
                weights,
                x.span(rows.clone()).within(first..width),
                out,
                width,
            );
        }
    })?;
    products.fill_lower_triangle_with_upper_triangle();
    Ok(products)
}

fn sum_over_rows(
    rows: usize,
    [height, dim]: [usize; 2],
    watch: &Watch,
    add: impl Fn(std::ops::Range<usize>, &mut Matrix) + Sync,
) -> Result<DMatrix<f64>> {
    let pieces = (rows / RUN).clamp(1, MAX_PIECES);
    let sum_piece = |piece: usize| {
        let mut sums = Matrix::zeros(height, dim)?;
        let mut total = Buffer::filled(sums.values().len(), 0.0)?;
        let span = share(rows as u64, piece, pieces);
        for start in (span.start as usize..span.end as usize).step_by(RUN) {
            watch.check()?;
            let end = (start + RUN).min(span.end as usize);
            (start..end)
                .step_by(CHUNK)
                .for_each(|first| add(first..end.min(first + CHUNK), &mut sums));
            vectorized!(
                |_| for (total, sum) in total.iter_mut().zip(sums.values_mut()) {
                    *total += f64::from(std::mem::take(sum));
                }
            );
        }
        Ok(total)
    };
    let totals: Vec<Buffer<f64>> = (0..pieces)
        .into_par_iter()
        .map(sum_piece)
        .collect::<Result<_>>()?;
    let width = dim.next_multiple_of(BLOCK);
    Ok(DMatrix::from_fn(height, dim, |row, column| {
        totals.iter().map(|total| total[row * width + column]).sum()
    }))
}

/// A small matrix, ready to multiply tall ones from the right.
pub struct Map {
    matrix: Matrix,
    /// For each band of columns, the rows down to the last that is not zero there.
    heights: Vec<usize>,
}

impl Map {
    pub fn new(values: &DMatrix<f64>, watch: &Watch) -> Result<Self> {
        let fill = |row: usize, out: &mut [f32]| {
            out.iter_mut()
                .zip(&values.row(row))
                .for_each(|(out, &value)| *out = value as f32);
        };
        Matrix::build(values.nrows(), values.ncols(), watch, fill).map(Self::from)
    }

    /// Writes the images of the padded rows `rows`, whose width is `step`.
    fn write(&self, rows: &[f32], step: usize, out: &mut [f32]) {
        let width = self.matrix.width();
        let weights = Weights::by_output(rows, rows.len() / step, step);
        for (first, &height) in (0..width).step_by(BAND).zip(&self.heights) {
            let band = self
                .matrix
                .span(0..height)
                .within(first..width.min(first + BAND));
            set_combinations(weights, band, &mut out[first..], width);
        }
    }

    pub fn image(&self, x: &Matrix, watch: &Watch) -> Result<Matrix> {
        assert_eq!(x.dim(), self.matrix.rows());
        let mut image = Matrix::zeros(x.rows(), self.matrix.dim())?;
        let outs = image
            .values_mut()
            .par_chunks_mut(CHUNK * self.matrix.width());
        outs.zip(x.values().par_chunks(CHUNK * x.width()))
            .try_for_each(|(out, rows)| {
                self.write(rows, x.width(), out);
                watch.check()
            })?;
        Ok(image)
    }

    /// Replaces `x` by its image. A square map needs no second matrix for that.
    pub fn apply(&self, x: &mut Matrix, watch: &Watch) -> Result<()> {
        if [self.matrix.rows(), self.matrix.dim()] != [x.dim(); 2] {
            return self.image(x, watch).map(|image| *x = image);
        }
        let width = x.width();
        x.values_mut()
            .par_chunks_mut(CHUNK * width)
            .try_for_each_init(Vec::new, |copy, rows| {
                rows.clone_into(copy);
                self.write(copy, width, rows);
                watch.check()
            })
    }
}

impl From<Matrix> for Map {
    fn from(matrix: Matrix) -> Self {
        let height = |first: usize| {
            let is_used = |&row: &usize| {
                matrix.row(row)[first..]
                    .iter()
                    .take(BAND)
                    .any(|&value| value != 0.0)
            };
            (0..matrix.rows()).rfind(is_used).map_or(0, |last| last + 1)
        };
        let heights = (0..matrix.width()).step_by(BAND).map(height).collect();
        Self { matrix, heights }
    }
}

/// Gives every row the length `wanted`, unless it is zero.
pub fn set_lengths(x: &mut Matrix, wanted: f32, watch: &Watch) -> Result<()> {
    /// Below this length, the squares of a row's coordinates lose their digits.
    const FAINT: f32 = 1e-15;
    x.change_rows(watch, |_, row| {
        let mut own = length(row);
        if own < FAINT {
            scale(row, 1.0 / FAINT);
            own = length(row);
        }
        if own > 0.0 {
            scale(row, wanted / own);
        }
    })
}

/// The blocks' columns side by side.
pub fn beside(blocks: &[Matrix], watch: &Watch) -> Result<Matrix> {
    let dim = blocks.iter().map(Matrix::dim).sum();
    Matrix::build(blocks[0].rows(), dim, watch, |row, mut rest| {
        for block in blocks {
            let place = rest.split_off_mut(..block.dim()).expect("the dims add up");
            place.copy_from_slice(block.vector(row));
        }
    })
}
