//! Methods that score a knowledge graph's triples.
//!
//! ```sql
//! SELECT transe_train('facts', '{name: "kg"}');
//! SELECT transe_score('kg', 'Paris', 'capital_of', 'France');
//! ```

use rusqlite::types::Value;
use walkvec_engine::methods::knowledge::{
    self, KnowledgeSettings, Layout, Loss, Scoring, Shape, Tables, Triple, USUAL_DIM,
    default_epochs,
};
use walkvec_engine::{Trained, Watch};
use walkvec_format::{Contents, Manifest, Part};

use super::base::{BaseVectors, Inheritance};
use super::entry::Entry;
use super::learned::Learned;
use super::method::Method;
use crate::adapter::{Access, Body, Call, Function};
use crate::error::{Result, bail};
use crate::model::Knowledge;
use crate::options::catalog::{
    DIM, EPOCHS, LEARNING_RATE, MARGIN, NEGATIVES, REGULARIZATION, SEED, TEMPERATURE,
};
use crate::options::{Opt, Options};
use crate::source::TripleSource;
use crate::sqlite::value::real;

/// The SQL side of one of the engine's scorings.
pub trait KnowledgeMethod: Scoring + Sized + 'static {
    /// Its functions are this and `_train`, and this and `_score`.
    const NAME: &'static str;
    /// Raise it with any change that alters the method's output.
    const REVISION: u32;
    /// Beyond those that every scoring takes.
    const OPTIONS: &'static [&'static Opt];
    const KEPT_FROM_BASE: &'static [&'static Opt] = &[&DIM];

    fn configure(options: &mut Options) -> Result<Self>;
}

pub fn entry<K: KnowledgeMethod>() -> Entry {
    let mut entry = Entry {
        scoring: Some(scoring_of::<K>),
        ..Entry::of::<OnTriples<K>>()
    };
    entry.functions.push(Function {
        name: format!("{}_score", K::NAME).leak(),
        arguments: &["model", "head", "relation", "tail"],
        options: &[],
        access: Access::Lookup,
        body: Body::Scalar(score::<K>),
    });
    entry
}

fn scoring_of<K: KnowledgeMethod>(manifest: &Manifest) -> Result<Box<dyn Scoring>> {
    Ok(Box::new(K::configure(&mut Options::of_model(
        K::OPTIONS,
        manifest,
    )?)?))
}

fn score<K: KnowledgeMethod>(call: &Call) -> Result<Value> {
    let model = call.model(0)?;
    let method = &model.manifest().identity.method;
    if method != K::NAME {
        bail!(
            "this is a {method} model, and this function scores {} models",
            K::NAME
        );
    }
    let known = match model.loaded_knowledge() {
        Some(known) => known,
        None => model.knowledge(&call.job(), |manifest| scoring_of::<K>(manifest).map(Some))?,
    };
    Ok(asked_triple(call, known)?.map_or(Value::Null, |triple| real(known.scorer.score(triple))))
}

/// The triple in the three arguments after the model, if the model has all its names.
#[inline]
pub fn asked_triple(call: &Call, known: &Knowledge) -> Result<Option<Triple>> {
    let key_type = known.entities.key_type();
    let head = known.entity(0, call.key(1, key_type)?);
    let relation = call.row(2, &known.relations)?;
    let tail = known.entity(1, call.key(3, key_type)?);
    Ok(head
        .zip(relation)
        .zip(tail)
        .map(|((head, relation), tail)| [head, relation, tail]))
}

/// The `dim` of vectors of complex numbers.
pub fn even_dim(options: &mut Options) -> Result<usize> {
    options.default_to(&DIM, USUAL_DIM);
    let dim = options.size(&DIM);
    if dim % 2 == 1 {
        bail!("the option `dim` counts floats, two to a complex number, so it must be even");
    }
    Ok(dim)
}

/// A scoring, and the settings that were given. The rest follow from the graph.
struct OnTriples<K> {
    scoring: K,
    dim: usize,
    seed: u64,
    epochs: Option<u64>,
    negatives: Option<u64>,
    learning_rate: Option<f64>,
    regularization: Option<f64>,
    margin: Option<f64>,
    temperature: Option<f64>,
}

/// A default as a user would type it, so that typing it gives the same id.
fn short(value: f32) -> f64 {
    format!("{value:.2e}").parse().expect("it is a number")
}

