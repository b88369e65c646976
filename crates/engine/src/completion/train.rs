//! Training a completion model: the choice of scorer and the weights on held-out facts, and the rest on all.

use std::sync::Arc;

use super::completer::Completer;
use super::frequencies::Frequencies;
use super::rules::Rules;
use super::step::Question;
use super::teach::Exam;
use super::weights::Weights;
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::methods::knowledge::{
    self, ComplEx, Facts, KnowledgeSettings, Metrics, Norm, RotatE, Scorer, Scoring, SelfAnswers,
    Shape, Tables, TransE, Triple, default_epochs,
};
use crate::runtime::random::{Purpose, Random};
use crate::runtime::sort::sort_by_key;
use crate::{Base, Result, Trained, Watch};

/// One fact in this many is held out, up to a number that is enough.
const HELD: usize = 10;
const MOST_HELD: usize = 12_000;
/// One held-out fact in this many is kept out of the fit, to judge it.
const JUDGES: usize = 6;
/// A scorer's audition, and the taking in of the held-out facts, each have this part of the epochs.
const BRIEF: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScorerKind {
    RotatE,
    ComplEx,
    TransE,
}

impl ScorerKind {
    pub fn scoring(self) -> Box<dyn Scoring> {
        match self {
            Self::RotatE => Box::new(RotatE),
            Self::ComplEx => Box::new(ComplEx),
            Self::TransE => Box::new(TransE {
                norm: Norm::L1,
                margin_loss: false,
            }),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CompletionTrainer {
    /// Chosen on held-out facts, if absent.
    pub scorer: Option<ScorerKind>,
    /// Even.
    pub dim: usize,
    /// By the graph's size, if absent.
    pub epochs: Option<u64>,
    pub seed: u64,
}

pub struct CompletionModel {
    pub scorer: ScorerKind,
    pub vectors: Trained<Tables>,
    pub rules: Rules,
    pub weights: Weights,
    /// On facts that nothing was fitted on. NaN if there were none.
    pub mrr: f64,
    pub frequency_mrr: f64,
}

/// What a refresh takes from its base. Its vectors have seen the facts, so none could be held out to fit on.
pub struct Inherited<'a> {
    pub scorer: ScorerKind,
    pub vectors: Tables<Base<'a>>,
    pub weights: &'a Weights,
}

/// Some facts, and all that follows from them without vectors.
struct Counted {
    facts: Facts,
    frequencies: Frequencies,
    rules: Rules,
}

impl Counted {
    fn new(shape: Shape, triples: &[Triple], seed: u64, watch: &Watch) -> Result<Self> {
        let facts = Facts::new(shape.entities, triples, watch)?;
        let frequencies = Frequencies::new(&facts, shape.relations, watch)?;
        Ok(Self {
            rules: Rules::learn(triples, &facts, &frequencies, seed, watch)?,
            facts,
            frequencies,
        })
    }

    fn completer<'a>(&'a self, scorer: &'a Scorer, weights: &'a Weights) -> Completer<'a> {
        Completer {
            scorer,
            facts: &self.facts,
            frequencies: &self.frequencies,
            rules: &self.rules,
            weights,
        }
    }
}

