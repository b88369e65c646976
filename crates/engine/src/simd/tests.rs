use proptest::prelude::*;

use super::*;
use crate::matrix::Matrix;
use crate::testing::{cases, plain_dot, plain_softplus, random_matrix, rows_of};

/// The definition of a row's sum, one operation at a time: what every instruction set must give.
fn scalar_sum(pairing: Pairing, a: &[f32], b: &[f32]) -> f32 {
    let mut lanes = [0.0f32; 8];
    for at in (0..a.len()).filter(|at| pairing != Pairing::Modulus || at % 16 < 8) {
        let (lane, difference) = (&mut lanes[at % 8], a[at] - b[at]);
        *lane = match pairing {
            Pairing::Product => a[at].mul_add(b[at], *lane),
            Pairing::AbsoluteDifference => *lane + difference.abs(),
            Pairing::SquaredDifference => difference.mul_add(difference, *lane),
            Pairing::Modulus => {
                *lane + difference.mul_add(difference, (a[at + 8] - b[at + 8]) * (a[at + 8] - b[at + 8])).sqrt()
            }
        };
    }
    ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]))
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn pair_sums_have_the_bits_of_the_scalar_definition(m in 1..7usize, n in 1..70usize, dim in 1..200usize, seed: u64) {
        let (left, right) = (random_matrix(m, dim, seed), random_matrix(n, dim, !seed));
        for pairing in [Pairing::Product, Pairing::AbsoluteDifference, Pairing::SquaredDifference, Pairing::Modulus] {
            let mut sums = vec![0.0; m * n];
            pair_sums(pairing, left.view(), right.view(), &mut sums);
            for (at, sum) in sums.iter().enumerate() {
                let (a, b) = (left.row(at / n), right.row(at % n));
                prop_assert_eq!([sum.to_bits(), pair_sum(pairing, a, b).to_bits()], [scalar_sum(pairing, a, b).to_bits(); 2]);
            }
        }
        prop_assert!((f64::from(dot(left.row(0), right.row(0))) - plain_dot(&rows_of(&left)[0], &rows_of(&right)[0])).abs() < 1e-4);
    }

    #[test]
    fn combinations_have_the_bits_of_a_chain_of_multiply_adds(m in 1..10usize, n in 1..20usize, dim in 1..70usize, seed: u64) {
        let (weights, sources, start) = (random_matrix(m, n, seed), random_matrix(n, dim, !seed), random_matrix(m, dim, seed / 2));
        let (mut added, mut set) = (random_matrix(m, dim, seed / 2), random_matrix(m, dim, 1));
        let by_output = Weights::by_output(weights.values(), m, weights.width());
        add_combinations(by_output, sources.view(), added.values_mut(), start.width());
        set_combinations(by_output, sources.view(), set.values_mut(), start.width());
        let zeros = Matrix::zeros(m, dim).unwrap();
        for (result, start) in [(&added, &start), (&set, &zeros)] {
            for (i, at) in (0..m).flat_map(|i| (0..start.width()).map(move |at| (i, at))) {
                let expected = (0..n).fold(start.row(i)[at], |sum, j| sources.row(j)[at].mul_add(weights.row(i)[j], sum));
                prop_assert_eq!(result.row(i)[at], expected);
            }
        }
    }
}

#[test]
fn the_functions_match_the_standard_library() {
    for x in (-4000..4000).map(|step| step as f32 / 100.0) {
        let wide = f64::from(x);
        assert!((f64::from(math::exp(x)) / wide.exp() - 1.0).abs() < 1e-5, "exp {x}");
        assert!((f64::from(math::sigmoid(x)) * (1.0 + (-wide).exp()) - 1.0).abs() < 1e-5, "sigmoid {x}");
        assert!((f64::from(math::softplus(x)) / plain_softplus(wide) - 1.0).abs() < 1e-5, "softplus {x}");
    }
}
