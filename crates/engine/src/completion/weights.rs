//! All that is fitted on held-out facts.

use crate::ranking::{Blend, Signals};

/// The first signals, of which each step has a linear blend of its own: the vectors, path rules,
/// constant rules, the answer's frequency, and a constant.
pub const LINEAR: usize = 5;
pub type Linear = [f32; LINEAR];
pub const USUAL_LINEAR: Linear = [0.8, 0.5, 0.2, 0.05, -0.8];

#[derive(Clone)]
pub struct Weights {
    /// From a blended score, the logarithm of one more than the number of known answers, and 1, to log-odds.
    pub(super) calibration: [f32; 3],
    pub(super) blend: Blend,
    pub(super) by_step: Vec<Linear>,
}

pub fn linear_score(linear: &Linear, signals: &Signals) -> f32 {
    linear
        .iter()
        .zip(signals.values)
        .map(|(weight, value)| weight * value)
        .sum()
}

impl Weights {
    pub(super) fn usual(relations: usize) -> Self {
        Self {
            calibration: [1.0, 0.0, 0.0],
            blend: Blend::FIXED,
            by_step: vec![USUAL_LINEAR; 2 * relations],
        }
    }

    /// How many numbers stand for a model's weights.
    pub fn count(relations: usize) -> usize {
        3 + Blend::FIXED.weights().len() + 2 * relations * LINEAR
    }

    pub fn numbers(&self) -> impl Iterator<Item = f32> {
        let parts = [
            &self.calibration[..],
            self.blend.weights(),
            self.by_step.as_flattened(),
        ];
        parts.into_iter().flatten().copied()
    }

    /// Absent unless `numbers` could have come from [`Self::numbers`].
    pub fn from_numbers(numbers: &[f32]) -> Option<Self> {
        let (&calibration, rest) = numbers.split_first_chunk()?;
        let (blend, by_step) = rest.split_at_checked(Blend::FIXED.weights().len())?;
        let weights = Self {
            calibration,
            blend: Blend::from_weights(blend)?,
            by_step: by_step.as_chunks().0.to_vec(),
        };
        numbers
            .iter()
            .all(|number| number.is_finite())
            .then_some(weights)
    }

    /// For other relations, each with its row among these if it has one.
    pub(super) fn renumbered(&self, rows: &[Option<u32>]) -> Self {
        let of_relation = |row: &Option<u32>| {
            [0, 1].map(|side| row.map_or(USUAL_LINEAR, |row| self.by_step[2 * row as usize + side]))
        };
        Self {
            by_step: rows.iter().flat_map(of_relation).collect(),
            ..*self
        }
    }
}
