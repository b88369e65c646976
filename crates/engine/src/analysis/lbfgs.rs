//! L-BFGS, driven from outside so that many problems can share each pass over their data.

use std::collections::VecDeque;

use crate::simd::{add_scaled, dot, scale};

/// The steps whose curvature is remembered.
const HISTORY: usize = 12;
/// A step is shortened if the slope at its end has turned upward by this share of that at its start.
const OVERSHOOT: f32 = 0.8;
/// It keeps at least this share of its length each time.
const LEAST_SHARE: f32 = 0.1;

struct Curvature {
    step: Vec<f32>,
    change: Vec<f32>,
    product: f32,
}

/// Minimises a smooth convex function of a padded row, from the origin.
pub struct Lbfgs {
    /// The best point so far, and its gradient.
    pub point: Vec<f32>,
    gradient: Vec<f32>,
    /// The step being tried.
    step: Vec<f32>,
    history: VecDeque<Curvature>,
    /// The inverse curvature of each coordinate, up to a common factor.
    preconditioner: Vec<f32>,
}

impl Lbfgs {
    /// The most memory of a solver for a point of this length: its own four rows, and its history.
    pub fn bytes(len: usize) -> usize {
        (4 + 2 * HISTORY) * len * size_of::<f32>()
    }

    pub fn new(start: Vec<f32>, preconditioner: Vec<f32>) -> Self {
        let zeros = vec![0.0; start.len()];
        Self {
            point: start,
            gradient: zeros.clone(),
            step: zeros,
            history: VecDeque::new(),
            preconditioner,
        }
    }

    /// Writes the point whose gradient is wanted next.
    pub fn trial(&self, point: &mut [f32]) {
        point.copy_from_slice(&self.point);
        add_scaled(point, 1.0, &self.step);
    }

    /// Takes the gradient at the trial point.
    pub fn advance(&mut self, gradient: &[f32]) {
        // On a convex function the slope along the step tells an overshoot, and unlike the value
        // it stays accurate in single precision near the minimum.
        let before = dot(&self.gradient, &self.step);
        let after = dot(gradient, &self.step);
        if after > -OVERSHOOT * before && before < 0.0 {
            return scale(&mut self.step, (before / (before - after)).max(LEAST_SHARE));
        }
        add_scaled(&mut self.point, 1.0, &self.step);
        if after > before {
            let change = gradient
                .iter()
                .zip(&self.gradient)
                .map(|(new, old)| new - old)
                .collect();
            self.history.truncate(HISTORY - 1);
            self.history.push_front(Curvature {
                step: self.step.clone(),
                change,
                product: after - before,
            });
        }
        self.gradient.copy_from_slice(gradient);
        self.choose_step();
    }

    /// Twice the decrease that the next step expects.
    pub fn expected_gain(&self) -> f32 {
        -dot(&self.gradient, &self.step)
    }

    fn choose_step(&mut self) {
        let step = &mut self.step;
        step.copy_from_slice(&self.gradient);
        scale(step, -1.0);
        let mut shares = [0.0; HISTORY];
        for (pair, share) in self.history.iter().zip(&mut shares) {
            *share = dot(&pair.step, step) / pair.product;
            add_scaled(step, -*share, &pair.change);
        }
        let factor = self.history.front().map_or(1.0, |pair| {
            pair.product
                / pair
                    .change
                    .iter()
                    .zip(&self.preconditioner)
                    .map(|(change, inverse)| change * change * inverse)
                    .sum::<f32>()
        });
        step.iter_mut()
            .zip(&self.preconditioner)
            .for_each(|(step, inverse)| *step *= factor * inverse);
        for (pair, share) in self.history.iter().zip(shares).rev() {
            let correction = share - dot(&pair.change, step) / pair.product;
            add_scaled(step, correction, &pair.step);
        }
    }
}
