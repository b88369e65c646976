//! Questions whose answers are known, for fitting a blend.

use super::basket::Basket;
use super::recommender::{Filter, Recommender};
use super::signals::Evidence;
use crate::ranking::Blend;
use crate::ranking::lesson;
use crate::runtime::random::{Purpose, Random};
use crate::search::{Hit, best_of};
use crate::{Result, Watch};

/// The length of the lists whose recall a model reports.
const TOP: usize = 20;

pub(super) type Lesson = lesson::Lesson<Asker>;

pub(super) struct Asker {
    pub node: u32,
    answers: usize,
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
            lesson_of(
                evidence,
                named,
                &answers,
                &mut Random::new(seed, Purpose::Negatives, at as u64),
            )
        },
    )
}

fn lesson_of(
    evidence: &Evidence,
    named: &[u32],
    answers: &[u32],
    random: &mut Random,
) -> Result<Lesson> {
    let Evidence {
        network, basket, ..
    } = *evidence;
    let filter = Filter::top(TOP);
    let popular = filter.popular(network, basket, TOP);
    let popular_hits = popular
        .iter()
        .filter(|node| answers.binary_search(node).is_ok())
        .count();
    let asker = Asker {
        node: basket.owner,
        answers: answers.len(),
        popular_recall: popular_hits as f32 / answers.len() as f32,
    };
    let rival = || {
        Some(draw(&network.side(true).by_popularity, random))
            .filter(|&(node, _)| filter.accepts(basket, node))
    };
    Lesson::new(asker, [named, answers], rival, |nodes| {
        evidence.signals(nodes)
    })
}

pub(super) fn recall(lesson: &Lesson, blend: &Blend) -> f32 {
    let scores = blend.scores(&lesson.signals[..lesson.candidates]);
    let top = best_of(
        (0..).zip(scores).map(|(row, score)| Hit { row, score }),
        TOP,
        |_| true,
    );
    let hits = top
        .iter()
        .filter(|hit| lesson.answers.contains(&(hit.row as usize)));
    hits.count() as f32 / lesson.about.answers as f32
}

/// A node and the chance of drawing it. The popular are drawn more often, since they take more of the links.
fn draw(by_popularity: &[u32], random: &mut Random) -> (u32, f32) {
    let count = by_popularity.len() as f64;
    let dart = random.unit();
    let place = ((dart * dart * count) as usize).min(by_popularity.len() - 1);
    let chance = ((place + 1) as f64 / count).sqrt() - (place as f64 / count).sqrt();
    (by_popularity[place], chance as f32)
}
