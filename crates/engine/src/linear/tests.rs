use nalgebra::DMatrix;
use proptest::prelude::*;

use super::Sparse;
use super::basis::{orthonormalize, regression};
use super::factorise::{Effort, Factors};
use super::tall::{cross, gram};
use crate::Watch;
use crate::matrix::Matrix;
use crate::testing::{adjacency, cases, random_edges, random_matrix};

fn dense(matrix: &Matrix) -> DMatrix<f64> {
    DMatrix::from_fn(matrix.rows(), matrix.dim(), |row, column| {
        matrix.row(row)[column].into()
    })
}

fn sparse(matrix: &DMatrix<f64>) -> Sparse {
    let cells =
        || (0..matrix.nrows()).flat_map(|row| (0..matrix.ncols()).map(move |column| (row, column)));
    let entries = || {
        cells()
            .filter(|&cell| matrix[cell] != 0.0)
            .map(|cell| (cell.0 as u32, cell.1 as u32, matrix[cell] as f32))
    };
    Sparse::new(matrix.nrows(), matrix.ncols(), entries, &Watch::default()).unwrap()
}

fn random_graph(nodes: usize, edges: usize, directed: bool, seed: u64) -> DMatrix<f64> {
    let weights = adjacency(&random_edges(nodes, edges, directed, true, seed));
    DMatrix::from_fn(nodes, nodes, |row, column| weights[row][column])
}

fn copies(block: &DMatrix<f64>, count: usize) -> DMatrix<f64> {
    DMatrix::identity(count, count).kronecker(block)
}

#[track_caller]
fn assert_near(found: &DMatrix<f64>, expected: &DMatrix<f64>, tolerance: f64) {
    let error = (found - expected).norm();
    assert!(
        error <= tolerance * (1.0 + expected.norm()),
        "off by {error} of {}",
        expected.norm()
    );
}

/// The singular values, and the error of the approximation, are those of a dense decomposition.
/// Unlike the vectors, both are unique where values repeat.
#[track_caller]
fn assert_factorises(matrix: &DMatrix<f64>, rank: usize) {
    let watch = &Watch::default();
    let ours = sparse(matrix);
    let effort = Effort {
        rank,
        spare: 12,
        rounds: 25,
        seed: 1,
    };
    let factors = Factors::of(&ours, &ours.transposed(watch).unwrap(), effort, watch).unwrap();
    let [left, right] = factors
        .into_both(f64::sqrt, watch)
        .unwrap()
        .map(|side| dense(&side));

    let mut values: Vec<f64> = matrix.singular_values().iter().copied().collect();
    values.sort_by(|a, b| b.total_cmp(a));
    values.resize(values.len().max(rank), 0.0);
    let diagonal = DMatrix::from_diagonal(&values[..rank].to_vec().into());
    assert_near(&(left.transpose() * &left), &diagonal, 2e-3);
    assert_near(&(right.transpose() * &right), &diagonal, 2e-3);
    let least_error = values[rank..]
        .iter()
        .map(|value| value * value)
        .sum::<f64>()
        .sqrt();
    assert!((matrix - left * right.transpose()).norm() <= least_error + 2e-3 * matrix.norm());
}

#[test]
fn components_repeated_values_and_few_nodes_factorise_as_a_dense_matrix_does() {
    let ring = DMatrix::from_fn(24, 24, |a, b| {
        f64::from(u8::from([1, 23].contains(&a.abs_diff(b))))
    });
    let star = DMatrix::from_fn(200, 200, |a, b| f64::from(u8::from((a == 0) != (b == 0))));
    assert_factorises(&copies(&random_graph(20, 50, false, 1), 4), 10);
    assert_factorises(&copies(&DMatrix::from_element(5, 5, 1.0), 12), 7);
    assert_factorises(&DMatrix::identity(50, 50), 20);
    assert_factorises(&ring, 9);
    assert_factorises(&ring, 128);
    assert_factorises(&star, 40);
    assert_factorises(&DMatrix::from_element(1, 1, 3.0), 16);
    assert_factorises(&DMatrix::zeros(4, 3), 2);
}

#[test]
fn a_regression_finds_the_map_that_made_its_targets() {
    let watch = &Watch::default();
    let inputs = random_matrix(300, 20, 1);
    let targets = dense(&inputs) * dense(&random_matrix(20, 37, 2));
    let fill =
        |row: usize, out: &mut [f32]| (0..37).for_each(|at| out[at] = targets[(row, at)] as f32);
    let map = regression(
        &inputs,
        &Matrix::build(300, 37, watch, fill).unwrap(),
        1e-6,
        watch,
    )
    .unwrap();
    assert_near(&dense(&map.image(&inputs, watch).unwrap()), &targets, 1e-4);
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn any_graph_factorises_as_a_dense_matrix_does(
        nodes in 1..70usize, edges in 1..200usize, directed: bool, rank in 1..40usize, seed: u64,
    ) {
        assert_factorises(&random_graph(nodes, edges, directed, seed), rank);
    }

    #[test]
    fn a_sparse_product_is_the_dense_one(nodes in 1..300usize, edges in 0..900usize, dim in 1..230usize, seed: u64) {
        let watch = &Watch::default();
        let matrix = random_graph(nodes, edges, true, seed);
        let [sources, addend, mut out] = [1, 2, 3].map(|seed| random_matrix(nodes, dim, seed));
        sparse(&matrix).transposed(watch).unwrap().multiply(&sources, Some(&addend), &mut out, watch).unwrap();
        assert_near(&dense(&out), &(matrix.transpose() * dense(&sources) + dense(&addend)), 1e-6);
    }

    #[test]
    fn tall_products_are_the_plain_ones(rows in 200..2500usize, dim in 1..100usize, seed: u64) {
        let watch = &Watch::default();
        let mut x = random_matrix(rows, dim, seed);
        let other = random_matrix(rows, 19, 0);
        assert_near(&gram(&x, watch).unwrap(), &(dense(&x).transpose() * dense(&x)), 1e-5);
        assert_near(&cross(&x, &other, watch).unwrap(), &(dense(&x).transpose() * dense(&other)), 1e-5);
        orthonormalize(&mut x, watch).unwrap();
        assert_near(&(dense(&x).transpose() * dense(&x)), &DMatrix::identity(dim, dim), 1e-4);
    }
}
