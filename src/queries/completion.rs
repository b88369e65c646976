//! ```sql
//! SELECT key, probability FROM kg_tails('kg', 'aspirin', 'treats', '{among: "disease_ids"}');
//! SELECT kg_score('kg', 'aspirin', 'treats', 'fever');
//! ```

use std::sync::Arc;

use rusqlite::types::Value;
use walkvec_engine::completion::{Question, Step};
use walkvec_engine::methods::knowledge::{Facts, SelfAnswers, Side, Triple};
use walkvec_engine::search::{Hit, best_of};
use walkvec_engine::simd::math::sigmoid;

use super::ranking::{Ranking, top_k};
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::Result;
use crate::methods::{asked_triple, knowledge_of};
use crate::model::Knowledge;
use crate::options::Opt;
use crate::options::catalog::{
    EXCEPT, EXCLUDE_KNOWN, EXCLUDE_SELF, K, LONG_WORK, PREFIX, SEEN, SELECTION,
};
use crate::runtime::Job;
use crate::sqlite::value::real;

const fn ranker(
    name: &'static str,
    arguments: &'static [&'static str],
    body: fn(&Call) -> Result<Grid>,
) -> Function {
    const OPTIONS: &[&[&Opt]] = &[
        &[&K, &EXCLUDE_KNOWN, &EXCLUDE_SELF, &SEEN, &EXCEPT],
        SELECTION,
        LONG_WORK,
    ];
    Function {
        name,
        arguments,
        options: OPTIONS,
        access: Access::Lookup,
        body: Body::Table(
            &["key", "score", "rank", "probability"],
            TableBody::PerRow(body),
        ),
    }
}

pub const FUNCTIONS: &[Function] = &[
    ranker("kg_tails", &["model", "head", "relation"], |call| {
        entities(call, Side::Tail)
    }),
    ranker("kg_heads", &["model", "relation", "tail"], |call| {
        entities(call, Side::Head)
    }),
    ranker("kg_relations", &["model", "head", "tail"], relations),
    Function {
        name: "kg_score",
        arguments: &["model", "head", "relation", "tail"],
        options: &[],
        access: Access::Lookup,
        body: Body::Scalar(score),
    },
];

/// The triples that the options let be answers.
struct Admission<'a> {
    own: Arc<SelfAnswers>,
    /// Present if either of the two below holds.
    facts: Option<&'a Facts>,
    excludes_known: bool,
    needs_seen: bool,
}

impl<'a> Admission<'a> {
    fn new(ranking: &Ranking, known: &'a Knowledge, job: &Job) -> Result<Self> {
        let excludes_known = ranking.options.given_flag(&EXCLUDE_KNOWN).unwrap_or(true);
        let needs_seen = ranking.options.flag(&SEEN);
        Ok(Self {
            own: known.self_answers(job, ranking.options.given_flag(&EXCLUDE_SELF))?,
            facts: (excludes_known || needs_seen)
                .then(|| known.facts(job))
                .transpose()?,
            excludes_known,
            needs_seen,
        })
    }

    fn admits(&self, question: Question, answer: u32) -> bool {
        let is_barred = |facts: &Facts| {
            let is_unseen = || question.step.reversed().from(facts, answer).len() == 0;
            self.excludes_known && question.has_answer(facts, answer)
                || self.needs_seen && is_unseen()
        };
        !self
            .own
            .rules_out(question.step.fact(question.anchor, answer))
            && !self.facts.is_some_and(is_barred)
    }
}

/// The scores of a model with rules are log-odds.
fn grid(ranking: &Arc<Ranking>, hits: Vec<Hit>, known: &Knowledge) -> Grid {
    let ranking = Arc::clone(ranking);
    let has_probabilities = known.has_rules();
    Grid::new(hits.len(), move |place, column| match column {
        3 if has_probabilities => real(sigmoid(hits[place].score)),
        3 => Value::Null,
        _ => ranking.cell(hits[place], place, column),
    })
}

