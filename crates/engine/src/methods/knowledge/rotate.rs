//! RotatE (Sun et al. 2019): the score is -Σ |h r - t|, where each r has modulus 1.

use super::layout::{HALF, Layout, moduli, product_query, through_product_query};
use super::scoring::{Advice, Scoring};
use super::triple::{Shape, Side};
use crate::simd::{BLOCK, Pairing, vectorized};

pub struct RotatE;

impl Scoring for RotatE {
    fn layout(&self) -> Layout {
        Layout::Complex
    }

    fn pairing(&self) -> Pairing {
        Pairing::Modulus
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

    /// Scales each complex number to modulus 1.
    fn constrain_relation(&self, row: &mut [f32]) {
        vectorized!(|_| for block in row.as_chunks_mut::<BLOCK>().0 {
            let moduli = moduli(block);
            (0..BLOCK).for_each(|at| block[at] /= moduli[at % HALF]);
        });
    }

    /// Keeps the gradient's part along the circle, over the radius.
    fn through_constraint(&self, gradient: &mut [f32], free: &[f32]) {
        let blocks = gradient
            .as_chunks_mut::<BLOCK>()
            .0
            .iter_mut()
            .zip(free.as_chunks::<BLOCK>().0);
        vectorized!(|_| for (gradient, &free) in blocks {
            let moduli = moduli(&free);
            for at in 0..HALF {
                let cosine = free[at] / moduli[at];
                let sine = free[at + HALF] / moduli[at];
                let along = (gradient[at + HALF] * cosine - gradient[at] * sine) / moduli[at];
                gradient[at] = -along * sine;
                gradient[at + HALF] = along * cosine;
            }
        });
    }

    fn advice(&self, shape: Shape, dim: usize) -> Advice {
        Advice::for_summed_distances(shape, dim)
    }
}
