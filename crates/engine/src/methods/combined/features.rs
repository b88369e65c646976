//! The two blocks that features give: a node's own, and those of its surroundings.
//!
//! The features become their first singular directions. A direction is spread over the graph only as
//! far as neighbours agree in it more than by chance, so that noise costs next to nothing.

use crate::graph::Edges;
use crate::linear::Sparse;
use crate::linear::basis::{reduce, regression};
use crate::linear::factorise::{Effort, Factors};
use crate::linear::passes::{accumulate, mean};
use crate::linear::tall::{beside, set_lengths};
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::simd::{add_scaled, dot, scale};
use crate::{Result, Watch};

const DIRECTIONS: usize = 128;
const ROUNDS: usize = 4;
/// The surroundings' block sums the features at up to this many hops.
const HOPS: usize = 10;
const OWN_LENGTH: f32 = 0.55;
const SPREAD_LENGTH: f32 = 2.5;
/// A block of few directions has no more than this for each, or one column would decide every search.
const OWN_DIRECTION_LENGTH: f32 = 0.25;
const SPREAD_DIRECTION_LENGTH: f32 = 0.5;

/// More nodes than this do not improve a linear fit.
const MAX_TEACHERS: usize = 50_000;

pub struct FeatureBlocks {
    own: Matrix,
    spread: Matrix,
    /// The share of its full length that `spread` has.
    pub trust: f32,
    /// Some of the nodes with an edge, and all those without one.
    teachers: Buffer<u32>,
    loners: Buffer<u32>,
}

impl FeatureBlocks {
    /// The most columns that the two blocks have together.
    pub fn columns(features: &Sparse) -> usize {
        2 * features.columns().min(DIRECTIONS)
    }

    pub fn new(features: &Sparse, edges: &Edges, seed: u64, watch: &Watch) -> Result<Self> {
        let adjacency = normalized_adjacency(edges, watch)?;
        let nodes = || 0..edges.nodes as u32;
        let is_known = |&node: &u32| !features.row(node as usize).is_empty();
        let mut has_edge = Buffer::filled(edges.nodes, false)?;
        edges
            .ends
            .as_flattened()
            .iter()
            .for_each(|&node| has_edge[node as usize] = true);
        let is_alone = |&node: &u32| !has_edge[node as usize];
        let linked = nodes().filter(|node| !is_alone(node));

        let mut own = directions(
            features,
            &Buffer::collect(nodes().filter(is_known))?,
            seed,
            watch,
        )?;
        even_out(
            &mut own,
            features.columns().min(DIRECTIONS) as f32,
            1.0,
            watch,
        )?;
        let gains = gains(&own, &adjacency, watch)?;
        let mut spread = spread(&own, &gains, &adjacency, watch)?;

        let trusted: f32 = gains.iter().sum();
        let greatest = gains.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let spread_length = SPREAD_LENGTH.min(SPREAD_DIRECTION_LENGTH * trusted.sqrt());
        even_out(
            &mut spread,
            (trusted / greatest).max(1.0),
            spread_length,
            watch,
        )?;
        let own_length = OWN_LENGTH.min(OWN_DIRECTION_LENGTH * (own.dim() as f32).sqrt());
        scale(own.values_mut(), own_length);
        Ok(Self {
            own,
            spread,
            trust: spread_length / SPREAD_LENGTH,
            teachers: Buffer::collect(linked.clone().step_by(linked.count() / MAX_TEACHERS + 1))?,
            loners: Buffer::collect(nodes().filter(is_alone))?,
        })
    }

    /// One vector of `dim` for each node, from the graph's blocks and these.
    pub fn join(self, [first, second]: [Matrix; 2], dim: usize, watch: &Watch) -> Result<Matrix> {
        let blocks = [first, second, self.spread, self.own];
        let length = blocks.iter().map(mean_square_length).sum::<f32>().sqrt();
        let mut vectors = beside(&blocks, watch)?;
        let [first, second, spread, own] = blocks;
        drop((first, second, spread));
        if !self.loners.is_empty() && !self.teachers.is_empty() {
            predict(&mut vectors, &own, &self.teachers, &self.loners, watch)?;
        }
        drop(own);
        reduce(&mut vectors, dim, watch)?;
        set_lengths(&mut vectors, length, watch)?;
        Ok(vectors)
    }
}

/// D^-½ A D^-½, without self-loops or direction.
fn normalized_adjacency(edges: &Edges, watch: &Watch) -> Result<Sparse> {
    let proper = || edges.both_ways().filter(|(src, dst, _)| src != dst);
    let mut adjacency = Sparse::new(edges.nodes, edges.nodes, proper, watch)?;
    let sums = adjacency.row_sums()?;
    adjacency.change_rows(watch, |row, terms| {
        terms
            .iter_mut()
            .for_each(|term| term.value /= (sums[row] * sums[term.column as usize]).sqrt() as f32);
    })?;
    Ok(adjacency)
}

/// U Σ, centred on the `known` nodes. The others stay at zero, which is then the mean.
fn directions(features: &Sparse, known: &[u32], seed: u64, watch: &Watch) -> Result<Matrix> {
    let effort = Effort {
        rank: features.columns().min(DIRECTIONS),
        spare: 0,
        rounds: ROUNDS,
        seed,
    };
    let factors = Factors::of(features, &features.transposed(watch)?, effort, watch)?;
    let mut directions = factors.into_left(|value| value, watch)?;
    let centre = mean(&directions, watch)?;
    let dilution = directions.rows() as f32 / known.len() as f32;
    for &node in known {
        add_scaled(directions.row_mut(node as usize), -dilution, centre.row(0));
    }
    Ok(directions)
}

