//! A link model's vectors: the largest singular vectors of the adjacency, scaled by degrees.
//!
//! With X = V √D for those of D^-½ A D^-½, a basket's shares over D, times X Xᵀ, are the basket with
//! its finest detail removed: about the chance of each node being in it (Shen et al. 2021).

use super::network::Network;
use crate::linear::Sparse;
use crate::linear::factorise::{Effort, Factors};
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::simd::add_scaled;
use crate::{Result, Watch};

const PADDING: f32 = 6.0;
/// More make the vectors more exact, and the suggestions no better.
const ROUNDS: usize = 4;

/// A node's strength, raised so that the tiny components do not take the largest singular values.
pub(super) fn padded_strength(network: &Network, node: u32) -> f32 {
    network.strengths[node as usize] + PADDING
}

pub(super) fn spectrum(network: &Network, dim: usize, seed: u64, watch: &Watch) -> Result<Matrix> {
    let targets = &network.side(true).nodes;
    let askers = &network.side(!network.has_two_sides()).nodes;
    let mut places = Buffer::filled(network.nodes(), 0)?;
    for side in [targets, askers] {
        (0..)
            .zip(side)
            .for_each(|(place, &node)| places[node as usize] = place);
    }
    let roots = Buffer::collect(
        (0..network.nodes() as u32).map(|node| padded_strength(network, node).sqrt()),
    )?;
    let between = |rows: &[u32], columns: &[u32]| {
        let (places, roots) = (&places, &roots);
        let entries_of = |&node: &u32| {
            let node = node as usize;
            network.adjacency.row(node).iter().map(move |term| {
                let other = term.column as usize;
                (
                    places[node],
                    places[other],
                    term.value / (roots[node] * roots[other]),
                )
            })
        };
        Sparse::new(
            rows.len(),
            columns.len(),
            || rows.iter().flat_map(entries_of),
            watch,
        )
    };

    let rank = dim.min(useful_rank(targets.len().min(askers.len())));
    let effort = Effort {
        rank,
        spare: 0,
        rounds: ROUNDS,
        seed,
    };
    let matrix = between(askers, targets)?;
    let transposed = network
        .has_two_sides()
        .then(|| between(targets, askers))
        .transpose()?;
    let factors = Factors::of(
        &matrix,
        transposed.as_ref().unwrap_or(&matrix),
        effort,
        watch,
    )?;
    drop((matrix, transposed));
    let [of_askers, of_targets] = factors.into_both(|_| 1.0, watch)?;
    Matrix::build(network.nodes(), dim, watch, |node, vector| {
        let side = if network.is_target(node as u32) {
            &of_targets
        } else {
            &of_askers
        };
        add_scaled(vector, roots[node], side.vector(places[node] as usize));
    })
}

/// With a vector for each node, every basket would come back as it is, and nothing new with it.
fn useful_rank(nodes: usize) -> usize {
    const NODES_FOR_EACH: usize = 8;
    (nodes / NODES_FOR_EACH).max(nodes.isqrt())
}
