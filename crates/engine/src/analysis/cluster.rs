//! k-means, seeded by greedy k-means++.

use crate::linear::passes::{accumulate, project};
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};
use crate::simd::{Pairing, add_scaled, pair_sums};
use crate::{Result, Watch};

const MAX_PASSES: usize = 300;
/// A run ends when a pass lowers the inertia by less than this share.
const TOLERANCE: f64 = 1e-4;

/// Few rows are the most at the mercy of their seeding, and the cheapest to try again. Runs are
/// repeated, up to a limit, while one pass of them all takes this many multiply-adds.
const REPEATED_WORK: usize = 20_000_000;
const MAX_RUNS: usize = 10;

/// A row's cluster, and its distance from the centre.
pub type Member = (u32, f32);

/// The size of a sample that is enough to seed from.
fn seeding_rows(k: usize) -> usize {
    const FOR_EACH_CENTRE: usize = 64;
    const LEAST: usize = 1 << 14;
    (FOR_EACH_CENTRE * k).max(LEAST)
}

/// Clusters are numbered from the largest down.
pub fn cluster(data: &Matrix, k: usize, seed: u64, watch: &Watch) -> Result<Buffer<Member>> {
    let runs = (REPEATED_WORK / (data.rows() * k * data.width())).clamp(1, MAX_RUNS);
    let tolerance = if runs > 1 { 0.0 } else { TOLERANCE };
    let run = |number: usize| {
        run_once(
            data,
            k,
            tolerance,
            &mut Random::new(seed, Purpose::Init, number as u64),
            watch,
        )
    };
    let inertia = |squares: &[Member]| {
        squares
            .iter()
            .map(|member| f64::from(member.1))
            .sum::<f64>()
    };
    let mut members = run(0)?;
    for number in 1..runs {
        let other = run(number)?;
        if inertia(&other) < inertia(&members) {
            members = other;
        }
    }
    let numbers = numbers_by_size(&members, k);
    members
        .iter_mut()
        .for_each(|member| *member = (numbers[member.0 as usize], member.1.sqrt()));
    Ok(members)
}

/// The members, with their distances squared.
fn run_once(
    data: &Matrix,
    k: usize,
    tolerance: f64,
    random: &mut Random,
    watch: &Watch,
) -> Result<Buffer<Member>> {
    let mut centres = seed_centres(data, k, random, watch)?;
    let mut before = f64::INFINITY;
    for _ in 0..MAX_PASSES {
        let inertia = move_centres(data, &mut centres, watch)?;
        if inertia >= before * (1.0 - tolerance) {
            break;
        }
        before = inertia;
    }
    project(
        data,
        Pairing::SquaredDifference,
        &centres,
        watch,
        |_, squares| nearest(squares),
    )
}

fn numbers_by_size(members: &[Member], k: usize) -> Vec<u32> {
    let mut sizes = vec![0usize; k];
    members
        .iter()
        .for_each(|member| sizes[member.0 as usize] += 1);
    let mut by_size: Vec<usize> = (0..k).collect();
    by_size.sort_by_key(|&cluster| std::cmp::Reverse(sizes[cluster]));
    let mut numbers = vec![0; k];
    by_size
        .iter()
        .zip(0..)
        .for_each(|(&cluster, number)| numbers[cluster] = number);
    numbers
}

#[inline]
fn nearest(squares: &[f32]) -> (u32, f32) {
    // A square is not negative, so its bits sort as it does.
    let least = squares
        .iter()
        .zip(0u32..)
        .map(|(square, centre)| crate::graph::pack([square.to_bits(), centre]))
        .min()
        .unwrap_or(0);
    (least as u32, f32::from_bits((least >> 32) as u32))
}

/// One pass of Lloyd's algorithm. Returns the inertia before it.
fn move_centres(data: &Matrix, centres: &mut Matrix, watch: &Watch) -> Result<f64> {
    let k = centres.rows();
    let width = data.width();
    // After each cluster's sum come its size and its inertia.
    let sums = accumulate(data.rows(), k, width + 2, watch, |rows, sums, squares| {
        squares.resize(rows.len() * k, 0.0);
        pair_sums(
            Pairing::SquaredDifference,
            data.span(rows.clone()),
            centres.view(),
            squares,
        );
        for (row, squares) in rows.zip(squares.chunks_exact(k)) {
            let (centre, square) = nearest(squares);
            let (sum, totals) = sums.row_mut(centre as usize).split_at_mut(width);
            add_scaled(sum, 1.0, data.row(row));
            add_scaled(totals, 1.0, &[1.0, square]);
        }
    })?;
    for centre in (0..k).filter(|&centre| sums.row(centre)[width] > 0.0) {
        let sum = sums.row(centre);
        centres
            .row_mut(centre)
            .iter_mut()
            .zip(sum)
            .for_each(|(mean, total)| *mean = total / sum[width]);
    }
    Ok((0..k)
        .map(|centre| f64::from(sums.row(centre)[width + 1]))
        .sum())
}

/// Each centre is the best of a few rows, drawn by their squared distance from the centres so far.
fn seed_centres(data: &Matrix, k: usize, random: &mut Random, watch: &Watch) -> Result<Matrix> {
    let sample = (data.rows() > seeding_rows(k))
        .then(|| data.select(&random.permutation(data.rows())[..seeding_rows(k)], watch))
        .transpose()?;
    let data = sample.as_ref().unwrap_or(data);
    /// The candidates for each centre. Half as many serve where the centres are few.
    const TRIES: usize = 8;
    const FEW_CENTRES: usize = 16;
    let tries = if k > FEW_CENTRES { TRIES } else { TRIES / 2 };
    let mut squares = vec![f32::INFINITY; data.rows()];
    let mut chosen = Vec::new();
    let mut candidates = vec![random.below(data.rows()) as u32];
    while chosen.len() < k {
        let after = project(
            data,
            Pairing::SquaredDifference,
            &data.select(&candidates, watch)?,
            watch,
            |row, to_candidates| -> [f32; TRIES] {
                std::array::from_fn(|at| {
                    to_candidates[at.min(to_candidates.len() - 1)].min(squares[row])
                })
            },
        )?;
        let totals = after.iter().fold([0.0; TRIES], |totals, row| {
            std::array::from_fn(|at| totals[at] + f64::from(row[at]))
        });
        let best = (0..candidates.len())
            .min_by(|&a, &b| totals[a].total_cmp(&totals[b]))
            .expect("there is a candidate");
        chosen.push(candidates[best]);
        squares = after.iter().map(|row| row[best]).collect();
        let running =
            crate::runtime::random::RunningTotal::new(squares.iter().map(|&square| square.into()));
        candidates = (0..tries).map(|_| running.draw(random) as u32).collect();
    }
    data.select(&chosen, watch)
}
