//! Training a link model: its blend on held-out edges, and then its vectors on all.

use std::sync::Arc;

use super::known::Links;
use super::lessons::{Lesson, lessons, recall};
use super::network::Network;
use super::pairs::{Calibration, non_edges};
use super::probe::Affinity;
use super::recommender::Recommender;
use super::spectrum::spectrum;
use super::split::{deal_folds, hold_out};
use crate::ranking::Blend;
use crate::ranking::fit::{fit, loss};
use crate::ranking::lesson::LEAST_LESSONS;

use crate::matrix::Matrix;
use crate::memory::{Buffer, check_room};
use crate::methods::inherit::inherit_space;
use crate::runtime::random::{Purpose, Random};
use crate::search::{Lengths, Sketch};
use crate::{Base, Result, Watch};

/// The share of the edges that is held out at a time.
const HELD: f64 = 0.1;
/// A small graph is split up to this many times, until it has given enough lessons.
const MAX_SPLITS: u64 = 6;
const ENOUGH_LESSONS: usize = 4000;
const MOST_LESSONS: usize = 15_000;
/// One asker in this many is kept out of the fit, to judge it.
const JUDGES: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct LinkTrainer {
    pub dim: usize,
    pub seed: u64,
}

pub struct LinkModel {
    pub vectors: Matrix,
    pub blend: Blend,
    pub is_fitted: bool,
    pub calibration: Calibration,
    /// At 20, on edges that neither the vectors nor the blend had seen. NaN if none could be held out.
    pub recall: f64,
    pub popular_recall: f64,
}

/// The graph without some of its edges.
struct Trial {
    network: Network,
    vectors: Matrix,
    held: Buffer<[u32; 2]>,
}

impl Trial {
    fn recommender<'a>(&'a self, blend: &'a Blend) -> Recommender<'a> {
        Recommender {
            network: &self.network,
            vectors: &self.vectors,
            sketch: None,
            affinity: Affinity::Spectral,
            blend,
        }
    }
}

impl LinkTrainer {
    pub fn train(&self, links: Links, base: Option<Base>, watch: &Watch) -> Result<LinkModel> {
        /// The share of the time that is over when the blend's fit starts, and when it ends.
        const FITTING: std::ops::Range<f32> = 0.5..0.7;
        // The two sides' singular vectors, and the table that they go into.
        check_room(2 * Matrix::<f32>::bytes(links.edges.nodes, self.dim))?;
        // Frozen vectors have seen the edges that are held out.
        let thawed = base.map(|base| Base {
            frozen: false,
            ..base
        });
        let (lessons, trial) = watch.stage(0.0..FITTING.start, || {
            self.gather_lessons(links, thawed, watch)
        })?;
        let is_judge = |lesson: &Lesson| {
            Random::new(self.seed, Purpose::Sample, lesson.about.node.into()).below(JUDGES) == 0
        };
        let can_fit = lessons.len() >= LEAST_LESSONS;
        let (judges, mut taught): (Vec<_>, Vec<_>) = lessons
            .into_iter()
            .partition(|lesson| !can_fit || is_judge(lesson));

        let fitted = (!taught.is_empty())
            .then(|| watch.stage(FITTING, || fit(&mut taught, self.seed, watch)))
            .transpose()?;
        drop(taught);
        let loss_of = |blend: &Blend| {
            mean(&judges, |lesson| {
                loss(lesson, blend.scores(&lesson.signals)).0
            })
        };
        let fitted = fitted.filter(|fitted| loss_of(fitted) < loss_of(&Blend::FIXED));
        let blend = fitted.unwrap_or(Blend::FIXED);
        let non_edges = non_edges(links, trial.held.len(), self.seed, watch)?;
        let calibration =
            Calibration::fit(trial.recommender(&blend), &trial.held, &non_edges, watch)?;
        drop(trial);

        let network = Network::new(links, watch)?;
        Ok(LinkModel {
            vectors: watch.stage(FITTING.end..1.0, || {
                self.vectors(&network, links, base, watch)
            })?,
            is_fitted: fitted.is_some(),
            recall: mean(&judges, |lesson| recall(lesson, &blend)),
            popular_recall: mean(&judges, |lesson| lesson.about.popular_recall),
            blend,
            calibration,
        })
    }

