//! Learning from sequences of anonymous walks that share a start node.
//!
//! The mean of `window` walks' input vectors, plus the graph's own vector if there is one, predicts
//! the next walk's output vector by a sampled softmax. The table holds the input vectors, the output
//! vectors, and then the graphs'.

use rayon::prelude::*;

use super::sample::{LANES, Lanes};
use super::{Estimator, Patterns, sample};
use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::memory::Claim;
use crate::runtime::random::{Purpose, Random};
use crate::runtime::share::share;
use crate::simd::{
    Pairing, Weights, add_combinations, add_scaled, dot, pair_sums, set_combinations, vectorized,
};
use crate::training::adagrad::Optimiser;
use crate::training::gradients::Gradients;
use crate::training::loss::{Loss, MASKED};
use crate::training::rounds::{self, Task};
use crate::walk::Walker;
use crate::{Result, Trained, Watch};

pub const DEFAULT_SAMPLES: u64 = 16_384;
pub const DEFAULT_WINDOW: usize = 8;
pub const DEFAULT_LEARNING_RATE: f64 = 0.05;
/// The rate is a coordinate's step at this dim. At any other, a step has the same length.
const USUAL_DIM: f32 = 128.0;
/// No vector starts longer than this.
const FIRST_LENGTH: f32 = 0.1;
/// A batch has this many sequences, from different graphs where there are enough.
pub(super) const SEQUENCES: usize = 8;
/// Each sequence predicts this many walks.
pub(super) const TARGETS: usize = 24;
/// Every so many of a batch's targets serves as a negative for all of them.
pub(super) const NEGATIVE_STEP: usize = 6;
const NEGATIVES: usize = SEQUENCES * TARGETS / NEGATIVE_STEP;

pub struct Learning {
    pub patterns: Patterns,
    /// Whether each graph has a vector of its own. If not, it is the mean of its walks' vectors.
    pub graph_vectors: bool,
    pub dim: usize,
    pub window: usize,
    /// The walks predicted for each graph.
    pub samples: u64,
    pub learning_rate: f32,
    pub seed: u64,
}

/// More tasks would make a round's gradients stale.
fn task_count(graphs: usize) -> usize {
    const GRAPHS_PER_TASK: usize = 256;
    (graphs / GRAPHS_PER_TASK).next_power_of_two().clamp(2, 32)
}

impl Learning {
    /// Gradient rows for one sequence: its inputs, its targets and its graph.
    fn sequence_rows(&self) -> usize {
        self.window + TARGETS - 1 + TARGETS + 1
    }

    pub fn train(&self, graphs: &[Edges], watch: &Watch) -> Result<Trained> {
        let mut vectors = Matrix::zeros(graphs.len(), self.dim)?;
        let first_graph = 2 * self.patterns.count();
        let mut table = Matrix::random(
            first_graph + graphs.len(),
            self.dim,
            FIRST_LENGTH / (self.dim as f32).sqrt(),
            self.seed,
            watch,
        )?;
        // What a graph's vector starts with would stay in it as noise.
        (first_graph..table.rows()).for_each(|row| table.row_mut(row).fill(0.0));
        let loss = self.descend(graphs, &mut table, watch)?;
        if self.graph_vectors {
            vectors.fill(watch, |graph, vector| {
                vector.copy_from_slice(table.vector(first_graph + graph))
            })?;
        } else {
            self.pool_walks(graphs, &table, &mut vectors, watch)?;
        }
        Ok(Trained { vectors, loss })
    }

