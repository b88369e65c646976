use proptest::prelude::*;

use super::*;
use crate::Watch;
use crate::matrix::Matrix;
use crate::simd::Pairing;
use crate::testing::{cases, random_matrix};

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn the_sketch_changes_no_result(dim in 1..70usize, queries in 1..11usize, spread in -5..1i32, seed: u64) {
        // A small spread makes the rows nearly equal, so that the sketch alone would misorder them.
        let watch = &Watch::default();
        let noise = random_matrix(3001, dim, seed);
        let value = |row: usize, at: usize| {
            (noise.row(0)[at] + noise.row(row)[at] * 10f32.powi(spread))
                * f32::from(row % 500 != 7)
                * (1 + row % 3) as f32
        };
        let vectors =
            Matrix::build(3001, dim, watch, |row, vector| (0..dim).for_each(|at| vector[at] = value(row, at)))
                .unwrap();
        let lengths = std::sync::Arc::new(Lengths::of(&vectors).unwrap());
        let sketch = Sketch::new(&vectors, lengths.clone(), watch).unwrap();
        let queries = vectors.select(&(0..queries as u32).collect::<Vec<_>>(), watch).unwrap();
        let most = (9..2990).filter(|row| row % 20 != 0).collect::<Vec<_>>();
        for (pairing, lengths) in
            [(Pairing::Product, Some(&*lengths)), (Pairing::Product, None), (Pairing::SquaredDifference, None)]
        {
            for candidates in [None, Some(&most[..])] {
                let run = |sketch| {
                    Search { vectors: &vectors, candidates, pairing, lengths, sketch, k: 3 }
                        .run(&queries, &|query, row| query == row as usize, watch)
                        .unwrap()
                };
                prop_assert_eq!(run(Some(&sketch)), run(None));
            }
        }
    }
}
