//! The largest singular values and vectors of a sparse matrix, by subspace iteration from a random
//! start (Halko, Martinsson and Tropp 2011).

use super::basis::{Axes, orthonormalize};
use super::sparse::Sparse;
use crate::matrix::Matrix;
use crate::{Result, Watch};

#[derive(Clone, Copy)]
pub struct Effort {
    pub rank: usize,
    /// Further directions that are carried along, which make the last of the `rank` more exact.
    pub spare: usize,
    /// Each multiplies by the matrix and by its transpose.
    pub rounds: usize,
    pub seed: u64,
}

/// M ≈ U Σ Vᵀ, held as M B and B for an orthonormal basis B of V's span, so that a side that is not needed costs nothing.
pub struct Factors {
    image: Matrix,
    basis: Matrix,
    axes: Axes,
}

impl Factors {
    /// It holds two dense matrices, one as tall as each side.
    pub fn of(matrix: &Sparse, transposed: &Sparse, effort: Effort, watch: &Watch) -> Result<Self> {
        let dim = (effort.rank + effort.spare)
            .min(matrix.rows())
            .min(matrix.columns());
        let mut basis = Matrix::random(matrix.columns(), dim, 1.0, effort.seed, watch)?;
        let mut image = matrix.times(&basis, watch)?;
        for round in 0..effort.rounds {
            watch.report(round as f32 / effort.rounds as f32);
            orthonormalize(&mut image, watch)?;
            transposed.multiply(&image, None, &mut basis, watch)?;
            orthonormalize(&mut basis, watch)?;
            matrix.multiply(&basis, None, &mut image, watch)?;
        }
        let axes = Axes::of(&image, effort.rank, watch)?;
        Ok(Self { image, basis, axes })
    }

    /// U times `gain` of Σ.
    pub fn into_left(self, gain: impl Fn(f64) -> f64, watch: &Watch) -> Result<Matrix> {
        let Self {
            mut image,
            basis,
            axes,
        } = self;
        drop(basis);
        axes.turn(&mut image, |value| gain(value) / value, watch)?;
        Ok(image)
    }

    /// U and V, each times `gain` of Σ.
    pub fn into_both(self, gain: impl Fn(f64) -> f64, watch: &Watch) -> Result<[Matrix; 2]> {
        let Self {
            mut image,
            mut basis,
            axes,
        } = self;
        axes.turn(&mut image, |value| gain(value) / value, watch)?;
        axes.turn(&mut basis, gain, watch)?;
        Ok([image, basis])
    }
}