    /// Trains the table, and returns the last loss.
    fn descend(&self, graphs: &[Edges], table: &mut Matrix, watch: &Watch) -> Result<f64> {
        let count = task_count(graphs.len());
        let _lists = Claim::new(graphs.len() * (size_of::<Walker>() + count * size_of::<u32>()))?;
        let walkers: Vec<Walker> = graphs
            .par_iter()
            .map(|edges| Walker::new(edges, 1.0, 1.0, watch))
            .collect::<Result<_>>()?;
        let sequences = self.samples.div_ceil(TARGETS as u64) * graphs.len() as u64;
        let task = |task: usize| {
            let batches = share(sequences.div_ceil(SEQUENCES as u64), task, count);
            SequenceTask {
                learning: self,
                walkers: &walkers,
                order: (0..graphs.len() as u32).collect(),
                lanes: sample::lanes(self.seed, task as u64),
                random: Random::new(self.seed, Purpose::Negatives, task as u64),
                taken: 0,
                batches: batches.end - batches.start,
            }
        };
        let tasks = (0..count)
            .map(task)
            .filter(|task| task.batches > 0)
            .collect();
        let per_coordinate = USUAL_DIM / self.dim as f32;
        let optimiser = Optimiser {
            rate: self.learning_rate * per_coordinate.sqrt(),
            damping: per_coordinate,
            trainable: None,
            unit_rows: 0,
        };
        let loss = rounds::train(table, tasks, optimiser, watch)?;
        table.check_finite(watch)?;
        Ok(loss)
    }

    /// Makes each graph's vector the mean of its walks' input vectors.
    fn pool_walks(
        &self,
        graphs: &[Edges],
        table: &Matrix,
        vectors: &mut Matrix,
        watch: &Watch,
    ) -> Result<()> {
        let estimator = Estimator {
            patterns: self.patterns.clone(),
            exact: None,
            samples: self.samples,
            seed: self.seed,
        };
        let distributions = estimator.distributions(graphs, watch)?;
        vectors.fill(watch, |graph, vector| {
            for &(pattern, probability) in &distributions[graph].probabilities {
                add_scaled(vector, probability as f32, table.row(pattern as usize));
            }
        })
    }
}

struct SequenceTask<'a> {
    learning: &'a Learning,
    walkers: &'a [Walker],
    /// The graphs, shuffled as they are taken.
    order: Vec<u32>,
    lanes: Lanes,
    random: Random,
    taken: u64,
    batches: u64,
}

impl SequenceTask<'_> {
    /// The next graph, and `window + TARGETS` walks from one of its nodes.
    fn sequence(&mut self, slot: usize) -> (u32, Vec<u32>) {
        let at = ((self.taken * SEQUENCES as u64 + slot as u64) % self.order.len() as u64) as usize;
        let other = at + self.random.below(self.order.len() - at);
        self.order.swap(at, other);
        let walker = &self.walkers[self.order[at] as usize];
        let start = self.random.below(walker.graph().nodes()) as u32;
        let mut walks = Vec::new();
        while walks.len() < self.learning.window + TARGETS {
            (0..LANES).for_each(|lane| self.lanes.start(lane, start));
            walks.extend(sample::draw(
                walker,
                &mut self.lanes,
                &self.learning.patterns,
            ));
        }
        (self.order[at], walks)
    }
}

impl Task for SequenceTask<'_> {
    type Scratch = Prediction;

    fn scratch(&self) -> Result<Prediction> {
        Prediction::new(self.learning)
    }

    fn capacity(&self) -> usize {
        SEQUENCES * self.learning.sequence_rows()
    }

    fn compute(&mut self, prediction: &mut Prediction, table: &Matrix, out: &mut Gradients) {
        let sequences = std::array::from_fn(|slot| self.sequence(slot));
        self.taken += 1;
        prediction.gradients(self.learning, table, &sequences, out);
    }

    fn progress(&self) -> f64 {
        self.taken as f64 / self.batches as f64
    }
}

pub(super) struct Prediction {
    /// Every sequence's targets, then each one's inputs and graph.
    rows: Matrix,
    contexts: Matrix,
    context_gradients: Matrix,
    /// How much each of a sequence's inputs, and its graph, counts in each of its contexts.
    mixing: Vec<f32>,
}

