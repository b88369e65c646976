//! Fitting the weights on facts that the vectors and the rules have not seen.

use rayon::prelude::*;

use super::completer::Completer;
use super::evidence::Evidence;
use super::step::{Question, Step};
use super::weights::{LINEAR, Linear, USUAL_LINEAR, Weights, linear_score};
use crate::memory::Buffer;
use crate::methods::knowledge::{Facts, SelfAnswers, Triple};
use crate::ranking::calibration::{Example, calibrate};
use crate::ranking::fit::{fit, loss};
use crate::ranking::lesson::{LEAST_LESSONS, Lesson};
use crate::runtime::random::{Purpose, Random};
use crate::search::best_of;
use crate::simd::add_scaled;
use crate::{Result, Watch};

/// Questions that are enough for the few numbers that all relations share.
const ENOUGH: usize = 5000;

/// Held-out facts, by question.
pub(super) struct Exam<'a> {
    /// These and all other facts.
    known: &'a Facts,
    own: &'a SelfAnswers,
    asked: Buffer<(Question, u32)>,
}

impl<'a> Exam<'a> {
    pub fn new(held: &[Triple], known: &'a Facts, own: &'a SelfAnswers) -> Result<Self> {
        let mut asked = Buffer::collect(
            held.iter()
                .filter(|&&fact| !own.rules_out(fact))
                .flat_map(|&fact| Question::both(fact)),
        )?;
        asked.sort_unstable();
        Ok(Self { known, own, asked })
    }

    fn runs(&self) -> Vec<&[(Question, u32)]> {
        self.asked.chunk_by(|a, b| a.0 == b.0).collect()
    }

    fn allows(&self, question: Question, entity: u32) -> bool {
        !self
            .own
            .rules_out(question.step.fact(question.anchor, entity))
    }

    /// By step.
    fn lessons(&self, completer: Completer, seed: u64, watch: &Watch) -> Result<Vec<Lesson<Step>>> {
        let runs = self.runs();
        let questions: Vec<Question> = runs.iter().map(|run| run[0].0).collect();
        completer.weigh(&questions, watch, |at, evidence| {
            let question = questions[at];
            let answers: Vec<u32> = runs[at].iter().map(|asked| asked.1).collect();
            let is_rival = |entity: u32| {
                self.allows(question, entity) && !question.has_answer(self.known, entity)
            };
            let named = evidence.candidates(answers.len(), |entity| {
                is_rival(entity) || answers.binary_search(&entity).is_ok()
            });
            let mut random = Random::new(seed, Purpose::Negatives, at as u64);
            let entities = evidence.scores.len();
            let draw = || {
                Some((random.below(entities) as u32, 1.0 / entities as f32))
                    .filter(|&(entity, _)| is_rival(entity))
            };
            Lesson::new(question.step, [&named, &answers], draw, |entities| {
                evidence.signals(entities)
            })
        })
    }

    /// Fits all but the calibration. With too few questions, the weights stay as they are.
    pub fn fit_blend(&self, completer: Completer, seed: u64, watch: &Watch) -> Result<Weights> {
        let mut weights = completer.weights.clone();
        let mut lessons = self.lessons(completer, seed, watch)?;
        if lessons.len() < LEAST_LESSONS {
            return Ok(weights);
        }
        let sample: Vec<_> = lessons.iter().step_by(lessons.len() / ENOUGH + 1).collect();
        let shared = fit_linear(&sample, USUAL_LINEAR, watch)?;
        weights.by_step.fill(shared);
        let fit_step = |own: &mut [Lesson<Step>]| {
            let linear = fit_linear(&own.iter().collect::<Vec<_>>(), shared, watch)?;
            let all_signals = own.iter_mut().flat_map(|lesson| lesson.signals.iter_mut());
            all_signals.for_each(|signals| signals.prior = linear_score(&linear, signals));
            Ok((own[0].about, linear))
        };
        let fitted: Vec<_> = lessons
            .par_chunk_by_mut(|a, b| a.about == b.about)
            .map(fit_step)
            .collect::<Result<_>>()?;
        fitted
            .into_iter()
            .for_each(|(step, linear)| weights.by_step[step.0 as usize] = linear);
        weights.blend = fit(&mut lessons, seed, watch)?;
        Ok(weights)
    }

    /// The calibration for a completer that has none yet, from the first answers to some questions.
    pub fn calibrate(&self, completer: Completer, watch: &Watch) -> Result<[f32; 3]> {
        /// The first answer counts as much as these together, since it is the one that is acted on.
        const RUNNERS_UP: usize = 9;
        let runs = self.runs();
        let questions: Vec<Question> = runs
            .iter()
            .step_by(runs.len() / ENOUGH + 1)
            .map(|run| run[0].0)
            .collect();
        let examples_of = |_, evidence: &Evidence| {
            let question = evidence.question;
            let is_new = |entity: u32| {
                self.allows(question, entity) && !question.has_answer(completer.facts, entity)
            };
            let top = best_of(
                evidence
                    .log_odds(&evidence.candidates(1, is_new))
                    .into_iter(),
                1 + RUNNERS_UP,
                |_| true,
            );
            let examples = top.iter().enumerate().map(|(place, hit)| Example {
                inputs: evidence.calibration_inputs(hit.score),
                is_true: question.has_answer(self.known, hit.row),
                weight: if place == 0 {
                    1.0
                } else {
                    1.0 / RUNNERS_UP as f32
                },
            });
            Ok(examples.collect::<Vec<_>>())
        };
        let examples: Vec<_> = completer
            .weigh(&questions, watch, examples_of)?
            .into_iter()
            .flatten()
            .collect();
        Ok(calibrate(&examples, completer.weights.calibration))
    }
}

/// The linear blend for some lessons, pulled towards `start` so that a few cannot move it far.
fn fit_linear(lessons: &[&Lesson<Step>], start: Linear, watch: &Watch) -> Result<Linear> {
    const STEPS: usize = 40;
    const FIRST_RATE: f32 = 0.15;
    const PULL: f32 = 30.0;
    const MOMENTUM: f32 = 0.6;
    let mut linear = start;
    let mut direction = [0.0; LINEAR];
    let mut squares = [f32::MIN_POSITIVE; LINEAR];
    for step in 0..STEPS {
        watch.check()?;
        let mut gradient: Linear = std::array::from_fn(|at| PULL * (linear[at] - start[at]));
        for lesson in lessons {
            let scores = lesson
                .signals
                .iter()
                .map(|signals| linear_score(&linear, signals))
                .collect();
            for (slope, signals) in loss(lesson, scores).1.into_iter().zip(&lesson.signals) {
                add_scaled(&mut gradient, slope, &signals.values);
            }
        }
        let rate = FIRST_RATE * (1.0 - step as f32 / STEPS as f32);
        for at in 0..LINEAR {
            direction[at] = MOMENTUM * direction[at] + (1.0 - MOMENTUM) * gradient[at];
            squares[at] = MOMENTUM * squares[at]
                + (1.0 - MOMENTUM) * gradient[at] * gradient[at]
                + f32::MIN_POSITIVE;
            linear[at] -= rate * direction[at] / squares[at].sqrt();
        }
    }
    Ok(linear)
}
