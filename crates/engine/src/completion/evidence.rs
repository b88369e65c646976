//! What is known of each answer to one question, as numbers for a blend.

use super::frequencies::Frequencies;
use super::step::{Question, degree};
use super::votes::{Vote, Votes};
use super::weights::{Weights, linear_score};
use crate::methods::knowledge::Facts;
use crate::ranking::{Signals, squash};
use crate::search::{Hit, best_of};
use crate::simd::math::{exp, ln};
use crate::simd::vectorized;

/// The candidates that the vectors name, unless more are asked for. The other signals name a part of that.
const LEAST_NAMED: usize = 64;

pub(super) struct Evidence<'a> {
    pub question: Question,
    facts: &'a Facts,
    frequencies: &'a Frequencies,
    weights: &'a Weights,
    /// The vectors' score of every entity.
    pub scores: &'a [f32],
    votes: Votes,
    /// Among the entities that are no answer yet: the best score, ln Σ e^score, and the best rule of each kind.
    best_score: f32,
    log_total: f32,
    best_rules: [f32; 2],
    /// The number of the question's known answers.
    known: f32,
}

impl<'a> Evidence<'a> {
    pub fn new(
        question: Question,
        (facts, frequencies, weights): (&'a Facts, &'a Frequencies, &'a Weights),
        scores: &'a mut [f32],
        votes: Votes,
    ) -> Self {
        let known = question.step.from(facts, question.anchor);
        let [best_score, log_total] = spread_of_new(scores, known.clone().chain([question.anchor]));
        let best_rule = |of: fn(&Vote) -> f32| {
            let better = |best: f32, vote: &Vote| {
                if of(vote) > best && !question.has_answer(facts, vote.entity) {
                    of(vote)
                } else {
                    best
                }
            };
            votes.all().iter().fold(0.0, better)
        };
        let best_rules = [
            best_rule(|vote| vote.by_paths.best[0]),
            best_rule(|vote| vote.by_constants.best[0]),
        ];
        Self {
            question,
            facts,
            frequencies,
            weights,
            scores,
            votes,
            best_score,
            log_total,
            best_rules,
            known: known.len() as f32,
        }
    }

    /// The entities that any signal names among those that `accepts`, ascending, with enough for a list of `k`.
    pub fn candidates(&self, k: usize, accepts: impl Fn(u32) -> bool + Copy) -> Vec<u32> {
        let count = LEAST_NAMED.max(k.saturating_mul(2));
        let by_vectors = (0..)
            .zip(self.scores)
            .map(|(row, &score)| Hit { row, score });
        let by_rules = self.votes.all().iter().map(|vote| {
            let [paths, constants] = [vote.by_paths.best, vote.by_constants.best];
            Hit {
                row: vote.entity,
                score: paths[0] + constants[0] + (paths[1] + constants[1]) / 2.0,
            }
        });
        let hits = [
            best_of(by_vectors, count, accepts),
            best_of(by_rules, count / 2, accepts),
        ];
        let common = self
            .frequencies
            .answers(self.question.step)
            .filter(|&entity| accepts(entity));
        let mut entities: Vec<u32> = hits
            .iter()
            .flatten()
            .map(|hit| hit.row)
            .chain(common.take(count / 8))
            .collect();
        entities.sort_unstable();
        entities.dedup();
        entities
    }

    /// What goes into the calibration beside a blended score.
    pub fn calibration_inputs(&self, blended: f32) -> [f32; 3] {
        [blended, ln(1.0 + self.known), 1.0]
    }

    /// The log-odds of each of `entities`.
    pub fn log_odds(&self, entities: &[u32]) -> Vec<Hit> {
        let scores = self.weights.blend.scores(&self.signals(entities));
        let calibrated = |blended: f32| {
            self.calibration_inputs(blended)
                .iter()
                .zip(self.weights.calibration)
                .map(|(input, weight)| input * weight)
                .sum()
        };
        entities
            .iter()
            .zip(scores)
            .map(|(&row, score)| Hit {
                row,
                score: calibrated(score),
            })
            .collect()
    }

    /// A factor on a signal moves its usual values to where [`squash`] bends. The order of the
    /// signals, and their factors, are part of a stored blend's meaning.
    pub fn signals(&self, entities: &[u32]) -> Vec<Signals> {
        /// Below this, the vectors' log-probability falls only as its logarithm.
        const FAINT: f32 = -12.0;
        let Question { step, anchor } = self.question;
        let size = self.frequencies.size(step) as f32;
        let [answers, anchors] =
            [step, step.reversed()].map(|step| self.frequencies.answers(step).len().max(1) as f32);
        let novelty = self.frequencies.novelty(step);
        let of_entity = |&entity: &u32| {
            let score = self.scores[entity as usize];
            let log_chance = score - self.log_total;
            let Vote {
                by_paths,
                by_constants,
                by_each_path,
                ..
            } = *self.votes.of(entity);
            let frequency = step.reversed().from(self.facts, entity).len() as f32;
            let mut values = [
                // The linear ones, of which the first and the last are set below.
                0.0,
                50.0 * by_paths.best[0],
                30.0 * by_constants.best[0],
                2.0 * frequency,
                0.0,
                // The vectors.
                score - self.best_score,
                score,
                self.log_total - self.best_score,
                self.best_score,
                // The rules.
                50.0 * by_paths.best[1],
                50.0 * by_paths.best[2],
                10.0 * by_paths.total,
                10.0 * by_each_path,
                30.0 * by_constants.best[1],
                10.0 * by_constants.total,
                30.0 * self.best_rules[0],
                30.0 * self.best_rules[1],
                // The two ends, and the relation.
                degree(self.facts, entity) as f32,
                degree(self.facts, anchor) as f32,
                self.known,
                100.0 * frequency / size.max(1.0),
                4.0 * f32::from(u8::from(entity == anchor)),
                size,
                size / answers - 1.0,
                size / anchors - 1.0,
                20.0 * novelty,
            ]
            .map(squash);
            values[0] =
                log_chance.clamp(FAINT, 0.0) + squash(log_chance - log_chance.clamp(FAINT, 0.0));
            values[4] = 1.0;
            let mut signals = Signals { prior: 0.0, values };
            signals.prior = linear_score(&self.weights.by_step[step.0 as usize], &signals);
            signals
        };
        entities.iter().map(of_entity).collect()
    }
}

/// The best score, and ln Σ e^score, without the `known` entities.
fn spread_of_new(scores: &mut [f32], known: impl Iterator<Item = u32>) -> [f32; 2] {
    const LANES: usize = 16;
    const HIDDEN: f32 = -1e6;
    let hidden: Vec<(u32, f32)> = known
        .map(|entity| {
            (
                entity,
                std::mem::replace(&mut scores[entity as usize], HIDDEN),
            )
        })
        .collect();
    let mut bests = [HIDDEN; LANES];
    let mut totals = [0.0; LANES];
    let (chunks, rest) = scores.as_chunks::<LANES>();
    vectorized!(|_| for chunk in chunks {
        (0..LANES).for_each(|lane| {
            bests[lane] = if chunk[lane] > bests[lane] {
                chunk[lane]
            } else {
                bests[lane]
            }
        });
    });
    let best = bests.iter().chain(rest).copied().fold(HIDDEN, f32::max);
    vectorized!(|_| for chunk in chunks {
        for lane in 0..LANES {
            totals[lane] += exp(chunk[lane] - best);
        }
    });
    let total =
        totals.iter().sum::<f32>() + rest.iter().map(|score| exp(score - best)).sum::<f32>();
    // In reverse, since the anchor may be there twice.
    hidden
        .iter()
        .rev()
        .for_each(|&(entity, score)| scores[entity as usize] = score);
    if best > HIDDEN {
        [best, best + ln(total)]
    } else {
        [0.0; 2]
    }
}
