//! Training a knowledge graph on the round scheduler.

use super::batch::{Batch, Objective, rows_per_triple};
use super::facts::Facts;
use super::scoring::Scoring;
use super::settings::KnowledgeSettings;
use super::triple::{Shape, Triple};
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};
use crate::simd::normalize;
use crate::training::adagrad::Optimiser;
use crate::training::gradients::Gradients;
use crate::training::loss::Loss;
use crate::training::rounds::{self, Task};
use crate::{Base, Result, Trained, Watch};

/// The share of the learning rate with which a base's vectors go on training. A first step at the
/// full rate is longer than a vector.
const WARM_RATE: f32 = 0.1;
/// Only keeps a first step from dividing by zero.
const DAMPING: f32 = 1e-6;
/// See [`Objective::negligible`].
const NEGLIGIBLE: f32 = 0.1;

/// A knowledge graph's stored vectors, or those that a training starts from.
#[derive(Clone, Copy)]
pub struct Tables<T = Matrix> {
    pub entities: T,
    pub relations: T,
    /// Without them, a relation's one vector serves both sides.
    pub reciprocals: Option<T>,
}

impl<T> Tables<T> {
    pub fn as_ref(&self) -> Tables<&T> {
        Tables {
            entities: &self.entities,
            relations: &self.relations,
            reciprocals: self.reciprocals.as_ref(),
        }
    }

    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Tables<U> {
        Tables {
            entities: change(self.entities),
            relations: change(self.relations),
            reciprocals: self.reciprocals.map(change),
        }
    }
}

pub fn train(
    scoring: &dyn Scoring,
    settings: &KnowledgeSettings,
    shape: Shape,
    triples: &[Triple],
    base: Option<Tables<Base>>,
    watch: &Watch,
) -> Result<Trained<Tables>> {
    let mut random = Random::new(settings.seed, Purpose::Order, 0);
    let rows = TableRows::shuffled(scoring, shape, base, &mut random)?;
    let mut table = first_table(scoring, settings, &rows, watch)?;
    let mut entities = Matrix::zeros(shape.entities, settings.dim)?;

    let loss = descend(scoring, settings, &rows, triples, &mut table, random, watch)?;
    for row in (shape.entities..table.rows()).filter(|&row| !rows.is_frozen(row)) {
        scoring.constrain_relation(table.row_mut(row));
    }
    let layout = scoring.layout();
    entities.fill(watch, |entity, stored| {
        layout.to_stored(table.row(rows.row_of[entity] as usize), stored)
    })?;
    let relations_from = |first: usize| {
        Matrix::build(shape.relations, settings.dim, watch, |relation, stored| {
            layout.to_stored(table.row(first + relation), stored)
        })
    };
    let relations = relations_from(shape.entities)?;
    let reciprocals = scoring
        .is_reciprocal()
        .then(|| relations_from(shape.entities + shape.relations))
        .transpose()?;
    Ok(Trained {
        vectors: Tables {
            entities,
            relations,
            reciprocals,
        },
        loss,
    })
}

/// The table holds the entities, shuffled so that any window of them is a fair sample, and then the relations.
struct TableRows<'a> {
    shape: Shape,
    entity_at: Buffer<u32>,
    row_of: Buffer<u32>,
    count: usize,
    base: Option<Tables<Base<'a>>>,
}

impl<'a> TableRows<'a> {
    fn shuffled(
        scoring: &dyn Scoring,
        shape: Shape,
        base: Option<Tables<Base<'a>>>,
        random: &mut Random,
    ) -> Result<Self> {
        let entity_at = Buffer::from(random.permutation(shape.entities));
        let mut row_of = Buffer::filled(shape.entities, 0)?;
        entity_at
            .iter()
            .zip(0..)
            .for_each(|(&entity, row)| row_of[entity as usize] = row);
        Ok(Self {
            shape,
            entity_at,
            row_of,
            count: shape.entities + shape.relations * (1 + usize::from(scoring.is_reciprocal())),
            base,
        })
    }

    /// The row's stored vector in the base.
    fn inherited(&self, row: usize) -> Option<&'a [f32]> {
        let Tables {
            entities,
            relations,
            reciprocals,
        } = self.base?;
        if let Some(&entity) = self.entity_at.get(row) {
            return entities.vector(entity as usize);
        }
        let relation = row - self.shape.entities;
        match relation.checked_sub(self.shape.relations) {
            Some(relation) => reciprocals.unwrap_or(relations).vector(relation),
            None => relations.vector(relation),
        }
    }

    fn has_frozen_base(&self) -> bool {
        self.base.is_some_and(|base| base.entities.frozen)
    }

    fn is_frozen(&self, row: usize) -> bool {
        self.has_frozen_base() && self.inherited(row).is_some()
    }

    /// The rows below this number are kept at length 1.
    fn unit_rows(&self, loss: Loss) -> usize {
        if matches!(loss, Loss::Margin { .. }) {
            self.shape.entities
        } else {
            0
        }
    }
}