impl CompletionTrainer {
    /// `valid` has other facts than `triples` to fit on. Without it, some of `triples` are held out for that.
    pub fn train(
        &self,
        shape: Shape,
        triples: &[Triple],
        valid: Option<&[Triple]>,
        watch: &Watch,
    ) -> Result<CompletionModel> {
        let [kept, held] = match valid {
            Some(valid) => self.sample(triples, valid)?,
            None => self.hold_out(shape, triples)?,
        };
        let everything = Buffer::collect(triples.iter().chain(valid.unwrap_or_default()).copied())?;
        let known = Facts::new(shape.entities, &everything, watch)?;
        drop(everything);
        let own = SelfAnswers::as_in(shape.relations, triples);
        let (judges, taught) = held.split_at(held.len() / JUDGES);
        let mrr = |ranks: Buffer<[f64; 2]>| {
            Metrics::of(ranks.as_flattened(), shape.entities)
                .map_or(f64::NAN, |metrics| metrics.mrr)
        };

        let audition = |kind: ScorerKind| {
            let vectors = self
                .vectors(kind, BRIEF, shape, &kept, None, watch)?
                .vectors;
            let scorer = Scorer::new(kind.scoring(), vectors.map(Arc::new), watch)?;
            knowledge::ranks(
                &scorer,
                &taught[..taught.len().min(MOST_HELD / 4)],
                &known,
                &own,
                watch,
            )
            .map(mrr)
        };
        let kind = watch.stage(0.0..0.2, || {
            self.scorer.map_or_else(|| best_kind(audition, watch), Ok)
        })?;
        let mut vectors = watch.stage(0.2..0.75, || {
            self.vectors(kind, 1, shape, &kept, None, watch)
        })?;
        let scorer = Scorer::new(kind.scoring(), copied(&vectors.vectors, watch)?, watch)?;
        let counted = watch.stage(0.75..0.8, || Counted::new(shape, &kept, self.seed, watch))?;

        let usual = Weights::usual(shape.relations);
        let exam = Exam::new(taught, &known, &own)?;
        let mut weights = watch.stage(0.8..0.87, || {
            exam.fit_blend(counted.completer(&scorer, &usual), self.seed, watch)
        })?;
        weights.calibration = exam.calibrate(counted.completer(&scorer, &weights), watch)?;
        let (by_blend, by_frequency) = watch.stage(0.87..0.88, || {
            let by_blend = counted
                .completer(&scorer, &weights)
                .ranks(judges, &known, &own, watch);
            (
                by_blend,
                counted
                    .frequencies
                    .ranks(&counted.facts, judges, &known, &own, watch),
            )
        });
        drop(scorer);

        let mut rules = counted.rules;
        if kept.len() < triples.len() {
            vectors = watch.stage(0.88..0.96, || {
                self.take_in(kind, &vectors.vectors, shape, triples, watch)
            })?;
            rules = Counted::new(shape, triples, self.seed, watch)?.rules;
        }
        Ok(CompletionModel {
            scorer: kind,
            vectors,
            rules,
            weights,
            mrr: mrr(by_blend?),
            frequency_mrr: mrr(by_frequency?),
        })
    }

    pub fn refresh(
        &self,
        shape: Shape,
        triples: &[Triple],
        base: Inherited,
        watch: &Watch,
    ) -> Result<CompletionModel> {
        Ok(CompletionModel {
            scorer: base.scorer,
            vectors: watch.stage(0.0..0.9, || {
                self.vectors(base.scorer, 1, shape, triples, Some(base.vectors), watch)
            })?,
            rules: Counted::new(shape, triples, self.seed, watch)?.rules,
            weights: base.weights.renumbered(base.vectors.relations.rows),
            mrr: f64::NAN,
            frequency_mrr: f64::NAN,
        })
    }

    /// Each fact's score from the facts outside its fold: the mean of its two questions' log-odds.
    pub fn audit(
        &self,
        shape: Shape,
        triples: &[Triple],
        fold_of: &[u8],
        folds: usize,
        watch: &Watch,
    ) -> Result<Buffer<f32>> {
        let kind = self.scorer.unwrap_or(ScorerKind::ComplEx);
        let weights = Weights::usual(shape.relations);
        let mut scores = Buffer::filled(triples.len(), 0.0)?;
        for fold in 0..folds {
            let facts_where = |is_held: bool| {
                (0..triples.len())
                    .filter(move |&fact| (usize::from(fold_of[fact]) == fold) == is_held)
            };
            let kept = Buffer::collect(facts_where(false).map(|fact| triples[fact]))?;
            let stage = fold as f32 / folds as f32..(fold + 1) as f32 / folds as f32;
            let vectors = watch
                .stage(stage, || {
                    self.vectors(kind, BRIEF, shape, &kept, None, watch)
                })?
                .vectors;
            let scorer = Scorer::new(kind.scoring(), vectors.map(Arc::new), watch)?;
            let counted = Counted::new(shape, &kept, self.seed, watch)?;

            let mut asked = Buffer::collect(
                facts_where(true)
                    .flat_map(|fact| Question::both(triples[fact]).map(|asked| (asked, fact))),
            )?;
            sort_by_key(&mut asked, |&asked| asked, watch)?;
            let questions = Buffer::collect(asked.iter().map(|asked| asked.0))?;
            let found = counted
                .completer(&scorer, &weights)
                .scores(&questions, watch)?;
            asked
                .iter()
                .zip(&found)
                .for_each(|(&(_, fact), score)| scores[fact] += score / 2.0);
        }
        Ok(scores)
    }

