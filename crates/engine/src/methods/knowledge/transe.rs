//! TransE (Bordes et al. 2013): the score is -‖h + r - t‖.

use super::layout::Layout;
use super::scoring::{Advice, Scoring, narrowness};
use super::triple::{Shape, Side};
use crate::simd::{Pairing, add_scaled, vectorized};
use crate::training::loss::Loss;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Norm {
    L1,
    L2,
}

#[derive(Clone, Copy)]
pub struct TransE {
    pub norm: Norm,
    /// Whether to advise the paper's own loss, with entities of length 1.
    pub margin_loss: bool,
}

impl Scoring for TransE {
    fn layout(&self) -> Layout {
        Layout::Real
    }

    fn pairing(&self) -> Pairing {
        match self.norm {
            Norm::L1 => Pairing::AbsoluteDifference,
            Norm::L2 => Pairing::SquaredDifference,
        }
    }

    fn query(&self, side: Side, anchor: &[f32], relation: &[f32], query: &mut [f32]) {
        vectorized!(|_| for (query, (anchor, relation)) in
            query.iter_mut().zip(anchor.iter().zip(relation))
        {
            *query = anchor + side.sign() * relation;
        });
    }

    fn through_query(
        &self,
        side: Side,
        gradient: &[f32],
        _: [&[f32]; 2],
        [anchor, relation]: [&mut [f32]; 2],
    ) {
        vectorized!(|_| {
            add_scaled(anchor, 1.0, gradient);
            add_scaled(relation, side.sign(), gradient);
        });
    }

    fn advice(&self, shape: Shape, dim: usize) -> Advice {
        let summed = Advice::for_summed_distances(shape, dim);
        let (loss, rate) = match (self.margin_loss, self.norm, summed.loss) {
            (true, Norm::L1, _) => (Loss::Margin { margin: 4.0 }, 0.05),
            (true, Norm::L2, _) => (Loss::Margin { margin: 0.5 }, 0.05),
            (
                false,
                Norm::L2,
                Loss::Adversarial {
                    margin,
                    temperature,
                },
            ) => (
                Loss::Adversarial {
                    margin: margin / 2.0,
                    temperature: 2.0 * temperature,
                },
                0.12,
            ),
            _ => return summed,
        };
        Advice {
            loss,
            learning_rate: rate * narrowness(dim).sqrt(),
            ..summed
        }
    }
}
