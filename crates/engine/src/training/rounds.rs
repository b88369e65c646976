//! The round scheduler: parallel training whose bits do not depend on the threads.
//!
//! In a round, each of a fixed list of tasks computes gradients against a frozen table. Then each
//! row's gradients are added in task order, and the row takes one step. Threads only decide who
//! does a piece of work, never what it is.

use std::sync::Mutex;

use super::adagrad::{Adagrad, Optimiser};
use super::chains::Hands;
use super::gradients::Gradients;
use crate::matrix::Matrix;
use crate::runtime::team::{team_size, with_team};
use crate::simd::Coordinate;
use crate::{Result, Watch};

/// The loss is measured over this last share of the training.
const MEASURED_SHARE: f32 = 0.02;

/// A fixed share of the training data, taken one batch a round.
pub trait Task<T = f32>: Send + Sync {
    /// Space that one thread reuses for every task. It carries nothing between batches.
    type Scratch: Send;

    fn scratch(&self) -> Result<Self::Scratch>;

    /// The most gradient rows in one batch.
    fn capacity(&self) -> usize;

    /// Writes the next batch's gradients to `out`, whose `rows` start empty.
    fn compute(&mut self, scratch: &mut Self::Scratch, table: &Matrix<T>, out: &mut Gradients<T>);

    /// The share of this task that is done: 1 exactly when nothing is left.
    fn progress(&self) -> f64;
}

/// About the memory of training a table, the table included, with `capacity` gradients in a round.
pub fn forecast_bytes<T: Coordinate>(rows: usize, dim: usize, capacity: usize) -> usize {
    // A thread's scratch is about as large as a task's gradients.
    Matrix::<T>::bytes(rows + 2 * capacity, dim) + Adagrad::bytes(rows)
}

/// On cache lines of its own, since each belongs to another thread.
#[repr(align(128))]
struct Slot<K, T> {
    task: K,
    batch: Gradients<T>,
    hands: Hands,
    progress: f64,
}

/// Runs the tasks, at most 64, to their end, and returns the mean loss of the last rounds.
pub fn train<T: Coordinate, K: Task<T>>(
    table: &mut Matrix<T>,
    tasks: Vec<K>,
    optimiser: Optimiser,
    watch: &Watch,
) -> Result<f64> {
    if tasks.is_empty() {
        return Ok(0.0);
    }
    let threads = team_size(tasks.len());
    let scratches = (0..threads)
        .map(|_| tasks[0].scratch().map(Mutex::new))
        .collect::<Result<Vec<_>>>()?;
    let mut adagrad = Adagrad::new(optimiser, table, threads)?;
    let slot = |task: K| {
        let batch = Gradients::new(task.capacity(), table.dim())?;
        Ok(Slot {
            batch,
            hands: Hands::new(threads),
            progress: task.progress(),
            task,
        })
    };
    let mut slots = tasks.into_iter().map(slot).collect::<Result<Vec<_>>>()?;

    let mut loss_sum = 0.0;
    let mut loss_count = 0.0;
    let mut before = f32::NEG_INFINITY;
    with_team(threads, |team| {
        while slots.iter().any(|slot| slot.progress < 1.0) && !watch.is_cancelled() {
            let progress =
                (slots.iter().map(|slot| slot.progress).sum::<f64>() / slots.len() as f64) as f32;
            watch.report(progress);
            // Looking ahead makes sure that the last round is measured, however few there are.
            let measured = progress + 2.0 * (progress - before) >= 1.0 - MEASURED_SHARE;
            if measured && progress < 1.0 - MEASURED_SHARE {
                (loss_sum, loss_count) = (0.0, 0.0);
            }
            before = progress;

            team.for_each(
                &mut slots,
                |thread,
                 position,
                 Slot {
                     task,
                     batch,
                     hands,
                     progress,
                 }| {
                    batch.rows.clear();
                    batch.loss = measured.then_some((0.0, 0.0));
                    if *progress < 1.0 && !watch.is_cancelled() {
                        task.compute(
                            &mut scratches[thread].lock().expect("a panic ends the training"),
                            table,
                            batch,
                        );
                        *progress = task.progress();
                    }
                    hands.deal(thread, position, &batch.rows, |row| {
                        optimiser.moves(row, table.rows())
                    });
                },
            );
            for (sum, count) in slots.iter().filter_map(|slot| slot.batch.loss) {
                loss_sum += sum;
                loss_count += count;
            }
            let (batches, hands): (Vec<_>, Vec<_>) =
                slots.iter().map(|slot| (&slot.batch, &slot.hands)).unzip();
            // SAFETY: the hands were made for `threads`, and `moves` let only the table's rows into them.
            unsafe { adagrad.apply(team, table, &batches, &hands, progress) };
        }
    });
    watch.check()?;
    Ok(if loss_count > 0.0 {
        loss_sum / loss_count
    } else {
        0.0
    })
}
