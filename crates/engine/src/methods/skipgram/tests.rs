use super::corpus::{GAP, TRACKS, Token};
use super::settings::DECAY;
use super::tile::Tile;
use super::*;
use crate::Watch;
use crate::matrix::Matrix;
use crate::methods::nodes::{NodeTrainer, NodeVectors};
use crate::runtime::random::{Purpose, Random};
use crate::simd::fixed::LIMIT;
use crate::simd::math::nearest;
use crate::testing::{
    Rows, assert_gradients, plain_dot, plain_softplus, random_edges, random_matrix, rows_of,
};
use crate::training::gradients::Gradients;
use crate::walk::WalkOptions;

fn options(dim: usize, window: usize) -> SkipGram {
    SkipGram {
        walk: WalkOptions {
            walks: 10,
            length: 40,
            p: 1.0,
            q: 1.0,
            seed: 0,
        },
        dim,
        window,
        negatives: 5,
        epochs: 1,
        learning_rate: DEFAULT_LEARNING_RATE as f32,
    }
}

#[test]
fn a_tiles_gradient_matches_finite_differences() {
    for (dim, window) in [(5, 1), (20, 4), (16, 10), (130, 2)] {
        let options = options(dim, window);
        let run = window + 1;
        let watch = &Watch::default();
        let noise = random_matrix(12, dim, 1);
        let scale = LIMIT as f32 / 3.0;
        let levels = Matrix::build(12, dim, watch, |row, levels| {
            (0..dim).for_each(|at| levels[at] = nearest(noise.row(row)[at] * scale))
        })
        .unwrap();
        let mut random = Random::new(2, Purpose::Sample, 0);
        let mut tokens: Vec<Token> = (0..TRACKS * run)
            .map(|at| Token {
                node: random.below(12) as u32,
                walk: at as u32 / 7,
            })
            .collect();
        tokens[(TRACKS - 2) * run + 1..].fill(GAP);
        let real: Vec<usize> = (0..=(TRACKS - 2) * run).collect();
        let pairs = |related: &dyn Fn(usize, usize) -> bool| {
            real.iter()
                .flat_map(|&a| (0..a).map(move |b| (a, b)))
                .filter(|&(a, b)| related(a, b))
                .collect::<Vec<_>>()
        };
        let positives = pairs(&|a, b| a / run == b / run && tokens[a].walk == tokens[b].walk);
        let negatives = pairs(&|a, b| a % run == b % run);
        let sgns = |rows: &Rows| {
            let logit = |&(a, b): &(usize, usize)| {
                plain_dot(
                    &rows[tokens[a].node as usize],
                    &rows[tokens[b].node as usize],
                ) - f64::from(options.shift())
            };
            let push = negatives
                .iter()
                .map(|pair| plain_softplus(logit(pair)))
                .sum::<f64>()
                / negatives.len() as f64;
            positives
                .iter()
                .map(|pair| plain_softplus(-logit(pair)) + 5.0 * push)
                .sum::<f64>()
        };
        let squares = |rows: &Rows| {
            real.iter()
                .map(|&at| &rows[tokens[at].node as usize])
                .map(|row| plain_dot(row, row))
                .sum::<f64>()
        };

        let mut out = Gradients::new(tile::capacity(&options), dim).unwrap();
        out.loss = Some((0.0, 0.0));
        Tile::new(&options)
            .unwrap()
            .gradients(&levels, &tokens, &mut out);
        let floats = |table, unit| {
            NodeVectors::Integers { table, unit }
                .into_floats(watch)
                .unwrap()
        };
        let table = floats(levels, options.unit());
        let values = floats(out.values, options.gradient_unit());
        let gradients = Gradients {
            rows: out.rows,
            values,
            loss: None,
        };
        // Each of a row's dozens of gradients is rounded to about a thousandth.
        let loss =
            |rows: &Rows| sgns(rows) / window as f64 + f64::from(DECAY) / 2.0 * squares(rows);
        assert_gradients(&table, &gradients, 0.01, loss);
        let (loss, count) = out.loss.unwrap();
        assert!(
            (loss / sgns(&rows_of(&table)) - 1.0).abs() < 1e-4 && count == positives.len() as f64
        );
    }
}

/// Only a walk's first node moves. The others count as constants, even where one is that same node.
#[test]
fn a_fold_ins_gradient_matches_finite_differences() {
    for (dim, window, walks) in [(5, 1, 1), (20, 4, 7)] {
        let options = options(dim, window);
        let run = window + 1;
        let table = random_matrix(12, dim, 1);
        let frozen = rows_of(&table);
        let mut random = Random::new(2, Purpose::Sample, 0);
        let nodes: Vec<u32> = (0..walks * run + fold_in::NEGATIVES)
            .map(|_| random.below(12) as u32)
            .collect();
        let (walked, negatives) = nodes.split_at(walks * run);
        let walk_loss = |rows: &Rows, walk: &[u32]| {
            let centre = &rows[walk[0] as usize];
            let logit = |other: u32| {
                plain_dot(centre, &frozen[other as usize]) - f64::from(options.shift())
            };
            let closeness =
                |distance: usize| (run - distance) as f64 / (1..run).sum::<usize>() as f64;
            let pull: f64 = (1..run)
                .map(|distance| closeness(distance) * plain_softplus(-logit(walk[distance])))
                .sum();
            let push: f64 = negatives
                .iter()
                .map(|&negative| plain_softplus(logit(negative)))
                .sum();
            pull + 5.0 * push / negatives.len() as f64
                + f64::from(DECAY) / 2.0 * plain_dot(centre, centre)
        };

        let mut out = Gradients::new(walks, dim).unwrap();
        fold_in::gradients(
            &options,
            &table,
            &nodes,
            &mut Matrix::zeros(nodes.len(), dim).unwrap(),
            &mut out,
        );
        assert_gradients(&table, &out, 1e-4, |rows| {
            walked.chunks(run).map(|walk| walk_loss(rows, walk)).sum()
        });
    }
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let edges = random_edges(9000, 20_000, true, true, 4);
    let options = SkipGram {
        walk: WalkOptions {
            walks: 1,
            p: 0.5,
            q: 2.0,
            ..options(9, 5).walk
        },
        ..options(9, 5)
    };
    let on = |threads| {
        let trained = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| options.train(&edges, None, &Watch::default()))
            .unwrap();
        (
            trained
                .vectors
                .into_floats(&Watch::default())
                .unwrap()
                .values()
                .to_vec(),
            trained.loss,
        )
    };
    let one = on(1);
    assert!(one == on(2) && one == on(7));
}
