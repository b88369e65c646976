//! Scoring given pairs, on one scale for all of them.

use rayon::prelude::*;

use super::basket::Basket;
use super::known::Links;
use super::network::Network;
use super::operators::Pairs;
use super::recommender::Recommender;
use super::split::hold_out;
use crate::memory::Buffer;
use crate::ranking::Blend;
use crate::ranking::calibration::{Example, calibrate};
use crate::runtime::random::{Purpose, Random};
use crate::runtime::sort::sort_by_key;
use crate::simd::math::{ln, sigmoid};
use crate::{Result, Watch};

/// Held-out edges, and as many non-edges, that are enough for two numbers.
const CALIBRATING: usize = 1000;

impl Recommender<'_> {
    /// For each pair, about the logarithm of how much likelier it is to be the next link than a random
    /// pair is. Two nodes of one side get minus infinity.
    pub fn score_pairs(&self, pairs: &[[u32; 2]], watch: &Watch) -> Result<Buffer<f32>> {
        let network = self.network;
        let is_mutual = !network.has_two_sides() && network.outgoing.is_none();
        // `[asker, answer, pair]`.
        let mut questions = Buffer::default();
        for (pair, &[a, b]) in (0..).zip(pairs) {
            let [asker, answer] = if network.wants_targets(a) {
                [a, b]
            } else {
                [b, a]
            };
            if network.wants_targets(asker) && network.is_target(answer) {
                questions.push([asker, answer, pair])?;
                questions.extend(is_mutual.then_some([answer, asker, pair]))?;
            }
        }
        sort_by_key(&mut questions, |&question| question, watch)?;
        let answers = self.score_questions(&questions, watch)?;

        let mut scores = Buffer::filled(pairs.len(), f32::NEG_INFINITY)?;
        for (&[.., pair], &answer) in questions.iter().zip(&answers) {
            let score = &mut scores[pair as usize];
            *score = if score.is_finite() {
                score.midpoint(answer)
            } else {
                answer
            };
        }
        Ok(scores)
    }

    fn score_questions(&self, questions: &[[u32; 3]], watch: &Watch) -> Result<Buffer<f32>> {
        /// Questions that a thread takes at a time.
        const CHUNK: usize = 512;
        let network = self.network;
        let targets = network.side(true);
        let askers = network.side(!network.has_two_sides());
        let usual =
            (askers.strength / askers.nodes.len() as f32 + 1.0) / targets.nodes.len() as f32;
        let mut scores = Buffer::filled(questions.len(), 0.0)?;
        scores
            .par_chunks_mut(CHUNK)
            .zip(questions.par_chunks(CHUNK))
            .try_for_each(|(mut scores, questions)| {
                for own in questions.chunk_by(|a, b| a[0] == b[0]) {
                    watch.check()?;
                    let basket = Basket::of(network, own[0][0]);
                    let answers: Vec<u32> = own.iter().map(|question| question[1]).collect();
                    let chances =
                        self.with_evidence(&basket, &self.probe(&basket), |evidence| {
                            Ok(self.scores(evidence, &answers))
                        })?;
                    // A node gains links in proportion to those that it has.
                    let activity = ln((basket.strength + 1.0) / usual);
                    let out = scores
                        .split_off_mut(..own.len())
                        .expect("there is a score for each question");
                    out.iter_mut()
                        .zip(chances)
                        .for_each(|(score, chance)| *score = chance + activity);
                }
                Ok::<(), crate::Error>(())
            })?;
        Ok(scores)
    }

    /// For vectors that have seen every link: the paths, at least, do without the edges that are tried.
    pub fn calibrate(&self, links: Links, seed: u64, watch: &Watch) -> Result<Calibration> {
        const MOST_HELD: f64 = 0.1;
        let ends = &links.edges.ends;
        let share = MOST_HELD.min(CALIBRATING as f64 / ends.len() as f64);
        let is_held = hold_out(links, share, seed, watch)?;
        let network = &Network::new(links.subset(|edge| !is_held[edge])?.links(), watch)?;
        let held = Buffer::collect(
            (0..ends.len())
                .filter(|&edge| is_held[edge])
                .map(|edge| ends[edge]),
        )?;
        let without_them = Recommender {
            network,
            blend: &Blend::FIXED,
            ..*self
        };
        Calibration::fit(
            without_them,
            &held,
            &non_edges(links, held.len(), seed, watch)?,
            watch,
        )
    }
}

pub(super) fn non_edges(
    links: Links,
    count: usize,
    seed: u64,
    watch: &Watch,
) -> Result<Buffer<[u32; 2]>> {
    let random = &mut Random::new(seed, Purpose::Negatives, 0);
    Pairs::new(links)?.non_edges(count.clamp(1, CALIBRATING), random, watch)
}

/// From a pair's score to the chance that it is a link, where half of all pairs asked are.
#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    pub slope: f32,
    pub shift: f32,
}

impl Calibration {
    pub(super) const NONE: Self = Self {
        slope: 1.0,
        shift: 0.0,
    };

    pub fn probability(self, score: f32) -> f32 {
        if score.is_finite() {
            sigmoid(self.slope * score + self.shift)
        } else {
            0.0
        }
    }

    /// The recommender must not know the `edges`.
    pub(super) fn fit(
        recommender: Recommender,
        edges: &[[u32; 2]],
        non_edges: &[[u32; 2]],
        watch: &Watch,
    ) -> Result<Self> {
        let edges: Vec<_> = edges
            .iter()
            .copied()
            .step_by(edges.len() / CALIBRATING + 1)
            .collect();
        let scores = [
            recommender.score_pairs(non_edges, watch)?,
            recommender.score_pairs(&edges, watch)?,
        ];
        if scores.iter().any(|scores| scores.is_empty()) {
            return Ok(Self::NONE);
        }
        // The non-edges and the edges each count for half.
        let half = (scores[0].len() + scores[1].len()) as f32 / 2.0;
        let of_kind = |kind: usize| {
            let weight = half / scores[kind].len() as f32;
            scores[kind].iter().map(move |&score| Example {
                inputs: [score, 1.0],
                is_true: kind == 1,
                weight,
            })
        };
        let examples: Vec<_> = of_kind(0).chain(of_kind(1)).collect();
        let [slope, shift] = calibrate(&examples, [Self::NONE.slope, Self::NONE.shift]);
        Ok(Self { slope, shift })
    }
}
