//! One-vs-rest logistic regression with scikit-learn's default objective: the summed log loss plus
//! half the squared weights, and a free intercept.

use rayon::prelude::*;

use super::lbfgs::Lbfgs;
use crate::linear::passes::{accumulate, centre, project_to_many};
use crate::matrix::Matrix;
use crate::memory::{Buffer, Claim};
use crate::simd::math::sigmoid;
use crate::simd::{Pairing, Weights, add_combinations, dot, pair_sums, scale, vectorized};
use crate::{Result, Watch};

const MAX_PASSES: usize = 300;
/// A fit ends when its next step would gain less than this, in the summed loss, for each member of
/// the smaller side.
const TOLERANCE: f32 = 5e-5;
/// A smaller side counts as this large there, or rounding would keep its fit from ending.
const LEAST_SIDE: f32 = 20.0;

/// The classes that each row belongs to.
pub trait Membership<'a>: Fn(usize) -> &'a [u32] + Sync {}
impl<'a, F: Fn(usize) -> &'a [u32] + Sync> Membership<'a> for F {}

pub struct Logistic {
    weights: Matrix,
    intercepts: Vec<f32>,
}

/// One class's fit. Its point is the padded weights, then a block that starts with the intercept.
struct Problem {
    class: usize,
    solver: Lbfgs,
    /// How much a member counts beside a row of another class.
    emphasis: f32,
    tolerance: f32,
    done: bool,
}

impl Logistic {
    /// With `balanced`, a class's members together count as much as all the other rows.
    pub fn fit<'a>(
        mut data: Matrix,
        classes: usize,
        classes_of: impl Membership<'a>,
        balanced: bool,
        watch: &Watch,
    ) -> Result<Self> {
        let rows = data.rows();
        let dim = data.dim();
        let width = data.width();
        let mean = centre(&mut data, watch)?;
        let spread = (0..rows)
            .map(|row| f64::from(dot(data.row(row), data.row(row))))
            .sum::<f64>()
            / rows as f64;
        // The penalty would flatten the fit to tiny vectors, such as probabilities, so they are enlarged.
        let zoom = if spread > 1e-30 && spread < 1.0 {
            spread.sqrt().recip() as f32
        } else {
            1.0
        };
        scale(data.values_mut(), zoom);
        let variance = spread as f32 * zoom * zoom / dim as f32;

        let mut members = vec![0.0f32; classes];
        (0..rows)
            .flat_map(&classes_of)
            .for_each(|&class| members[class as usize] += 1.0);
        let start = |(class, &members): (usize, &f32)| {
            let others = rows as f32 - members;
            let emphasis = if balanced && members > 0.0 && others > 0.0 {
                others / members
            } else {
                1.0
            };
            // A hundredth of a row keeps the odds of an empty side finite.
            let yes = members * emphasis + 0.01;
            let no = others + 0.01;
            let curvature = yes * no / (yes + no);
            let mut point = vec![0.0; width + crate::simd::BLOCK];
            point[width] = libm::logf(yes / no);
            let mut preconditioner = vec![1.0 / (1.0 + curvature * variance); point.len()];
            preconditioner[width] = 1.0 / curvature;
            Problem {
                class,
                solver: Lbfgs::new(point, preconditioner),
                emphasis,
                tolerance: TOLERANCE * curvature.max(LEAST_SIDE),
                done: members == 0.0 || others == 0.0,
            }
        };
        let _solvers = Claim::new(classes * Lbfgs::bytes(width + crate::simd::BLOCK))?;
        let mut problems: Vec<Problem> = members.iter().enumerate().map(start).collect();

        for _ in 0..MAX_PASSES {
            let mut open: Vec<&mut Problem> = problems
                .iter_mut()
                .filter(|problem| !problem.done)
                .collect();
            if open.is_empty() {
                break;
            }
            let gradients = gradients(&data, classes, &classes_of, &open, watch)?;
            open.par_iter_mut()
                .enumerate()
                .with_min_len(8)
                .for_each(|(at, problem)| {
                    problem.solver.advance(gradients.row(at));
                    problem.done = problem.solver.expected_gain() < problem.tolerance;
                });
        }

        let mut weights = Matrix::build(classes, dim, watch, |class, row| {
            row.copy_from_slice(&problems[class].solver.point[..dim])
        })?;
        scale(weights.values_mut(), zoom);
        let intercepts = problems
            .iter()
            .map(|problem| {
                problem.solver.point[width] - dot(weights.row(problem.class), mean.row(0))
            })
            .collect();
        Ok(Self {
            weights,
            intercepts,
        })
    }

    /// For each row of `data`, `visit(logits, out)` writes `each` results from a logit for each class.
    pub fn apply<T: Clone + Default + Send>(
        &self,
        data: &Matrix,
        each: usize,
        watch: &Watch,
        visit: impl Fn(&mut [f32], &mut [T]) + Sync,
    ) -> Result<Buffer<T>> {
        project_to_many(
            data,
            Pairing::Product,
            &self.weights,
            each,
            watch,
            |_, logits, out| {
                logits
                    .iter_mut()
                    .zip(&self.intercepts)
                    .for_each(|(logit, intercept)| *logit += intercept);
                visit(logits, out);
            },
        )
    }

    /// A logit for each class, row after row.
    pub fn logits(&self, data: &Matrix, watch: &Watch) -> Result<Buffer<f32>> {
        self.apply(data, self.intercepts.len(), watch, |logits, out| {
            out.copy_from_slice(logits)
        })
    }
}

/// The gradient of each open problem at its trial point, from one pass over the data.
fn gradients<'a>(
    data: &Matrix,
    classes: usize,
    classes_of: &impl Membership<'a>,
    open: &[&mut Problem],
    watch: &Watch,
) -> Result<Matrix> {
    let count = open.len();
    let width = data.width();
    let mut trials = Matrix::zeros(count, width + 1)?;
    let mut weights = Matrix::zeros(count, data.dim())?;
    let mut place = vec![usize::MAX; classes];
    for (at, problem) in open.iter().enumerate() {
        problem.solver.trial(trials.row_mut(at));
        weights
            .row_mut(at)
            .copy_from_slice(&trials.row(at)[..width]);
        place[problem.class] = at;
    }
    let mut sums = accumulate(
        data.rows(),
        count,
        width + 1,
        watch,
        |rows, sums, errors| {
            let chunk = data.span(rows.clone());
            let len = rows.len();
            let step = sums.width();
            errors.resize(count * len, 0.0);
            pair_sums(Pairing::Product, weights.view(), chunk, errors);
            vectorized!(
                |_| for (at, errors) in errors.chunks_exact_mut(len).enumerate() {
                    let intercept = trials.row(at)[width];
                    for error in errors {
                        *error = sigmoid(*error + intercept);
                    }
                }
            );
            for (offset, row) in rows.enumerate() {
                for at in classes_of(row)
                    .iter()
                    .map(|&class| place[class as usize])
                    .filter(|&at| at < count)
                {
                    errors[at * len + offset] =
                        open[at].emphasis * (errors[at * len + offset] - 1.0);
                }
            }
            add_combinations(
                Weights::by_output(errors, count, len),
                chunk,
                sums.values_mut(),
                step,
            );
            for (at, errors) in errors.chunks_exact(len).enumerate() {
                sums.row_mut(at)[width] += errors.iter().sum::<f32>();
            }
        },
    )?;
    (0..count).for_each(|at| crate::simd::add_scaled(sums.row_mut(at), 1.0, weights.row(at)));
    Ok(sums)
}
