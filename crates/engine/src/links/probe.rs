//! A basket among the vectors.

use super::basket::Basket;
use super::network::Network;
use super::spectrum::padded_strength;
use crate::matrix::Matrix;
use crate::simd::{Pairing, View, add_scaled, length, normalize, pair_sums, vectorized};

/// The most of a basket's links that each candidate is compared with.
const MEMBERS: usize = 32;

/// What the product of two vectors says of a link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Affinity {
    /// They are a link model's.
    Spectral,
    /// This much of it is the logarithm of the link's lift.
    Product(f32),
}

pub(super) struct Probe {
    /// Its product with a node's vector is what the affinity speaks of.
    pub whole: Vec<f32>,
    pub length: f32,
    pub recent: Vec<f32>,
    /// The directions of some of the links, end to end.
    members: Vec<f32>,
}

impl Probe {
    pub fn new(network: &Network, vectors: &Matrix, affinity: Affinity, basket: &Basket) -> Self {
        let mut whole = vec![0.0; vectors.width()];
        let mut recent = whole.clone();
        let mut members = Vec::new();
        if affinity == Affinity::Spectral {
            vectorized!(|_| for link in &basket.links {
                let scale = 1.0 / padded_strength(network, link.node);
                add_scaled(
                    &mut whole,
                    scale * link.share,
                    vectors.row(link.node as usize),
                );
                add_scaled(
                    &mut recent,
                    scale * link.recent_share,
                    vectors.row(link.node as usize),
                );
            });
            let sample = basket
                .links
                .iter()
                .step_by(basket.links.len().div_ceil(MEMBERS).max(1));
            sample.for_each(|link| members.extend_from_slice(vectors.row(link.node as usize)));
            members.chunks_mut(vectors.width()).for_each(normalize);
        } else if (basket.owner as usize) < vectors.rows() {
            whole.copy_from_slice(vectors.row(basket.owner as usize));
        } else {
            basket.links.iter().for_each(|link| {
                add_scaled(&mut whole, link.share, vectors.row(link.node as usize))
            });
        }
        Self {
            length: length(&whole),
            whole,
            recent,
            members,
        }
    }

    /// A vector's greatest cosine with a member, and the sum of the positive cosines' fourth powers.
    pub fn closeness(&self, vector: &[f32], vector_length: f32) -> [f32; 2] {
        let width = vector.len();
        let mut products = [0.0; MEMBERS];
        let members = View::new(&self.members, self.members.len() / width, width, width);
        pair_sums(
            Pairing::Product,
            View::single(vector),
            members,
            &mut products,
        );
        let scale = 1.0 / vector_length.max(f32::MIN_POSITIVE);
        let cosines = products.map(|product| (product * scale).clamp(0.0, 1.0));
        let fourth_powers = cosines.map(|cosine| (cosine * cosine) * (cosine * cosine));
        [
            cosines.into_iter().fold(0.0, f32::max),
            fourth_powers.iter().sum(),
        ]
    }
}
