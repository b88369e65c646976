//! What the unit tests share.

use crate::Watch;
use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};
use crate::training::gradients::Gradients;

pub fn random_matrix(rows: usize, dim: usize, seed: u64) -> Matrix {
    Matrix::random(rows, dim, 1.0, seed, &Watch::default()).unwrap()
}

/// May have self-loops, repeats, sinks and nodes without edges.
pub fn random_edges(
    nodes: usize,
    count: usize,
    directed: bool,
    weighted: bool,
    seed: u64,
) -> Edges {
    let mut random = Random::new(seed, Purpose::Sample, 0);
    let ends =
        Buffer::collect((0..count).map(|_| [0; 2].map(|_| random.below(nodes) as u32))).unwrap();
    let weights =
        weighted.then(|| Buffer::collect((0..count).map(|_| 0.1 + 3.0 * random.unit())).unwrap());
    Edges::canonical(nodes, directed, ends, weights, &Watch::default()).unwrap()
}

/// The weight of every ordered pair, from the edge list alone.
pub fn adjacency(edges: &Edges) -> Vec<Vec<f64>> {
    let mut weights = vec![vec![0.0; edges.nodes]; edges.nodes];
    for (edge, ends) in edges.ends.iter().enumerate() {
        let [src, dst] = ends.map(|node| node as usize);
        let weight = edges.weights.as_ref().map_or(1.0, |weights| weights[edge]);
        weights[src][dst] = weight;
        if !edges.directed {
            weights[dst][src] = weight;
        }
    }
    weights
}

pub type Rows = Vec<Vec<f64>>;

pub fn rows_of(matrix: &Matrix) -> Rows {
    (0..matrix.rows())
        .map(|row| {
            matrix
                .vector(row)
                .iter()
                .map(|&value| value.into())
                .collect()
        })
        .collect()
}

pub fn plain_dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn plain_softplus(x: f64) -> f64 {
    x.exp().ln_1p()
}

/// Asserts that `gradients`, added up by row, are the central differences of `loss` at `table`.
pub fn assert_gradients(
    table: &Matrix,
    gradients: &Gradients,
    tolerance: f64,
    loss: impl Fn(&Rows) -> f64,
) {
    const STEP: f64 = 1e-6;
    let mut rows = rows_of(table);
    let mut largest: f64 = 0.0;
    for (row, at) in (0..table.rows()).flat_map(|row| (0..table.dim()).map(move |at| (row, at))) {
        let entries = gradients
            .rows
            .iter()
            .enumerate()
            .filter(|entry| *entry.1 as usize == row);
        let computed: f64 = entries
            .map(|(entry, _)| f64::from(gradients.values.row(entry)[at]))
            .sum();
        let value = rows[row][at];
        let [above, below, _] = [STEP, -STEP, 0.0].map(|step| {
            rows[row][at] = value + step;
            loss(&rows)
        });
        let expected = (above - below) / (2.0 * STEP);
        assert!(
            (computed - expected).abs() < tolerance * (1.0 + expected.abs()),
            "row {row}, coordinate {at}: {computed} against {expected}"
        );
        largest = largest.max(expected.abs());
    }
    assert!(largest > 0.01, "the loss is too flat to test anything");
}

/// Seeded, and quick.
pub fn cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
