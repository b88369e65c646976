//! The logistic loss over all pairs of a few rows.
//!
//! With s = sign * (xᵢ·xⱼ - shift), a pair's loss is w ln(1 + eˢ), and its slope in xᵢ·xⱼ is
//! gᵢⱼ = sign * w σ(s). The gradient of all the rows X is then the one product G X.

use std::ops::Range;

use crate::matrix::View;
use crate::simd::math::{sigmoid, softplus};
use crate::simd::{Weights, upper_dots, vectorized};

/// Whether a clique's pairs are pulled together or pushed apart.
#[derive(Clone, Copy)]
pub enum Force {
    Pull = -1,
    Push = 1,
}

pub struct Clique {
    size: usize,
    sign: f32,
    shift: f32,
    /// The kernel's tiles that cover the pairs i < j.
    corners: Vec<(usize, usize)>,
    dots: Vec<[f32; 8]>,
    tile_slopes: Vec<[f32; 8]>,
    /// G, with a margin for the tiles that reach past its edge.
    slopes: Vec<f32>,
}

const MARGIN: usize = 4;

impl Clique {
    pub fn new(size: usize, force: Force, shift: f32) -> Self {
        let corners: Vec<_> =
            (0..size).step_by(4).flat_map(|i| (i + 1..size).step_by(2).map(move |j| (i, j))).collect();
        let dots = vec![[0.0; 8]; corners.len()];
        Self {
            size,
            sign: force as i32 as f32,
            shift,
            corners,
            tile_slopes: dots.clone(),
            dots,
            slopes: vec![0.0; (size + MARGIN).pow(2)],
        }
    }

    /// Computes G for `rows`, each pair counting `weight` times. `decay` is the diagonal of G, which
    /// adds decay/2 times each row's squared length to the loss.
    pub fn measure(&mut self, rows: View, weight: f32, decay: f32) {
        let Self { size, sign, shift, .. } = *self;
        upper_dots(rows, &self.corners, &mut self.dots);
        let (dots, tiles) = (self.dots.as_flattened(), self.tile_slopes.as_flattened_mut());
        vectorized!(|_| for (slope, dot) in tiles.iter_mut().zip(dots) {
            *slope = sign * weight * sigmoid(sign * (dot - shift));
        });
        let (slopes, step) = (&mut self.slopes[..], size + MARGIN);
        for (&(i, j), tile) in self.corners.iter().zip(&self.tile_slopes) {
            let below = &mut slopes[j * step + i..][..step + 4];
            below[..4].copy_from_slice(&tile[..4]);
            below[step..].copy_from_slice(&tile[4..]);
            for m in 0..4 {
                slopes[(i + m) * step + j..][..2].copy_from_slice(&[tile[m], tile[4 + m]]);
            }
        }
        (0..size).for_each(|i| slopes[i * (step + 1)] = decay);
    }

    /// Takes the pairs between the rows of `part` and all later rows out of G.
    pub fn detach(&mut self, part: Range<usize>) {
        let step = self.size + MARGIN;
        for later in part.end..self.size {
            for row in part.clone() {
                self.slopes[row * step + later] = 0.0;
                self.slopes[later * step + row] = 0.0;
            }
        }
    }

    pub fn slopes(&self) -> Weights<'_> {
        Weights::by_output(&self.slopes, self.size, self.size + MARGIN)
    }

    /// The unweighted loss of those measured pairs i < j that `counts` accepts.
    pub fn loss(&self, counts: impl Fn(usize, usize) -> bool) -> f64 {
        let tiles = self.corners.iter().zip(&self.dots);
        let pairs = tiles.flat_map(|(&(i, j), dots)| {
            dots.iter().enumerate().map(move |(slot, dot)| (i + slot % 4, j + slot / 4, dot))
        });
        let counted = pairs.filter(|&(i, j, _)| i < j && j < self.size && counts(i, j));
        counted.map(|(_, _, dot)| f64::from(softplus(self.sign * (dot - self.shift)))).sum()
    }
}
