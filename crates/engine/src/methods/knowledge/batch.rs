//! The gradient of a few triples, asked in both directions against one shared set of negatives.
//!
//! The negatives are a window of consecutive rows. The entities are shuffled for training, so that
//! is a uniform sample, and the known answers in it are one stretch of a sorted list. They are
//! masked, not redrawn, so a question with no false answer ends like any other.

use super::facts::Facts;
use super::scoring::Scoring;
use super::triple::{Side, Triple};
use crate::Result;
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::simd::{
    Pairing, Weights, add_combinations, add_pair_gradient, for_pairing, pair_sum, pair_sums,
    vectorized,
};
use crate::training::gradients::Gradients;
use crate::training::loss::{Loss, MASKED};

/// What is being minimised. The table holds the entities, then the relations, then any reciprocals.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub scoring: &'a dyn Scoring,
    pub loss: Loss,
    pub regularization: f32,
    /// A negative whose slope is below this share of the true answer's, over the number of
    /// negatives, is left out. Most are, which makes the backward pass several times cheaper.
    pub negligible: f32,
    pub entities: usize,
    pub relations: usize,
    pub negatives: usize,
    /// The answers that are no negatives.
    pub facts: &'a Facts,
}

/// A triple whose two questions have many `answers` counts for less, as frequent words do in word2vec.
/// One with the fewest, which is two, counts for 1.
pub fn triple_weight(answers: usize) -> f32 {
    const SMOOTHING: usize = 6;
    ((2 + SMOOTHING) as f32 / (answers + SMOOTHING) as f32)
        .sqrt()
        .sqrt()
}

/// One side of one of a batch's triples.
#[derive(Clone, Copy)]
struct Question {
    triple: usize,
    side: Side,
}

impl Question {
    #[inline(always)]
    fn numbered(number: usize) -> Self {
        Self {
            triple: number / 2,
            side: Side::BOTH[number % 2],
        }
    }

    /// Its row among the queries.
    #[inline(always)]
    fn number(self) -> usize {
        2 * self.triple + self.side as usize
    }

    /// Where its anchor, relation and answer are among the batch's rows.
    #[inline(always)]
    fn rows(self, stride: usize) -> [usize; 3] {
        let first = stride * self.triple;
        let has_reciprocal = self.side == Side::Head && stride > 3;
        self.side
            .orient([first, first + if has_reciprocal { 3 } else { 1 }, first + 2])
    }
}

/// A triple's rows: its head, its relation, its tail, and any reciprocal.
pub fn rows_per_triple(scoring: &dyn Scoring) -> usize {
    3 + usize::from(scoring.is_reciprocal())
}

/// What a question's loss makes of it.
#[derive(Clone, Copy, Default)]
struct Weighed {
    weight: f32,
    /// The slope in its true answer's sum.
    true_slope: f32,
    /// The least slope of a negative that counts.
    least_slope: f32,
}

pub struct Batch {
    /// Each triple's `stride` rows, then the negatives.
    rows: Matrix,
    stride: usize,
    queries: Matrix,
    query_gradients: Matrix,
    /// For each question, a number for each negative.
    scores: Buffer<f32>,
    slopes: Buffer<f32>,
    weighed: Vec<Weighed>,
    /// The triples in the current batch, and the entity at which its negatives start.
    triples: usize,
    first_negative: u32,
}

