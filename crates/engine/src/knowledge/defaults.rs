//! Settings that follow from a graph's size. They were chosen on validation splits.

use super::{Loss, Method, Options, Shape};

impl Method {
    pub fn default_loss(self) -> Loss {
        match self {
            Self::ComplEx => Loss::Softmax,
            _ => Loss::Adversarial { margin: 7.0, temperature: 2.0 },
        }
    }

    /// The margin for entities of length 1.
    pub fn default_unit_margin(self) -> f32 {
        1.0
    }
}

impl Options {
    pub fn defaults(method: Method, loss: Loss, shape: Shape, dim: Option<usize>) -> Self {
        Self { method, loss, dim: dim.unwrap_or(256), epochs: 10, negatives: 128, learning_rate: 0.04, regularization: 0.0, seed: shape.triples as u64 }
    }
}
