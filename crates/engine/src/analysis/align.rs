//! Comparing two sets of vectors for the same things.

use crate::linear::passes::{accumulate, centre, project};
use crate::linear::rotation::{nearest_rotation, sum_of_products};
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::simd::{Pairing, Weights, add_combinations, pair_sum, scale};
use crate::{Error, Result, Watch};

/// Finding the rotation takes some dozens of products of dim³ steps each.
const MAX_DIM: usize = 1024;

/// The distance between each row of `old` and the same row of `new`.
pub fn distances(old: &Matrix, new: &Matrix) -> Result<Buffer<f32>> {
    Buffer::collect(
        (0..old.rows())
            .map(|row| pair_sum(Pairing::SquaredDifference, old.row(row), new.row(row)).sqrt()),
    )
}

/// As [`distances`], after the shift, rotation and scaling that bring `new` closest to `old` (Procrustes).
pub fn aligned_distances(mut old: Matrix, mut new: Matrix, watch: &Watch) -> Result<Buffer<f32>> {
    let dim = old.dim();
    if dim > MAX_DIM {
        return Err(Error::Input(format!(
            "models that do not share a space can be aligned up to dim {MAX_DIM}, and these have dim {dim}"
        )));
    }
    centre(&mut old, watch)?;
    centre(&mut new, watch)?;
    let cross = accumulate(old.rows(), dim, dim, watch, |rows, sums, _| {
        let weights =
            Weights::by_source(&old.values()[rows.start * old.width()..], dim, old.width());
        add_combinations(weights, new.span(rows), sums.values_mut(), new.width());
    })?;
    let mut map = nearest_rotation(&cross, watch)?;
    let zoom = sum_of_products(&map, &cross) / sum_of_products(&new, &new).max(f64::MIN_POSITIVE);
    scale(map.values_mut(), zoom as f32);
    project(&new, Pairing::Product, &map, watch, |row, mapped| {
        mapped
            .iter()
            .zip(old.vector(row))
            .map(|(new, old)| (new - old) * (new - old))
            .sum::<f32>()
            .sqrt()
    })
}
