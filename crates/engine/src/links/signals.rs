//! What is known of a candidate, as numbers for a blend.
//!
//! Most are *lifts*: a chance of the link, over the chance that the candidate's degree alone gives it.

use super::basket::Basket;
use super::network::Network;
use super::probe::{Affinity, Probe};
use super::tally::Paths;
use crate::matrix::Matrix;
use crate::ranking::{Signals, squash};
use crate::simd::math::ln;
use crate::simd::{dot, length, vectorized};

/// The singular vectors are also summed up to each of these, so that a blend can weigh coarse and fine ones apart.
const BANDS: [usize; 3] = [16, 64, 128];

/// A question whose paths have been followed.
pub(super) struct Evidence<'a> {
    pub network: &'a Network,
    pub vectors: &'a Matrix,
    pub affinity: Affinity,
    pub basket: &'a Basket,
    pub probe: &'a Probe,
    pub paths: &'a Paths,
}

impl Evidence<'_> {
    pub fn signals(&self, nodes: &[u32]) -> Vec<Signals> {
        let mut all: Vec<Signals> = nodes.iter().map(|&node| self.raw_signals(node)).collect();
        vectorized!(|_| for signals in &mut all {
            for value in &mut signals.values {
                *value = squash(*value);
            }
        });
        all
    }

    /// A factor on a signal moves its usual values to where [`squash`] bends. The order of the
    /// signals, and their factors, are part of a stored blend's meaning.
    fn raw_signals(&self, node: u32) -> Signals {
        /// Keeps the cube of a likeness a normal float.
        const LEAST_LIKENESS: f32 = 1e-6;
        let Self {
            network,
            basket,
            probe,
            paths,
            ..
        } = self;
        let strength = network.strengths[node as usize];
        let all_strength = network.side(basket.wants_targets).strength;
        let usual = (strength + 0.5) / all_strength;
        let two = paths.two.at(node);
        let three = paths.three.at(node);
        let vector = self.vectors.row(node as usize);
        let [coarse, middle, fine, product] = running_products(&probe.whole, vector);
        let vector_length = length(vector);
        let best_likeness = paths.best_likeness.max(LEAST_LIKENESS);
        let [nearest, near] = probe.closeness(vector, vector_length);
        let values = [
            // The two ends.
            strength,
            network.popularity[node as usize] as f32,
            basket.strength,
            4.0 * f32::from(u8::from(basket.link_with(node).is_some())),
            // Paths of two links.
            two.chance / usual,
            two.recent / usual,
            4.0 * two.likeness,
            two.count,
            // Paths of three.
            three.chance / usual,
            three.recent / usual,
            30.0 * three.likeness / (best_likeness * best_likeness * best_likeness),
            three.count,
            1e3 * three.chance,
            10.0 * paths.best_likeness,
            10.0 * paths.followed,
            // The basket's links that are most like the candidate.
            1.0 / (1.02 - nearest),
            10.0 * near,
            // The vectors, and how well they hold each end.
            coarse / usual,
            middle / usual,
            fine / usual,
            product / usual,
            dot(&probe.recent, vector) / usual,
            1e3 * product,
            3.0 * product / (probe.length * vector_length).max(f32::MIN_POSITIVE),
            probe.length * all_strength.sqrt(),
            vector_length / (strength + 1.0) * all_strength.sqrt(),
        ];
        Signals {
            prior: self
                .affinity
                .fixed_blend([two.chance, three.chance, usual], product),
            values,
        }
    }
}

impl Affinity {
    /// The logarithm of a mixture of chances: by two links, by three, by popularity, and by the vectors.
    fn fixed_blend(self, [two, three, usual]: [f32; 3], product: f32) -> f32 {
        const SHARES: [f32; 4] = [0.2, 0.3, 0.05, 0.2];
        /// A skip-gram product is a lift, from which the degree has been taken out. This power puts it back.
        const DEGREE_POWER: f32 = 0.35;
        let by_paths = SHARES[0] * two + SHARES[1] * three + SHARES[2] * usual;
        match self {
            Self::Spectral => ln(by_paths + SHARES[3] * product.max(0.0)),
            Self::Product(scale) => ln(by_paths) + scale * (product + DEGREE_POWER * ln(usual)),
        }
    }
}

/// The product of two padded rows up to the end of each band, and then of the whole.
fn running_products(a: &[f32], b: &[f32]) -> [f32; BANDS.len() + 1] {
    let mut start = 0;
    let mut sum = 0.0;
    std::array::from_fn(|band| {
        let end = BANDS.get(band).map_or(a.len(), |&end| end.min(a.len()));
        sum += dot(&a[start..end], &b[start..end]);
        start = end;
        sum
    })
}
