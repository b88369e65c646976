//! Comparing two sets of vectors for the same things.

use nalgebra::DMatrix;

use super::products::{accumulate, centre, project};
use crate::matrix::Matrix;
use crate::simd::{Pairing, Weights, add_combinations, dot, pair_sum};
use crate::{Error, Result, Watch};

/// The decomposition takes dim³ steps, and cannot be cancelled.
const MAX_DIM: usize = 1024;

/// The distance between each row of `old` and the same row of `new`.
pub fn distances(old: &Matrix, new: &Matrix) -> Vec<f32> {
    (0..old.rows()).map(|row| pair_sum(Pairing::SquaredDifference, old.row(row), new.row(row)).sqrt()).collect()
}

/// As [`distances`], after the shift, rotation and scaling that bring `new` closest to `old` (Procrustes).
pub fn aligned_distances(mut old: Matrix, mut new: Matrix, watch: &Watch) -> Result<Vec<f32>> {
    let (dim, width) = (old.dim(), old.width());
    if dim > MAX_DIM {
        return Err(Error::Input(format!(
            "models that do not share a space can be aligned up to dim {MAX_DIM}, and these have dim {dim}"
        )));
    }
    centre(&mut old, watch)?;
    centre(&mut new, watch)?;
    let cross = accumulate(old.rows(), dim, dim, watch, |rows, sums, _| {
        add_combinations(
            Weights::by_source(&old.values()[rows.start * width..], dim, width),
            new.span(rows),
            sums.values_mut(),
            width,
        );
    })?;
    let decomposed =
        DMatrix::from_fn(dim, dim, |i, j| f64::from(cross.row(i)[j])).try_svd(true, true, 1e-12, 100 * dim.max(10));
    let Some(nalgebra::SVD { u: Some(left), v_t: Some(right), singular_values }) = decomposed else {
        return Err(Error::Input("the vectors are too large to align".into()));
    };
    let spread: f64 = (0..new.rows()).map(|row| f64::from(dot(new.row(row), new.row(row)))).sum();
    let map = left * right * (singular_values.sum() / spread.max(f64::MIN_POSITIVE));
    let map = Matrix::build(dim, dim, watch, |i, row| {
        row.iter_mut().enumerate().for_each(|(j, value)| *value = map[(i, j)] as f32)
    })?;
    project(&new, Pairing::Product, &map, watch, |row, mapped| {
        mapped.iter().zip(old.vector(row)).map(|(new, old)| (new - old) * (new - old)).sum::<f32>().sqrt()
    })
}
