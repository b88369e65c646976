//! How a knowledge graph is trained, whatever its scoring.

use super::triple::Shape;
use crate::simd::Pairing;
use crate::training::loss::Loss;

#[derive(Clone, Copy, Debug)]
pub struct KnowledgeSettings {
    pub loss: Loss,
    /// Floats in a vector: even, for a complex layout.
    pub dim: usize,
    pub epochs: u64,
    pub negatives: usize,
    pub learning_rate: f32,
    pub regularization: f32,
    pub seed: u64,
}

/// The work grows with the square root of the triples: a small graph needs many passes to get enough steps.
pub fn default_epochs(shape: Shape) -> u64 {
    const WORK: u64 = 13_000;
    (WORK / shape.triples.isqrt().max(1) as u64).clamp(10, 1000)
}

impl KnowledgeSettings {
    /// How far from zero a coordinate starts. Under a margin, a random triple then lies a little beyond it.
    pub(super) fn radius(&self, pairing: Pairing) -> f32 {
        const BEYOND: f32 = 2.0;
        let dim = self.dim as f32;
        match (self.loss, pairing) {
            (Loss::Adversarial { margin, .. }, Pairing::SquaredDifference) => {
                (margin + BEYOND) / dim.sqrt()
            }
            (Loss::Adversarial { margin, .. }, _) => (margin + BEYOND) / dim,
            _ => 1.0 / dim.sqrt(),
        }
    }
}
