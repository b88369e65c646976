//! A 16-bit copy of the rows' directions, which rules most rows out of a search.
//!
//! It has half the bytes and multiplies twice as fast. Its cosine has a known error, so a row that
//! it rules out cannot be among the best; the others are then scored exactly.

use std::sync::Arc;

use fearless_simd::{Simd, i16x32, i32x16, prelude::*};
use rayon::prelude::*;

use super::lengths::{Lengths, inverse};
use crate::matrix::Matrix;
use crate::memory::{Array, zeroed};
use crate::simd::math::nearest;
use crate::simd::{length, vectorized};
use crate::{Result, Watch};

/// Rows that lie side by side, so that each SIMD lane sums one of them.
pub const PANEL: usize = 16;
/// The length of a direction. No product of two can overflow.
const UNIT: f32 = 16_384.0;

/// Two coordinates of each row of a panel.
type Line = [[i16; 2]; PANEL];

pub struct Sketch {
    lines: Array<Line>,
    pairs: usize,
    lengths: Arc<Lengths>,
}

/// A query in the sketch's terms.
pub struct Probe {
    direction: Vec<i32>,
    length: f32,
}

#[inline(always)]
fn direction(row: &[f32], length: f32) -> impl Iterator<Item = [i16; 2]> {
    let scale = inverse(length) * UNIT;
    row.as_chunks::<2>()
        .0
        .iter()
        .map(move |pair| pair.map(|value| nearest(value * scale)))
}

impl Sketch {
    pub fn new(vectors: &Matrix, lengths: Arc<Lengths>, watch: &Watch) -> Result<Self> {
        let width = vectors.width();
        let pairs = width / 2;
        let mut lines: Array<Line> = zeroed(vectors.rows().div_ceil(PANEL) * pairs)?;
        let panels = lines
            .par_chunks_mut(pairs)
            .zip(lengths.plain.par_chunks(PANEL));
        panels
            .zip(vectors.values().par_chunks(PANEL * width))
            .try_for_each(|((panel, lengths), rows)| {
                for (lane, row) in rows.chunks(width).enumerate() {
                    panel
                        .iter_mut()
                        .zip(direction(row, lengths[lane]))
                        .for_each(|(line, pair)| line[lane] = pair);
                }
                watch.check()
            })?;
        Ok(Self {
            lines,
            pairs,
            lengths,
        })
    }

    pub fn probe(query: &[f32]) -> Probe {
        let length = length(query);
        Probe {
            direction: direction(query, length).map(bytemuck::cast).collect(),
            length,
        }
    }

    /// For each probe, and each row of `panels` that may score above `floor(probe)`, calls
    /// `offer(probe, row)`, which returns the new floor. Rows ascend for any one probe.
    pub fn screen(
        &self,
        measure: Measure,
        probes: &[Probe],
        panels: std::ops::Range<usize>,
        floors: &mut [f32],
        offer: &mut dyn FnMut(usize, usize) -> f32,
    ) {
        vectorized!(|simd| for first in (0..probes.len()).step_by(4) {
            if first + 4 <= probes.len() {
                self.screen_some::<_, 4>(
                    simd,
                    measure,
                    (probes, first),
                    panels.clone(),
                    floors,
                    offer,
                );
            } else {
                for probe in first..probes.len() {
                    self.screen_some::<_, 1>(
                        simd,
                        measure,
                        (probes, probe),
                        panels.clone(),
                        floors,
                        offer,
                    );
                }
            }
        });
    }

    #[inline(always)]
    fn screen_some<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        measure: Measure,
        (probes, first): (&[Probe], usize),
        panels: std::ops::Range<usize>,
        floors: &mut [f32],
        offer: &mut dyn FnMut(usize, usize) -> f32,
    ) {
        // Rounding moves each direction by at most half a unit in each coordinate. The rest covers
        // the rounding of the exact score itself.
        let dim = 2.0 * self.pairs as f32;
        let slack = 1e-5 + dim * 2.5e-7;
        let error = (dim.sqrt() * 1.01 + 1.0) / UNIT + slack;
        let directions: [&[i32]; COUNT] =
            std::array::from_fn(|at| &probes[first + at].direction[..self.pairs]);
        for panel in panels {
            let lines = &self.lines[panel * self.pairs..][..self.pairs];
            let mut sums = [i32x16::splat(simd, 0); COUNT];
            for pair in 0..self.pairs {
                let line = i16x32::from_slice(simd, lines[pair].as_flattened());
                for at in 0..COUNT {
                    sums[at] += line.pairwise_dot_product(
                        i32x16::splat(simd, directions[at][pair]).bitcast::<i16x32<S>>(),
                    );
                }
            }
            let lengths = fearless_simd::f32x16::from_slice(
                simd,
                &self.lengths.plain[panel * PANEL..][..PANEL],
            );
            for (probe, sums) in (first..).zip(sums) {
                let floor = floors[probe];
                let own = probes[probe].length;
                let cosine =
                    sums.to_float::<fearless_simd::f32x16<S>>() * (1.0 / (UNIT * UNIT)) + error;
                let mut open = match measure {
                    Measure::Cosine => cosine.simd_ge(floor),
                    Measure::Product => (cosine * lengths * own).simd_ge(floor),
                    Measure::Distance => ((lengths * lengths + own * own) * (1.0 - slack)
                        - cosine * lengths * (2.0 * own))
                        .simd_le(floor * floor),
                }
                .to_bitmask();
                while open != 0 {
                    floors[probe] = offer(probe, panel * PANEL + open.trailing_zeros() as usize);
                    open &= open - 1;
                }
            }
        }
    }
}

/// What a search scores by.
#[derive(Clone, Copy)]
pub enum Measure {
    Cosine,
    Product,
    /// Minus the Euclidean distance.
    Distance,
}
