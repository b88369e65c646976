//! ```sql
//! SELECT kg_train('facts', '{name: "kg"}');
//! ```

use walkvec_engine::Watch;
use walkvec_engine::completion::{CompletionModel, CompletionTrainer, Inherited, ScorerKind};
use walkvec_engine::methods::knowledge::Scoring;
use walkvec_format::Manifest;

use super::base::{BaseVectors, Inheritance};
use super::entry::Entry;
use super::knowledge::{even_dim, model_of_triples};
use super::learned::Learned;
use super::method::Method;
use crate::error::{Result, error};
use crate::model::{Completion, read_weights};
use crate::options::catalog::{DIM, SEED};
use crate::options::{Choice, Kind, Opt, Options, Role, choice};
use crate::source::TriplesAndValid;

const SCORER: Choice<Option<ScorerKind>> = choice!("scorer", Role::Result, [
    "auto" => None,
    "complex" => Some(ScorerKind::ComplEx),
    "rotate" => Some(ScorerKind::RotatE),
    "transe" => Some(ScorerKind::TransE),
]);
/// Its default depends on the scorer, so it is in the id only if it was given.
const EPOCHS: Opt = Opt {
    name: "epochs",
    kind: Kind::Integer {
        min: 1,
        max: 100_000,
        default: None,
    },
    role: Role::Result,
};

pub const KG_OPTIONS: &[&Opt] = &[&SCORER.option, &DIM, &EPOCHS, &SEED];

pub fn entry() -> Entry {
    let scoring: fn(&Manifest) -> Result<Box<dyn Scoring>> =
        |manifest| Ok(scorer_of(manifest)?.scoring());
    Entry {
        scoring: Some(scoring),
        ..Entry::of::<CompletionTrainer>()
    }
}

/// The scorer that a model came to have, which its `stats` record.
fn scorer_of(manifest: &Manifest) -> Result<ScorerKind> {
    let recorded = manifest
        .stats
        .get(SCORER.option.name)
        .and_then(|word| word.as_str());
    let found = SCORER
        .meanings
        .iter()
        .find(|&&(word, _)| Some(word) == recorded);
    found
        .and_then(|meaning| meaning.1)
        .ok_or_else(|| error!("the model is damaged: it names no scorer"))
}

pub fn completion_trainer(options: &mut Options) -> Result<CompletionTrainer> {
    Ok(CompletionTrainer {
        scorer: options.choice(&SCORER),
        dim: even_dim(options)?,
        epochs: options.given_integer(&EPOCHS),
        seed: options.integer(&SEED),
    })
}

impl Method for CompletionTrainer {
    const NAME: &'static str = "kg";
    const REVISION: u32 = 1;
    const KEPT_FROM_BASE: Option<&'static [&'static Opt]> = Some(&[&DIM, &SCORER.option]);
    type Input = TriplesAndValid;

    fn options() -> Vec<&'static Opt> {
        KG_OPTIONS.to_vec()
    }

    fn configure(options: &mut Options) -> Result<Self> {
        completion_trainer(options)
    }

    fn train<'a>(
        &self,
        input: &'a TriplesAndValid,
        base: Option<&BaseVectors>,
        watch: &Watch,
    ) -> Result<Learned<'a>> {
        let source = &input.source;
        let CompletionModel {
            scorer,
            vectors,
            rules,
            weights,
            mrr,
            frequency_mrr,
        } = match base {
            None => CompletionTrainer::train(
                self,
                source.shape(),
                &source.triples,
                input.valid.as_deref(),
                watch,
            )?,
            Some(base) => {
                let old = base.knowledge_for(&source.entities, &source.relations)?;
                let vectors = old.as_ref().map(Inheritance::base);
                let weights =
                    &read_weights(&base.model.stored, vectors.relations.vectors.rows(), watch)?;
                let inherited = Inherited {
                    scorer: scorer_of(base.model.manifest())?,
                    vectors,
                    weights,
                };
                self.refresh(source.shape(), &source.triples, inherited, watch)?
            }
        };
        let word = SCORER
            .meanings
            .iter()
            .find(|meaning| meaning.1 == Some(scorer))
            .expect("each has a word")
            .0;
        let mut model = model_of_triples(source, vectors)
            .with_stat(SCORER.option.name, word)
            .with_stat("path_rules", rules.paths.len())
            .with_stat("constant_rules", rules.constants.len())
            .with_stat("mrr", mrr)
            .with_stat("frequency_mrr", frequency_mrr);
        model.tables.extend(Completion { rules, weights }.tables()?);
        Ok(model)
    }
}
