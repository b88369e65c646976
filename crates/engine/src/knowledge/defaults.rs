//! Settings that follow from a graph's size. They were chosen on validation splits.

use super::{Loss, Method, Options, Shape};

const DIM: usize = 256;

impl Method {
    pub fn default_loss(self, shape: Shape) -> Loss {
        // Each relation needs a direction of its own, so more of them need more room.
        let margin = (4.0 + (shape.relations as f32).sqrt() / 3.5).min(16.0);
        match self {
            Self::TransEL1 | Self::RotatE => Loss::Adversarial { margin, temperature: 1.5 },
            Self::TransEL2 => Loss::Adversarial { margin: margin / 2.0, temperature: 3.0 },
            Self::ComplEx => Loss::Softmax,
        }
    }

    /// The margin for entities of length 1.
    pub fn default_unit_margin(self) -> f32 {
        if self == Self::TransEL1 { 4.0 } else { 0.5 }
    }
}

impl Options {
    pub fn defaults(method: Method, loss: Loss, shape: Shape, dim: Option<usize>) -> Self {
        let dim = dim.unwrap_or(DIM);
        // The work grows with the square root of the triples: a small graph needs many passes to
        // get enough steps.
        let epochs = (13_000 / shape.triples.isqrt().max(1) as u64).clamp(10, 1000);
        // A coordinate's step follows a coordinate's size: 1/dim where a distance adds the
        // coordinates, and 1/√dim where it adds their squares.
        let narrowness = DIM as f32 / dim as f32;
        let (negatives, learning_rate, regularization) = match (method, loss) {
            (_, Loss::Margin { .. }) => (64, 0.05 * narrowness.sqrt(), 0.0),
            (Method::TransEL1 | Method::RotatE, _) => (64, 0.12 * narrowness, 0.0),
            (Method::TransEL2, _) => (64, 0.12 * narrowness.sqrt(), 0.0),
            (Method::ComplEx, _) => (128, 0.5 * narrowness.sqrt(), 0.08),
        };
        Self { method, loss, dim, epochs, negatives, learning_rate, regularization, seed: 0 }
    }
}