    /// Trains for one `part` of the epochs.
    fn vectors(
        &self,
        kind: ScorerKind,
        part: u64,
        shape: Shape,
        triples: &[Triple],
        base: Option<Tables<Base>>,
        watch: &Watch,
    ) -> Result<Trained<Tables>> {
        let scoring = kind.scoring();
        let advice = scoring.advice(shape, self.dim);
        let settings = KnowledgeSettings {
            loss: advice.loss,
            dim: self.dim,
            epochs: self
                .epochs
                .unwrap_or_else(|| default_epochs(shape))
                .div_ceil(part),
            negatives: advice.negatives,
            learning_rate: advice.learning_rate,
            regularization: advice.regularization,
            seed: self.seed,
        };
        knowledge::train(&*scoring, &settings, shape, triples, base, watch)
    }

    /// Goes on from vectors that lacked some of `triples`.
    fn take_in(
        &self,
        kind: ScorerKind,
        trained: &Tables,
        shape: Shape,
        triples: &[Triple],
        watch: &Watch,
    ) -> Result<Trained<Tables>> {
        let rows = Buffer::collect((0..shape.entities.max(shape.relations) as u32).map(Some))?;
        let base = trained.as_ref().map(|vectors| Base {
            vectors,
            rows: &rows[..vectors.rows()],
            frozen: false,
        });
        self.vectors(kind, BRIEF, shape, triples, Some(base), watch)
    }

    /// All of `triples`, and enough of `valid` in random order.
    fn sample(&self, triples: &[Triple], valid: &[Triple]) -> Result<[Buffer<Triple>; 2]> {
        let mut held = Buffer::collect(valid.iter().copied())?;
        Random::new(self.seed, Purpose::Split, 0).shuffle(&mut held);
        held.truncate(2 * MOST_HELD);
        Ok([Buffer::collect(triples.iter().copied())?, held])
    }

    /// The facts that stay, and random others, whose every name stays too. Unlike `kg_split`, it parts a
    /// fact from its inverse, since a missing fact's inverse is often known.
    fn hold_out(&self, shape: Shape, triples: &[Triple]) -> Result<[Buffer<Triple>; 2]> {
        let names = |[head, relation, tail]: Triple| {
            [
                head as usize,
                shape.entities + relation as usize,
                tail as usize,
            ]
        };
        let mut uses = Buffer::filled(shape.entities + shape.relations, 0u32)?;
        triples
            .iter()
            .flat_map(|&fact| names(fact))
            .for_each(|name| uses[name] += 1);
        let mut kept = Buffer::collect(triples.iter().copied())?;
        Random::new(self.seed, Purpose::Split, 0).shuffle(&mut kept);
        let mut held = Vec::new();
        let wanted = MOST_HELD.min(triples.len() / HELD);
        kept.retain(|&fact| {
            let goes = held.len() < wanted
                && fact[0] != fact[2]
                && names(fact).iter().all(|&name| uses[name] > 1);
            if goes {
                names(fact).iter().for_each(|&name| uses[name] -= 1);
                held.push(fact);
            }
            !goes
        });
        Ok([kept, held.into()])
    }
}

/// The first wins a tie, and also where there is nothing to judge by.
fn best_kind(audition: impl Fn(ScorerKind) -> Result<f64>, watch: &Watch) -> Result<ScorerKind> {
    const KINDS: [ScorerKind; 3] = [ScorerKind::RotatE, ScorerKind::ComplEx, ScorerKind::TransE];
    let mut best = (KINDS[0], 0.0);
    for (at, kind) in KINDS.into_iter().enumerate() {
        let stage = at as f32 / KINDS.len() as f32..(at + 1) as f32 / KINDS.len() as f32;
        let mrr = watch.stage(stage, || audition(kind))?;
        if mrr > best.1 {
            best = (kind, mrr);
        }
    }
    Ok(best.0)
}

fn copied(tables: &Tables, watch: &Watch) -> Result<Tables<Arc<Matrix>>> {
    let copy = |table: &Matrix| {
        Matrix::build(table.rows(), table.dim(), watch, |row, vector| {
            vector.copy_from_slice(table.vector(row))
        })
        .map(Arc::new)
    };
    Ok(Tables {
        entities: copy(&tables.entities)?,
        relations: copy(&tables.relations)?,
        reciprocals: tables.reciprocals.as_ref().map(copy).transpose()?,
    })
}
