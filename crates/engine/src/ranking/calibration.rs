//! From scores to probabilities.

use nalgebra::{DMatrix, DVector};

use crate::simd::math::sigmoid;

pub struct Example<const N: usize> {
    pub inputs: [f32; N],
    pub is_true: bool,
    pub weight: f32,
}

/// Logistic regression with a slight pull towards `start`. The first input is a score, whose order it never reverses.
pub fn calibrate<const N: usize>(examples: &[Example<N>], start: [f32; N]) -> [f32; N] {
    const STEPS: usize = 200;
    /// The logistic function's greatest slope. Steps that assume it cannot overshoot.
    const CURVATURE: f32 = 0.25;
    const LEAST_SLOPE: f32 = 0.05;
    let sum = |term: &dyn Fn(&Example<N>) -> f32| {
        examples
            .iter()
            .map(|example| f64::from(example.weight * term(example)))
            .sum::<f64>()
    };
    let curvatures = DMatrix::from_fn(N, N, |a, b| {
        sum(&|example| CURVATURE * example.inputs[a] * example.inputs[b])
    });
    let Some(solver) = (curvatures + DMatrix::identity(N, N)).cholesky() else {
        return start;
    };

    let mut weights = start;
    for _ in 0..STEPS {
        let mut gradient = DVector::from_fn(N, |at, _| f64::from(weights[at] - start[at]));
        for example in examples {
            let logit = example
                .inputs
                .iter()
                .zip(weights)
                .map(|(input, weight)| input * weight)
                .sum();
            let error = example.weight * (sigmoid(logit) - f32::from(u8::from(example.is_true)));
            (0..N).for_each(|at| gradient[at] += f64::from(error * example.inputs[at]));
        }
        solver.solve_mut(&mut gradient);
        (0..N).for_each(|at| weights[at] -= gradient[at] as f32);
        weights[0] = weights[0].max(LEAST_SLOPE);
    }
    weights
}
