use std::collections::BTreeMap;

use proptest::prelude::*;

use super::adagrad::Optimiser;
use super::chains::{Chains, Hands};
use super::gradients::Gradients;
use super::rounds::{self, Task};
use crate::graph::NO_NODE;
use crate::matrix::Matrix;
use crate::runtime::random::{Purpose, Random};
use crate::testing::{Rows, cases, plain_dot, random_matrix, rows_of};
use crate::{Result, Watch};

const ROUNDS: usize = 5;
const TASKS: usize = 3;
const BATCH: usize = 11;
const DIM: usize = 20;

/// The rows of one task in one round, with repeats and gaps. Each is drawn towards the point (1, 1, ...).
fn rows_in(task: usize, round: usize, rows: usize) -> Vec<u32> {
    let mut random = Random::new(task as u64, Purpose::Sample, round as u64);
    (0..BATCH)
        .map(|entry| {
            if entry == 4 {
                NO_NODE
            } else {
                random.below(rows) as u32
            }
        })
        .collect()
}

struct Pull {
    task: usize,
    round: usize,
}

impl Task for Pull {
    type Scratch = ();

    fn scratch(&self) -> Result<()> {
        Ok(())
    }

    fn capacity(&self) -> usize {
        BATCH
    }

    fn compute(&mut self, (): &mut (), table: &Matrix, out: &mut Gradients) {
        out.rows = rows_in(self.task, self.round, table.rows());
        for (entry, &row) in out
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| **row != NO_NODE)
        {
            (0..DIM)
                .for_each(|at| out.values.row_mut(entry)[at] = table.row(row as usize)[at] - 1.0);
        }
        self.round += 1;
    }

    fn progress(&self) -> f64 {
        self.round as f64 / ROUNDS as f64
    }
}

/// Row-wise Adagrad as a textbook has it, in double precision.
fn plain_adagrad(mut table: Rows, optimiser: Optimiser) -> Rows {
    let mut accumulators = vec![0.0; table.len()];
    for round in 0..ROUNDS {
        let visits: Vec<u32> = (0..TASKS)
            .flat_map(|task| rows_in(task, round, table.len()))
            .collect();
        let rate = f64::from(optimiser.rate) * (1.0 - round as f64 / ROUNDS as f64);
        for (row, values) in table.iter_mut().enumerate() {
            let count = visits
                .iter()
                .filter(|&&visited| visited as usize == row)
                .count() as f64;
            if count == 0.0 || !optimiser.trainable.unwrap()[row] {
                continue;
            }
            let gradient: Vec<f64> = values.iter().map(|value| count * (value - 1.0)).collect();
            accumulators[row] += plain_dot(&gradient, &gradient) / DIM as f64;
            let size = rate / (accumulators[row] + f64::from(optimiser.damping)).sqrt();
            values
                .iter_mut()
                .zip(gradient)
                .for_each(|(value, gradient)| *value -= size * gradient);
            let length = if row < optimiser.unit_rows {
                plain_dot(values, values).sqrt()
            } else {
                1.0
            };
            values.iter_mut().for_each(|value| *value /= length);
        }
    }
    table
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn rounds_of_adagrad_equal_a_plain_reference(rows in 1..60usize, threads in 1..5usize, seed: u64) {
        let trainable: Vec<bool> = (0..rows).map(|row| row % 7 != 3).collect();
        let optimiser = Optimiser { rate: 0.3, damping: 0.1, trainable: Some(&trainable), unit_rows: rows / 4 };
        let mut table = random_matrix(rows, DIM, seed);
        let expected = plain_adagrad(rows_of(&table), optimiser);
        let tasks = (0..TASKS).map(|task| Pull { task, round: 0 }).collect();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| rounds::train(&mut table, tasks, optimiser, &Watch::default())).unwrap();
        for (found, expected) in rows_of(&table).concat().into_iter().zip(expected.concat()) {
            prop_assert!((found - expected).abs() < 1e-5, "{found} against {expected}");
        }
    }

    #[test]
    fn chains_hold_each_rows_gradients_once_and_in_task_order(rows in 1..200usize, threads in 1..6usize, tasks in 1..20usize) {
        let mut expected: BTreeMap<u32, Vec<(u16, u16)>> = BTreeMap::new();
        let deal = |task: usize| {
            let batch = rows_in(task, 0, rows);
            for (entry, &row) in (0..).zip(&batch).filter(|(_, row)| **row != NO_NODE) {
                expected.entry(row).or_default().push((task as u16, entry));
            }
            let mut hands = Hands::new(threads);
            hands.deal(task % threads, task, &batch, |row| row < rows);
            hands
        };
        let hands: Vec<Hands> = (0..tasks).map(deal).collect();

        let mut found = BTreeMap::new();
        let mut chains = Chains::new(threads);
        for share in 0..threads {
            chains.collect(share, &hands.iter().collect::<Vec<_>>());
            for bundle in &chains.by_thread {
                let mut start = 0;
                for chain in &bundle.chains {
                    let places = &bundle.places[std::mem::replace(&mut start, chain.end as usize)..chain.end as usize];
                    let places: Vec<_> = places.iter().map(|place| (place.batch, place.entry)).collect();
                    prop_assert!(found.insert(chain.row, places).is_none());
                }
            }
        }
        prop_assert_eq!(found, expected);
    }
}
