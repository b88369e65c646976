//! Training a knowledge graph on the round scheduler.

use super::batch::{Batch, Objective};
use super::method::to_rotations;
use super::{Facts, Loss, Method, Triple};
use crate::adagrad::Optimiser;
use crate::matrix::Matrix;
use crate::random::{Purpose, Random};
use crate::rounds::{self, Gradients, Task};
use crate::simd::normalize;
use crate::{Base, Result, Trained, Watch};

/// The share of the learning rate with which a base's vectors go on training. A first step at the
/// full rate is longer than a vector.
const WARM_RATE: f32 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub entities: usize,
    pub relations: usize,
    pub triples: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub method: Method,
    pub loss: Loss,
    /// Floats in a vector: even, for a complex method.
    pub dim: usize,
    pub epochs: u64,
    pub negatives: usize,
    pub learning_rate: f32,
    pub regularization: f32,
    pub seed: u64,
}

impl Options {
    /// The most memory that training takes, the triples included.
    pub fn bytes(&self, Shape { entities, relations, triples }: Shape) -> u64 {
        let ((tasks, batch), negatives) = (round_shape(triples), self.negatives.min(entities));
        let vectors = rounds::bytes::<f32>(entities + relations, self.dim, tasks * (3 * batch + negatives))
            + Matrix::bytes(entities + relations, self.dim);
        vectors + Facts::bytes(entities, triples) + 24 * triples as u64 + 8 * entities as u64
    }

    /// How far from zero a coordinate starts.
    fn radius(&self) -> f32 {
        let dim = self.dim as f32;
        match (self.loss, self.method) {
            (Loss::Adversarial { margin, .. }, Method::TransEL2) => (margin + 2.0) / dim.sqrt(),
            (Loss::Adversarial { margin, .. }, _) => (margin + 2.0) / dim,
            _ => 1.0 / dim.sqrt(),
        }
    }
}

/// The number of tasks, and the triples in each one's batch. Few triples get small rounds, so that
/// they still get many steps.
fn round_shape(triples: usize) -> (usize, usize) {
    ((triples / 32_768).next_power_of_two().clamp(2, 64), (triples / 256).clamp(4, 64))
}

/// Returns the entities' vectors and the relations', with `base` in that order too.
pub fn train(
    shape: Shape,
    triples: &[Triple],
    options: &Options,
    base: Option<[Base; 2]>,
    watch: &Watch,
) -> Result<(Trained, Matrix)> {
    let (Shape { entities, relations, .. }, method) = (shape, options.method);
    let mut random = Random::new(options.seed, Purpose::Order, 0);
    let entity_at = random.permutation(entities);
    let mut place_of = vec![0; entities];
    entity_at.iter().zip(0..).for_each(|(&entity, place)| place_of[entity as usize] = place);
    let inherited = |row: usize| {
        let [of_entities, of_relations] = base.as_ref()?;
        entity_at
            .get(row)
            .map_or_else(|| of_relations.vector(row - entities), |&entity| of_entities.vector(entity as usize))
    };

    let radius = options.radius();
    let unit_rows = if matches!(options.loss, Loss::Margin { .. }) { entities } else { 0 };
    let mut table = Matrix::build(entities + relations, method.working_dim(options.dim), watch, |row, working| {
        let mut fresh = vec![0.0; options.dim];
        Random::new(options.seed, Purpose::Init, row as u64).fill(&mut fresh, radius);
        method.to_working(inherited(row).unwrap_or(&fresh), working);
    })?;
    (0..unit_rows).filter(|&row| inherited(row).is_none()).for_each(|row| normalize(table.row_mut(row)));

    let mut shuffled: Vec<Triple> = triples
        .iter()
        .map(|&[head, relation, tail]| [place_of[head as usize], relation, place_of[tail as usize]])
        .collect();
    // A softmax is a distribution over every entity, in which true answers share the chance.
    let facts = (options.loss != Loss::Softmax).then(|| Facts::new(entities, &shuffled, watch)).transpose()?;
    let is_frozen = base.as_ref().is_some_and(|base| base[0].frozen);
    let trainable: Option<Vec<bool>> =
        is_frozen.then(|| (0..table.rows()).map(|row| inherited(row).is_none()).collect());
    if let Some(trainable) = &trainable {
        shuffled.retain(|&[head, relation, tail]| {
            trainable[head as usize] || trainable[entities + relation as usize] || trainable[tail as usize]
        });
    }
    random.shuffle(&mut shuffled);

    let negatives = options.negatives.min(entities);
    let objective = &Objective {
        method,
        loss: options.loss,
        regularization: options.regularization,
        negligible: 0.1,
        entities,
        negatives,
        facts: facts.as_ref(),
    };
    let (count, batch) = round_shape(shuffled.len());
    let share = shuffled.len().div_ceil(count).max(1);
    let task = |(triples, task)| TripleTask {
        objective,
        options,
        triples,
        batch,
        random: Random::new(options.seed, Purpose::Negatives, task),
        taken: 0,
    };
    let tasks: Vec<_> = shuffled.chunks_mut(share).zip(0..).map(task).collect();
    let optimiser = Optimiser {
        rate: options.learning_rate * if base.is_some() && !is_frozen { WARM_RATE } else { 1.0 },
        damping: 1e-6,
        trainable: trainable.as_deref(),
        unit_rows,
    };
    let loss = rounds::train(&mut table, tasks, optimiser, watch)?;
    table.check_finite(watch)?;

    for row in
        (entities..table.rows()).filter(|&row| method == Method::RotatE && !(is_frozen && inherited(row).is_some()))
    {
        to_rotations(table.row_mut(row));
    }
    let stored = |rows: usize, place: &(dyn Fn(usize) -> usize + Sync)| {
        Matrix::build(rows, options.dim, watch, |row, stored| method.to_stored(table.row(place(row)), stored))
    };
    Ok((
        Trained { vectors: stored(entities, &|entity| place_of[entity] as usize)?, loss },
        stored(relations, &|relation| entities + relation)?,
    ))
}

struct TripleTask<'a> {
    objective: &'a Objective<'a>,
    options: &'a Options,
    triples: &'a mut [Triple],
    batch: usize,
    random: Random,
    /// Over all epochs.
    taken: u64,
}

impl Task for TripleTask<'_> {
    type Scratch = Batch;

    fn scratch(&self) -> Result<Batch> {
        Batch::new(self.batch, self.objective.negatives, self.options.method.working_dim(self.options.dim))
    }

    fn capacity(&self) -> usize {
        3 * self.batch + self.objective.negatives
    }

    fn compute(&mut self, batch: &mut Batch, table: &Matrix, out: &mut Gradients) {
        // Each epoch is a shuffle, made a batch at a time.
        let rest = (self.taken % self.triples.len() as u64) as usize;
        let rest = &mut self.triples[rest..];
        let count = self.batch.min(rest.len());
        (0..count).for_each(|at| rest.swap(at, at + self.random.below(rest.len() - at)));
        self.taken += count as u64;
        batch.gradients(self.objective, table, &rest[..count], self.random.below(self.objective.entities) as u32, out);
    }

    fn progress(&self) -> f64 {
        self.taken as f64 / (self.triples.len() as u64 * self.options.epochs) as f64
    }
}
