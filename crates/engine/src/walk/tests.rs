use std::collections::HashMap;

use super::*;
use crate::Watch;
use crate::graph::{Edges, NO_NODE};
use crate::testing::{adjacency, random_edges};

fn plan(starts: Vec<u32>, walks: u64, length: usize, [p, q]: [f64; 2]) -> WalkPlan {
    WalkPlan {
        starts: starts.into(),
        options: WalkOptions {
            walks,
            length,
            p,
            q,
            seed: 3,
        },
    }
}

/// Pearson's statistic over every (previous, current) state, in standard deviations above its mean.
fn deviation(edges: &Edges, [p, q]: [f64; 2]) -> f64 {
    let weights = adjacency(edges);
    let walker = Walker::new(edges, p, q, &Watch::default()).unwrap();
    let plan = plan((0..edges.nodes as u32).collect(), 3000, 8, [p, q]);
    let mut counts: HashMap<(Option<usize>, usize), Vec<f64>> = HashMap::new();
    for walk in plan.sample(&walker, 0..plan.count()).chunks(8) {
        for step in (1..8).take_while(|&step| walk[step - 1] != NO_NODE) {
            let current = walk[step - 1] as usize;
            assert_eq!(
                walk[step] == NO_NODE,
                weights[current].iter().all(|&weight| weight == 0.0),
                "a walk ends just at a dead end"
            );
            if walk[step] != NO_NODE {
                let state = (
                    step.checked_sub(2).map(|before| walk[before] as usize),
                    current,
                );
                counts
                    .entry(state)
                    .or_insert_with(|| vec![0.0; edges.nodes])[walk[step] as usize] += 1.0;
            }
        }
    }
    let mut statistic = 0.0;
    let mut freedom = 0.0;
    for ((previous, current), seen) in counts {
        let bias = |next: usize| {
            previous.map_or(1.0, |previous| {
                if next == previous {
                    1.0 / p
                } else if weights[previous][next] > 0.0 {
                    1.0
                } else {
                    1.0 / q
                }
            })
        };
        let odds: Vec<f64> = (0..edges.nodes)
            .map(|next| weights[current][next] * bias(next))
            .collect();
        let scale = seen.iter().sum::<f64>() / odds.iter().sum::<f64>();
        assert!(
            seen.iter()
                .zip(&odds)
                .all(|(&seen, &odds)| odds > 0.0 || seen == 0.0),
            "no step is invented"
        );
        let cells: Vec<_> = seen
            .iter()
            .zip(&odds)
            .map(|(seen, odds)| (seen, odds * scale))
            .filter(|cell| cell.1 >= 5.0)
            .collect();
        statistic += cells
            .iter()
            .map(|(seen, expected)| (*seen - expected).powi(2) / expected)
            .sum::<f64>();
        freedom += (cells.len() as f64 - 1.0).max(0.0);
    }
    assert!(freedom >= 20.0);
    (statistic - freedom) / (2.0 * freedom).sqrt()
}

#[test]
fn transition_frequencies_match_the_exact_probabilities() {
    for (directed, weighted) in [(false, false), (false, true), (true, false), (true, true)] {
        let edges = random_edges(14, 45, directed, weighted, 5);
        // The extreme pairs are mostly served by the direct draw.
        for biases in [
            [1.0, 1.0],
            [0.25, 0.25],
            [4.0, 0.5],
            [0.2, 3.0],
            [3.0, 1.0],
            [1000.0, 1000.0],
            [50.0, 20.0],
            [1.0, 0.001],
            [0.001, 1000.0],
        ] {
            let deviation = deviation(&edges, biases);
            assert!(
                deviation < 4.5,
                "{deviation} deviations at {biases:?}, directed {directed}, weighted {weighted}"
            );
        }
    }
}

#[test]
fn extreme_biases_end_on_a_hub() {
    let leaves = 200_000;
    let star = Edges::canonical(
        leaves as usize + 1,
        false,
        Vec::from_iter((1..=leaves).map(|leaf| [0, leaf])).into(),
        None,
        &Watch::default(),
    )
    .unwrap();
    for biases in [
        [0.001, 0.001],
        [0.001, 1000.0],
        [1000.0, 0.001],
        [1000.0, 1000.0],
        [1e6, 1e6],
    ] {
        let walker = Walker::new(&star, biases[0], biases[1], &Watch::default()).unwrap();
        let walks = plan(vec![0], 1000, 40, biases).sample(&walker, 0..1000);
        assert!(
            walks
                .chunks(2)
                .all(|pair| pair[0] == 0 && (1..=leaves).contains(&pair[1]))
        );
    }
}

#[test]
fn a_walk_does_not_depend_on_the_others() {
    let walker = Walker::new(
        &random_edges(30, 90, true, true, 1),
        0.5,
        2.0,
        &Watch::default(),
    )
    .unwrap();
    let all = plan((0..30).collect(), 2, 10, [0.5, 2.0]).sample(&walker, 0..60);
    assert_eq!(
        plan(vec![7], 2, 10, [0.5, 2.0]).sample(&walker, 1..2),
        all[370..380]
    );
}

#[test]
fn an_endless_walk_turns_at_dead_ends_and_nowhere_else() {
    let watch = &Watch::default();
    let chain =
        Edges::canonical(4, true, vec![[0, 1], [1, 2], [2, 3]].into(), None, watch).unwrap();
    let walker = Walker::endless(&chain, 1.0, 1.0, watch).unwrap();
    let plan = WalkPlan {
        starts: vec![2].into(),
        options: WalkOptions {
            walks: 2,
            length: 8,
            p: 1.0,
            q: 1.0,
            seed: 0,
        },
    };
    assert_eq!(
        plan.sample(&walker, 0..2),
        [[2, 3, 2, 1, 0, 1, 2, 3], [2, 1, 0, 1, 2, 3, 2, 1]].concat()
    );
}