fn first_table(
    scoring: &dyn Scoring,
    settings: &KnowledgeSettings,
    rows: &TableRows,
    watch: &Watch,
) -> Result<Matrix> {
    let layout = scoring.layout();
    let radius = settings.radius(scoring.pairing());
    let mut table = Matrix::build(
        rows.count,
        layout.working_dim(settings.dim),
        watch,
        |row, working| {
            let mut fresh = vec![0.0; settings.dim];
            Random::new(settings.seed, Purpose::Init, row as u64).fill(&mut fresh, radius);
            layout.to_working(rows.inherited(row).unwrap_or(&fresh), working);
        },
    )?;
    for row in (0..rows.unit_rows(settings.loss)).filter(|&row| rows.inherited(row).is_none()) {
        normalize(table.row_mut(row));
    }
    Ok(table)
}

/// Trains the table, and returns the last loss.
fn descend(
    scoring: &dyn Scoring,
    settings: &KnowledgeSettings,
    rows: &TableRows,
    triples: &[Triple],
    table: &mut Matrix,
    mut random: Random,
    watch: &Watch,
) -> Result<f64> {
    let entities = rows.shape.entities;
    let in_table = |&[head, relation, tail]: &Triple| {
        [
            rows.row_of[head as usize],
            relation,
            rows.row_of[tail as usize],
        ]
    };
    let mut triples = Buffer::collect(triples.iter().map(in_table))?;
    let facts = Facts::new(entities, &triples, watch)?;
    let trainable = rows
        .has_frozen_base()
        .then(|| Buffer::collect((0..rows.count).map(|row| !rows.is_frozen(row))))
        .transpose()?;
    if let Some(trainable) = &trainable {
        triples.retain(|&[head, relation, tail]| {
            trainable[head as usize]
                || trainable[entities + relation as usize]
                || trainable[tail as usize]
        });
    }
    random.shuffle(&mut triples);

    let objective = Objective {
        scoring,
        loss: settings.loss,
        regularization: settings.regularization,
        negligible: NEGLIGIBLE,
        entities,
        relations: rows.shape.relations,
        negatives: settings.negatives.min(entities),
        facts: &facts,
    };
    let is_warm = rows.base.is_some() && !rows.has_frozen_base();
    let optimiser = Optimiser {
        rate: settings.learning_rate * if is_warm { WARM_RATE } else { 1.0 },
        damping: DAMPING,
        trainable: trainable.as_deref(),
        unit_rows: rows.unit_rows(settings.loss),
    };
    let loss = rounds::train(
        table,
        tasks(&objective, settings, &mut triples),
        optimiser,
        watch,
    )?;
    table.check_finite(watch)?;
    Ok(loss)
}

/// Few triples get few tasks and small batches, so that they still get many steps.
fn tasks<'a>(
    objective: &'a Objective,
    settings: &'a KnowledgeSettings,
    triples: &'a mut [Triple],
) -> Vec<TripleTask<'a>> {
    const TRIPLES_PER_TASK: usize = 32_768;
    const BATCHES_PER_EPOCH: usize = 256;
    let count = (triples.len() / TRIPLES_PER_TASK)
        .next_power_of_two()
        .clamp(2, 64);
    let batch = (triples.len() / BATCHES_PER_EPOCH).clamp(4, 64);
    let share = triples.len().div_ceil(count).max(1);
    let task = |(triples, number)| {
        let random = Random::new(settings.seed, Purpose::Negatives, number);
        TripleTask {
            objective,
            settings,
            triples,
            batch,
            random,
            taken: 0,
        }
    };
    triples.chunks_mut(share).zip(0..).map(task).collect()
}

struct TripleTask<'a> {
    objective: &'a Objective<'a>,
    settings: &'a KnowledgeSettings,
    triples: &'a mut [Triple],
    batch: usize,
    random: Random,
    /// Over all epochs.
    taken: u64,
}

impl Task for TripleTask<'_> {
    type Scratch = Batch;

    fn scratch(&self) -> Result<Batch> {
        Batch::new(
            self.objective,
            self.batch,
            self.objective
                .scoring
                .layout()
                .working_dim(self.settings.dim),
        )
    }

    fn capacity(&self) -> usize {
        rows_per_triple(self.objective.scoring) * self.batch + self.objective.negatives
    }

    fn compute(&mut self, batch: &mut Batch, table: &Matrix, out: &mut Gradients) {
        // Each epoch is a shuffle, made a batch at a time.
        let rest = (self.taken % self.triples.len() as u64) as usize;
        let rest = &mut self.triples[rest..];
        let count = self.batch.min(rest.len());
        (0..count).for_each(|at| rest.swap(at, at + self.random.below(rest.len() - at)));
        self.taken += count as u64;
        batch.gradients(
            self.objective,
            table,
            &rest[..count],
            self.random.below(self.objective.entities) as u32,
            out,
        );
    }

    fn progress(&self) -> f64 {
        self.taken as f64 / (self.triples.len() as u64 * self.settings.epochs) as f64
    }
}
