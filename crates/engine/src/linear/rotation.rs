//! The rotation that brings one set of vectors closest to another.

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::simd::{Pairing, Weights, add_combinations, add_scaled, dot, pair_sums, scale};
use crate::{Error, Result, Watch};

pub fn sum_of_products(a: &Matrix, b: &Matrix) -> f64 {
    a.values()
        .iter()
        .zip(b.values())
        .map(|(&a, &b)| f64::from(a) * f64::from(b))
        .sum()
}

/// The orthogonal matrix nearest to a square one, by the Newton-Schulz iteration. Unlike a library's
/// singular value decomposition, it can be cancelled and uses the threads.
pub fn nearest_rotation(square: &Matrix, watch: &Watch) -> Result<Matrix> {
    /// A step raises a small singular value by half, so these bring rounding's own size up to 1.
    const MAX_STEPS: usize = 60;
    /// The squared singular values may fall short of 1 by this much together, before a last step.
    const TOLERANCE: f64 = 1e-2;
    /// Added to the diagonal, so that no singular value is exactly zero and stays so.
    const NUDGE: f32 = 1e-8;

    let dim = square.dim();
    let size = sum_of_products(square, square)
        .sqrt()
        .max(f64::MIN_POSITIVE);
    if !size.is_finite() {
        return Err(Error::Input("the vectors are too large to align".into()));
    }
    // The iteration needs every singular value to start at 1 or less.
    let mut rotation = Matrix::build(dim, dim, watch, |row, values| {
        values
            .iter_mut()
            .zip(square.row(row))
            .for_each(|(value, &entry)| *value = (f64::from(entry) / size) as f32);
        values[row] += NUDGE;
    })?;
    for step in 0..MAX_STEPS {
        watch.report(step as f32 / MAX_STEPS as f32);
        let squares: f64 = (0..dim)
            .map(|row| f64::from(dot(rotation.row(row), rotation.row(row))))
            .sum();
        rotation = newton_schulz_step(&rotation, watch)?;
        if dim as f64 - squares < TOLERANCE {
            break;
        }
    }
    Ok(rotation)
}

/// X becomes (3X - X Xᵀ X) / 2.
fn newton_schulz_step(x: &Matrix, watch: &Watch) -> Result<Matrix> {
    /// Rows that stay in the cache together.
    const BAND: usize = 32;
    let dim = x.dim();
    let width = x.width();
    let band = |first: usize| x.span(first..dim.min(first + BAND));
    let mut next = Matrix::zeros(dim, dim)?;
    next.values_mut()
        .par_chunks_mut(BAND * width)
        .enumerate()
        .try_for_each(|(number, out)| {
            let own = band(number * BAND);
            add_scaled(out, 1.5, &x.values()[number * BAND * width..]);
            let mut products = [0.0; BAND * BAND];
            for other in (0..dim).step_by(BAND).map(band) {
                pair_sums(Pairing::Product, own, other, &mut products);
                scale(&mut products, -0.5);
                add_combinations(
                    Weights::by_output(&products, own.rows(), other.rows()),
                    other,
                    out,
                    width,
                );
            }
            watch.check()
        })?;
    Ok(next)
}