fn entities(call: &Call, side: Side) -> Result<Grid> {
    let [anchor_end, _, answer_end] = side.orient([0, 0, 1]);
    let (ranking, job) = Ranking::of(call, |model, job, options| {
        let known = knowledge_of(model, job)?;
        options.default_to(&PREFIX, known.prefixes[answer_end].text());
        Ok(&known.entities)
    })?;
    let known = knowledge_of(&ranking.model, &job)?;
    let anchor = known.entity(
        anchor_end,
        call.key(1 + anchor_end, known.entities.key_type())?,
    );
    let Some((anchor, relation)) = anchor.zip(call.row(1 + answer_end, &known.relations)?) else {
        return Ok(Grid::empty());
    };
    let question = Question {
        step: Step::new(relation, side),
        anchor,
    };
    let admission = Admission::new(&ranking, known, &job)?;

    let hits = if let Some(completer) = known.completer(&job)? {
        // The host counts instructions, and would let a join of many questions run on.
        job.host.poll()?;
        let accepts =
            |row| ranking.selection.place(row).is_some() && admission.admits(question, row);
        job.here(|| Ok(completer.answer(question, ranking.options.size(&K), accepts)?))?
    } else {
        by_vectors(&ranking, &job, known, question, &|row| {
            !admission.admits(question, row)
        })?
    };
    Ok(grid(&ranking, hits, known))
}

fn by_vectors(
    ranking: &Ranking,
    job: &Job,
    known: &Knowledge,
    Question { step, anchor }: Question,
    is_excluded: &(dyn Fn(u32) -> bool + Sync),
) -> Result<Vec<Hit>> {
    let scorer = &known.scorer;
    let mut query = vec![0.0; scorer.entities().width()];
    scorer.query(step.side(), anchor, step.relation(), &mut query);
    let mut hits = top_k(
        job,
        ranking.search(scorer.entities(), scorer.pairing()),
        &query,
        is_excluded,
    )?;
    if step.side() == Side::Head && scorer.has_one_score() {
        // The scan rounds differently from the score function, whose bits are the ones to show.
        hits.iter_mut()
            .for_each(|hit| hit.score = scorer.score(step.fact(anchor, hit.row)));
        hits.sort_unstable_by(Hit::order);
    }
    Ok(hits)
}

fn relations(call: &Call) -> Result<Grid> {
    let (ranking, job) = Ranking::of(call, |model, job, _| {
        Ok(&knowledge_of(model, job)?.relations)
    })?;
    let known = knowledge_of(&ranking.model, &job)?;
    let key_type = known.entities.key_type();
    let [Some(head), Some(tail)] = [
        known.entity(0, call.key(1, key_type)?),
        known.entity(1, call.key(2, key_type)?),
    ] else {
        return Ok(Grid::empty());
    };
    let admission = Admission::new(&ranking, known, &job)?;
    let is_admitted = |&triple: &Triple| {
        Question::both(triple)
            .iter()
            .all(|&(question, answer)| admission.admits(question, answer))
    };
    let triples: Vec<Triple> = (0..ranking.selection.len())
        .map(|at| [head, ranking.selection.row(at), tail])
        .filter(is_admitted)
        .collect();
    let scores: Vec<f32> = match known.completer(&job)? {
        Some(completer) => {
            let asked: Vec<_> = triples
                .iter()
                .map(|&triple| Question::both(triple)[0])
                .collect();
            job.run(|watch| Ok(completer.scores(&asked, watch)?.to_vec()))?
        }
        None => triples
            .iter()
            .map(|&triple| known.scorer.score(triple))
            .collect(),
    };
    let hits = triples.iter().zip(scores).map(|(triple, score)| Hit {
        row: triple[1],
        score,
    });
    Ok(grid(
        &ranking,
        best_of(hits, ranking.options.size(&K), |_| true),
        known,
    ))
}

fn score(call: &Call) -> Result<Value> {
    let model = call.model(0)?;
    let known = match model.loaded_knowledge() {
        Some(known) => known,
        None => knowledge_of(&model, &call.job())?,
    };
    let Some(triple) = asked_triple(call, known)? else {
        return Ok(Value::Null);
    };
    if !known.has_rules() {
        return Ok(real(known.scorer.score(triple)));
    }
    let job = call.job();
    job.host.poll()?;
    let completer = known.completer(&job)?.expect("it has rules");
    job.here(|| Ok(real(completer.score(triple)?)))
}
