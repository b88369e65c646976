use std::collections::BTreeMap;

use proptest::prelude::*;

use super::learn::{NEGATIVE_STEP, Prediction, SEQUENCES, TARGETS};
use super::*;
use crate::Watch;
use crate::graph::Edges;
use crate::runtime::random::{Purpose, Random};
use crate::testing::{
    Rows, adjacency, assert_gradients, cases, plain_dot, random_edges, random_matrix,
};
use crate::training::gradients::Gradients;

fn estimate(edges: &Edges, length: usize, exact: bool, samples: u64) -> BTreeMap<String, f64> {
    let estimator = Estimator {
        patterns: Patterns::new(length),
        exact: Some(exact),
        samples,
        seed: 1,
    };
    let watch = &Watch::default();
    let graphs = std::slice::from_ref(edges);
    let found = estimator.distributions(graphs, watch).unwrap();
    found[0]
        .probabilities
        .iter()
        .map(|&(pattern, probability)| (estimator.patterns.text(pattern), probability))
        .collect()
}

/// Goes through every sequence of nodes.
fn brute_force(edges: &Edges, length: usize) -> BTreeMap<String, f64> {
    let weights = adjacency(edges);
    let nodes = edges.nodes;
    let mut distribution = BTreeMap::new();
    for code in 0..nodes.pow(length as u32) {
        let walk: Vec<usize> = (0..length)
            .map(|step| code / nodes.pow(step as u32) % nodes)
            .collect();
        let chance = |step: &[usize]| match weights[step[0]].iter().sum::<f64>() {
            0.0 => f64::from(step[0] == step[1]),
            total => weights[step[0]][step[1]] / total,
        };
        let mut seen = Vec::new();
        let states = walk.iter().map(|node| {
            seen.extend(Some(node).filter(|node| !seen.contains(node)));
            (seen.iter().position(|other| *other == node).unwrap() + 1).to_string()
        });
        *distribution
            .entry(states.collect::<Vec<_>>().join("-"))
            .or_default() += walk.windows(2).map(chance).product::<f64>() / nodes as f64;
    }
    distribution.retain(|_, probability| *probability > 0.0);
    distribution
}

fn l1(a: &BTreeMap<String, f64>, b: &BTreeMap<String, f64>) -> f64 {
    a.iter()
        .map(|(pattern, p)| (p - b.get(pattern).unwrap_or(&0.0)).abs())
        .chain(
            b.iter()
                .filter(|entry| !a.contains_key(entry.0))
                .map(|entry| *entry.1),
        )
        .sum()
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn distributions_match_brute_force(
        nodes in 1..6usize, count in 1..12usize, length in 1..7usize, directed: bool, weighted: bool, seed: u64
    ) {
        let edges = random_edges(nodes, count, directed, weighted, seed);
        let exact = estimate(&edges, length, true, 1);
        let expected = brute_force(&edges, length);
        prop_assert!(exact.keys().eq(expected.keys()) && l1(&exact, &expected) < 1e-12);
        prop_assert!((exact.values().sum::<f64>() - 1.0).abs() < 1e-12);

        let names = Random::new(seed, Purpose::Order, 0).permutation(nodes);
        let ends = Vec::from_iter(edges.ends.iter().map(|edge| edge.map(|node| names[node as usize]))).into();
        let renamed = Edges::canonical(nodes, directed, ends, edges.copy().unwrap().weights, &Watch::default()).unwrap();
        prop_assert_eq!(&estimate(&renamed, length, true, 1), &exact);

        let sampled =
            estimate(&edges, length, false, samples_for(Patterns::new(length).count(), 0.05, 0.001).max(1000.0) as u64);
        prop_assert!(l1(&sampled, &expected) < 0.05 && sampled.keys().all(|pattern| expected.contains_key(pattern)));
    }
}

#[test]
fn patterns_are_counted_by_the_bell_numbers() {
    let counts: Vec<usize> = (1..=MAX_LENGTH)
        .map(|length| Patterns::new(length).count())
        .collect();
    assert_eq!(
        counts,
        [
            1, 2, 5, 15, 52, 203, 877, 4140, 21147, 115_975, 678_570, 4_213_597
        ]
    );
    assert!(
        (0..4140)
            .map(|number| Patterns::new(8).text(number))
            .is_sorted_by(|a, b| a < b)
    );
    assert_eq!(
        Patterns::new(12).text(4_213_596),
        "1-2-3-4-5-6-7-8-9-10-11-12"
    );
}

#[test]
fn the_predictions_gradient_matches_finite_differences() {
    let learning = Learning {
        patterns: Patterns::new(3),
        graph_vectors: true,
        dim: 3,
        window: 2,
        samples: 1,
        learning_rate: 0.1,
        seed: 0,
    };
    let table = random_matrix(13, 3, 1);
    let mut random = Random::new(1, Purpose::Sample, 0);
    let sequences: [(u32, Vec<u32>); SEQUENCES] = std::array::from_fn(|at| {
        (
            at as u32 % 3,
            (0..TARGETS + 2).map(|_| random.below(5) as u32).collect(),
        )
    });
    let examples: Vec<(usize, &[u32])> = sequences
        .iter()
        .flat_map(|(graph, walks)| walks.windows(3).map(|walks| (*graph as usize, walks)))
        .collect();
    let mut out = Gradients::new(SEQUENCES * (2 * TARGETS + 2), 3).unwrap();
    Prediction::new(&learning)
        .unwrap()
        .gradients(&learning, &table, &sequences, &mut out);
    assert_gradients(&table, &out, 1e-4, |rows: &Rows| {
        let loss = |(example, &(graph, walks)): (usize, &(usize, &[u32]))| {
            let context: Vec<f64> = (0..3)
                .map(|at| {
                    (rows[walks[0] as usize][at] + rows[walks[1] as usize][at]) / 2.0
                        + rows[10 + graph][at]
                })
                .collect();
            let odds =
                |other: usize| plain_dot(&context, &rows[5 + examples[other].1[2] as usize]).exp();
            ((0..examples.len())
                .step_by(NEGATIVE_STEP)
                .filter(|&other| other != example)
                .map(odds)
                .sum::<f64>()
                / odds(example))
            .ln_1p()
        };
        examples.iter().enumerate().map(loss).sum()
    });
}
