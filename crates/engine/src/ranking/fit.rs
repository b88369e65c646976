//! Fitting a blend, so that a softmax over each lesson's nodes gives its answers a high chance.

use rayon::prelude::*;

use super::blend::{Blend, HIDDEN, SIGNALS, STRIDE, values_of};
use super::lesson::Lesson;

use crate::runtime::random::{Purpose, Random};
use crate::simd::math::{exp, ln};
use crate::simd::{View, Weights, add_scaled, scale, set_combinations, vectorized};
use crate::{Result, Watch};

/// The lessons of a step, and those of them that one thread takes.
const BATCH: usize = 32;
const PIECE: usize = 8;
const EPOCHS: usize = 10;
const LEAST_STEPS: usize = 300;
const MOST_STEPS: usize = 3000;
/// Adam's first rate, which falls linearly to zero.
const RATE: f32 = 0.015;

/// It standardises the lessons' signals in place. The result takes signals as they come.
pub(crate) fn fit<T: Send + Sync>(
    lessons: &mut [Lesson<T>],
    seed: u64,
    watch: &Watch,
) -> Result<Blend> {
    let scaling = Scaling::of(lessons);
    lessons
        .par_iter_mut()
        .for_each(|lesson| scaling.apply(lesson));

    let mut random = Random::new(seed, Purpose::Init, 0);
    let mut blend = Blend::FIXED;
    random.fill(
        blend.inputs.as_flattened_mut(),
        (3.0 / SIGNALS as f32).sqrt(),
    );
    let steps = (EPOCHS * lessons.len() / BATCH).clamp(LEAST_STEPS, MOST_STEPS);
    let mut adam = Adam {
        mean: Blend::FIXED,
        square: Blend::FIXED,
        steps: 0,
    };
    for step in 0..steps {
        watch.check()?;
        let done = step as f32 / steps as f32;
        watch.report(done);
        let batch: Vec<&Lesson<T>> = (0..BATCH)
            .map(|_| &lessons[random.below(lessons.len())])
            .collect();
        let gradient = gradient(&blend, &batch);
        adam.step(&mut blend, &gradient, RATE * (1.0 - done));
    }
    scaling.fold_into(&mut blend);
    Ok(blend)
}

fn gradient<T: Sync>(blend: &Blend, batch: &[&Lesson<T>]) -> Blend {
    let of_piece = |piece: &[&Lesson<T>]| {
        let mut gradient = Blend::FIXED;
        piece
            .iter()
            .for_each(|lesson| _ = add_gradient(blend, lesson, &mut gradient));
        gradient
    };
    let pieces: Vec<Blend> = batch.par_chunks(PIECE).map(of_piece).collect();
    let mut total = Blend::FIXED;
    pieces
        .iter()
        .for_each(|piece| add_scaled(total.weights_mut(), 1.0, piece.weights()));
    total
}

/// A lesson's loss, and its slope in each score.
pub(crate) fn loss<T>(lesson: &Lesson<T>, mut scores: Vec<f32>) -> (f32, Vec<f32>) {
    /// The weight of (ln Σ e^score)² in the loss. It makes the scores of different questions comparable.
    const NORMALIZING: f32 = 0.1;
    /// What a node that no signal named counts for, as an answer and as a rival alike. At 1, the fit
    /// would spend itself on ordering nodes that are never shown.
    const UNNAMED: f32 = 0.15;
    let worth = |place: usize| {
        if place < lesson.candidates {
            1.0
        } else {
            UNNAMED
        }
    };
    let all_worth: f32 = lesson.answers.iter().map(|&place| worth(place)).sum();
    let of_answers: f32 = lesson
        .answers
        .iter()
        .map(|&place| worth(place) * scores[place])
        .sum();

    let first_draw = scores.len() - lesson.draws.len();
    add_scaled(&mut scores[first_draw..], 1.0, &lesson.draws);
    let discount = ln(UNNAMED);
    scores[lesson.candidates..]
        .iter_mut()
        .for_each(|score| *score += discount);
    let highest = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    vectorized!(|_| scores
        .iter_mut()
        .for_each(|score| *score = exp(*score - highest)));
    let total: f32 = scores.iter().sum();
    let log_total = highest + ln(total);

    // A lesson with many answers says more, but its asker is no more important.
    let weight = 1.0 / (lesson.answers.len() as f32).sqrt();
    let mut slopes = scores;
    scale(
        &mut slopes,
        weight * all_worth * (1.0 + 2.0 * NORMALIZING * log_total) / total,
    );
    lesson
        .answers
        .iter()
        .for_each(|&place| slopes[place] -= weight * worth(place));
    let loss =
        weight * (all_worth * (log_total + NORMALIZING * log_total * log_total) - of_answers);
    (loss, slopes)
}