impl Batch {
    pub fn new(objective: &Objective, triples: usize, dim: usize) -> Result<Self> {
        let negatives = objective.negatives;
        let stride = rows_per_triple(objective.scoring);
        let questions = 2 * triples;
        Ok(Self {
            rows: Matrix::zeros(stride * triples + negatives, dim)?,
            stride,
            queries: Matrix::zeros(questions, dim)?,
            query_gradients: Matrix::zeros(questions, dim)?,
            scores: Buffer::filled(questions * negatives, 0.0)?,
            slopes: Buffer::filled(questions * negatives, 0.0)?,
            weighed: vec![Weighed::default(); questions],
            triples: 0,
            first_negative: 0,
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
        self.triples = triples.len();
        self.first_negative = first_negative;
        self.gather(objective, table, triples, &mut out.rows);
        self.score_negatives(objective);
        self.weigh(objective, triples, out);

        out.values.values_mut().fill(0.0);
        self.query_gradients.values_mut().fill(0.0);
        // Products have a matrix product for a gradient, which is faster than skipping any of it.
        let is_dense = objective.scoring.pairing() == Pairing::Product;
        if is_dense {
            self.through_all_products(objective.negatives, &mut out.values);
        }
        self.through_single_pairs(objective, is_dense, &mut out.values);
        self.through_queries(objective, table, out);
    }

    fn questions(&self) -> usize {
        2 * self.triples
    }

    /// Where the negatives start among the batch's rows.
    fn negatives_start(&self) -> usize {
        self.stride * self.triples
    }

    /// Lists the table's rows that the batch uses, and copies them.
    fn gather(
        &mut self,
        objective: &Objective,
        table: &Matrix,
        triples: &[Triple],
        used: &mut Vec<u32>,
    ) {
        let entities = objective.entities as u32;
        let reciprocals = entities + objective.relations as u32;
        for &[head, relation, tail] in triples {
            used.extend(&[head, entities + relation, tail, reciprocals + relation][..self.stride]);
        }
        used.extend(
            (self.first_negative..entities)
                .chain(0..self.first_negative)
                .take(objective.negatives),
        );
        self.rows.gather(table, used);
        for relation in (1..self.negatives_start()).step_by(self.stride) {
            objective
                .scoring
                .constrain_relation(self.rows.row_mut(relation));
        }
    }

    fn score_negatives(&mut self, objective: &Objective) {
        for question in (0..self.questions()).map(Question::numbered) {
            let [anchor, relation, _] = question.rows(self.stride).map(|row| self.rows.row(row));
            objective.scoring.query(
                question.side,
                anchor,
                relation,
                self.queries.row_mut(question.number()),
            );
        }
        let negatives = self
            .rows
            .every(self.negatives_start(), 1, objective.negatives);
        pair_sums(
            objective.scoring.pairing(),
            self.queries.span(0..self.questions()),
            negatives,
            &mut self.scores,
        );
    }

    /// From the sums to the slope of the loss in each.
    fn weigh(&mut self, objective: &Objective, triples: &[Triple], out: &mut Gradients) {
        let Objective {
            loss,
            entities,
            negatives,
            facts,
            ..
        } = *objective;
        // In a softmax, the negatives stand for all the entities.
        let handicap = if loss == Loss::Softmax {
            libm::logf(entities as f32 / negatives as f32)
        } else {
            0.0
        };
        // The searches below would otherwise miss the cache one load after another.
        triples.iter().for_each(|&triple| facts.prefetch(triple));
        for (at, &triple) in triples.iter().enumerate() {
            let known =
                Side::BOTH.map(|side| facts.answers(side, side.orient(triple)[0], triple[1]));
            let weight = triple_weight(known[0].len() + known[1].len());
            for (side, known) in Side::BOTH.into_iter().zip(known) {
                let value = self.weigh_one(
                    objective,
                    Question { triple: at, side },
                    known,
                    weight,
                    handicap,
                    out.loss.is_some(),
                );
                out.add_loss(|| (f64::from(weight * value), f64::from(weight)));
            }
        }
    }

    /// Returns the question's loss, if it is `measured`.
    #[inline(always)]
    fn weigh_one(
        &mut self,
        objective: &Objective,
        question: Question,
        known: &[[u32; 2]],
        weight: f32,
        handicap: f32,
        measured: bool,
    ) -> f32 {
        let Objective {
            loss,
            negatives,
            negligible,
            ..
        } = *objective;
        let pairing = objective.scoring.pairing();
        let number = question.number();
        let positive = pairing.score(pair_sum(
            pairing,
            self.queries.row(number),
            self.rows.row(question.rows(self.stride)[2]),
        ));
        let masked = among_negatives(objective, self.first_negative, known);
        let scores = &mut self.scores[number * negatives..][..negatives];
        let slopes = &mut self.slopes[number * negatives..][..negatives];
        let (slope, value) = vectorized!(|_| {
            scores
                .iter_mut()
                .for_each(|score| *score = pairing.score(*score));
            masked.for_each(|negative| scores[negative] = MASKED);
            let result = loss.slopes(positive - handicap, scores, slopes, measured);
            slopes
                .iter_mut()
                .zip(&*scores)
                .for_each(|(slope, &score)| *slope *= weight * pairing.score_slope(score));
            result
        });
        let scale = weight * pairing.score_slope(positive);
        self.weighed[number] = Weighed {
            weight,
            true_slope: slope * scale,
            least_slope: (negligible / negatives as f32 * scale).abs(),
        };
        value
    }

    /// From every negative's slope to the gradients of the queries and the negatives, as two matrix products.
    fn through_all_products(&mut self, negatives: usize, out: &mut Matrix) {
        /// Negatives that stay in the cache between the two.
        const BAND: usize = 64;
        let width = self.rows.width();
        let questions = self.questions();
        for first in (0..negatives).step_by(BAND) {
            let row = self.negatives_start() + first;
            let band = self.rows.every(row, 1, BAND.min(negatives - first));
            let by_question = Weights::by_output(&self.slopes[first..], questions, negatives);
            add_combinations(by_question, band, self.query_gradients.values_mut(), width);
            let by_negative = Weights::by_source(&self.slopes[first..], band.rows(), negatives);
            add_combinations(
                by_negative,
                self.queries.span(0..questions),
                &mut out.values_mut()[row * width..],
                width,
            );
        }
    }

    /// Likewise for each true answer, and unless they are `done`, for the negatives that count.
    fn through_single_pairs(&mut self, objective: &Objective, done: bool, out: &mut Matrix) {
        /// The negatives that count are found this many at a time, as the bits of a word, without branches.
        const WORD: usize = u32::BITS as usize;
        let pairing = objective.scoring.pairing();
        let negatives = if done { 0 } else { objective.negatives };
        let stride = self.stride;
        let negatives_start = self.negatives_start();
        let questions = self.questions();
        let Self {
            rows,
            queries,
            query_gradients,
            slopes,
            weighed,
            ..
        } = self;
        for_pairing!(|simd, pairing| for number in 0..questions {
            let Weighed {
                true_slope,
                least_slope,
                ..
            } = weighed[number];
            let query = queries.row(number);
            let gradient = query_gradients.row_mut(number);
            let answer = Question::numbered(number).rows(stride)[2];
            add_pair_gradient(
                simd,
                pairing,
                true_slope,
                [query, rows.row(answer)],
                [gradient, out.row_mut(answer)],
            );
            for (first, slopes) in (negatives_start..)
                .step_by(WORD)
                .zip(slopes[number * negatives..][..negatives].chunks(WORD))
            {
                let mut counting = bits_above(slopes, least_slope);
                while counting != 0 {
                    let at = counting.trailing_zeros() as usize;
                    counting &= counting - 1;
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

    /// From the queries' gradients to those of the triples' own rows, with their constraint and penalty.
    fn through_queries(&self, objective: &Objective, table: &Matrix, out: &mut Gradients) {
        let Objective {
            scoring,
            regularization,
            ..
        } = *objective;
        let width = table.width();
        for triple in 0..self.triples {
            for question in Side::BOTH.map(|side| Question { triple, side }) {
                let [anchor, relation, _] = question.rows(self.stride);
                let spans = [anchor, relation].map(|row| row * width..(row + 1) * width);
                let outputs = out
                    .values
                    .values_mut()
                    .get_disjoint_mut(spans)
                    .expect("the rows differ");
                let inputs = [self.rows.row(anchor), self.rows.row(relation)];
                scoring.through_query(
                    question.side,
                    self.query_gradients.row(question.number()),
                    inputs,
                    outputs,
                );
            }
            let own = self.stride * triple..self.stride * (triple + 1);
            let relation = own.start + 1;
            scoring.through_constraint(
                out.values.row_mut(relation),
                table.row(out.rows[relation] as usize),
            );
            let strength = regularization * self.weighed[2 * triple].weight;
            for row in own.filter(|_| regularization > 0.0) {
                scoring.add_penalty_gradient(out.values.row_mut(row), strength, self.rows.row(row));
            }
        }
    }
}

/// The places among the negatives of those of a question's `known` answers that are there.
#[inline(always)]
fn among_negatives(
    objective: &Objective,
    first_negative: u32,
    known: &[[u32; 2]],
) -> impl Iterator<Item = usize> {
    let Objective {
        entities,
        negatives,
        ..
    } = *objective;
    let from_first = known[known.partition_point(|pair| pair[1] < first_negative)..]
        .iter()
        .map(|pair| pair[1] as usize);
    let wrapped_round = known.iter().map(move |pair| pair[1] as usize + entities);
    let places = from_first
        .chain(wrapped_round)
        .map(move |answer| answer - first_negative as usize);
    places.take_while(move |&place| place < negatives)
}

/// A bit for each of at most 32 slopes whose size is above `least`.
#[inline(always)]
fn bits_above(slopes: &[f32], least: f32) -> u32 {
    slopes
        .iter()
        .zip(0..u32::BITS)
        .fold(0, |bits, (slope, bit)| {
            bits | u32::from(slope.abs() > least) << bit
        })
}
