//! Labelling rows from their vectors, and measuring how well that works.

use rayon::prelude::*;

use super::classifier::Classifier;
use super::labels::Labels;
use crate::matrix::Matrix;
use crate::memory::{Buffer, check_room};
use crate::runtime::random::{Purpose, Random};
use crate::{Error, Result, Watch};

/// Splits side by side hide each other's serial steps, at the cost of their memory.
const SPLITS_AT_ONCE: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Scores {
    pub micro_f1: f64,
    pub macro_f1: f64,
    /// The mean over the classes that have held-out members and non-members, if any has.
    pub auc: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Protocol {
    pub train_fraction: f64,
    pub splits: u64,
    pub balanced: bool,
    pub seed: u64,
}

/// Classes from the most likely down, ties by class.
fn ranked(logits: &[f32], count: usize) -> Vec<u32> {
    let mut order: Vec<u32> = (0..logits.len() as u32).collect();
    let likelier = |a: &u32, b: &u32| {
        logits[*b as usize]
            .total_cmp(&logits[*a as usize])
            .then(a.cmp(b))
    };
    if count < order.len() {
        order.select_nth_unstable_by(count, likelier);
        order.truncate(count);
    }
    order.sort_unstable_by(likelier);
    order
}

/// The `k` likeliest classes of each of `rows`, with their probabilities, row after row. Where no labelled row has
/// two classes, a row's probabilities sum to 1.
pub fn classify(
    vectors: &Matrix,
    labels: &Labels,
    rows: &[u32],
    k: usize,
    balanced: bool,
    watch: &Watch,
) -> Result<Buffer<(u32, f32)>> {
    check_room(
        Matrix::<f32>::bytes(rows.len(), vectors.dim()) + rows.len() * k * size_of::<(u32, f32)>(),
    )?;
    let classifier = Classifier::fit(vectors, labels, balanced, watch)?;
    classifier.apply(
        &vectors.select(rows, watch)?,
        k,
        watch,
        |logits, guesses| {
            let likeliest = ranked(logits, k);
            classifier.to_probabilities(logits);
            guesses
                .iter_mut()
                .zip(likeliest)
                .for_each(|(guess, class)| *guess = (class, logits[class as usize]));
        },
    )
}

/// DeepWalk's protocol: each held-out row is given as many classes as it truly has.
pub fn evaluate(
    vectors: &Matrix,
    labels: &Labels,
    protocol: Protocol,
    watch: &Watch,
) -> Result<Scores> {
    let run_split = |split: u64| {
        watch.report(split as f32 / protocol.splits as f32);
        let (train, test) = labels.split(
            protocol.train_fraction,
            &mut Random::new(protocol.seed, Purpose::Split, split),
        )?;
        if test.rows.is_empty() {
            return Err(Error::Input(
                "no key can be held out, because no label is on two keys".into(),
            ));
        }
        let classifier = Classifier::fit(vectors, &train, protocol.balanced, watch)?;
        let held_out = vectors.select(&test.rows, watch)?;
        let logits = classifier.apply(&held_out, labels.class_count, watch, |logits, out| {
            out.copy_from_slice(logits)
        })?;
        Ok(score(&logits, &test))
    };
    let mut splits = Vec::new();
    for first in (0..protocol.splits).step_by(SPLITS_AT_ONCE) {
        splits.extend(
            (first..protocol.splits.min(first + SPLITS_AT_ONCE as u64))
                .into_par_iter()
                .map(run_split)
                .collect::<Result<Vec<_>>>()?,
        );
    }
    Ok(Scores {
        micro_f1: mean(splits.iter().map(|scores| scores.micro_f1)).unwrap_or(0.0),
        macro_f1: mean(splits.iter().map(|scores| scores.macro_f1)).unwrap_or(0.0),
        auc: mean(splits.iter().filter_map(|scores| scores.auc)),
    })
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

fn score(logits: &[f32], labels: &Labels) -> Scores {
    let classes = labels.class_count;
    let rows = || {
        logits
            .chunks(classes)
            .enumerate()
            .map(|(position, logits)| (logits, labels.classes_at(position)))
    };
    // F1 is twice the hits over the predictions plus the true members.
    let mut hits = vec![0.0; classes];
    let mut claims = vec![0.0; classes];
    for (logits, truth) in rows() {
        truth
            .iter()
            .for_each(|&class| claims[class as usize] += 1.0);
        for class in ranked(logits, truth.len()) {
            claims[class as usize] += 1.0;
            hits[class as usize] += f64::from(truth.contains(&class));
        }
    }
    let class_auc = |class: usize| {
        let side = |member: bool| {
            rows()
                .filter(|(_, truth)| truth.contains(&(class as u32)) == member)
                .map(|(logits, _)| logits[class])
                .collect()
        };
        auc(side(true), side(false))
    };
    let aucs: Vec<f64> = (0..classes).into_par_iter().filter_map(class_auc).collect();
    // As in scikit-learn, a class that is neither held out nor predicted scores 0.
    let class_f1 = hits
        .iter()
        .zip(&claims)
        .map(|(hits, claims)| 2.0 * hits / f64::max(*claims, 1.0));
    Scores {
        micro_f1: 2.0 * hits.iter().sum::<f64>() / claims.iter().sum::<f64>(),
        macro_f1: mean(class_f1).unwrap_or(0.0),
        auc: mean(aucs.into_iter()),
    }
}

/// The chance that a positive scores above a negative, with a tie as half.
pub fn auc(mut positives: Vec<f32>, negatives: Vec<f32>) -> Option<f64> {
    positives.sort_unstable_by(f32::total_cmp);
    let beaten = |negative: &f32| {
        let below = positives.partition_point(|positive| positive < negative);
        let not_above = if positives.get(below) == Some(negative) {
            positives.partition_point(|positive| positive <= negative)
        } else {
            below
        };
        1.0 - (not_above + below) as f64 / (2 * positives.len()) as f64
    };
    mean(negatives.iter().map(beaten)).filter(|_| !positives.is_empty())
}
