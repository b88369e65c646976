use std::collections::HashSet;
use std::sync::Arc;

use proptest::prelude::*;

use super::batch::{Batch, Objective, triple_weight};
use super::*;
use crate::Watch;
use crate::matrix::Matrix;
use crate::runtime::random::{Purpose, Random};
use crate::testing::{Rows, assert_gradients, cases, plain_softplus, random_matrix, rows_of};
use crate::training::gradients::Gradients;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    TransEL1,
    TransEL2,
    RotatE,
    ComplEx,
}

impl Method {
    fn scoring(self) -> Box<dyn Scoring> {
        match self {
            Self::TransEL1 => Box::new(TransE {
                norm: Norm::L1,
                margin_loss: false,
            }),
            Self::TransEL2 => Box::new(TransE {
                norm: Norm::L2,
                margin_loss: false,
            }),
            Self::RotatE => Box::new(RotatE),
            Self::ComplEx => Box::new(ComplEx),
        }
    }
}

const METHODS: [Method; 4] = [
    Method::TransEL1,
    Method::TransEL2,
    Method::RotatE,
    Method::ComplEx,
];

fn random_triples(entities: usize, relations: usize, count: usize, seed: u64) -> Vec<Triple> {
    let mut random = Random::new(seed, Purpose::Sample, 0);
    let mut triples: Vec<Triple> = (0..count)
        .map(|_| [entities, relations, entities].map(|bound| random.below(bound) as u32))
        .collect();
    triples.sort_unstable();
    triples.dedup();
    triples
}

/// The published formulas, on vectors of one block: eight real parts, then eight imaginary.
fn plain_score(method: Method, h: &[f64], r: &[f64], t: &[f64]) -> f64 {
    let differences = (0..16).map(|i| h[i] + r[i] - t[i]);
    let products = (0..8).map(|i| {
        (
            i,
            h[i] * r[i] - h[i + 8] * r[i + 8],
            h[i] * r[i + 8] + h[i + 8] * r[i],
            r[i].hypot(r[i + 8]),
        )
    });
    match method {
        Method::TransEL1 => -differences.map(f64::abs).sum::<f64>(),
        Method::TransEL2 => -differences.map(|d| d * d).sum::<f64>().sqrt(),
        Method::RotatE => -products
            .map(|(i, re, im, modulus)| (re / modulus - t[i]).hypot(im / modulus - t[i + 8]))
            .sum::<f64>(),
        Method::ComplEx => products
            .map(|(i, re, im, _)| re * t[i] + im * t[i + 8])
            .sum(),
    }
}

