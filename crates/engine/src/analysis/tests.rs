use nalgebra::DMatrix;
use proptest::prelude::*;

use super::logistic::Logistic;
use super::*;
use crate::Watch;
use crate::graph::{Edges, Graph};
use crate::linear::rotation::nearest_rotation;
use crate::matrix::Matrix;
use crate::runtime::random::{Purpose, Random};
use crate::testing::{cases, plain_dot, random_edges, random_matrix, rows_of};

fn dense(matrix: &Matrix) -> DMatrix<f64> {
    DMatrix::from_fn(matrix.rows(), matrix.dim(), |i, j| matrix.row(i)[j].into())
}

#[test]
fn logistic_regression_matches_newtons_method() {
    let data = random_matrix(900, 6, 1);
    let noise = random_matrix(900, 1, 2);
    let is_member =
        |row: usize| 2.0 * data.row(row)[0] - data.row(row)[3] + noise.row(row)[0] > 1.5;
    let model = Logistic::fit(
        random_matrix(900, 6, 1),
        1,
        |row| if is_member(row) { &[0] } else { &[] },
        false,
        &Watch::default(),
    )
    .unwrap();

    let x = dense(&data).insert_column(6, 1.0);
    let truth = DMatrix::from_fn(900, 1, |row, _| f64::from(is_member(row)));
    let penalty = DMatrix::from_fn(7, 7, |i, j| f64::from(i == j && i < 6));
    let mut weights = DMatrix::zeros(7, 1);
    for _ in 0..20 {
        let chances = (&x * &weights).map(|logit| 1.0 / (1.0 + (-logit).exp()));
        let hessian = x.transpose()
            * DMatrix::from_fn(900, 7, |i, j| x[(i, j)] * chances[i] * (1.0 - chances[i]))
            + &penalty;
        weights -= hessian.try_inverse().unwrap()
            * (x.transpose() * (chances - &truth) + &penalty * &weights);
    }
    let logits = model.logits(&data, &Watch::default()).unwrap();
    assert!(
        logits
            .iter()
            .zip(&(x * weights))
            .all(|(&found, expected)| (f64::from(found) - expected).abs() < 0.1)
    );
}

#[test]
fn auc_counts_a_tie_as_half() {
    assert_eq!(
        classify::auc(vec![3.0, 1.0], vec![0.0, 1.0, 2.0]),
        Some(4.5 / 6.0)
    );
    assert_eq!(classify::auc(vec![], vec![1.0]), None);
}

#[test]
fn k_means_finds_planted_clusters_and_their_means() {
    let centres = random_matrix(7, 20, 1);
    let noise = random_matrix(700, 20, 2);
    let data = Matrix::build(700, 20, &Watch::default(), |row, vector| {
        (0..20).for_each(|at| vector[at] = 10.0 * centres.row(row % 7)[at] + noise.row(row)[at])
    })
    .unwrap();
    let members = cluster::cluster(&data, 7, 0, &Watch::default()).unwrap();
    let rows = rows_of(&data);
    for (row, member) in members.iter().enumerate() {
        assert!((0..7).all(|other| (members[other].0 == member.0) == (other == row % 7)));
        let offset: Vec<f64> = (0..20)
            .map(|at| {
                rows[row][at]
                    - rows
                        .iter()
                        .skip(row % 7)
                        .step_by(7)
                        .map(|other| other[at])
                        .sum::<f64>()
                        / 100.0
            })
            .collect();
        assert!((plain_dot(&offset, &offset).sqrt() - f64::from(member.1)).abs() < 1e-3);
    }
}

