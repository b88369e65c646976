//! The classifier that both labels rows and is measured: logistic regression, calibrated by cross-validation.

use rayon::prelude::*;

use super::calibration::{Calibration, HeldOut};
use super::labels::Labels;
use super::logistic::Logistic;
use crate::matrix::Matrix;
use crate::memory::Buffer;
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
        let mut calibration =
            Calibration::neutral(&labels.class_sizes(), labels.rows.len(), labels.exclusive);
        let (logistic, held_out) = rayon::join(
            || fit_logistic(vectors, labels, balanced, watch),
            || {
                if balanced {
                    Ok(Vec::new())
                } else {
                    cross_validate(vectors, labels, watch)
                }
            },
        );
        let folds = held_out?;
        calibration.fit(&Buffer::collect(folds.iter().flat_map(Fold::rows))?, watch)?;
        Ok(Self {
            logistic: logistic?,
            calibration,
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
        self.logistic.apply(data, each, watch, |logits, out| {
            self.calibration.adjust(logits);
            visit(logits, out);
        })
    }

    pub fn to_probabilities(&self, logits: &mut [f32]) {
        self.calibration.to_probabilities(logits);
    }
}

fn fit_logistic(
    vectors: &Matrix,
    labels: &Labels,
    balanced: bool,
    watch: &Watch,
) -> Result<Logistic> {
    let classes_at = |position: usize| labels.classes_at(position);
    Logistic::fit(
        vectors.select(&labels.rows, watch)?,
        labels.class_count,
        classes_at,
        balanced,
        watch,
    )
}

/// Some labelled rows, and their logits under a fit that did not see them.
struct Fold {
    labels: Labels,
    logits: Buffer<f32>,
}

impl Fold {
    fn rows(&self) -> impl Iterator<Item = HeldOut<'_>> {
        let by_row = self.logits.chunks(self.labels.class_count).enumerate();
        by_row.map(|(position, logits)| HeldOut {
            logits,
            classes: self.labels.classes_at(position),
        })
    }
}

fn cross_validate(vectors: &Matrix, labels: &Labels, watch: &Watch) -> Result<Vec<Fold>> {
    let folds = labels.folds(FOLDS)?;
    let run_fold = |fold: u8| {
        let is_held = |position: &u32| folds[*position as usize] == Some(fold);
        let positions = 0..labels.rows.len() as u32;
        let held = labels.subset(positions.clone().filter(is_held))?;
        let kept = labels.subset(positions.filter(|position| !is_held(position)))?;
        let logistic = fit_logistic(vectors, &kept, false, watch)?;
        Ok(Fold {
            logits: logistic.logits(&vectors.select(&held.rows, watch)?, watch)?,
            labels: held,
        })
    };
    let wanted: Vec<u8> = (0..fold_count(labels.rows.len()) as u8)
        .filter(|&fold| folds.contains(&Some(fold)))
        .collect();
    wanted.into_par_iter().map(run_fold).collect()
}