    /// Each edge's score from the graph without its fold.
    pub fn audit(&self, links: Links, folds: usize, watch: &Watch) -> Result<Buffer<f32>> {
        let count = links.edges.ends.len();
        let fold_of = deal_folds(links.edges.nodes, &links.edges.ends, folds, self.seed)?;
        let stage = |number: usize| number as f32 / (folds + 2) as f32;
        let blend = watch
            .stage(0.0..stage(2), || self.train(links, None, watch))?
            .blend;
        let mut scores = Buffer::filled(count, 0.0)?;
        for fold in 0..folds {
            let is_held = |edge: usize| usize::from(fold_of[edge]) == fold;
            let trial = watch.stage(stage(fold + 2)..stage(fold + 3), || {
                self.trial(links, is_held, None, watch)
            })?;
            let found = trial.recommender(&blend).score_pairs(&trial.held, watch)?;
            (0..count)
                .filter(|&edge| is_held(edge))
                .zip(&found)
                .for_each(|(edge, &score)| scores[edge] = score);
        }
        Ok(scores)
    }

    fn vectors(
        &self,
        network: &Network,
        links: Links,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Matrix> {
        let mut vectors = spectrum(network, self.dim, self.seed, watch)?;
        if let Some(base) = base {
            inherit_space(&mut vectors, base, links.edges, watch)?;
        }
        Ok(vectors)
    }

    fn trial(
        &self,
        links: Links,
        is_held: impl Fn(usize) -> bool,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Trial> {
        let ends = &links.edges.ends;
        let network = Network::new(links.subset(|edge| !is_held(edge))?.links(), watch)?;
        Ok(Trial {
            vectors: self.vectors(&network, links, base, watch)?,
            held: Buffer::collect(
                (0..ends.len())
                    .filter(|&edge| is_held(edge))
                    .map(|edge| ends[edge]),
            )?,
            network,
        })
    }

    /// Also gives the last trial.
    fn gather_lessons(
        &self,
        links: Links,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<(Vec<Lesson>, Trial)> {
        let mut all = Vec::new();
        let mut split = 1;
        loop {
            let seed = self.seed.wrapping_add(split);
            // The latest edges are always the same, so each split by time goes further back.
            let share = if links.times.is_some() {
                HELD * split as f64
            } else {
                HELD
            };
            let is_held = hold_out(links, share, seed, watch)?;
            // It is not known how many splits will follow, so each takes a share of what is left.
            let done = |halves: u64| 1.0 - 1.0 / halves as f32;
            let stage = |half: u64| done(2 * split - 1 + half)..done(2 * split + half);
            let trial = watch.stage(stage(0), || {
                self.trial(links, |edge| is_held[edge], base, watch)
            })?;
            let room = MOST_LESSONS - all.len();
            all.extend(watch.stage(stage(1), || lessons_of(&trial, links, room, seed, watch))?);
            if all.len() >= ENOUGH_LESSONS || split == MAX_SPLITS {
                return Ok((all, trial));
            }
            split += 1;
        }
    }
}

/// At most `most` lessons, of askers drawn at random.
fn lessons_of(
    trial: &Trial,
    links: Links,
    most: usize,
    seed: u64,
    watch: &Watch,
) -> Result<Vec<Lesson>> {
    let questions = links.questions(trial.held.iter().copied())?;
    let mut by_asker = Buffer::collect(questions.chunk_by(|a, b| a[0] == b[0]))?;
    Random::new(seed, Purpose::Order, 0).shuffle(&mut by_asker);
    by_asker.truncate(most);
    let lengths = Arc::new(Lengths::of(&trial.vectors)?);
    let sketch = Sketch::new(&trial.vectors, lengths, watch)?;
    let recommender = Recommender {
        sketch: Some(&sketch),
        ..trial.recommender(&Blend::FIXED)
    };
    lessons(recommender, &by_asker, seed, watch)
}

fn mean(lessons: &[Lesson], figure: impl Fn(&Lesson) -> f32) -> f64 {
    lessons
        .iter()
        .map(|lesson| f64::from(figure(lesson)))
        .sum::<f64>()
        / lessons.len() as f64
}