/// Returns the loss.
pub(crate) fn add_gradient<T>(blend: &Blend, lesson: &Lesson<T>, gradient: &mut Blend) -> f32 {
    let (mut hidden, scores) = blend.forward(&lesson.signals);
    let (loss, slopes) = loss(lesson, scores);
    let mut own = Blend::FIXED;
    // Each unit's value gives way to the slope in its input.
    vectorized!(|_| for (units, &slope) in hidden.iter_mut().zip(&slopes) {
        add_scaled(&mut own.outputs, slope, units);
        for (unit, output) in units.iter_mut().zip(blend.outputs) {
            *unit = if *unit > 0.0 { slope * output } else { 0.0 };
        }
        add_scaled(&mut own.biases, 1.0, units);
    });
    let unit_slopes = View::new(hidden.as_flattened(), hidden.len(), HIDDEN, HIDDEN);
    let signals = Weights::by_source(values_of(&lesson.signals), SIGNALS, STRIDE);
    set_combinations(signals, unit_slopes, own.inputs.as_flattened_mut(), HIDDEN);
    add_scaled(gradient.weights_mut(), 1.0, own.weights());
    loss
}

/// Adam with weight decay (Loshchilov and Hutter 2019).
struct Adam {
    mean: Blend,
    square: Blend,
    steps: u32,
}

impl Adam {
    fn step(&mut self, blend: &mut Blend, gradient: &Blend, rate: f32) {
        const MEAN_FADING: f32 = 0.1;
        const SQUARE_FADING: f32 = 0.01;
        const DECAY: f32 = 0.05;
        /// Keeps a weight without a gradient in place.
        const TINY: f32 = 1e-6;
        self.steps += 1;
        // The first steps average all that there is.
        let [mean_share, square_share] =
            [MEAN_FADING, SQUARE_FADING].map(|share| share.max(1.0 / self.steps as f32));
        let moments = self
            .mean
            .weights_mut()
            .iter_mut()
            .zip(self.square.weights_mut());
        for ((weight, &slope), (mean, square)) in blend
            .weights_mut()
            .iter_mut()
            .zip(gradient.weights())
            .zip(moments)
        {
            *mean += mean_share * (slope - *mean);
            *square += square_share * (slope * slope - *square);
            *weight -= rate * (*mean / (square.sqrt() + TINY) + DECAY * *weight);
        }
    }
}

/// Each signal's mean, and one over its standard deviation, or zero if it hardly varies.
struct Scaling([(f32, f32); SIGNALS]);

impl Scaling {
    fn of<T>(lessons: &[Lesson<T>]) -> Self {
        const ENOUGH_LESSONS: usize = 500;
        const LEAST_DEVIATION: f64 = 0.02;
        let sample = lessons
            .iter()
            .step_by(lessons.len() / ENOUGH_LESSONS + 1)
            .flat_map(|lesson| &lesson.signals);
        let count = sample.clone().count() as f64;
        Self(std::array::from_fn(|at| {
            let values = sample.clone().map(|signals| f64::from(signals.values[at]));
            let mean = values.clone().sum::<f64>() / count;
            let deviation = (values
                .map(|value| (value - mean) * (value - mean))
                .sum::<f64>()
                / count)
                .sqrt();
            (
                mean as f32,
                if deviation < LEAST_DEVIATION {
                    0.0
                } else {
                    deviation.recip() as f32
                },
            )
        }))
    }

    fn apply<T>(&self, lesson: &mut Lesson<T>) {
        for signals in lesson.signals.iter_mut() {
            signals
                .values
                .iter_mut()
                .zip(self.0)
                .for_each(|(value, (mean, scale))| *value = (*value - mean) * scale);
        }
    }

    fn fold_into(&self, blend: &mut Blend) {
        for (weights, (mean, factor)) in blend.inputs.iter_mut().zip(self.0) {
            scale(weights, factor);
            add_scaled(&mut blend.biases, -mean, weights);
        }
    }
}
