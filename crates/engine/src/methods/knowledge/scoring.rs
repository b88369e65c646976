//! All that differs between the ways to score a triple.

use super::layout::Layout;
use super::triple::{Shape, Side};
use crate::simd::Pairing;
use crate::training::loss::Loss;

/// The default dim, at which the default rates were chosen.
pub const USUAL_DIM: usize = 256;

/// A scoring turns an entity and a relation into a *query* vector, and scores an answer by a [`Pairing`]
/// of the two. Training, scoring and ranking all go through that. Every row is a padded working row.
pub trait Scoring: Send + Sync {
    fn layout(&self) -> Layout;

    fn pairing(&self) -> Pairing;

    fn query(&self, side: Side, anchor: &[f32], relation: &[f32], query: &mut [f32]);

    /// Adds what a query's gradient gives to those of `[anchor, relation]`.
    fn through_query(
        &self,
        side: Side,
        gradient: &[f32],
        inputs: [&[f32]; 2],
        outputs: [&mut [f32]; 2],
    );

    /// Whether a relation has a second vector, with which its heads are asked for.
    fn is_reciprocal(&self) -> bool {
        false
    }

    /// Turns a relation's freely trained row into the one that queries take, and that is stored.
    fn constrain_relation(&self, _row: &mut [f32]) {}

    /// Turns a gradient for the constrained relation into one for the `free` row.
    fn through_constraint(&self, _gradient: &mut [f32], _free: &[f32]) {}

    /// Adds the gradient of `strength` times the row's penalty, if the scoring has one.
    fn add_penalty_gradient(&self, _gradient: &mut [f32], _strength: f32, _row: &[f32]) {}

    /// The settings that suit a graph of this shape.
    fn advice(&self, shape: Shape, dim: usize) -> Advice;
}

/// Default settings. They were chosen on validation splits.
#[derive(Clone, Copy)]
pub struct Advice {
    pub loss: Loss,
    pub negatives: usize,
    pub learning_rate: f32,
    pub regularization: f32,
}

/// How many times narrower than usual a vector is. A coordinate's step follows a coordinate's size: this,
/// where a distance adds the coordinates, and its square root where it adds their squares.
pub fn narrowness(dim: usize) -> f32 {
    USUAL_DIM as f32 / dim as f32
}

impl Advice {
    /// For a score that is minus a sum of distances, one for each coordinate.
    pub fn for_summed_distances(shape: Shape, dim: usize) -> Self {
        // Each relation needs a direction of its own, so more of them need more room.
        let margin = (4.0 + (shape.relations as f32).sqrt() / 3.5).min(16.0);
        Self {
            loss: Loss::Adversarial {
                margin,
                temperature: 1.5,
            },
            negatives: 64,
            learning_rate: 0.12 * narrowness(dim),
            regularization: 0.0,
        }
    }
}