fn mean_square_length(x: &Matrix) -> f32 {
    let squares = (0..x.rows()).map(|row| f64::from(dot(x.row(row), x.row(row))));
    let (count, total) = squares
        .filter(|&square| square > 0.0)
        .fold((0.0, 0.0), |(count, total), square| {
            (count + 1.0, total + square)
        });
    (total / f64::max(count, 1.0)) as f32
}

/// Brings the rows' lengths near `wanted`: closely if there are many `directions`, and hardly if
/// there are few, where a row's length is much of what it says.
fn even_out(x: &mut Matrix, directions: f32, wanted: f32, watch: &Watch) -> Result<()> {
    /// With this many directions, a row's own length and the usual one count alike.
    const EVEN: f32 = 8.0;
    let cushion = (EVEN / directions * mean_square_length(x)).max(f32::MIN_POSITIVE);
    x.change_rows(watch, |_, row| {
        scale(row, 1.0 / (dot(row, row) + cushion).sqrt())
    })?;
    let factor = wanted / mean_square_length(x).max(f32::MIN_POSITIVE).sqrt();
    scale(x.values_mut(), factor);
    Ok(())
}

/// For each column, the sum over the rows of the product of `a` and `b`.
fn column_products(a: &Matrix, b: &Matrix, watch: &Watch) -> Result<Vec<f32>> {
    let sums = accumulate(a.rows(), 1, a.dim(), watch, |rows, sums, _| {
        for row in rows {
            let pairs = a.row(row).iter().zip(b.row(row));
            sums.row_mut(0)
                .iter_mut()
                .zip(pairs)
                .for_each(|(sum, (a, b))| *sum += a * b);
        }
    })?;
    Ok(sums.vector(0).to_vec())
}

/// For each direction, from 0 to 1, how surely and how much nodes agree in it with those one or two hops away.
fn gains(own: &Matrix, adjacency: &Sparse, watch: &Watch) -> Result<Vec<f32>> {
    /// Agreement starts to count at this many standard deviations of chance, and counts fully at twice as many.
    const DOUBT: f32 = 3.5;
    let heard = adjacency.times(own, watch)?;
    // What each node would hear, squared, if its neighbours' values were independent.
    let by_chance = Matrix::build(own.rows(), own.dim(), watch, |node, sums| {
        for term in adjacency.row(node) {
            let parts = own
                .row(term.column as usize)
                .iter()
                .map(|value| term.value * value);
            sums.iter_mut()
                .zip(parts)
                .for_each(|(sum, part)| *sum += part * part);
        }
    })?;
    let combine = |other: &Matrix, both: fn(f32, f32) -> f32| {
        Matrix::build(own.rows(), own.dim(), watch, |node, out| {
            let pairs = other.row(node).iter().zip(by_chance.row(node));
            out.iter_mut()
                .zip(pairs)
                .for_each(|(out, (&other, &chance))| *out = both(other, chance));
        })
    };
    let squares = column_products(own, own, watch)?;
    let one_hop = column_products(own, &heard, watch)?;
    let one_hop_variance =
        column_products(own, &combine(own, |own, chance| 2.0 * own * chance)?, watch)?;
    // In a two-sided graph, only those two hops apart may both have a feature.
    let excess = combine(&heard, |heard, chance| heard * heard - chance)?;
    let two_hops = mean(&excess, watch)?;
    let two_hops_variance = column_products(&excess, &excess, watch)?;

    let gain = |agreement: f32, variance: f32, squares: f32| {
        let sureness = (agreement / variance.sqrt() / DOUBT - 1.0).min(1.0);
        if sureness > 0.0 && squares > 0.0 {
            sureness * (agreement / squares).sqrt().sqrt()
        } else {
            0.0
        }
    };
    let gains = (0..own.dim()).map(|at| {
        let near = gain(one_hop[at].abs(), one_hop_variance[at], squares[at]);
        near.max(gain(
            two_hops.row(0)[at] * own.rows() as f32,
            two_hops_variance[at],
            squares[at],
        ))
    });
    Ok(gains.collect())
}

/// The sum over 0 to [`HOPS`] hops.
fn spread(own: &Matrix, gains: &[f32], adjacency: &Sparse, watch: &Watch) -> Result<Matrix> {
    let mut sum = Matrix::zeros(own.rows(), own.dim())?;
    let mut next = Matrix::zeros(own.rows(), own.dim())?;
    for _ in 0..=HOPS {
        adjacency.multiply(&sum, Some(own), &mut next, watch)?;
        std::mem::swap(&mut sum, &mut next);
    }
    sum.fill(watch, |_, row| {
        row.iter_mut()
            .zip(gains)
            .for_each(|(value, gain)| *value *= gain)
    })?;
    Ok(sum)
}

/// Gives each of `loners` the vector that its own features predict, as they do those of the `teachers`.
fn predict(
    vectors: &mut Matrix,
    own: &Matrix,
    teachers: &[u32],
    loners: &[u32],
    watch: &Watch,
) -> Result<()> {
    let with_constant = |nodes: &[u32]| {
        Matrix::build(nodes.len(), own.dim() + 1, watch, |at, row| {
            row[0] = 1.0;
            row[1..].copy_from_slice(own.vector(nodes[at] as usize));
        })
    };
    // The fewer teachers there are for each direction, the less their fit is to be trusted.
    let penalty = own.dim() as f64 / teachers.len() as f64;
    let map = regression(
        &with_constant(teachers)?,
        &vectors.select(teachers, watch)?,
        penalty.min(1.0),
        watch,
    )?;
    let predicted = map.image(&with_constant(loners)?, watch)?;
    for (at, &node) in loners.iter().enumerate() {
        vectors
            .row_mut(node as usize)
            .copy_from_slice(predicted.row(at));
    }
    Ok(())
}
