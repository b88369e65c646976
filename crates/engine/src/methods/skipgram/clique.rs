//! The logistic loss over all pairs of a few rows.
//!
//! With s = sign * (xᵢ·xⱼ - shift), a pair's loss is w ln(1 + eˢ), and its slope in xᵢ·xⱼ is
//! gᵢⱼ = sign * w σ(s). The gradient of all the rows X is then the one product G X.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::settings::{SLOPE_UNIT, SkipGram};
use crate::simd::fixed::{GROUP, Group, PAIRS, Weights, all_products, symmetric};
use crate::simd::math::{falling_sigmoid, nearest, nearest_each, softplus};
use crate::simd::vectorized;

/// Whether a clique's pairs are pulled together or pushed apart.
#[derive(Clone, Copy)]
pub enum Force {
    Pull = -1,
    Push = 1,
}

pub struct Clique {
    groups: usize,
    sign: f32,
    shift: f32,
    per_product: f32,
    /// Those across groups, then those within, as the kernel gives them.
    products: Vec<f32>,
    /// The slope for each product.
    pair_slopes: Vec<i16>,
    /// G, in blocks.
    slopes: Vec<Weights>,
}

impl Clique {
    pub fn new(size: usize, force: Force, options: &SkipGram) -> Self {
        let groups = size.div_ceil(GROUP);
        Self {
            groups,
            sign: force as i32 as f32,
            shift: options.shift(),
            per_product: 1.0 / (options.unit() * options.unit()),
            products: vec![0.0; 8 * (groups * groups).next_multiple_of(2)],
            pair_slopes: vec![0; 8 * (groups * groups).next_multiple_of(2)],
            slopes: vec![Weights::default(); groups * groups],
        }
    }

    /// Where the products within groups start.
    fn within(&self) -> usize {
        8 * self.groups * (self.groups - 1)
    }

    /// Computes G for `rows`, each pair counting `weight` times. `decay` is the diagonal of G, which
    /// adds decay/2 times each row's squared length to the loss.
    pub fn measure(&mut self, rows: &[Group], weight: f32, decay: f32) {
        let Self {
            groups,
            sign,
            shift,
            per_product,
            ..
        } = *self;
        let first_within = self.within();
        let (across, within) = self.products.split_at_mut(first_within);
        all_products(
            rows,
            bytemuck::cast_slice_mut(across),
            within.as_chunks_mut().0,
        );
        let scale = -sign * LOG2_E * per_product;
        let offset = sign * LOG2_E * shift;
        let most = sign * weight * SLOPE_UNIT;
        let products = &self.products[..];
        let pair_slopes = &mut self.pair_slopes[..];
        let slopes = &mut self.slopes[..];
        vectorized!(|simd| {
            for (slopes, products) in pair_slopes
                .as_chunks_mut::<16>()
                .0
                .iter_mut()
                .zip(products.as_chunks::<16>().0)
            {
                let mut sizes = *products;
                sizes.iter_mut().for_each(|product| {
                    *product = most * falling_sigmoid(*product * scale + offset)
                });
                nearest_each(f32x16::from_slice(simd, &sizes)).store_slice(slopes);
            }
            let (across, within) = pair_slopes.split_at(first_within);
            symmetric(
                simd,
                groups,
                [across, within],
                nearest(decay * SLOPE_UNIT),
                slopes,
            );
        });
    }

    /// Takes the pairs between the rows of `part` and all later rows out of G.
    pub fn detach(&mut self, part: Range<usize>) {
        for later in part.end..self.groups * GROUP {
            for (i, j) in part.clone().flat_map(|row| [(row, later), (later, row)]) {
                self.slopes[i / GROUP * self.groups + j / GROUP][i % GROUP][j % GROUP] = 0;
            }
        }
    }

    pub fn slopes(&self) -> &[Weights] {
        &self.slopes
    }

    /// The unweighted loss of those measured pairs i < j that `counts` accepts.
    pub fn loss(&self, counts: impl Fn(usize, usize) -> bool) -> f64 {
        let firsts = (0..self.groups * GROUP).step_by(GROUP);
        let blocks = firsts
            .clone()
            .flat_map(|i| firsts.clone().filter(move |&j| i < j).map(move |j| (i, j)));
        let across = blocks
            .flat_map(|(i, j)| (0..GROUP * GROUP).map(move |at| [i + at / GROUP, j + at % GROUP]));
        let within = firsts.clone().zip(self.products[self.within()..].chunks(8));
        let within = within.flat_map(|(first, products)| {
            PAIRS
                .map(|pair| pair.map(|at| first + at))
                .into_iter()
                .zip(products)
        });
        let counted = across
            .zip(&self.products)
            .chain(within)
            .filter(|&([i, j], _)| counts(i, j));
        counted
            .map(|(_, product)| {
                f64::from(softplus(
                    self.sign * (product * self.per_product - self.shift),
                ))
            })
            .sum()
    }
}