impl<K: KnowledgeMethod> OnTriples<K> {
    fn settings(&self, shape: Shape) -> KnowledgeSettings {
        let advice = self.scoring.advice(shape, self.dim);
        let settle =
            |given: Option<f64>, advised: f32| given.unwrap_or_else(|| short(advised)) as f32;
        let loss = match advice.loss {
            Loss::Adversarial {
                margin,
                temperature,
            } => Loss::Adversarial {
                margin: settle(self.margin, margin),
                temperature: settle(self.temperature, temperature),
            },
            Loss::Margin { margin } => Loss::Margin {
                margin: settle(self.margin, margin),
            },
            Loss::Softmax => Loss::Softmax,
        };
        KnowledgeSettings {
            loss,
            dim: self.dim,
            epochs: self.epochs.unwrap_or_else(|| default_epochs(shape)),
            negatives: self
                .negatives
                .map_or(advice.negatives, |negatives| negatives as usize),
            learning_rate: settle(self.learning_rate, advice.learning_rate),
            regularization: settle(self.regularization, advice.regularization),
            seed: self.seed,
        }
    }
}

impl<K: KnowledgeMethod> Method for OnTriples<K> {
    const NAME: &'static str = K::NAME;
    const REVISION: u32 = K::REVISION;
    const KEPT_FROM_BASE: Option<&'static [&'static Opt]> = Some(K::KEPT_FROM_BASE);
    type Input = TripleSource;

    fn options() -> Vec<&'static Opt> {
        [
            &[&DIM, &EPOCHS, &NEGATIVES, &LEARNING_RATE, &SEED],
            K::OPTIONS,
        ]
        .concat()
    }

    fn configure(options: &mut Options) -> Result<Self> {
        let scoring = K::configure(options)?;
        options.default_to(&DIM, USUAL_DIM);
        let dim = if scoring.layout() == Layout::Complex {
            even_dim(options)?
        } else {
            options.size(&DIM)
        };
        Ok(Self {
            scoring,
            dim,
            seed: options.integer(&SEED),
            epochs: options.given_integer(&EPOCHS),
            negatives: options.given_integer(&NEGATIVES),
            learning_rate: options.given_real(&LEARNING_RATE),
            regularization: options.given_real(&REGULARIZATION),
            margin: options.given_real(&MARGIN),
            temperature: options.given_real(&TEMPERATURE),
        })
    }

    fn derived(&self, source: &TripleSource) -> Vec<(&'static Opt, serde_json::Value)> {
        let settings = self.settings(source.shape());
        let mut reals = vec![
            (&LEARNING_RATE, settings.learning_rate),
            (&REGULARIZATION, settings.regularization),
        ];
        match settings.loss {
            Loss::Adversarial {
                margin,
                temperature,
            } => reals.extend([(&MARGIN, margin), (&TEMPERATURE, temperature)]),
            Loss::Margin { margin } => reals.push((&MARGIN, margin)),
            Loss::Softmax => {}
        }
        let reals = reals
            .into_iter()
            .map(|(option, value)| (option, short(value).into()));
        reals
            .chain([
                (&EPOCHS, settings.epochs.into()),
                (&NEGATIVES, settings.negatives.into()),
            ])
            .collect()
    }

    fn train<'a>(
        &self,
        source: &'a TripleSource,
        base: Option<&BaseVectors>,
        watch: &Watch,
    ) -> Result<Learned<'a>> {
        let shape = source.shape();
        let old = base
            .map(|base| base.knowledge_for(&source.entities, &source.relations))
            .transpose()?;
        let old = old.as_ref().map(|old| old.as_ref().map(Inheritance::base));
        let trained = knowledge::train(
            &self.scoring,
            &self.settings(shape),
            shape,
            &source.triples,
            old,
            watch,
        )?;
        Ok(model_of_triples(source, trained))
    }
}

pub fn model_of_triples(
    source: &TripleSource,
    Trained { vectors, loss }: Trained<Tables>,
) -> Learned<'_> {
    let shape = source.shape();
    let model = Learned {
        prefixes: source.prefixes.clone(),
        ..Learned::default()
    }
    .with_vectors(Part::EMBEDDINGS, &*source.entities, vectors.entities)
    .with_vectors(Part::RELATIONS, &*source.relations, vectors.relations)
    .with_table(Part::TRIPLES, Contents::Triples(&source.triples))
    .with_stat("entities", shape.entities)
    .with_stat("relations", shape.relations)
    .with_stat("triples", shape.triples)
    .with_stat("skipped_rows", source.skipped)
    .with_stat("loss", loss);
    match vectors.reciprocals {
        Some(reciprocals) => model.with_vectors(Part::RECIPROCALS, &*source.relations, reciprocals),
        None => model,
    }
}
