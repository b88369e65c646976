//! The losses of one true answer's score s against the scores sⱼ of its negatives.

use crate::simd::math::{exp, sigmoid, softplus};

/// Anything below e to this power is negligible, and would lead to slow subnormal products.
const LEAST_EXPONENT: f32 = -30.0;

/// The score of a negative that is a known fact, and so no negative.
pub const MASKED: f32 = -1e30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// -ln σ(margin + s) - Σ pⱼ ln σ(-margin - sⱼ), where p = softmax(temperature * sⱼ) counts as
    /// a constant (Sun et al. 2019).
    Adversarial { margin: f32, temperature: f32 },
    /// The mean of max(0, margin + sⱼ - s) (Bordes et al. 2013).
    Margin { margin: f32 },
    /// -ln softmax(s) among s and the sⱼ.
    Softmax,
}

/// Reduces in eight lanes, so that it vectorises and yet has one fixed order.
#[inline(always)]
fn reduce(values: &[f32], start: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [start; 8];
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| combine(lanes[lane], chunk[lane]));
    }
    lanes
        .iter()
        .chain(rest)
        .fold(start, |total, &value| combine(total, value))
}

/// Sets `out` to e^(temperature * (score - best)), or zero where masked, and returns the total.
#[inline(always)]
fn exponentials(scores: &[f32], best: f32, temperature: f32, out: &mut [f32]) -> f32 {
    for (out, &score) in out.iter_mut().zip(scores) {
        *out = f32::from(score > MASKED) * exp((temperature * (score - best)).max(LEAST_EXPONENT));
    }
    reduce(out, 0.0, |a, b| a + b)
}

impl Loss {
    /// Writes the slope of the loss in each sⱼ to `slopes`, and returns its slope in s, and its value
    /// if `measured`.
    #[inline(always)]
    pub fn slopes(
        self,
        positive: f32,
        scores: &[f32],
        slopes: &mut [f32],
        measured: bool,
    ) -> (f32, f32) {
        let best = reduce(scores, MASKED, |a, b| if a > b { a } else { b });
        match self {
            Self::Adversarial {
                margin,
                temperature,
            } => {
                let share = 1.0 / exponentials(scores, best, temperature, slopes).max(1.0);
                let negatives = || {
                    slopes
                        .iter()
                        .zip(scores)
                        .map(|(weight, score)| share * weight * softplus(margin + score))
                        .sum::<f32>()
                };
                let loss = if measured {
                    softplus(-margin - positive) + negatives()
                } else {
                    0.0
                };
                slopes.iter_mut().zip(scores).for_each(|(slope, score)| {
                    *slope *= share * sigmoid((margin + score).max(LEAST_EXPONENT))
                });
                (-sigmoid((-margin - positive).max(LEAST_EXPONENT)), loss)
            }
            Self::Margin { margin } => {
                let share = 1.0
                    / scores
                        .iter()
                        .filter(|&&score| score > MASKED)
                        .count()
                        .max(1) as f32;
                slopes.iter_mut().zip(scores).for_each(|(slope, score)| {
                    *slope = share * f32::from(margin + score > positive)
                });
                let loss = if measured {
                    scores
                        .iter()
                        .map(|score| share * (margin + score - positive).max(0.0))
                        .sum()
                } else {
                    0.0
                };
                (-reduce(slopes, 0.0, |a, b| a + b), loss)
            }
            Self::Softmax => {
                let best = best.max(positive);
                let negatives = exponentials(scores, best, 1.0, slopes);
                let total = negatives + exp(positive - best);
                slopes.iter_mut().for_each(|slope| *slope *= 1.0 / total);
                (
                    -negatives / total,
                    if measured {
                        libm::logf(total) + best - positive
                    } else {
                        0.0
                    },
                )
            }
        }
    }
}
