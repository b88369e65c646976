//! A trained knowledge graph, ready to score triples.

use std::cell::RefCell;
use std::sync::Arc;

use super::layout::Layout;
use super::scoring::Scoring;
use super::train::Tables;
use super::triple::{Side, Triple};
use crate::matrix::Matrix;
use crate::memory::prefetch;
use crate::simd::{Pairing, pair_sum};
use crate::{Result, Watch};

pub struct Scorer {
    scoring: Box<dyn Scoring>,
    pairing: Pairing,
    entities: Arc<Matrix>,
    /// Those with which each side is asked for.
    relations: [Arc<Matrix>; 2],
}

impl Scorer {
    /// Takes stored vectors, and copies them if the scoring works in another layout.
    pub fn new(
        scoring: Box<dyn Scoring>,
        tables: Tables<Arc<Matrix>>,
        watch: &Watch,
    ) -> Result<Self> {
        let layout = scoring.layout();
        let working = |stored: Arc<Matrix>| {
            if layout == Layout::Real {
                return Ok(stored);
            }
            let convert = |row, working: &mut [f32]| layout.to_working(stored.vector(row), working);
            Matrix::build(
                stored.rows(),
                layout.working_dim(stored.dim()),
                watch,
                convert,
            )
            .map(Arc::new)
        };
        let relations = working(tables.relations)?;
        let reciprocals = tables
            .reciprocals
            .map_or_else(|| Ok(Arc::clone(&relations)), working)?;
        Ok(Self {
            pairing: scoring.pairing(),
            scoring,
            entities: working(tables.entities)?,
            relations: [relations, reciprocals],
        })
    }

    /// Whether a triple has one score, whichever end is asked for.
    pub fn has_one_score(&self) -> bool {
        Arc::ptr_eq(&self.relations[0], &self.relations[1])
    }

    pub fn pairing(&self) -> Pairing {
        self.pairing
    }

    /// The rows that a query is paired with.
    pub fn entities(&self) -> &Matrix {
        &self.entities
    }

    /// Writes the padded vector whose pairing with each entity scores it as the answer.
    pub fn query(&self, side: Side, anchor: u32, relation: u32, query: &mut [f32]) {
        self.scoring.query(
            side,
            self.entities.row(anchor as usize),
            self.relations[side as usize].row(relation as usize),
            query,
        );
    }

    pub fn score(&self, [head, relation, tail]: Triple) -> f32 {
        thread_local!(static QUERY: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) });
        let pairing = self.pairing;
        let answer = self.entities.row(tail as usize);
        prefetch(answer);
        QUERY.with_borrow_mut(|query| {
            query.resize(answer.len(), 0.0);
            self.query(Side::Tail, head, relation, query);
            pairing.score(pair_sum(pairing, query, answer))
        })
    }
}
