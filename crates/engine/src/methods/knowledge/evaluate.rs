//! Filtered ranking of held-out triples.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Facts, Scorer, SelfAnswers, Side, Triple};
use crate::matrix::Matrix;
use crate::simd::{pair_sum, pair_sums, vectorized};
use crate::{Result, Watch};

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
        let mean = |value: &dyn Fn(f64) -> f64| ranks.iter().map(|&rank| value(rank)).sum::<f64>() / ranks.len() as f64;
        (!ranks.is_empty()).then(|| Self {
            mrr: mean(&f64::recip),
            mean_rank: mean(&|rank| rank.min(entities as f64)),
            hits: [1.0, 3.0, 10.0].map(|k| mean(&|rank| f64::from(rank <= k))),
        })
    }
}

/// A side, `[anchor, relation, answer]`, and the triple's position.
type Ask = (Side, Triple, usize);

/// Each triple's rank as a tail and as a head, among the entities that are no known answer. `known`
/// must hold the triples themselves. Ties take the mean of their ranks, and a triple that `own` rules out ranks infinitely low.
pub fn ranks(
    scorer: &Scorer,
    triples: &[Triple],
    known: &Facts,
    own: &SelfAnswers,
    watch: &Watch,
) -> Result<Vec<[f64; 2]>> {
    let mut asks: Vec<Ask> = Side::BOTH
        .iter()
        .flat_map(|&side| triples.iter().enumerate().map(move |(at, &triple)| (side, side.orient(triple), at)))
        .collect();
    crate::sort::sort_by_key(&mut asks, |&ask| ask, watch)?;
    // Triples that ask the same question share its scores.
    let questions: Vec<&[Ask]> = asks.chunk_by(|a, b| a.0 == b.0 && a.1[..2] == b.1[..2]).collect();
    let done = AtomicUsize::new(0);
    let rank_block = |block: &[&[Ask]]| {
        watch.report(done.fetch_add(block.len(), Relaxed) as f32 / questions.len() as f32);
        rank_block(scorer, block, known, own, watch)
    };
    let blocks: Vec<Vec<f64>> = questions.par_chunks(QUESTIONS).map(rank_block).collect::<Result<_>>()?;
    let mut ranks = vec![[0.0; 2]; triples.len()];
    asks.iter().zip(blocks.into_iter().flatten()).for_each(|(&(side, triple, at), rank)| {
        ranks[at][side as usize] = if own.rules_out(triple) { f64::INFINITY } else { rank }
    });
    Ok(ranks)
}

fn rank_block(
    scorer: &Scorer,
    questions: &[&[Ask]],
    known: &Facts,
    own: &SelfAnswers,
    watch: &Watch,
) -> Result<Vec<f64>> {
    let (entities, pairing) = (scorer.entities(), scorer.method().pairing());
    let mut queries = Matrix::zeros(questions.len(), entities.dim())?;
    // For each ask: its question, its score, and twice the number of rivals above it, with a tie as half.
    let mut tallies = Vec::new();
    let mut answers = Vec::new();
    for (question, asks) in questions.iter().enumerate() {
        let (side, [anchor, relation, _], _) = asks[0];
        scorer.query(side, anchor, relation, queries.row_mut(question));
        answers.push(known.answers(side, anchor, relation));
        tallies.extend(asks.iter().map(|ask| {
            (question, pairing.score(pair_sum(pairing, queries.row(question), entities.row(ask.1[2] as usize))), 0u64)
        }));
    }

    let mut scores = vec![0.0; questions.len() * CHUNK];
    for first in (0..entities.rows()).step_by(CHUNK) {
        watch.check()?;
        let count = CHUNK.min(entities.rows() - first);
        pair_sums(pairing, queries.view(), entities.span(first..first + count), &mut scores);
        vectorized!(|_| {
            scores.iter_mut().for_each(|score| *score = pairing.score(*score));
            for (answers, scores) in answers.iter_mut().zip(scores.chunks_exact_mut(count)) {
                let (here, later) =
                    answers.split_at(answers.partition_point(|pair| (pair[1] as usize) < first + count));
                here.iter().for_each(|pair| scores[pair[1] as usize - first] = f32::NEG_INFINITY);
                *answers = later;
            }
            for (asks, scores) in questions.iter().zip(scores.chunks_exact_mut(count)) {
                let [anchor, relation, _] = asks[0].1;
                if (first..first + count).contains(&(anchor as usize)) && own.rules_out([anchor, relation, anchor]) {
                    scores[anchor as usize - first] = f32::NEG_INFINITY;
                }
            }
            for (question, own, rivals) in &mut tallies {
                let scores = &scores[*question * count..][..count];
                *rivals +=
                    u64::from(scores.iter().map(|score| u32::from(score > own) + u32::from(score >= own)).sum::<u32>());
            }
        });
    }
    Ok(tallies.iter().map(|tally| 1.0 + tally.2 as f64 / 2.0).collect())
}
