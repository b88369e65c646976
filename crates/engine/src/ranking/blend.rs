//! A correction to the fixed blend: a network with one hidden layer over a candidate's signals.

use crate::simd::math::rough_ln;
use crate::simd::{Pairing, View, Weights, add_combinations, pair_sums, vectorized};

pub(crate) const SIGNALS: usize = 26;

/// What is known of one candidate.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Signals {
    /// The score by the fixed blend.
    pub prior: f32,
    pub values: [f32; SIGNALS],
}

/// Like the logarithm far from zero, on either side, and straight near it.
#[inline(always)]
pub(crate) fn squash(value: f32) -> f32 {
    rough_ln(1.0 + value.abs()).copysign(value)
}

pub(crate) const HIDDEN: usize = 32;
/// The floats from one candidate's signals to the next's.
pub(crate) const STRIDE: usize = size_of::<Signals>() / size_of::<f32>();

/// All zero, it leaves the fixed blend as it is.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Blend {
    pub(crate) inputs: [[f32; HIDDEN]; SIGNALS],
    pub(crate) biases: [f32; HIDDEN],
    pub(crate) outputs: [f32; HIDDEN],
}

/// Every candidate's values, end to end, [`STRIDE`] apart.
pub(crate) fn values_of(signals: &[Signals]) -> &[f32] {
    bytemuck::cast_slice(signals).get(1..).unwrap_or_default()
}

impl Blend {
    pub const FIXED: Self = Self {
        inputs: [[0.0; HIDDEN]; SIGNALS],
        biases: [0.0; HIDDEN],
        outputs: [0.0; HIDDEN],
    };

    pub fn weights(&self) -> &[f32] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    pub(crate) fn weights_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    /// Absent unless `weights` could have come from [`Self::weights`].
    pub fn from_weights(weights: &[f32]) -> Option<Self> {
        /// Far above any fitted weight, and far below any that could overflow a score.
        const LARGEST: f32 = 1e9;
        let blend = bytemuck::try_pod_read_unaligned(bytemuck::cast_slice(weights)).ok();
        blend.filter(|_| weights.iter().all(|weight| weight.abs() < LARGEST))
    }

    /// Each candidate's hidden units, and its score.
    pub(crate) fn forward(&self, signals: &[Signals]) -> (Vec<[f32; HIDDEN]>, Vec<f32>) {
        let mut hidden = vec![self.biases; signals.len()];
        let inputs = View::new(self.inputs.as_flattened(), SIGNALS, HIDDEN, HIDDEN);
        let weights = Weights::by_output(values_of(signals), signals.len(), STRIDE);
        add_combinations(weights, inputs, hidden.as_flattened_mut(), HIDDEN);
        vectorized!(|_| for unit in hidden.as_flattened_mut() {
            *unit = if *unit > 0.0 { *unit } else { 0.0 };
        });
        let mut scores = vec![0.0; signals.len()];
        let units = View::new(hidden.as_flattened(), signals.len(), HIDDEN, HIDDEN);
        pair_sums(
            Pairing::Product,
            View::single(&self.outputs),
            units,
            &mut scores,
        );
        scores
            .iter_mut()
            .zip(signals)
            .for_each(|(score, signals)| *score += signals.prior);
        (hidden, scores)
    }

    pub(crate) fn scores(&self, signals: &[Signals]) -> Vec<f32> {
        self.forward(signals).1
    }
}
