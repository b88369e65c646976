//! Changes of basis for a tall matrix's columns, each found from their small matrix of products.
//!
//! nalgebra's `*` is never used, since it picks its kernel, and so its rounding, by the CPU.

use nalgebra::DMatrix;

use super::tall::{Map, cross, gram};
use crate::matrix::Matrix;
use crate::memory::Claim;
use crate::{Error, Result, Watch};

/// The share of a sum of squares that single precision leaves in doubt.
const NOISE: f64 = 1e-6;

/// Counts the few square matrices that a change of basis holds at once.
fn claim_squares(dim: usize) -> Result<Claim> {
    Claim::new(4 * dim * dim * size_of::<f64>())
}

/// The Cholesky factor of `products`, after its diagonal has grown by the least share, from `shift` up, that allows one.
fn shifted_cholesky(products: &DMatrix<f64>, mut shift: f64) -> Result<DMatrix<f64>> {
    while shift < 1e3 {
        let mut shifted = products.clone();
        shifted.set_diagonal(&products.diagonal().map(|square| {
            if square > 0.0 {
                square * (1.0 + shift)
            } else {
                1.0
            }
        }));
        if let Some(factor) = shifted.cholesky() {
            return Ok(factor.unpack());
        }
        shift *= 10.0;
    }
    Err(Error::Diverged)
}

/// Makes the columns orthonormal, but for any that depend on earlier ones: those become short.
pub fn orthonormalize(x: &mut Matrix, watch: &Watch) -> Result<()> {
    let _squares = claim_squares(x.dim())?;
    let factor = shifted_cholesky(&gram(x, watch)?, 10.0 * NOISE)?;
    let mut inverse = DMatrix::identity(x.dim(), x.dim());
    factor.solve_lower_triangular_mut(&mut inverse);
    Map::new(&inverse.transpose(), watch)?.apply(x, watch)
}

/// The map that takes `inputs` closest to `targets`. `penalty` is the ridge, as a share of each input's sum of squares.
pub fn regression(inputs: &Matrix, targets: &Matrix, penalty: f64, watch: &Watch) -> Result<Map> {
    let _squares = claim_squares(inputs.dim().max(targets.dim()))?;
    let factor = shifted_cholesky(&gram(inputs, watch)?, penalty)?;
    let mut weights = cross(inputs, targets, watch)?;
    factor.solve_lower_triangular_mut(&mut weights);
    factor.tr_solve_lower_triangular_mut(&mut weights);
    Map::new(&weights, watch)
}

/// A tall matrix's right singular vectors, and its singular values, the largest first.
pub struct Axes {
    directions: DMatrix<f64>,
    /// Zero where only rounding is left.
    pub values: Vec<f64>,
}

impl Axes {
    /// The first `count`. Any past the matrix's own are zero.
    pub fn of(x: &Matrix, count: usize, watch: &Watch) -> Result<Self> {
        /// The QR algorithm takes two or three steps for an eigenvalue.
        const STEPS_FOR_EACH: usize = 100;
        let dim = x.dim();
        let _squares = claim_squares(dim.max(count))?;
        let eigen = gram(x, watch)?
            .try_symmetric_eigen(f64::EPSILON, STEPS_FOR_EACH * dim)
            .ok_or(Error::Diverged)?;
        let squares = eigen.eigenvalues;
        let mut order: Vec<usize> = (0..dim).filter(|&at| squares[at] > 0.0).collect();
        order.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        let floor = NOISE * squares.max();
        order.retain(|&at| squares[at] > floor);
        let direction = |row: usize, axis: usize| {
            order
                .get(axis)
                .map_or(0.0, |&at| eigen.eigenvectors[(row, at)])
        };
        Ok(Self {
            directions: DMatrix::from_fn(dim, count, direction),
            values: (0..count)
                .map(|axis| order.get(axis).map_or(0.0, |&at| squares[at].sqrt()))
                .collect(),
        })
    }

    /// Turns `x` onto the axes, and multiplies each by `gain` of its singular value.
    pub fn turn(&self, x: &mut Matrix, gain: impl Fn(f64) -> f64, watch: &Watch) -> Result<()> {
        let mut map = self.directions.clone();
        for (mut axis, &value) in map.column_iter_mut().zip(&self.values) {
            axis *= if value > 0.0 { gain(value) } else { 0.0 };
        }
        Map::new(&map, watch)?.apply(x, watch)
    }
}

/// Replaces the singular values by their square roots, so that the first few axes do not drown the rest.
pub fn balance(x: &mut Matrix, watch: &Watch) -> Result<()> {
    Axes::of(x, x.dim(), watch)?.turn(x, |value| 1.0 / value.sqrt(), watch)
}

/// Keeps the `dim` axes that hold the most.
pub fn reduce(x: &mut Matrix, dim: usize, watch: &Watch) -> Result<()> {
    Axes::of(x, dim, watch)?.turn(x, |_| 1.0, watch)
}
