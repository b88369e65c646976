//! A trained knowledge graph, ready to score triples.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Method, Side, Triple};
use crate::matrix::Matrix;
use crate::memory::prefetch;
use crate::simd::{pair_sum, vectorized};
use crate::{Result, Watch};

pub struct Scorer {
    method: Method,
    entities: Arc<Matrix>,
    relations: Arc<Matrix>,
}

impl Scorer {
    /// Takes stored vectors, and copies them if the method works in another layout.
    pub fn new(method: Method, entities: Arc<Matrix>, relations: Arc<Matrix>, watch: &Watch) -> Result<Self> {
        let working = |stored: Arc<Matrix>| match method.is_complex() {
            true => Matrix::build(stored.rows(), method.working_dim(stored.dim()), watch, |row, working| {
                method.to_working(stored.vector(row), working)
            })
            .map(Arc::new),
            false => Ok(stored),
        };
        Ok(Self { method, entities: working(entities)?, relations: working(relations)? })
    }

    pub fn method(&self) -> Method {
        self.method
    }

    /// The rows that a query is paired with.
    pub fn entities(&self) -> &Matrix {
        &self.entities
    }

    /// Writes the padded vector whose pairing with each entity scores it as the answer.
    pub fn query(&self, side: Side, anchor: u32, relation: u32, query: &mut [f32]) {
        vectorized!(|_| self.method.query(
            side,
            self.entities.row(anchor as usize),
            self.relations.row(relation as usize),
            query
        ));
    }

    pub fn score(&self, [head, relation, tail]: Triple) -> f32 {
        thread_local!(static QUERY: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) });
        let (pairing, answer) = (self.method.pairing(), self.entities.row(tail as usize));
        prefetch(answer);
        QUERY.with_borrow_mut(|query| {
            query.resize(answer.len(), 0.0);
            self.query(Side::Tail, head, relation, query);
            pairing.score(pair_sum(pairing, query, answer))
        })
    }
}