impl Prediction {
    pub(super) fn new(learning: &Learning) -> Result<Self> {
        let window = learning.window;
        let sources = learning.window + TARGETS;
        let weight = |target: usize, source: usize| match source + 1 == sources {
            true => f32::from(learning.graph_vectors),
            false => f32::from((target..target + window).contains(&source)) / window as f32,
        };
        Ok(Self {
            rows: Matrix::zeros(SEQUENCES * learning.sequence_rows(), learning.dim)?,
            contexts: Matrix::zeros(SEQUENCES * TARGETS, learning.dim)?,
            context_gradients: Matrix::zeros(SEQUENCES * TARGETS, learning.dim)?,
            mixing: (0..TARGETS * sources)
                .map(|at| weight(at / sources, at % sources))
                .collect(),
        })
    }

    pub(super) fn gradients(
        &mut self,
        learning: &Learning,
        table: &Matrix,
        sequences: &[(u32, Vec<u32>); SEQUENCES],
        out: &mut Gradients,
    ) {
        const EXAMPLES: usize = SEQUENCES * TARGETS;
        let window = learning.window;
        let sources = learning.window + TARGETS;
        let width = table.width();
        let patterns = learning.patterns.count() as u32;
        out.rows.extend(
            sequences
                .iter()
                .flat_map(|(_, walks)| &walks[window..sources])
                .map(|pattern| patterns + pattern),
        );
        out.rows.extend(sequences.iter().flat_map(|(graph, walks)| {
            walks[..sources - 1]
                .iter()
                .copied()
                .chain([2 * patterns + graph])
        }));
        self.rows.gather(table, &out.rows);
        let inputs_of =
            |sequence: usize| EXAMPLES + sequence * sources..EXAMPLES + (sequence + 1) * sources;
        for (sequence, contexts) in self
            .contexts
            .values_mut()
            .chunks_mut(TARGETS * width)
            .enumerate()
        {
            set_combinations(
                Weights::by_output(&self.mixing, TARGETS, sources),
                self.rows.span(inputs_of(sequence)),
                contexts,
                width,
            );
        }

        let negatives = self.rows.every(0, NEGATIVE_STEP, NEGATIVES);
        let mut scores = [[0.0; NEGATIVES]; EXAMPLES];
        let mut slopes = [[0.0; NEGATIVES]; EXAMPLES];
        pair_sums(
            Pairing::Product,
            self.contexts.view(),
            negatives,
            scores.as_flattened_mut(),
        );
        vectorized!(|_| for example in 0..EXAMPLES {
            scores[example][example / NEGATIVE_STEP] = if example % NEGATIVE_STEP == 0 {
                MASKED
            } else {
                scores[example][example / NEGATIVE_STEP]
            };
            let context = self.contexts.row(example);
            let target = self.rows.row(example);
            let (slope, loss) = Loss::Softmax.slopes(
                dot(context, target),
                &scores[example],
                &mut slopes[example],
                out.loss.is_some(),
            );
            out.add_loss(|| (loss.into(), 1.0));
            for (gradient, other) in [
                (self.context_gradients.row_mut(example), target),
                (out.values.row_mut(example), context),
            ] {
                gradient
                    .iter_mut()
                    .zip(other)
                    .for_each(|(gradient, other)| *gradient = slope * other);
            }
        });
        let slopes = slopes.as_flattened();
        add_combinations(
            Weights::by_output(slopes, EXAMPLES, NEGATIVES),
            negatives,
            self.context_gradients.values_mut(),
            width,
        );
        add_combinations(
            Weights::by_source(slopes, NEGATIVES, NEGATIVES),
            self.contexts.view(),
            out.values.values_mut(),
            NEGATIVE_STEP * width,
        );
        for sequence in 0..SEQUENCES {
            let gradients = self
                .context_gradients
                .span(sequence * TARGETS..(sequence + 1) * TARGETS);
            set_combinations(
                Weights::by_source(&self.mixing, sources, sources),
                gradients,
                &mut out.values.values_mut()[inputs_of(sequence).start * width..],
                width,
            );
        }
    }
}
