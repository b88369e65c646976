//! The first two principal components.
//!
//! The covariance is diagonalised within a Krylov basis, which is the whole space up to dim 128 and
//! spares longer vectors a matrix of dim² entries.

use nalgebra::DMatrix;

use crate::linear::passes::{accumulate, centre, project};
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};
use crate::simd::{
    Pairing, Weights, add_combinations, add_scaled, dot, normalize, pair_sums, scale,
};
use crate::{Result, Watch};

const BASIS: usize = 128;
/// Basis vectors that share a pass over the data.
const STEP: usize = 8;

/// Each row's coordinates. An axis points the way of its largest loading.
pub fn project_2d(mut data: Matrix, watch: &Watch) -> Result<Buffer<[f32; 2]>> {
    centre(&mut data, watch)?;
    let dim = data.dim();
    let size = data.dim().min(BASIS);
    let mut basis = Matrix::zeros(size, dim)?;
    let mut images = Matrix::zeros(size, dim)?;
    let mut random = Random::new(0, Purpose::Init, 0);
    // Keeps the products of very large or very small vectors in range.
    let zoom = data
        .values()
        .iter()
        .fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()))
        .recip();
    for first in (0..size).step_by(STEP) {
        watch.report(first as f32 / size as f32);
        let block = first..size.min(first + STEP);
        for at in block.clone() {
            let mut vector = at.checked_sub(STEP).map_or_else(
                || vec![0.0; data.width()],
                |earlier| images.row(earlier).to_vec(),
            );
            while !orthonormalize(&mut vector, &basis, at) {
                random.fill(&mut vector[..dim], 1.0);
            }
            basis.row_mut(at).copy_from_slice(&vector);
        }
        let block_images = accumulate(
            data.rows(),
            block.len(),
            dim,
            watch,
            |rows, sums, products| {
                products.resize(block.len() * rows.len(), 0.0);
                pair_sums(
                    Pairing::Product,
                    basis.span(block.clone()),
                    data.span(rows.clone()),
                    products,
                );
                products
                    .iter_mut()
                    .for_each(|product| *product = *product * zoom * zoom);
                add_combinations(
                    Weights::by_output(products, block.len(), rows.len()),
                    data.span(rows),
                    sums.values_mut(),
                    data.width(),
                );
            },
        )?;
        block.for_each(|at| {
            images
                .row_mut(at)
                .copy_from_slice(block_images.row(at - first))
        });
    }

    let eigen = DMatrix::from_fn(size, size, |i, j| {
        f64::from(dot(basis.row(i), images.row(j)))
    })
    .symmetric_eigen();
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let axes = Matrix::build(2, dim, watch, |axis, vector| {
        let Some(&column) = order.get(axis) else {
            return;
        };
        (0..size).for_each(|at| {
            add_scaled(
                vector,
                eigen.eigenvectors[(at, column)] as f32,
                basis.row(at),
            )
        });
        let largest = vector
            .iter()
            .copied()
            .max_by(|a, b| a.abs().total_cmp(&b.abs()))
            .unwrap_or(1.0);
        scale(vector, largest.signum());
    })?;
    project(&data, Pairing::Product, &axes, watch, |_, products| {
        [products[0], products[1]]
    })
}

/// Makes `vector` a unit vector at right angles to the first `count` of `basis`, unless it lies in their span.
fn orthonormalize(vector: &mut [f32], basis: &Matrix, count: usize) -> bool {
    // The second pass removes what rounding left of the first.
    (0..2).all(|_| {
        normalize(vector);
        for known in (0..count).map(|at| basis.row(at)) {
            let along = dot(vector, known);
            add_scaled(vector, -along, known);
        }
        let is_independent = dot(vector, vector) > 1e-8;
        normalize(vector);
        is_independent
    })
}
