use proptest::prelude::*;

use super::*;
use crate::matrix::Matrix;
use crate::runtime::random::{Purpose, Random};
use crate::testing::{cases, plain_dot, plain_softplus, random_matrix, rows_of};

/// The definition of a row's sum, one operation at a time: what every instruction set must give.
fn scalar_sum(pairing: Pairing, a: &[f32], b: &[f32]) -> f32 {
    let mut lanes = [0.0f32; 8];
    for at in (0..a.len()).filter(|at| pairing != Pairing::Modulus || at % 16 < 8) {
        let lane = &mut lanes[at % 8];
        let difference = a[at] - b[at];
        *lane = match pairing {
            Pairing::Product => a[at].mul_add(b[at], *lane),
            Pairing::AbsoluteDifference => *lane + difference.abs(),
            Pairing::SquaredDifference => difference.mul_add(difference, *lane),
            Pairing::Modulus => {
                *lane
                    + difference
                        .mul_add(
                            difference,
                            (a[at + 8] - b[at + 8]) * (a[at + 8] - b[at + 8]),
                        )
                        .sqrt()
            }
        };
    }
    ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]))
        + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]))
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn pair_sums_have_the_bits_of_the_scalar_definition(
        m in 1..7usize, n in 1..70usize, dim in 1..200usize, seed: u64
    ) {
        let left = random_matrix(m, dim, seed);
        let right = random_matrix(n, dim, !seed);
        for pairing in [Pairing::Product, Pairing::AbsoluteDifference, Pairing::SquaredDifference, Pairing::Modulus] {
            let mut sums = vec![0.0; m * n];
            pair_sums(pairing, left.view(), right.view(), &mut sums);
            for (at, sum) in sums.iter().enumerate() {
                let a = left.row(at / n);
                let b = right.row(at % n);
                prop_assert_eq!(
                    [sum.to_bits(), pair_sum(pairing, a, b).to_bits()],
                    [scalar_sum(pairing, a, b).to_bits(); 2]
                );
            }
        }
        prop_assert!(
            (f64::from(dot(left.row(0), right.row(0))) - plain_dot(&rows_of(&left)[0], &rows_of(&right)[0])).abs()
                < 1e-4
        );
    }

    #[test]
    fn combinations_have_the_bits_of_a_chain_of_multiply_adds(
        m in 1..10usize, n in 1..20usize, dim in 1..70usize, seed: u64
    ) {
        let weights = random_matrix(m, n, seed);
        let sources = random_matrix(n, dim, !seed);
        let start = random_matrix(m, dim, seed / 2);
        let mut added = random_matrix(m, dim, seed / 2);
        let mut set = random_matrix(m, dim, 1);
        let by_output = Weights::by_output(weights.values(), m, weights.width());
        add_combinations(by_output, sources.view(), added.values_mut(), start.width());
        set_combinations(by_output, sources.view(), set.values_mut(), start.width());
        let zeros = Matrix::zeros(m, dim).unwrap();
        for (result, start) in [(&added, &start), (&set, &zeros)] {
            for (i, at) in (0..m).flat_map(|i| (0..start.width()).map(move |at| (i, at))) {
                let expected =
                    (0..n).fold(start.row(i)[at], |sum, j| sources.row(j)[at].mul_add(weights.row(i)[j], sum));
                prop_assert_eq!(result.row(i)[at], expected);
            }
        }
    }

    #[test]
    fn integer_kernels_are_exact_up_to_their_limits(groups in 1..5usize, dim in 1..300usize, extreme: bool, seed: u64) {
        let count = 4 * groups;
        let mut random = Random::new(seed, Purpose::Sample, 0);
        let mut draw = |most: i16| {
            if extreme { most } else { (random.below(2 * most as usize + 1) as i32 - i32::from(most)) as i16 }
        };
        let mut table = Matrix::<i16>::zeros(count, dim).unwrap();
        (0..count).for_each(|row| table.row_mut(row)[..dim].fill_with(|| draw(fixed::LIMIT)));
        let rows: Vec<&[i16]> = (0..count).map(|row| table.row(row)).collect();

        let mut across = vec![[[0.0; 4]; 4]; groups * (groups - 1) / 2];
        let mut within = vec![[0.0; 8]; groups];
        fixed::all_products(rows.as_chunks().0, &mut across, &mut within);
        let block_of = |a: usize, b: usize| (0..a).map(|earlier| groups - 1 - earlier).sum::<usize>() + b - a - 1;
        for (i, j) in (0..count).flat_map(|j| (0..j).map(move |i| (i, j))) {
            let found = match fixed::PAIRS.iter().position(|&pair| i / 4 == j / 4 && pair == [i % 4, j % 4]) {
                Some(pair) => within[i / 4][pair],
                None => across[block_of(i / 4, j / 4)][i % 4][j % 4],
            };
            let products: Vec<i64> = rows[i].iter().zip(rows[j]).map(|(&a, &b)| i64::from(a) * i64::from(b)).collect();
            prop_assert_eq!(found, products.chunks(128).map(|span| span.iter().sum::<i64>() as f32).sum::<f32>());
        }

        let weights: Vec<fixed::Weights> =
            (0..groups * groups).map(|_| [[0; 4]; 4].map(|row| row.map(|_| draw(i16::MAX)))).collect();
        let mut out = Matrix::<i16>::zeros(count, dim).unwrap();
        out.values_mut().fill(7);
        fixed::Combiner::new(count, table.width()).unwrap().combine::<true>(
            &weights,
            rows.as_chunks().0,
            out.values_mut(),
            table.width(),
        );
        for (i, at) in (0..count).flat_map(|i| (0..table.width()).map(move |at| (i, at))) {
            let sum: f64 = (0..count)
                .map(|j| f64::from(weights[i / 4 * groups + j / 4][i % 4][j % 4]) * f64::from(rows[j][at]))
                .sum();
            prop_assert_eq!(f64::from(out.row(i)[at]), 7.0 + (sum / 65_536.0 + 0.5).floor());
        }
    }
}

#[test]
fn the_functions_match_the_standard_library() {
    for x in (-4000..4000).map(|step| step as f32 / 100.0) {
        let wide = f64::from(x);
        assert!(
            (f64::from(math::exp(x)) / wide.exp() - 1.0).abs() < 1e-5,
            "exp {x}"
        );
        assert!(
            (f64::from(math::sigmoid(x)) * (1.0 + (-wide).exp()) - 1.0).abs() < 1e-5,
            "sigmoid {x}"
        );
        assert!(
            (f64::from(math::falling_sigmoid(x)) * (1.0 + wide.exp2()) - 1.0).abs() < 1e-4,
            "falling {x}"
        );
        assert!(
            (f64::from(math::softplus(x)) / plain_softplus(wide) - 1.0).abs() < 1e-5,
            "softplus {x}"
        );
    }
}

#[test]
fn a_step_that_would_wrap_is_out_of_bounds() {
    let wrapping = usize::MAX / 2 + 1;
    assert!(view::rows_fit(3, 16, 16, 48) && !view::rows_fit(3, 16, 16, 47));
    assert!(!view::rows_fit(3, wrapping, 16, 48));
    let sources = random_matrix(1, 16, 0);
    let combine = || {
        set_combinations(
            Weights::by_output(&[1.0; 3], 3, 1),
            sources.view(),
            &mut [0.0; 48],
            wrapping,
        )
    };
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(combine)).is_err());
}
