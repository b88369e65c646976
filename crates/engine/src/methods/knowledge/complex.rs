//! ComplEx (Trouillon et al. 2016): the score is Σ Re(h r t̄), with an r for each side (Lacroix et al. 2018).

use super::layout::{HALF, Layout, moduli, product_query, through_product_query};
use super::scoring::{Advice, Scoring, narrowness};
use super::triple::{Shape, Side};
use crate::simd::{BLOCK, Pairing, vectorized};
use crate::training::loss::Loss;

pub struct ComplEx;

impl Scoring for ComplEx {
    fn layout(&self) -> Layout {
        Layout::Complex
    }

    fn pairing(&self) -> Pairing {
        Pairing::Product
    }

    fn is_reciprocal(&self) -> bool {
        true
    }

    fn query(&self, side: Side, anchor: &[f32], relation: &[f32], query: &mut [f32]) {
        product_query(side, anchor, relation, query);
    }

    fn through_query(
        &self,
        side: Side,
        gradient: &[f32],
        inputs: [&[f32]; 2],
        outputs: [&mut [f32]; 2],
    ) {
        through_product_query(side, gradient, inputs, outputs);
    }

    /// The penalty is the sum of the cubed moduli (N3, Lacroix et al. 2018).
    fn add_penalty_gradient(&self, gradient: &mut [f32], strength: f32, row: &[f32]) {
        let blocks = gradient
            .as_chunks_mut::<BLOCK>()
            .0
            .iter_mut()
            .zip(row.as_chunks::<BLOCK>().0);
        vectorized!(|_| for (gradient, &row) in blocks {
            let moduli = moduli(&row);
            (0..BLOCK).for_each(|at| gradient[at] += 3.0 * strength * moduli[at % HALF] * row[at]);
        });
    }

    fn advice(&self, _: Shape, dim: usize) -> Advice {
        Advice {
            loss: Loss::Softmax,
            negatives: 256,
            learning_rate: 0.7 * narrowness(dim).sqrt(),
            regularization: 0.08,
        }
    }
}
