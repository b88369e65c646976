//! Answering questions.

use rayon::prelude::*;

use super::evidence::Evidence;
use super::frequencies::Frequencies;
use super::rules::Rules;
use super::step::Question;
use super::votes::Votes;
use super::weights::Weights;
use crate::matrix::Matrix;
use crate::memory::{Buffer, zeroed};
use crate::methods::knowledge::{Ask, Facts, Scorer, SelfAnswers, Triple, ranks_by};
use crate::search::{Hit, best_of};
use crate::simd::{pair_sums, vectorized};
use crate::{Result, Watch};

/// Questions that pass over the entities together.
const BLOCK: usize = 16;

/// Its scores are log-odds.
#[derive(Clone, Copy)]
pub struct Completer<'a> {
    pub scorer: &'a Scorer,
    pub facts: &'a Facts,
    pub frequencies: &'a Frequencies,
    pub rules: &'a Rules,
    pub weights: &'a Weights,
}

impl Completer<'_> {
    /// The best `k` answers that `accepts`, on this thread alone.
    pub fn answer(
        &self,
        question: Question,
        k: usize,
        accepts: impl Fn(u32) -> bool + Copy,
    ) -> Result<Vec<Hit>> {
        let best = |_, evidence: &Evidence| {
            Ok(best_of(
                evidence
                    .log_odds(&evidence.candidates(k, accepts))
                    .into_iter(),
                k,
                |_| true,
            ))
        };
        Ok(self.weigh_here(&[question], best)?.remove(0))
    }

    /// A triple's score as an answer to the question for its tail, on this thread alone.
    pub fn score(&self, triple: Triple) -> Result<f32> {
        let [(question, tail), _] = Question::both(triple);
        Ok(self.weigh_here(&[question], |_, evidence| {
            Ok(evidence.log_odds(&[tail])[0].score)
        })?[0])
    }

    /// The score of each answer to its question. Equal questions must be next to each other.
    pub fn scores(&self, asked: &[(Question, u32)], watch: &Watch) -> Result<Buffer<f32>> {
        let runs = Buffer::collect(asked.chunk_by(|a, b| a.0 == b.0))?;
        let questions = Buffer::collect(runs.iter().map(|run| run[0].0))?;
        let hits = self.weigh(&questions, watch, |at, evidence| {
            Ok(evidence.log_odds(&runs[at].iter().map(|asked| asked.1).collect::<Vec<_>>()))
        })?;
        Buffer::collect(hits.iter().flatten().map(|hit| hit.score))
    }

    /// As [`knowledge::ranks`](crate::methods::knowledge::ranks). What no signal names comes after all that one does, by its vector.
    pub fn ranks(
        &self,
        triples: &[Triple],
        known: &Facts,
        own: &SelfAnswers,
        watch: &Watch,
    ) -> Result<Buffer<[f64; 2]>> {
        ranks_by(triples, own, watch, |block| {
            let questions: Vec<_> = block.iter().map(|asks| Question::of(&asks[0])).collect();
            Ok(self
                .weigh_here(&questions, |at, evidence| {
                    Ok(rank(evidence, block[at], known, own))
                })?
                .concat())
        })
    }

    /// Calls `judge` with each question's number and its evidence.
    pub(super) fn weigh<T: Send>(
        &self,
        questions: &[Question],
        watch: &Watch,
        judge: impl Fn(usize, &Evidence) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let weigh_block = |(block, questions): (usize, &[Question])| {
            watch.check()?;
            self.weigh_here(questions, |at, evidence| {
                judge(block * BLOCK + at, evidence)
            })
        };
        let blocks: Vec<Vec<T>> = questions
            .par_chunks(BLOCK)
            .enumerate()
            .map(weigh_block)
            .collect::<Result<_>>()?;
        Ok(blocks.into_iter().flatten().collect())
    }

    fn weigh_here<T>(
        &self,
        questions: &[Question],
        judge: impl Fn(usize, &Evidence) -> Result<T>,
    ) -> Result<Vec<T>> {
        let entities = self.scorer.entities();
        let pairing = self.scorer.pairing();
        let mut queries = Matrix::zeros(BLOCK.min(questions.len()), entities.dim())?;
        let mut scores = zeroed::<f32>(queries.rows() * entities.rows())?;
        let mut results = Vec::new();
        for block in questions.chunks(BLOCK) {
            for (at, Question { step, anchor }) in block.iter().enumerate() {
                self.scorer
                    .query(step.side(), *anchor, step.relation(), queries.row_mut(at));
            }
            pair_sums(
                pairing,
                queries.span(0..block.len()),
                entities.view(),
                &mut scores,
            );
            for (&question, scores) in block.iter().zip(scores.chunks_exact_mut(entities.rows())) {
                vectorized!(|_| scores
                    .iter_mut()
                    .for_each(|score| *score = pairing.score(*score)));
                let votes = Votes::on(question, self.rules, self.facts)?;
                let evidence = Evidence::new(
                    question,
                    (self.facts, self.frequencies, self.weights),
                    scores,
                    votes,
                );
                results.push(judge(results.len(), &evidence)?);
            }
        }
        Ok(results)
    }
}

/// The rank of each of one question's asks, whose answers ascend.
fn rank(evidence: &Evidence, asks: &[Ask], known: &Facts, own: &SelfAnswers) -> Vec<f64> {
    let question = evidence.question;
    let is_rival = |entity: u32| {
        !question.has_answer(known, entity)
            && !own.rules_out(question.step.fact(question.anchor, entity))
    };
    let is_asked = |entity: u32| {
        asks.binary_search_by_key(&entity, |ask| ask.oriented[2])
            .is_ok()
    };
    let named = evidence.candidates(asks.len(), |entity| is_rival(entity) || is_asked(entity));
    let hits = evidence.log_odds(&named);
    let rivals: Vec<f32> = hits
        .iter()
        .filter(|hit| !is_asked(hit.row))
        .map(|hit| hit.score)
        .collect();
    // A tie counts as half.
    let halves = |rival: f32, own: f32| usize::from(rival > own) + usize::from(rival >= own);
    let halves_before = |answer: u32| -> usize {
        if let Ok(at) = named.binary_search(&answer) {
            return rivals
                .iter()
                .map(|&rival| halves(rival, hits[at].score))
                .sum();
        }
        let against = |entity: u32| {
            halves(
                evidence.scores[entity as usize],
                evidence.scores[answer as usize],
            )
        };
        let everyone: usize = (0..evidence.scores.len() as u32).map(against).sum();
        let mut others: Vec<u32> = question
            .step
            .from(known, question.anchor)
            .chain(named.iter().copied())
            .collect();
        others.extend((!is_rival(question.anchor)).then_some(question.anchor));
        others.sort_unstable();
        others.dedup();
        2 * rivals.len() + everyone - others.into_iter().map(against).sum::<usize>()
    };
    asks.iter()
        .map(|ask| 1.0 + halves_before(ask.oriented[2]) as f64 / 2.0)
        .collect()
}