#[test]
fn every_gradient_matches_finite_differences() {
    let entities = 9;
    let triples = random_triples(9, 2, 30, 1);
    let table = random_matrix(13, 16, 2);
    let facts = Facts::new(entities, &triples, &Watch::default()).unwrap();
    let start = rows_of(&table);
    let losses = [
        Loss::Adversarial {
            margin: 6.0,
            temperature: 0.7,
        },
        Loss::Margin { margin: 1.0 },
        Loss::Softmax,
    ];
    for (method, loss) in METHODS
        .into_iter()
        .flat_map(|method| losses.map(|loss| (method, loss)))
    {
        let regularization = if method == Method::ComplEx { 0.05 } else { 0.0 };
        let scoring = method.scoring();
        let objective = Objective {
            scoring: &*scoring,
            loss,
            regularization,
            negligible: 0.0,
            entities,
            negatives: 6,
            relations: 2,
            facts: &facts,
        };
        let mut out = Gradients::new(4 * 5 + 6, 16).unwrap();
        Batch::new(&objective, 5, 16).unwrap().gradients(
            &objective,
            &table,
            &triples[..5],
            5,
            &mut out,
        );

        let question_loss = |rows: &Rows, triple: Triple, end: usize| {
            // ComplEx asks for a head with the relation's reciprocal.
            let first_relation = entities
                + if method == Method::ComplEx && end == 0 {
                    2
                } else {
                    0
                };
            let score = |rows: &Rows, [h, r, t]: Triple| {
                plain_score(
                    method,
                    &rows[h as usize],
                    &rows[first_relation + r as usize],
                    &rows[t as usize],
                )
            };
            let corrupt =
                |entity: u32| std::array::from_fn(|at| if at == end { entity } else { triple[at] });
            let negatives: Vec<Triple> = [5, 6, 7, 8, 0, 1]
                .map(corrupt)
                .into_iter()
                .filter(|negative| !triples.contains(negative))
                .collect();
            let sum = |term: &dyn Fn(Triple) -> f64| {
                negatives
                    .iter()
                    .map(|&negative| term(negative))
                    .sum::<f64>()
            };
            match loss {
                Loss::Adversarial { .. } => {
                    let odds = |negative| (0.7 * score(&start, negative)).exp();
                    plain_softplus(-6.0 - score(rows, triple))
                        + sum(&|negative| {
                            odds(negative) / sum(&odds)
                                * plain_softplus(6.0 + score(rows, negative))
                        })
                }
                Loss::Margin { .. } => sum(&|negative| {
                    (1.0 + score(rows, negative) - score(rows, triple)).max(0.0)
                        / negatives.len() as f64
                }),
                Loss::Softmax => {
                    sum(&|negative| (score(rows, negative) - score(rows, triple)).exp() * 9.0 / 6.0)
                        .ln_1p()
                }
            }
        };
        let triple_loss = |rows: &Rows, &[h, r, t]: &Triple| {
            let answers = triples
                .iter()
                .map(|other| usize::from(other[..2] == [h, r]) + usize::from(other[1..] == [r, t]))
                .sum();
            let cubes: f64 = [h, entities as u32 + r, entities as u32 + 2 + r, t]
                .iter()
                .flat_map(|&row| {
                    (0..8).map(move |i| {
                        rows[row as usize][i]
                            .hypot(rows[row as usize][i + 8])
                            .powi(3)
                    })
                })
                .sum();
            f64::from(triple_weight(answers))
                * (question_loss(rows, [h, r, t], 0)
                    + question_loss(rows, [h, r, t], 2)
                    + f64::from(regularization) * cubes)
        };
        assert_gradients(&table, &out, 1e-4, |rows| {
            triples[..5]
                .iter()
                .map(|triple| triple_loss(rows, triple))
                .sum()
        });
    }
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn ranks_equal_a_plain_count(entities in 2..700usize, method in 0..2usize, seed: u64) {
        let watch = &Watch::default();
        // Few distinct values make many ties, and no rounding.
        let coarse = |rows, seed| {
            let mut matrix = random_matrix(rows, 3, seed);
            matrix.values_mut().iter_mut().for_each(|value| *value = (*value * 2.0).round());
            Arc::new(matrix)
        };
        let scorer = Scorer::new(METHODS[method].scoring(), Tables { entities: coarse(entities, seed), relations: coarse(2, !seed), reciprocals: None }, watch).unwrap();
        let triples = random_triples(entities, 2, 300, seed);
        let tests = &triples[..triples.len().min(40)];
        let known = triples.iter().collect::<HashSet<_>>();
        let own = SelfAnswers::as_in(2, &[[0, 1, 0]]);
        let found = ranks(&scorer, tests, &Facts::new(entities, &triples, watch).unwrap(), &own, watch).unwrap();
        for (&[h, r, t], found) in tests.iter().zip(found.iter().copied()) {
            let rank = |corrupt: &dyn Fn(u32) -> Triple| {
                let rivals = (0..entities as u32)
                    .map(corrupt)
                    .filter(|rival| !known.contains(rival) && (rival[0] != rival[2] || r == 1))
                    .map(|rival| scorer.score(rival) - scorer.score([h, r, t]));
                1.0 + rivals.map(|lead| if lead == 0.0 { 0.5 } else { f64::from(lead > 0.0) }).sum::<f64>()
            };
            let expected = [rank(&|e| [h, r, e]), rank(&|e| [e, r, t])];
            prop_assert_eq!(found, if h == t && r == 0 { [f64::INFINITY; 2] } else { expected });
        }
    }

    #[test]
    fn a_split_keeps_names_in_train_and_pairs_together(entities in 2..40usize, count in 1..400usize, seed: u64) {
        let triples = random_triples(entities, 4, count, seed);
        let parts = split(
            Shape { entities, relations: 4, triples: triples.len() },
            &triples,
            [0.2, 0.2],
            seed,
            &Watch::default(),
        )
        .unwrap();
        let train: Vec<&Triple> =
            triples.iter().zip(&parts).filter(|(_, part)| **part == Part::Train).map(|(triple, _)| triple).collect();
        for (&[h, r, t], part) in triples.iter().zip(&parts) {
            prop_assert!(
                train.iter().any(|kept| kept[1] == r)
                    && [h, t].iter().all(|end| train.iter().any(|kept| kept[0] == *end || kept[2] == *end))
            );
            prop_assert!(
                triples
                    .iter()
                    .zip(&parts)
                    .all(|(other, its)| its == part || ![[h, t], [t, h]].contains(&[other[0], other[2]]))
            );
        }
    }
}

#[test]
fn a_model_of_equal_vectors_ranks_at_chance() {
    let zeros = |rows| Arc::new(Matrix::zeros(rows, 4).unwrap());
    let watch = &Watch::default();
    let triples = [[0, 0, 1]];
    let scorer = Scorer::new(
        Method::TransEL1.scoring(),
        Tables {
            entities: zeros(101),
            relations: zeros(1),
            reciprocals: None,
        },
        watch,
    )
    .unwrap();
    let known = Facts::new(101, &triples, watch).unwrap();
    assert_eq!(
        ranks(
            &scorer,
            &triples,
            &known,
            &SelfAnswers::always(1, true),
            watch
        )
        .unwrap()[..],
        [[51.0, 51.0]]
    );
}
