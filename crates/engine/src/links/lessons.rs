//! Questions whose answers are known, for fitting a blend.

use super::basket::Basket;
use super::blend::Blend;
use super::recommender::{Filter, Recommender};
use super::signals::{Evidence, Signals};
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};
use crate::search::{Hit, best_of};
use crate::{Result, Watch};

/// The length of the lists whose recall a model reports.
const TOP: usize = 20;
/// Nodes that are drawn to stand for all that no signal named.
const DRAWS: usize = 24;
/// More answers than this add nothing to a lesson.
const MAX_ANSWERS: usize = 64;

pub(super) struct Lesson {
    pub asker: u32,
    /// Of the candidates, then of the answers that were none, then of the draws.
    pub signals: Buffer<Signals>,
    pub candidates: usize,
    /// The places of the answers.
    pub answers: Vec<usize>,
    /// For each draw, the logarithm of the number of nodes that it stands for.
    pub draws: Vec<f32>,
    all_answers: usize,
    pub popular_recall: f32,
}

/// `questions` holds runs of `[asker, answer]`, each for one asker, with its answers ascending.
pub(super) fn lessons(
    recommender: Recommender,
    questions: &[&[[u32; 2]]],
    seed: u64,
    watch: &Watch,
) -> Result<Vec<Lesson>> {
    let basket = |at: usize| Basket::of(recommender.network, questions[at][0][0]);
    recommender.answer_all(
        questions.len(),
        basket,
        Filter::top(TOP),
        watch,
        |at, evidence, named| {
            let answers: Vec<u32> = questions[at].iter().map(|question| question[1]).collect();
            Lesson::new(
                evidence,
                named,
                &answers,
                &mut Random::new(seed, Purpose::Negatives, at as u64),
            )
        },
    )
}

impl Lesson {
    fn new(
        evidence: &Evidence,
        named: &[u32],
        answers: &[u32],
        random: &mut Random,
    ) -> Result<Self> {
        let Evidence {
            network, basket, ..
        } = *evidence;
        let filter = Filter::top(TOP);
        let is_answer = |node: &u32| answers.binary_search(node).is_ok();

        let is_named = |node: &u32| named.binary_search(node).is_ok();

        let mut nodes = named.to_vec();
        nodes.extend(
            answers
                .iter()
                .filter(|node| !is_named(node))
                .take(MAX_ANSWERS),
        );
        let places = (0..nodes.len())
            .filter(|&place| is_answer(&nodes[place]))
            .collect();
        let mut draws = Vec::new();
        for _ in 0..DRAWS {
            let (node, chance) = draw(&network.side(true).by_popularity, random);
            if filter.accepts(basket, node) && !is_named(&node) && !is_answer(&node) {
                nodes.push(node);
                draws.push(-libm::logf(DRAWS as f32 * chance));
            }
        }
        let popular_hits = filter
            .popular(network, basket, TOP)
            .into_iter()
            .filter(is_answer)
            .count();
        Ok(Self {
            asker: basket.owner,
            signals: Buffer::collect(evidence.signals(&nodes))?,
            candidates: named.len(),
            answers: places,
            draws,
            all_answers: answers.len(),
            popular_recall: popular_hits as f32 / answers.len() as f32,
        })
    }

    pub fn recall(&self, blend: &Blend) -> f32 {
        let scores = blend.scores(&self.signals[..self.candidates]);
        let top = best_of(
            (0..).zip(scores).map(|(row, score)| Hit { row, score }),
            TOP,
            |_| true,
        );
        let hits = top
            .iter()
            .filter(|hit| self.answers.contains(&(hit.row as usize)));
        hits.count() as f32 / self.all_answers as f32
    }
}

/// A node and the chance of drawing it. The popular are drawn more often, since they take more of the links.
fn draw(by_popularity: &[u32], random: &mut Random) -> (u32, f32) {
    let count = by_popularity.len() as f64;
    let dart = random.unit();
    let place = ((dart * dart * count) as usize).min(by_popularity.len() - 1);
    let chance = ((place + 1) as f64 / count).sqrt() - (place as f64 / count).sqrt();
    (by_popularity[place], chance as f32)
}
