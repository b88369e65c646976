//! Filtered ranking of held-out triples.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Facts, Scorer, SelfAnswers, Side, Triple};
use crate::matrix::Matrix;
use crate::memory::{Buffer, Claim};
use crate::runtime::sort::sort_by_key;
use crate::simd::{pair_sum, pair_sums, vectorized};
use crate::{Result, Watch};

/// The questions and the entities that are scored together. Their scores stay in the cache.
const QUESTIONS: usize = 64;
const CHUNK: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metrics {
    pub mrr: f64,
    pub mean_rank: f64,
    /// The shares of ranks within 1, 3 and 10.
    pub hits: [f64; 3],
}

impl Metrics {
    /// An infinite rank is a miss, and counts as the last of `entities` in the mean rank.
    pub fn of(ranks: &[f64], entities: usize) -> Option<Self> {
        let mean = |value: &dyn Fn(f64) -> f64| {
            ranks.iter().map(|&rank| value(rank)).sum::<f64>() / ranks.len() as f64
        };
        (!ranks.is_empty()).then(|| Self {
            mrr: mean(&f64::recip),
            mean_rank: mean(&|rank| rank.min(entities as f64)),
            hits: [1.0, 3.0, 10.0].map(|k| mean(&|rank| f64::from(rank <= k))),
        })
    }
}

/// One end of one triple, to be ranked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ask {
    pub side: Side,
    /// `[anchor, relation, answer]`.
    pub oriented: Triple,
    position: u32,
}

/// Each triple's rank as a tail and as a head, among the entities that are no known answer. `known`
/// must hold the triples themselves. Ties take the mean of their ranks, and a triple that `own` rules out ranks infinitely low.
pub fn ranks(
    scorer: &Scorer,
    triples: &[Triple],
    known: &Facts,
    own: &SelfAnswers,
    watch: &Watch,
) -> Result<Buffer<[f64; 2]>> {
    ranks_by(triples, own, watch, |block| {
        Block::new(scorer, block, known)?.ranks(own, watch)
    })
}

/// As [`ranks`], where `rank_block` takes the asks of some questions, and gives a rank for each ask.
pub(crate) fn ranks_by(
    triples: &[Triple],
    own: &SelfAnswers,
    watch: &Watch,
    rank_block: impl Fn(&[&[Ask]]) -> Result<Vec<f64>> + Sync,
) -> Result<Buffer<[f64; 2]>> {
    let mut ranks = Buffer::filled(triples.len(), [0.0; 2])?;
    let mut asks = Buffer::with_capacity(2 * triples.len())?;
    for side in Side::BOTH {
        asks.extend(triples.iter().zip(0..).map(|(&triple, position)| Ask {
            side,
            oriented: side.orient(triple),
            position,
        }))?;
    }
    sort_by_key(&mut asks, |&ask| ask, watch)?;
    // Triples that ask the same question share its scores.
    let questions = Buffer::collect(
        asks.chunk_by(|a, b| a.side == b.side && a.oriented[..2] == b.oriented[..2]),
    )?;

    let _block_ranks = Claim::new(size_of_val(&ranks[..]))?;
    let done = AtomicUsize::new(0);
    let rank_and_report = |block: &[&[Ask]]| {
        watch.report(done.fetch_add(block.len(), Relaxed) as f32 / questions.len() as f32);
        watch.check().and_then(|()| rank_block(block))
    };
    let blocks: Vec<Vec<f64>> = questions
        .par_chunks(QUESTIONS)
        .map(rank_and_report)
        .collect::<Result<_>>()?;
    for (ask, rank) in asks.iter().zip(blocks.into_iter().flatten()) {
        ranks[ask.position as usize][ask.side as usize] = if own.rules_out(ask.oriented) {
            f64::INFINITY
        } else {
            rank
        };
    }
    Ok(ranks)
}

/// One ask, while the entities are counted against its answer.
struct Tally {
    question: usize,
    score: f32,
    /// Twice the number of rivals above it, with a tie as half.
    rivals: u64,
}

/// Some questions that pass over the entities together.
struct Block<'a> {
    scorer: &'a Scorer,
    questions: &'a [&'a [Ask]],
    queries: Matrix,
    /// Each question's known answers that are still to come.
    answers: Vec<&'a [[u32; 2]]>,
    tallies: Vec<Tally>,
}

impl<'a> Block<'a> {
    fn new(scorer: &'a Scorer, questions: &'a [&'a [Ask]], known: &'a Facts) -> Result<Self> {
        let entities = scorer.entities();
        let mut queries = Matrix::zeros(questions.len(), entities.dim())?;
        let mut answers = Vec::new();
        let mut tallies = Vec::new();
        for (question, asks) in questions.iter().enumerate() {
            let Ask {
                side,
                oriented: [anchor, relation, _],
                ..
            } = asks[0];
            scorer.query(side, anchor, relation, queries.row_mut(question));
            answers.push(known.answers(side, anchor, relation));
            for ask in *asks {
                let sum = pair_sum(
                    scorer.pairing(),
                    queries.row(question),
                    entities.row(ask.oriented[2] as usize),
                );
                tallies.push(Tally {
                    question,
                    score: scorer.pairing().score(sum),
                    rivals: 0,
                });
            }
        }
        Ok(Self {
            scorer,
            questions,
            queries,
            answers,
            tallies,
        })
    }

    fn ranks(mut self, own: &SelfAnswers, watch: &Watch) -> Result<Vec<f64>> {
        let entities = self.scorer.entities();
        let pairing = self.scorer.pairing();
        let mut scores = vec![0.0; self.questions.len() * CHUNK];
        for first in (0..entities.rows()).step_by(CHUNK) {
            watch.check()?;
            let chunk = first..entities.rows().min(first + CHUNK);
            pair_sums(
                pairing,
                self.queries.view(),
                entities.span(chunk.clone()),
                &mut scores,
            );
            vectorized!(|_| scores
                .iter_mut()
                .for_each(|score| *score = pairing.score(*score)));
            self.rule_out(own, &chunk, &mut scores);
            self.count_rivals(chunk.len(), &scores);
        }
        Ok(self
            .tallies
            .iter()
            .map(|tally| 1.0 + tally.rivals as f64 / 2.0)
            .collect())
    }

    /// Known answers are no rivals, and neither is an anchor that `own` rules out.
    fn rule_out(&mut self, own: &SelfAnswers, chunk: &Range<usize>, scores: &mut [f32]) {
        for ((asks, answers), scores) in self
            .questions
            .iter()
            .zip(&mut self.answers)
            .zip(scores.chunks_exact_mut(chunk.len()))
        {
            let (here, later) =
                answers.split_at(answers.partition_point(|pair| (pair[1] as usize) < chunk.end));
            here.iter()
                .for_each(|pair| scores[pair[1] as usize - chunk.start] = f32::NEG_INFINITY);
            *answers = later;
            let [anchor, relation, _] = asks[0].oriented;
            if chunk.contains(&(anchor as usize)) && own.rules_out([anchor, relation, anchor]) {
                scores[anchor as usize - chunk.start] = f32::NEG_INFINITY;
            }
        }
    }

    fn count_rivals(&mut self, entities: usize, scores: &[f32]) {
        vectorized!(|_| for Tally {
            question,
            score: own,
            rivals,
        } in &mut self.tallies
        {
            let scores = &scores[*question * entities..][..entities];
            *rivals += u64::from(
                scores
                    .iter()
                    .map(|score| u32::from(score > own) + u32::from(score >= own))
                    .sum::<u32>(),
            );
        });
    }
}
