use proptest::prelude::*;

use super::lessons::lessons;
use super::paths::Reach;
use super::spectrum::spectrum;
use super::*;
use crate::Watch;
use crate::graph::Edges;
use crate::ranking::Blend;
use crate::ranking::fit::add_gradient;
use crate::runtime::random::{Purpose, Random};
use crate::testing::{adjacency, cases, random_edges};

fn one_sided(edges: &Edges) -> Links<'_> {
    Links {
        edges,
        is_target: None,
        times: None,
    }
}

/// Each step's chances, without self-loops.
fn steps(edges: &Edges) -> Vec<Vec<f64>> {
    let mut steps = adjacency(edges);
    for (node, row) in steps.iter_mut().enumerate() {
        row[node] = 0.0;
        let total = row.iter().sum::<f64>().max(1.0);
        row.iter_mut().for_each(|weight| *weight /= total);
    }
    steps
}

#[test]
fn the_blends_gradient_is_that_of_finite_differences() {
    let watch = &Watch::default();
    let edges = random_edges(900, 2500, false, true, 1);
    let network = &Network::new(one_sided(&edges), watch).unwrap();
    let vectors = &spectrum(network, 32, 0, watch).unwrap();
    let recommender = Recommender {
        network,
        vectors,
        sketch: None,
        affinity: Affinity::Spectral,
        blend: &Blend::FIXED,
    };
    let answers: Vec<_> = (1..900).step_by(60).map(|answer| [0, answer]).collect();
    let lesson = lessons(recommender, &[&answers], 0, watch)
        .unwrap()
        .remove(0);
    assert!(
        !lesson.draws.is_empty()
            && lesson
                .answers
                .iter()
                .any(|&place| place >= lesson.candidates)
    );

    let mut blend = Blend::FIXED;
    Random::new(0, Purpose::Init, 0).fill(blend.weights_mut(), 0.15);
    let mut gradient = Blend::FIXED;
    add_gradient(&blend, &lesson, &mut gradient);
    for at in (0..blend.weights().len()).step_by(7) {
        const STEP: f32 = 1e-3;
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = blend;
            moved.weights_mut()[at] += step;
            add_gradient(&moved, &lesson, &mut { Blend::FIXED })
        });
        let expected = (above - below) / (2.0 * STEP);
        assert!(
            (gradient.weights()[at] - expected).abs() < 0.02 * (1.0 + expected.abs()),
            "{at}: {expected}"
        );
    }
}

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn paths_have_the_chances_of_random_walks(nodes in 2..25usize, count in 1..70usize, seed: u64) {
        let edges = random_edges(nodes, count, false, false, seed);
        let network = Network::new(one_sided(&edges), &Watch::default()).unwrap();
        let step = steps(&edges);
        for owner in 0..nodes {
            let two = |end: usize| (0..nodes).map(|first| step[owner][first] * step[first][end]).sum::<f64>();
            let three = |end: usize| (0..nodes).filter(|&at| at != owner).map(|at| two(at) * step[at][end]).sum::<f64>();
            network.with_paths(|paths| {
                let reach = Reach { links: 1000, middles: 1000 };
                paths.follow(&network, &Basket::of(&network, owner as u32), reach);
                for end in 0..nodes {
                    assert!((f64::from(paths.two.at(end as u32).chance) - two(end)).abs() < 1e-6);
                    assert!((f64::from(paths.three.at(end as u32).chance) - three(end)).abs() < 1e-6);
                }
                Ok(())
            }).unwrap();
        }
    }

    #[test]
    fn reasons_share_out_the_walks(nodes in 2..20usize, count in 1..60usize, seed: u64) {
        let watch = &Watch::default();
        let edges = random_edges(nodes, count, false, false, seed);
        let step = steps(&edges);
        let through = |first: usize| {
            let longer: f64 = (2..nodes).map(|middle| step[first][middle] * step[middle][1]).sum();
            step[0][first] * (step[first][1] + longer)
        };
        let all: f64 = (2..nodes).map(through).sum();
        let reasons = explain(&Network::new(one_sided(&edges), watch).unwrap(), [0, 1], 99, watch).unwrap();
        prop_assert_eq!(reasons.len(), (2..nodes).filter(|&first| through(first) > 0.0).count());
        for Reason { path, share } in reasons {
            prop_assert!((share - through(path[1] as usize) / all).abs() < 1e-6);
            prop_assert!(path.windows(2).all(|pair| step[pair[0] as usize][pair[1] as usize] > 0.0));
        }
    }

    #[test]
    fn a_random_split_leaves_no_node_bare(nodes in 2..40usize, count in 1..150usize, directed: bool, seed: u64) {
        let edges = random_edges(nodes, count, directed, false, seed);
        let is_held = hold_out(one_sided(&edges), 0.5, seed, &Watch::default()).unwrap();
        let kept = edges.filter(|edge| !is_held[edge]).unwrap();
        prop_assert!(edges.ends.as_flattened().iter().all(|node| kept.ends.as_flattened().contains(node)));
        prop_assert!(2 * kept.ends.len() + 1 >= edges.ends.len());
    }
}
