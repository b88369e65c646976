//! The logistic loss over all pairs of a few rows.
//!
//! With s = sign * (xᵢ·xⱼ - shift), a pair's loss is w ln(1 + eˢ), and its slope in xᵢ·xⱼ is
//! gᵢⱼ = sign * w σ(s). The gradient of all the rows X is then the one product G X.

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
    /// Each pair, and its place in the flattened `dots`.
    pairs: Vec<[u32; 3]>,
    dots: Vec<[f32; 8]>,
    chances: Vec<f32>,
    slopes: Vec<f32>,
}

impl Clique {
    pub fn new(size: usize, force: Force, shift: f32) -> Self {
        let corners: Vec<_> = (0..size).step_by(4).flat_map(|i| (i + 1..size).step_by(2).map(move |j| (i, j))).collect();
        let pairs = (0..corners.len() * 8)
            .map(|slot| [corners[slot / 8].0 + slot % 8 / 2, corners[slot / 8].1 + slot % 2, slot])
            .filter(|&[i, j, _]| i < j && j < size)
            .map(|pair| pair.map(|index| index as u32))
            .collect();
        let (dots, chances) = (vec![[0.0; 8]; corners.len()], vec![0.0; corners.len() * 8]);
        Self { size, sign: force as i32 as f32, shift, corners, pairs, dots, chances, slopes: vec![0.0; size * size] }
    }

    /// The matrix G for `rows`, where pair (i, j) counts `weight(i, j)` times. `decay` is the
    /// diagonal of G, which adds decay/2 times each row's squared length to the loss.
    #[inline(always)]
    pub fn slopes(&mut self, rows: View, decay: f32, weight: impl Fn(usize, usize) -> f32) -> Weights<'_> {
        let Self { size, sign, shift, .. } = *self;
        upper_dots(rows, &self.corners, &mut self.dots);
        let (dots, chances) = (self.dots.as_flattened(), &mut self.chances[..]);
        vectorized!(|_| for (chance, dot) in chances.iter_mut().zip(dots) {
            *chance = sign * sigmoid(sign * (dot - shift));
        });
        let slopes = &mut self.slopes[..];
        for &[i, j, slot] in &self.pairs {
            let (i, j) = (i as usize, j as usize);
            let slope = weight(i, j) * self.chances[slot as usize];
            slopes[i * size + j] = slope;
            slopes[j * size + i] = slope;
        }
        slopes.iter_mut().step_by(size + 1).for_each(|slope| *slope = decay);
        Weights::by_output(slopes, size, size)
    }

    /// The loss of the pairs last given to [`Self::slopes`].
    pub fn loss(&self, weight: impl Fn(usize, usize) -> f32) -> f64 {
        let dots = self.dots.as_flattened();
        let loss = |&[i, j, slot]: &[u32; 3]| weight(i as usize, j as usize) * softplus(self.sign * (dots[slot as usize] - self.shift));
        self.pairs.iter().map(|pair| f64::from(loss(pair))).sum()
    }
}