#[test]
fn principal_components_match_a_full_decomposition() {
    for (rows, dim) in [(200, 2), (300, 50), (40, 400), (500, 300)] {
        let noise = random_matrix(rows, dim, 3);
        let data = Matrix::build(rows, dim, &Watch::default(), |row, vector| {
            (0..dim).for_each(|at| vector[at] = 5.0 + noise.row(row)[at] * 0.97f32.powi(at as i32))
        })
        .unwrap();
        let x = dense(&data);
        let decomposed =
            DMatrix::from_fn(rows, dim, |i, j| x[(i, j)] - x.column(j).mean()).svd(true, false);
        let points = pca::project_2d(data, &Watch::default()).unwrap();
        for axis in 0..2 {
            let expected =
                decomposed.u.as_ref().unwrap().column(axis) * decomposed.singular_values[axis];
            assert!(
                points
                    .iter()
                    .zip(&expected)
                    .all(
                        |(point, expected)| (f64::from(point[axis]).abs() - expected.abs()).abs()
                            < 0.01
                    ),
                "{rows} by {dim}"
            );
        }
    }
}

#[test]
fn alignment_undoes_a_shift_a_rotation_and_a_scaling() {
    let old = random_matrix(300, 10, 1);
    let turned = dense(&old) * dense(&random_matrix(10, 10, 2)).qr().q() * 3.0;
    let moved = |row: usize| if row == 5 { 9.0 } else { 1.0 };
    let new = Matrix::build(300, 10, &Watch::default(), |row, vector| {
        (0..10).for_each(|at| vector[at] = turned[(row, at)] as f32 + moved(row))
    })
    .unwrap();
    let distances = align::aligned_distances(old, new, &Watch::default()).unwrap();
    assert!(
        distances
            .iter()
            .enumerate()
            .all(|(row, &distance)| if row == 5 {
                distance > 5.0
            } else {
                distance < 0.4
            })
    );
}

#[test]
fn the_nearest_rotation_is_that_of_a_full_decomposition_and_can_be_cancelled() {
    let watch = Watch::default();
    for dim in [1, 7, 70] {
        let square = random_matrix(dim, dim, 4);
        let decomposed = dense(&square).svd(true, true);
        let found = dense(&nearest_rotation(&square, &watch).unwrap());
        assert!(
            (found - decomposed.u.unwrap() * decomposed.v_t.unwrap()).amax() < 1e-3,
            "{dim}"
        );
    }
    let flat = dense(&nearest_rotation(&Matrix::zeros(5, 5).unwrap(), &watch).unwrap());
    assert!((flat - DMatrix::identity(5, 5)).amax() < 1e-3);
    watch.cancel();
    assert!(nearest_rotation(&random_matrix(9, 9, 4), &watch).is_err());
}

fn component_sizes(edges: &Edges) -> Vec<usize> {
    let graph = Graph::new(
        &edges.undirected(&Watch::default()).unwrap(),
        &Watch::default(),
    )
    .unwrap();
    let reach = |start: u32| {
        let mut found = vec![start];
        let mut next = 0;
        while let Some(&node) = found.get(next) {
            found.extend(
                graph
                    .neighbours(node)
                    .iter()
                    .filter(|other| !found.contains(other))
                    .collect::<Vec<_>>(),
            );
            next += 1;
        }
        found.len()
    };
    (0..edges.nodes as u32).map(reach).collect()
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn holding_out_edges_cuts_nothing_off_and_leaks_no_reverse(
        nodes in 2..30usize, count in 1..150usize, directed: bool, seed: u64
    ) {
        let edges = random_edges(nodes, count, directed, false, seed);
        let is_held =
            crate::links::operators::hold_out(&edges, 0.5, &mut Random::new(seed, Purpose::Split, 0), &Watch::default()).unwrap();
        let kept = edges.filter(|edge| !is_held[edge]).unwrap();
        let held = edges.filter(|edge| is_held[edge]).unwrap();
        prop_assert_eq!(component_sizes(&kept), component_sizes(&edges));
        prop_assert!(held.ends.iter().all(|&[a, b]| !kept.ends.contains(&[b, a])));
        prop_assert!(edges.ends.len() < 6 * nodes || held.ends.len().abs_diff(edges.ends.len() / 2) <= 2);
    }
}
