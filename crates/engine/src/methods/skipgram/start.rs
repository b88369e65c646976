//! Where a node's vector starts.

use super::settings::SkipGram;
use crate::Base;
use crate::runtime::random::{Purpose, Random};
use crate::simd::add_scaled;
use crate::walk::Walker;

/// A small random vector. With a base, a node starts at its old vector, or else among its neighbours'.
pub fn first_vector(
    walker: &Walker,
    options: &SkipGram,
    base: Option<Base>,
    node: usize,
    vector: &mut [f32],
) {
    if let Some(old) = base.and_then(|base| base.vector(node)) {
        return vector.copy_from_slice(old);
    }
    let neighbours = base.map_or_else(Vec::new, |_| walker.first_steps(node as u32));
    let known: Vec<&[f32]> = neighbours
        .iter()
        .filter_map(|&other| base?.vector(other as usize))
        .collect();
    if known.is_empty() {
        return Random::new(options.walk.seed, Purpose::Init, node as u64)
            .fill(vector, 0.5 / (options.dim as f32).sqrt());
    }
    vector.fill(0.0);
    for old in &known {
        add_scaled(vector, 1.0 / known.len() as f32, old);
    }
}
