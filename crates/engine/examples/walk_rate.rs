//! `walk_rate P Q < edges.csv` prints the millions of steps a second that the walk engine makes on an
//! undirected graph of dense integer ids, and then those of sampling anonymous walks.

use std::time::Instant;

use rayon::prelude::*;
use walkvec_engine::Watch;
use walkvec_engine::graph::Edges;
use walkvec_engine::methods::anonymous::{Estimator, Patterns};
use walkvec_engine::walk::{WalkOptions, WalkPlan, Walker};

const STEPS: u64 = 100_000_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [p, q] = std::env::args()
        .skip(1)
        .map(|bias| bias.parse())
        .collect::<Result<Vec<f64>, _>>()?[..]
    else {
        return Err("usage: walk_rate P Q < edges.csv".into());
    };
    let text = std::io::read_to_string(std::io::stdin())?;
    let ends = text
        .lines()
        .skip(1)
        .filter_map(|line| line.split_once(','))
        .map(|(src, dst)| Ok([src.parse()?, dst.parse()?]));
    let ends = ends.collect::<Result<Vec<[u32; 2]>, std::num::ParseIntError>>()?;
    let nodes = ends.iter().flatten().max().map_or(0, |last| last + 1);
    let watch = &Watch::default();
    let edges = Edges::canonical(nodes as usize, false, ends.into(), None, watch)?;

    let start = Instant::now();
    let walker = Walker::new(&edges, p, q, watch)?;
    let plan = WalkPlan {
        starts: Vec::from_iter(0..nodes).into(),
        options: WalkOptions {
            walks: u32::MAX.into(),
            length: 81,
            p,
            q,
            seed: 0,
        },
    };
    let steps: usize = (0..STEPS / 80 / 64)
        .into_par_iter()
        .map(|batch| plan.sample(&walker, 64 * batch..64 * (batch + 1)).len() / 81 * 80)
        .sum();
    println!(
        "{:.1} walks",
        steps as f64 / start.elapsed().as_secs_f64() / 1e6
    );

    let start = Instant::now();
    let graphs = [edges];
    let estimator = Estimator {
        patterns: Patterns::new(7),
        exact: Some(false),
        samples: STEPS / 6,
        seed: 0,
    };
    estimator.distributions(&graphs, watch)?;
    println!(
        "{:.1} anonymous",
        STEPS as f64 / start.elapsed().as_secs_f64() / 1e6
    );
    Ok(())
}
