//! The gradient of a few triples, asked in both directions against one shared set of negatives.
//!
//! The negatives are a window of consecutive rows. The entities are shuffled for training, so that
//! is a uniform sample, and the known answers in it are one stretch of a sorted list. They are
//! masked, not redrawn, so a question with no false answer ends like any other.

use super::loss::MASKED;
use super::method::{add_penalty_gradient, through_rotations, to_rotations};
use super::{Facts, Loss, Method, Side, Triple};
use crate::Result;
use crate::matrix::Matrix;
use crate::rounds::Gradients;
use crate::simd::{
    Pairing, Weights, add_combinations, add_pair_gradient, for_pairing, pair_sum, pair_sums, vectorized,
};

/// What is being minimised. The table holds the entities, then the relations.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub method: Method,
    pub loss: Loss,
    pub regularization: f32,
    /// A negative whose slope is below this share of the true answer's, over the number of
    /// negatives, is left out. Most are, which makes the backward pass several times cheaper.
    pub negligible: f32,
    pub entities: usize,
    pub negatives: usize,
    /// The answers that are no negatives. Without them, that is only a triple's own.
    pub facts: Option<&'a Facts>,
}

/// A triple whose two questions have many `answers` counts for less, as frequent words do in word2vec.
pub fn triple_weight(answers: usize) -> f32 {
    (8.0 / (answers + 6) as f32).sqrt().sqrt()
}

pub struct Batch {
    /// Each triple's three rows, then the negatives.
    rows: Matrix,
    /// Each triple's two queries.
    queries: Matrix,
    query_gradients: Matrix,
    scores: Vec<f32>,
    slopes: Vec<f32>,
    /// Each query's weight, the slope in its true answer's sum, and the least slope that counts.
    questions: Vec<[f32; 3]>,
}

impl Batch {
    pub fn new(triples: usize, negatives: usize, dim: usize) -> Result<Self> {
        Ok(Self {
            rows: Matrix::zeros(3 * triples + negatives, dim)?,
            queries: Matrix::zeros(2 * triples, dim)?,
            query_gradients: Matrix::zeros(2 * triples, dim)?,
            scores: vec![0.0; 2 * triples * negatives],
            slopes: vec![0.0; 2 * triples * negatives],
            questions: vec![[0.0; 3]; 2 * triples],
        })
    }

    /// The negatives are the entities from `first_negative` on, wrapping round.
    pub fn gradients(
        &mut self,
        objective: &Objective,
        table: &Matrix,
        triples: &[Triple],
        first_negative: u32,
        out: &mut Gradients,
    ) {
        let Objective { method, entities, negatives, .. } = *objective;
        out.rows.extend(triples.iter().flat_map(|&[head, relation, tail]| [head, entities as u32 + relation, tail]));
        out.rows.extend((first_negative..entities as u32).chain(0..first_negative).take(negatives));
        self.rows.gather(table, &out.rows);
        vectorized!(|_| for at in 0..triples.len() {
            if method == Method::RotatE {
                to_rotations(self.rows.row_mut(3 * at + 1));
            }
            for side in Side::BOTH {
                let [anchor, relation, _] = places(side, at);
                method.query(
                    side,
                    self.rows.row(anchor),
                    self.rows.row(relation),
                    self.queries.row_mut(2 * at + side as usize),
                );
            }
        });
        pair_sums(
            method.pairing(),
            self.queries.span(0..2 * triples.len()),
            self.rows.span(3 * triples.len()..out.rows.len()),
            &mut self.scores,
        );
        self.weigh(objective, triples, first_negative, out);
        self.through_pairs(objective, triples.len(), &mut out.values);
        self.through_queries(objective, table, triples.len(), out);
    }

