//! ```sql
//! SELECT anon_walk_train('bonds', '{graph: "molecule_id", name: "molecules"}');
//! ```

use walkvec_engine::matrix::Matrix;
use walkvec_engine::methods::anonymous::{
    self, Estimator, Learning, MAX_SAMPLES, Patterns, samples_for,
};
use walkvec_engine::{Trained, Watch};
use walkvec_format::{Manifest, Part};

use super::base::BaseVectors;
use super::learned::Learned;
use super::method::Method;
use crate::error::{Result, bail};
use crate::options::catalog::{
    DELTA, DIM, EPSILON, EXACT, LEARNING_RATE, PATTERN_LENGTH, SAMPLES, SEED, WINDOW,
};
use crate::options::{Choice, Opt, Options, Role, choice};
use crate::source::Collection;

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Distribution,
    Pooled,
    Learned,
}

const VARIANT: Choice<Variant> = choice!("method", Role::Result, ["distribution" => Variant::Distribution, "pooled" => Variant::Pooled, "learned" => Variant::Learned]);

pub const ESTIMATING: &[&Opt] = &[&PATTERN_LENGTH, &EXACT, &EPSILON, &DELTA, &SAMPLES, &SEED];
const LEARNING: &[&Opt] = &[&DIM, &WINDOW, &LEARNING_RATE];

pub enum AnonymousWalks {
    Distribution(Estimator),
    Learning(Learning),
}

impl Method for AnonymousWalks {
    const NAME: &'static str = "anon_walk";
    const REVISION: u32 = 1;
    type Input = Collection;

    fn options() -> Vec<&'static Opt> {
        [&[&VARIANT.option], ESTIMATING, LEARNING].concat()
    }

    fn configure(options: &mut Options) -> Result<Self> {
        match options.choice(&VARIANT) {
            Variant::Distribution => {
                options.exclude(
                    LEARNING,
                    "to the method `distribution`, which has one coordinate for each pattern",
                )?;
                estimator(options).map(Self::Distribution)
            }
            variant => learning(options, variant).map(Self::Learning),
        }
    }

    fn has_fixed_space(manifest: &Manifest) -> Result<bool> {
        Ok(
            Options::of_model(&[&VARIANT.option], manifest)?.choice(&VARIANT)
                == Variant::Distribution,
        )
    }

    fn train<'a>(
        &self,
        collection: &'a Collection,
        _: Option<&BaseVectors>,
        watch: &Watch,
    ) -> Result<Learned<'a>> {
        let graphs = &collection.graphs;
        let learned = Learned::default()
            .with_stat("graphs", graphs.len())
            .with_stat(
                "edges",
                graphs.iter().map(|graph| graph.ends.len()).sum::<usize>(),
            )
            .with_stat("skipped_rows", collection.skipped);
        match self {
            Self::Distribution(estimator) => {
                let mut vectors = Matrix::zeros(graphs.len(), estimator.patterns.count())?;
                let found = estimator.distributions(graphs, watch)?;
                vectors.fill(watch, |graph, vector| {
                    for &(pattern, probability) in &found[graph].probabilities {
                        vector[pattern as usize] = probability as f32;
                    }
                })?;
                let exact_graphs = found.iter().filter(|graph| graph.exact).count();
                Ok(learned
                    .with_vectors(Part::EMBEDDINGS, &*collection.keys, vectors)
                    .with_stat("exact_graphs", exact_graphs))
            }
            Self::Learning(learning) => {
                let Trained { vectors, loss } = learning.train(graphs, watch)?;
                Ok(learned
                    .with_vectors(Part::EMBEDDINGS, &*collection.keys, vectors)
                    .with_stat("loss", loss))
            }
        }
    }
}

pub fn estimator(options: &mut Options) -> Result<Estimator> {
    let patterns = Patterns::new(options.size(&PATTERN_LENGTH));
    let exact = options.given_flag(&EXACT);
    let samples = match options.given_integer(&SAMPLES) {
        Some(samples) => {
            options.exclude(&[&EPSILON, &DELTA], "when `samples` is given")?;
            samples
        }
        None => samples_for(
            patterns.count(),
            options.real(&EPSILON),
            options.real(&DELTA),
        ) as u64,
    };
    if samples > MAX_SAMPLES && exact != Some(true) {
        bail!(
            "this `epsilon` asks for {samples} walks in each graph, and the limit is {MAX_SAMPLES}; \
             raise it, or lower `length`"
        );
    }
    Ok(Estimator {
        patterns,
        exact,
        samples,
        seed: options.integer(&SEED),
    })
}

fn learning(options: &mut Options, variant: Variant) -> Result<Learning> {
    options.exclude(
        &[&EXACT, &EPSILON, &DELTA],
        "to the methods `pooled` and `learned`, which draw `samples` walks",
    )?;
    options.default_to(&SAMPLES, anonymous::DEFAULT_SAMPLES);
    options.default_to(&LEARNING_RATE, anonymous::DEFAULT_LEARNING_RATE);
    options.default_to(&WINDOW, anonymous::DEFAULT_WINDOW);
    Ok(Learning {
        patterns: Patterns::new(options.size(&PATTERN_LENGTH)),
        graph_vectors: variant == Variant::Learned,
        dim: options.size(&DIM),
        window: options.size(&WINDOW),
        samples: options.integer(&SAMPLES),
        learning_rate: options.real(&LEARNING_RATE) as f32,
        seed: options.integer(&SEED),
    })
}
