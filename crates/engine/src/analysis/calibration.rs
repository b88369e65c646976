//! From a classifier's logits to probabilities that come true as often as they say.
//!
//! A penalised fit is too timid on few labels, and leans on the commonest. So a class's logit z becomes
//! a z + b π + c, where π is the log-odds of its frequency. All classes share the three numbers, which
//! a few held-out rows are then enough to fit. Exclusive classes go through a softmax, others a sigmoid.

use nalgebra::{Matrix3, Vector3};

use crate::simd::math::{exp, sigmoid};
use crate::{Result, Watch};

const MAX_STEPS: usize = 50;
/// A fit ends when a step would gain less than this in the summed loss.
const TOLERANCE: f64 = 1e-3;

/// A row that a fit did not see: its logits under that fit, and its true classes.
pub struct HeldOut<'a> {
    pub logits: &'a [f32],
    pub classes: &'a [u32],
}

pub struct Calibration {
    /// a, b and c.
    factors: Vector3<f64>,
    /// π for each class.
    frequencies: Vec<f32>,
    exclusive: bool,
}

/// The factors that change nothing. A fit is drawn towards them by a standard normal prior.
fn neutral() -> Vector3<f64> {
    Vector3::new(1.0, 0.0, 0.0)
}

impl Calibration {
    /// Leaves the logits as they are. `members` counts each class's rows among `rows`.
    pub fn neutral(members: &[usize], rows: usize, exclusive: bool) -> Self {
        let log_odds =
            |&members: &usize| libm::logf((members as f32 + 0.5) / ((rows - members) as f32 + 0.5));
        Self {
            factors: neutral(),
            frequencies: members.iter().map(log_odds).collect(),
            exclusive,
        }
    }

    /// Maximises the likelihood of `rows`, by Newton's method.
    pub fn fit(&mut self, rows: &[HeldOut], watch: &Watch) -> Result<()> {
        let (mut gradient, mut hessian) = self.derivatives(rows, watch)?;
        for _ in 0..MAX_STEPS {
            let Some(inverse) = hessian.try_inverse() else {
                break;
            };
            let mut step = -inverse * gradient;
            let expected_gain = -gradient.dot(&step);
            if expected_gain < TOLERANCE {
                break;
            }
            // The loss is convex, so a slope that has turned steeply upward tells an overshoot.
            let start = self.factors;
            for _ in 0..MAX_STEPS {
                let slope_before = -gradient.dot(&step);
                self.factors = start + step;
                let after = self.derivatives(rows, watch)?;
                if after.0.dot(&step) < 0.5 * slope_before {
                    (gradient, hessian) = after;
                    break;
                }
                step /= 2.0;
            }
        }
        // Labels that the vectors say nothing about must not turn the classifier on its head.
        self.factors.x = self.factors.x.max(0.0);
        Ok(())
    }

    /// The gradient and Hessian of the loss in the factors.
    fn derivatives(&self, rows: &[HeldOut], watch: &Watch) -> Result<(Vector3<f64>, Matrix3<f64>)> {
        let mut gradient = self.factors - neutral();
        let mut hessian = Matrix3::identity();
        let mut chances = Vec::new();
        for row in rows {
            watch.check()?;
            row.logits.clone_into(&mut chances);
            self.adjust(&mut chances);
            self.to_probabilities(&mut chances);
            let inputs = |class: usize| {
                Vector3::new(
                    row.logits[class].into(),
                    self.frequencies[class].into(),
                    1.0,
                )
            };
            let mut expected = Vector3::zeros();
            for (class, &chance) in chances.iter().enumerate() {
                let chance = f64::from(chance);
                let variance = if self.exclusive {
                    chance
                } else {
                    chance * (1.0 - chance)
                };
                expected += inputs(class) * chance;
                hessian += inputs(class) * inputs(class).transpose() * variance;
            }
            if self.exclusive {
                hessian -= expected * expected.transpose();
            }
            gradient += expected
                - row
                    .classes
                    .iter()
                    .map(|&class| inputs(class as usize))
                    .sum::<Vector3<f64>>();
        }
        Ok((gradient, hessian))
    }

    pub fn adjust(&self, logits: &mut [f32]) {
        let [a, b, c] = [0, 1, 2].map(|at| self.factors[at] as f32);
        for (logit, frequency) in logits.iter_mut().zip(&self.frequencies) {
            *logit = a * *logit + b * frequency + c;
        }
    }

    /// Takes adjusted logits.
    pub fn to_probabilities(&self, logits: &mut [f32]) {
        if !self.exclusive {
            return logits.iter_mut().for_each(|logit| *logit = sigmoid(*logit));
        }
        let best = logits.iter().copied().fold(f32::MIN, f32::max);
        logits
            .iter_mut()
            .for_each(|logit| *logit = exp(*logit - best));
        let total: f32 = logits.iter().sum();
        logits.iter_mut().for_each(|odds| *odds /= total);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::{Purpose, Random};

    /// The labels are drawn from logits three times those that the calibration is shown.
    #[test]
    fn a_fit_finds_the_factor_that_made_the_labels() {
        for exclusive in [true, false] {
            let mut random = Random::new(0, Purpose::Sample, 0);
            let mut draw = |_| {
                let logits = vec![0.0; 2].leak();
                random.fill(logits, 1.0);
                let mut comes_true =
                    |logit: f32| random.unit() < 1.0 / (1.0 + f64::from(-3.0 * logit).exp());
                let first = comes_true(if exclusive {
                    logits[0] - logits[1]
                } else {
                    logits[0]
                });
                let second = if exclusive {
                    !first
                } else {
                    comes_true(logits[1])
                };
                HeldOut {
                    logits,
                    classes: &[0, 1][usize::from(!first)..1 + usize::from(second)],
                }
            };
            let rows: Vec<_> = (0..20_000).map(&mut draw).collect();
            let mut calibration = Calibration::neutral(&[10_000; 2], 20_000, exclusive);
            calibration.fit(&rows, &Watch::default()).unwrap();
            assert!(
                (calibration.factors - Vector3::new(3.0, 0.0, 0.0)).amax() < 0.1,
                "{}",
                calibration.factors
            );
        }
    }
}
