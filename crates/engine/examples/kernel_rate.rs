//! Prints one core's peak rate of float multiply-adds, and what node2vec makes of it at dim 128.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::{Simd, dispatch, prelude::*};
use walkvec_engine::graph::Edges;
use walkvec_engine::matrix::Matrix;
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::nodes::NodeTrainer;
use walkvec_engine::methods::skipgram::SkipGram;
use walkvec_engine::simd::{fixed, level};
use walkvec_engine::walk::WalkOptions;
use walkvec_engine::{Result, Watch};

const DIM: usize = 128;

/// The best GFLOP/s of five runs of `work`, which returns its count of multiply-adds.
fn rate(mut work: impl FnMut() -> usize) -> f64 {
    let run = |_| {
        let start = Instant::now();
        2e-9 * work() as f64 / start.elapsed().as_secs_f64()
    };
    (0..5).map(run).fold(0.0, f64::max)
}

#[inline(always)]
fn peak<S: Simd>(simd: S) -> usize {
    const TURNS: usize = 50_000_000;
    let (mut sums, half) = black_box(([S::f32s::splat(simd, 1.0); 12], S::f32s::splat(simd, 0.5)));
    for _ in 0..TURNS {
        sums.iter_mut()
            .for_each(|sum| *sum = sum.mul_add_precise(half, half));
    }
    TURNS * black_box(sums).len() * S::f32s::LEN
}

/// Each pair of rows needs one product, and a term in the gradient of each.
fn needed(rows: usize) -> usize {
    3 * rows * (rows - 1) / 2 * DIM
}

fn main() -> Result<()> {
    let peak = rate(|| dispatch!(level(), simd => peak(simd)));

    let table = Matrix::<i16>::zeros(16, DIM)?;
    let mut out = Matrix::<i16>::zeros(16, DIM)?;
    let rows: Vec<&[i16]> = (0..16).map(|row| table.row(row)).collect();
    let mut across = [[[0.0; 4]; 4]; 6];
    let mut within = [[0.0; 8]; 4];
    let mut combiner = fixed::Combiner::new(16, DIM)?;
    let mut clique = |_| {
        fixed::all_products(
            rows.as_chunks().0,
            black_box(&mut across),
            black_box(&mut within),
        );
        combiner.combine::<true>(
            black_box(&[[[1; 4]; 4]; 16]),
            rows.as_chunks().0,
            out.values_mut(),
            DIM,
        );
        needed(16)
    };
    let kernels = rate(|| (0..200_000).map(&mut clique).sum());

    let nodes = 4096;
    let watch = &Watch::default();
    let ends = Buffer::collect((0..8 * nodes).map(|edge| [edge / 8, edge * edge % (nodes - 3)]))?;
    let edges = Edges::canonical(nodes as usize, false, ends, None, watch)?;
    let walk = WalkOptions {
        walks: 10,
        length: 80,
        p: 1.0,
        q: 1.0,
        seed: 0,
    };
    let options = SkipGram {
        walk,
        dim: DIM,
        window: 10,
        negatives: 5,
        epochs: 1,
        learning_rate: 0.25,
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .expect("a thread starts");
    let training = rate(|| {
        pool.install(|| options.train(&edges, None, watch))
            .expect("it trains");
        edges.nodes * 800 * (needed(11) / 11 + needed(16) / 16)
    });

    for (name, rate) in [
        ("Peak", peak),
        ("The kernels", kernels),
        ("A whole training", training),
    ] {
        println!("| {name} | {rate:.0} | {:.0}% |", 100.0 * rate / peak);
    }
    Ok(())
}
