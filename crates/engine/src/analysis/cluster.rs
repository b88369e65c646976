//! k-means, seeded by greedy k-means++.

use super::products::{accumulate, accumulate_bytes, project};
use crate::matrix::Matrix;
use crate::random::{Purpose, Random};
use crate::simd::{Pairing, add_scaled, pair_sums};
use crate::{Result, Watch};

const MAX_PASSES: usize = 300;
/// A run ends when a pass lowers the inertia by less than this share.
const TOLERANCE: f64 = 1e-4;

pub fn bytes(rows: usize, dim: usize, k: usize) -> u64 {
    Matrix::bytes(rows.min(seeding_rows(k)), dim) + 2 * accumulate_bytes(k, dim + 2) + 32 * rows as u64
}

fn seeding_rows(k: usize) -> usize {
    (64 * k).max(1 << 14)
}

/// Each row's cluster and its distance from the centre. Clusters are numbered from the largest down.
pub fn cluster(data: &Matrix, k: usize, seed: u64, watch: &Watch) -> Result<Vec<(u32, f32)>> {
    // Few rows are the most at the mercy of their seeding, and the cheapest to try again.
    let runs = (20_000_000 / (data.rows() * k * data.width())).clamp(1, 10);
    let mut best: Option<(f64, Vec<(u32, f32)>)> = None;
    for run in 0..runs {
        let mut centres = seed_centres(data, k, &mut Random::new(seed, Purpose::Init, run as u64), watch)?;
        let mut before = f64::INFINITY;
        for _ in 0..MAX_PASSES {
            let inertia = move_centres(data, &mut centres, watch)?;
            if inertia >= std::mem::replace(&mut before, inertia) * (1.0 - if runs > 1 { 0.0 } else { TOLERANCE }) {
                break;
            }
        }
        let members = project(data, Pairing::SquaredDifference, &centres, watch, |_, squares| nearest(squares))?;
        let inertia = members.iter().map(|member| f64::from(member.1)).sum();
        if best.as_ref().is_none_or(|best| inertia < best.0) {
            best = Some((inertia, members));
        }
    }
    let members = best.expect("there is a run").1;

    let mut sizes = vec![0usize; k];
    members.iter().for_each(|member| sizes[member.0 as usize] += 1);
    let mut by_size: Vec<usize> = (0..k).collect();
    by_size.sort_by_key(|&cluster| std::cmp::Reverse(sizes[cluster]));
    let mut numbers = vec![0; k];
    by_size.iter().zip(0..).for_each(|(&cluster, number)| numbers[cluster] = number);
    Ok(members.iter().map(|&(cluster, square)| (numbers[cluster as usize], square.sqrt())).collect())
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
    let (k, width) = (centres.rows(), data.width());
    // After each cluster's sum come its size and its inertia.
    let sums = accumulate(data.rows(), k, width + 2, watch, |rows, sums, squares| {
        squares.resize(rows.len() * k, 0.0);
        pair_sums(Pairing::SquaredDifference, data.span(rows.clone()), centres.view(), squares);
        for (row, squares) in rows.zip(squares.chunks_exact(k)) {
            let (centre, square) = nearest(squares);
            let (sum, totals) = sums.row_mut(centre as usize).split_at_mut(width);
            add_scaled(sum, 1.0, data.row(row));
            add_scaled(totals, 1.0, &[1.0, square]);
        }
    })?;
    for centre in (0..k).filter(|&centre| sums.row(centre)[width] > 0.0) {
        let sum = sums.row(centre);
        centres.row_mut(centre).iter_mut().zip(sum).for_each(|(mean, total)| *mean = total / sum[width]);
    }
    Ok((0..k).map(|centre| f64::from(sums.row(centre)[width + 1])).sum())
}

/// Each centre is the best of a few rows, drawn by their squared distance from the centres so far.
fn seed_centres(data: &Matrix, k: usize, random: &mut Random, watch: &Watch) -> Result<Matrix> {
    let sample = (data.rows() > seeding_rows(k))
        .then(|| data.select(&random.permutation(data.rows())[..seeding_rows(k)], watch))
        .transpose()?;
    let data = sample.as_ref().unwrap_or(data);
    const TRIES: usize = 8;
    let mut squares = vec![f32::INFINITY; data.rows()];
    let (mut chosen, mut candidates) = (Vec::new(), vec![random.below(data.rows()) as u32]);
    while chosen.len() < k {
        let after = project(
            data,
            Pairing::SquaredDifference,
            &data.select(&candidates, watch)?,
            watch,
            |row, to_candidates| -> [f32; TRIES] {
                std::array::from_fn(|at| to_candidates[at.min(to_candidates.len() - 1)].min(squares[row]))
            },
        )?;
        let totals =
            after.iter().fold([0.0; TRIES], |totals, row| std::array::from_fn(|at| totals[at] + f64::from(row[at])));
        let best =
            (0..candidates.len()).min_by(|&a, &b| totals[a].total_cmp(&totals[b])).expect("there is a candidate");
        chosen.push(candidates[best]);
        squares = after.iter().map(|row| row[best]).collect();
        let running = crate::random::RunningTotal::new(squares.iter().map(|&square| square.into()));
        candidates = (0..TRIES / 2 + usize::from(k > 16) * TRIES / 2).map(|_| running.draw(random) as u32).collect();
    }
    data.select(&chosen, watch)
}
