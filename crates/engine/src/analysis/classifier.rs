//! The classifier that both labels rows and is measured: logistic regression, calibrated by cross-validation.

use rayon::prelude::*;

use super::calibration::{Calibration, HeldOut};
use super::labels::Labels;
use super::logistic::Logistic;
use crate::matrix::Matrix;
use crate::{Result, Watch};

const FOLDS: usize = 5;
/// Enough held-out rows for a calibration. Where fewer folds give as many, the others are not fitted.
const ENOUGH_HELD_OUT: usize = 2000;

pub struct Classifier {
    logistic: Logistic,
    calibration: Calibration,
}

fn fold_count(rows: usize) -> usize {
    (ENOUGH_HELD_OUT * FOLDS).div_ceil(rows.max(1)).min(FOLDS)
}

impl Classifier {
    /// `balanced` makes each class count as much as all the others. Its probabilities are then not
    /// meant to come true, so they are not calibrated.
    pub fn fit(vectors: &Matrix, labels: &Labels, balanced: bool, watch: &Watch) -> Result<Self> {
        let mut calibration = Calibration::neutral(&labels.class_sizes(), labels.rows.len(), labels.exclusive);
        let (logistic, held_out) = rayon::join(
            || fit_logistic(vectors, labels, balanced, watch),
            || if balanced { Ok(Vec::new()) } else { cross_validate(vectors, labels, watch) },
        );
        calibration.fit(&held_out?, watch)?;
        Ok(Self { logistic: logistic?, calibration })
    }

    /// The memory of a fit.
    pub fn bytes(rows: usize, classes: usize, dim: usize) -> u64 {
        let held_out = rows.min(rows / FOLDS + ENOUGH_HELD_OUT);
        (1 + fold_count(rows)) as u64 * Logistic::bytes(rows, classes, dim) + Matrix::bytes(held_out, classes)
    }

    /// `visit(logits)` for each row of `data`, with one logit for each class.
    pub fn logits<T: Send>(
        &self,
        data: &Matrix,
        watch: &Watch,
        visit: impl Fn(&mut [f32]) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.logistic.logits(data, watch, |_, logits| {
            self.calibration.adjust(logits);
            visit(logits)
        })
    }

    pub fn to_probabilities(&self, logits: &mut [f32]) {
        self.calibration.to_probabilities(logits);
    }
}

fn fit_logistic(vectors: &Matrix, labels: &Labels, balanced: bool, watch: &Watch) -> Result<Logistic> {
    let classes_of = |at: usize| &labels.classes[at][..];
    Logistic::fit(vectors.select(&labels.rows, watch)?, labels.class_count, classes_of, balanced, watch)
}

/// Some labelled rows, each with its logits under a fit that did not see it.
fn cross_validate<'a>(vectors: &Matrix, labels: &'a Labels, watch: &Watch) -> Result<Vec<HeldOut<'a>>> {
    let folds = labels.folds(FOLDS);
    let run_fold = |fold: usize| {
        let (held, kept): (Vec<u32>, Vec<u32>) =
            (0..labels.rows.len() as u32).partition(|&at| folds[at as usize] == Some(fold));
        if held.is_empty() {
            return Ok(Vec::new());
        }
        let logistic = fit_logistic(vectors, &labels.subset(&kept), false, watch)?;
        logistic.logits(&vectors.select(&labels.subset(&held).rows, watch)?, watch, |at, logits| HeldOut {
            logits: logits.to_vec(),
            classes: &labels.classes[held[at] as usize],
        })
    };
    let by_fold: Vec<_> = (0..fold_count(labels.rows.len())).into_par_iter().map(run_fold).collect::<Result<_>>()?;
    Ok(by_fold.into_iter().flatten().collect())
}