    /// From the sums to the slope of the loss in each.
    fn weigh(&mut self, objective: &Objective, triples: &[Triple], first_negative: u32, out: &mut Gradients) {
        let Objective { method, loss, entities, negatives, facts, negligible, .. } = *objective;
        let pairing = method.pairing();
        let end = first_negative as usize + negatives;
        // In a softmax, the negatives stand for all the entities.
        let handicap = if loss == Loss::Softmax { libm::logf(entities as f32 / negatives as f32) } else { 0.0 };
        // The searches below would otherwise miss the cache one load after another.
        facts.iter().for_each(|facts| triples.iter().for_each(|&triple| facts.prefetch(triple)));
        for (at, &triple) in triples.iter().enumerate() {
            let own = Side::BOTH.map(|side| [[triple[1], side.orient(triple)[2]]]);
            let known = Side::BOTH.map(|side| {
                facts.map_or(&own[side as usize][..], |facts| facts.answers(side, side.orient(triple)[0], triple[1]))
            });
            let weight = triple_weight(known[0].len() + known[1].len());
            for (side, known) in Side::BOTH.into_iter().zip(known) {
                let query = 2 * at + side as usize;
                let (scores, slopes) = (
                    &mut self.scores[query * negatives..][..negatives],
                    &mut self.slopes[query * negatives..][..negatives],
                );
                let positive =
                    pairing.score(pair_sum(pairing, self.queries.row(query), self.rows.row(places(side, at)[2])));
                let unwrapped =
                    known[known.partition_point(|pair| pair[1] < first_negative)..].iter().map(|pair| pair[1] as usize);
                let in_window = unwrapped
                    .chain(known.iter().map(|pair| pair[1] as usize + entities))
                    .take_while(|&answer| answer < end);
                let (slope, value) = vectorized!(|_| {
                    scores.iter_mut().for_each(|score| *score = pairing.score(*score));
                    in_window.for_each(|answer| scores[answer - first_negative as usize] = MASKED);
                    let result = loss.slopes(positive - handicap, scores, slopes, out.loss.is_some());
                    slopes
                        .iter_mut()
                        .zip(&*scores)
                        .for_each(|(slope, &score)| *slope *= weight * pairing.score_slope(score));
                    result
                });
                let scale = weight * pairing.score_slope(positive);
                self.questions[query] = [weight, slope * scale, (negligible / negatives as f32 * scale).abs()];
                out.add_loss(|| (f64::from(weight * value), f64::from(weight)));
            }
        }
    }

    /// From the slopes to the gradients of the queries, the true answers and the negatives.
    fn through_pairs(&mut self, objective: &Objective, triples: usize, out: &mut Matrix) {
        let (pairing, negatives) = (objective.method.pairing(), objective.negatives);
        let Self { rows, queries, query_gradients, slopes, questions, .. } = self;
        out.values_mut().fill(0.0);
        query_gradients.values_mut().fill(0.0);
        // Products have a matrix product for a gradient, which is faster than skipping any of it.
        let is_dense = pairing == Pairing::Product;
        if is_dense {
            let width = rows.width();
            for first in (0..negatives).step_by(64) {
                let band = rows.span(3 * triples + first..3 * triples + negatives.min(first + 64));
                add_combinations(
                    Weights::by_output(&slopes[first..], 2 * triples, negatives),
                    band,
                    query_gradients.values_mut(),
                    width,
                );
                let outputs = &mut out.values_mut()[(3 * triples + first) * width..];
                add_combinations(
                    Weights::by_source(&slopes[first..], band.rows(), negatives),
                    queries.span(0..2 * triples),
                    outputs,
                    width,
                );
            }
        }
        for_pairing!(|simd, pairing| for query in 0..2 * triples {
            let ([_, true_slope, least], slopes) =
                (questions[query], &slopes[query * negatives..][..if is_dense { 0 } else { negatives }]);
            let (query, gradient, answer) =
                (queries.row(query), query_gradients.row_mut(query), places(Side::BOTH[query % 2], query / 2)[2]);
            add_pair_gradient(simd, pairing, true_slope, [query, rows.row(answer)], [gradient, out.row_mut(answer)]);
            for (first, slopes) in (3 * triples..).step_by(32).zip(slopes.chunks(32)) {
                let mut active = slopes
                    .iter()
                    .zip(0..32)
                    .fold(0u32, |active, (slope, bit)| active | u32::from(slope.abs() > least) << bit);
                while active != 0 {
                    let at = active.trailing_zeros() as usize;
                    active &= active - 1;
                    add_pair_gradient(
                        simd,
                        pairing,
                        slopes[at],
                        [query, rows.row(first + at)],
                        [gradient, out.row_mut(first + at)],
                    );
                }
            }
        });
    }

    fn through_queries(&self, objective: &Objective, table: &Matrix, triples: usize, out: &mut Gradients) {
        let Objective { method, regularization, .. } = *objective;
        let width = table.width();
        vectorized!(|_| for at in 0..triples {
            for side in Side::BOTH {
                let [anchor, relation, _] = places(side, at);
                let outputs = out
                    .values
                    .values_mut()
                    .get_disjoint_mut([anchor, relation].map(|row| row * width..(row + 1) * width))
                    .expect("the rows differ");
                method.through_query(
                    side,
                    self.query_gradients.row(2 * at + side as usize),
                    [self.rows.row(anchor), self.rows.row(relation)],
                    outputs,
                );
            }
            if method == Method::RotatE {
                through_rotations(out.values.row_mut(3 * at + 1), table.row(out.rows[3 * at + 1] as usize));
            }
            for row in (3 * at..3 * at + 3).filter(|_| regularization > 0.0) {
                add_penalty_gradient(
                    out.values.row_mut(row),
                    regularization * self.questions[2 * at][0],
                    self.rows.row(row),
                );
            }
        });
    }
}

/// Where the anchor, the relation and the answer of triple `at` are among a batch's rows.
#[inline(always)]
fn places(side: Side, at: usize) -> [usize; 3] {
    side.orient([3 * at, 3 * at + 1, 3 * at + 2])
}
