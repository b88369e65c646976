//! Passes over all the rows of a matrix. The rows are cut by their count alone, and the pieces are
//! added in order, so no result depends on the threads.

use std::ops::Range;

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::runtime::share::share;
use crate::simd::{Pairing, Weights, add_combinations, add_scaled, pair_sums};
use crate::{Result, Watch};

/// Rows that stay in the cache between the two products of a pass.
const CHUNK: usize = 48;
/// Each piece has sums of its own, so it is made of several chunks, and there are few.
const PIECE_ROWS: usize = 8 * CHUNK;
const MAX_PIECES: usize = 16;

/// Adds up `outputs` rows of sums, to which `add(rows, sums, scratch)` adds for each chunk of rows.
pub fn accumulate(
    rows: usize,
    outputs: usize,
    dim: usize,
    watch: &Watch,
    add: impl Fn(Range<usize>, &mut Matrix, &mut Vec<f32>) + Sync,
) -> Result<Matrix> {
    let pieces = (rows / PIECE_ROWS).clamp(1, MAX_PIECES);
    let sum_piece = |piece: usize| {
        let mut sums = Matrix::zeros(outputs, dim)?;
        let mut scratch = Vec::new();
        let span = share(rows as u64, piece, pieces);
        for first in (span.start as usize..span.end as usize).step_by(CHUNK) {
            watch.check()?;
            add(
                first..(first + CHUNK).min(span.end as usize),
                &mut sums,
                &mut scratch,
            );
        }
        Ok(sums)
    };
    let mut parts = (0..pieces)
        .into_par_iter()
        .map(sum_piece)
        .collect::<Result<Vec<_>>>()?
        .into_iter();
    let mut total = parts.next().expect("there is a piece");
    parts.for_each(|part| add_scaled(total.values_mut(), 1.0, part.values()));
    Ok(total)
}

/// The mean row.
pub fn mean(data: &Matrix, watch: &Watch) -> Result<Matrix> {
    let share = [1.0 / data.rows() as f32; CHUNK];
    accumulate(data.rows(), 1, data.dim(), watch, |rows, sums, _| {
        add_combinations(
            Weights::by_output(&share, 1, CHUNK),
            data.span(rows),
            sums.values_mut(),
            data.width(),
        );
    })
}

/// Moves the mean row to the origin, and returns it.
pub fn centre(data: &mut Matrix, watch: &Watch) -> Result<Matrix> {
    let mean = mean(data, watch)?;
    data.values_mut()
        .par_chunks_mut(mean.width())
        .for_each(|row| add_scaled(row, -1.0, mean.row(0)));
    Ok(mean)
}

/// For each row x of `data`, `visit(row, products)` with x's product with each of `directions`.
pub fn project<T: Clone + Default + Send>(
    data: &Matrix,
    pairing: Pairing,
    directions: &Matrix,
    watch: &Watch,
    visit: impl Fn(usize, &mut [f32]) -> T + Sync,
) -> Result<Buffer<T>> {
    project_to_many(data, pairing, directions, 1, watch, |row, products, out| {
        out[0] = visit(row, products)
    })
}

/// As [`project`], where `visit` writes `each` results for a row.
pub fn project_to_many<T: Clone + Default + Send>(
    data: &Matrix,
    pairing: Pairing,
    directions: &Matrix,
    each: usize,
    watch: &Watch,
    visit: impl Fn(usize, &mut [f32], &mut [T]) + Sync,
) -> Result<Buffer<T>> {
    let mut results = Buffer::filled(data.rows() * each, T::default())?;
    results
        .par_chunks_mut(CHUNK * each)
        .enumerate()
        .try_for_each(|(chunk, results)| {
            let rows = chunk * CHUNK..data.rows().min((chunk + 1) * CHUNK);
            let mut products = vec![0.0; rows.len() * directions.rows()];
            pair_sums(
                pairing,
                data.span(rows.clone()),
                directions.view(),
                &mut products,
            );
            for ((row, products), out) in rows
                .zip(products.chunks_exact_mut(directions.rows()))
                .zip(results.chunks_mut(each))
            {
                visit(row, products, out);
            }
            watch.check()
        })?;
    Ok(results)
}
