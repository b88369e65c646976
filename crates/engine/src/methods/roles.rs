//! Roles: the shape of each node's surroundings, as soft histograms.
//!
//! A node's *profile* places its degree, its triangles, its clustering and its share of outgoing edges,
//! each on a scale of its own. Its vector has that profile, and for each hop, the mean profile of the nodes
//! that far away and the number of walks that lead one step further. All sums are of integers, so no
//! vector depends on how the nodes are numbered.

use std::ops::Range;

use rayon::prelude::*;

use super::nodes::{NodeTrainer, NodeVectors};
use crate::graph::{Edges, Graph, count_triangles};
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::simd::math::nearest;
use crate::simd::vectorized;
use crate::{Base, Result, Trained, Watch};

/// The bins of each scale in a profile.
const DEGREE: Range<usize> = 0..28;
const TRIANGLES: Range<usize> = 28..48;
const CLUSTERING: Range<usize> = 48..56;
const OUTGOING: Range<usize> = 56..64;
const PROFILE: usize = 64;
const WALK_BINS: usize = 32;
/// A value spreads over this many bins on either side.
const SOFTNESS: f32 = 2.0;
/// The length of each histogram in a vector, at which a classifier's usual penalty suits it.
const LENGTH: f32 = 2.2;
const WALKS_LENGTH: f32 = 3.5;
/// A scale's middle is at 2 to this power: for a degree or each step of a walk, and for triangles.
const MIDDLE_DEGREE: f32 = 8.0;
const MIDDLE_TRIANGLES: f32 = 12.0;
/// Stands for 1 in a profile.
const UNIT: f32 = 32_000.0;

#[derive(Clone, Copy, Debug)]
pub struct Roles {
    pub hops: usize,
}

impl NodeTrainer for Roles {
    fn dim(&self) -> usize {
        PROFILE + self.hops * (PROFILE + WALK_BINS)
    }

    fn train(
        &self,
        edges: &Edges,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Trained<NodeVectors>> {
        let mut vectors = Matrix::zeros(edges.nodes, self.dim())?;
        let proper = edges.filter(|edge| edges.ends[edge][0] != edges.ends[edge][1])?;
        let graph = Graph::new(&proper.undirected(watch)?, watch)?;
        let mut profiles = own_profiles(&proper, &graph, watch)?;
        let mut walks =
            Buffer::collect((0..edges.nodes as u32).map(|node| graph.degree(node) as u64))?;
        vectors.fill(watch, |node, vector| {
            write_roots(profiles.row(node), LENGTH, vector)
        })?;

        for hop in 0..self.hops {
            watch.report((hop + 1) as f32 / (self.hops + 1) as f32);
            profiles = mean_of_neighbours(&profiles, &graph, watch)?;
            walks = one_step_further(&walks, &graph)?;
            vectors.fill(watch, |node, vector| {
                let mut walk_bins = [0; WALK_BINS];
                spread(
                    place_of_count(walks[node], MIDDLE_DEGREE * (hop + 2) as f32),
                    &mut walk_bins,
                );
                let own = &mut vector[PROFILE + hop * (PROFILE + WALK_BINS)..];
                write_roots(profiles.row(node), LENGTH, own);
                write_roots(&walk_bins, WALKS_LENGTH, &mut own[PROFILE..]);
            })?;
        }
        if let Some(base) = base {
            base.restore_frozen(&mut vectors, watch)?;
        }
        Ok(Trained::computed(vectors))
    }
}

/// Where a count lies from 0 to 1. The scale is logarithmic, has 2^`middle` at its middle, and grows coarser without end.
fn place_of_count(count: u64, middle: f32) -> f32 {
    let bits = libm::log2f(1.0 + count as f32);
    bits / (bits + middle)
}

/// Shares [`UNIT`] among the bins around `place`, which is from 0 to 1.
fn spread(place: f32, bins: &mut [i16]) {
    let margin = SOFTNESS - 1.0;
    let centre = margin + place * (bins.len() as f32 - 1.0 - 2.0 * margin);
    for (bin, level) in bins.iter_mut().enumerate() {
        let closeness = (1.0 - (bin as f32 - centre).abs() / SOFTNESS).max(0.0);
        *level = nearest(closeness * UNIT / SOFTNESS);
    }
}

/// With square roots, a histogram has the same length whatever it holds, and distances are Hellinger's.
fn write_roots(levels: &[i16], length: f32, out: &mut [f32]) {
    out.iter_mut()
        .zip(levels)
        .for_each(|(out, &level)| *out = length * (f32::from(level) / UNIT).sqrt());
}

fn own_profiles(edges: &Edges, graph: &Graph, watch: &Watch) -> Result<Matrix<i16>> {
    let triangles = count_triangles(graph, watch)?;
    let mut ways = Buffer::filled(edges.nodes, [0u32; 2])?;
    for ends in edges.ends.iter().filter(|_| edges.directed) {
        (0..2).for_each(|end| ways[ends[end] as usize][end] += 1);
    }
    Matrix::build(edges.nodes, PROFILE, watch, |node, profile| {
        let degree = graph.degree(node as u32) as u64;
        let pairs = (degree * degree.saturating_sub(1) / 2).max(1);
        spread(place_of_count(degree, MIDDLE_DEGREE), &mut profile[DEGREE]);
        spread(
            place_of_count(triangles[node], MIDDLE_TRIANGLES),
            &mut profile[TRIANGLES],
        );
        spread(
            triangles[node] as f32 / pairs as f32,
            &mut profile[CLUSTERING],
        );
        let [outgoing, incoming] = ways[node].map(|count| count as f32);
        if outgoing + incoming > 0.0 {
            spread(outgoing / (outgoing + incoming), &mut profile[OUTGOING]);
        }
    })
}

/// A neighbour counts by its edge's weight.
fn mean_of_neighbours(profiles: &Matrix<i16>, graph: &Graph, watch: &Watch) -> Result<Matrix<i16>> {
    /// The votes of a node's heaviest edge.
    const FULL_VOTE: f64 = 65_535.0;
    Matrix::build(profiles.rows(), PROFILE, watch, |node, mean| {
        let weights = graph
            .weights()
            .map_or(&[][..], |weights| &weights[graph.arcs_of(node as u32)]);
        let heaviest = weights.iter().copied().fold(0.0, f64::max);
        let mut sums = [0u64; PROFILE];
        let mut all_votes = 0;
        vectorized!(
            |_| for (at, &other) in graph.neighbours(node as u32).iter().enumerate() {
                let votes = weights
                    .get(at)
                    .map_or(FULL_VOTE, |weight| weight / heaviest * FULL_VOTE)
                    as u32;
                all_votes += u64::from(votes);
                for (sum, &level) in sums
                    .iter_mut()
                    .zip(&profiles.row(other as usize)[..PROFILE])
                {
                    *sum += u64::from(votes * level as u32);
                }
            }
        );
        let share = 1.0 / all_votes.max(1) as f32;
        mean.iter_mut()
            .zip(sums)
            .for_each(|(level, sum)| *level = nearest(sum as f32 * share));
    })
}

/// From the number of each node's walks of some length, to that of its walks of one more step.
fn one_step_further(walks: &[u64], graph: &Graph) -> Result<Buffer<u64>> {
    let mut longer = Buffer::filled(walks.len(), 0u64)?;
    longer.par_iter_mut().enumerate().for_each(|(node, total)| {
        let onward = graph
            .neighbours(node as u32)
            .iter()
            .map(|&other| walks[other as usize]);
        *total = onward.fold(0, u64::saturating_add);
    });
    Ok(longer)
}
