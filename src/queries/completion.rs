//! ```sql
//! SELECT transe_score('kg', 'Paris', 'capital_of', 'France');
//! SELECT key, score FROM kg_tails('kg', 'aspirin', 'treats', '{among: "disease_ids"}');
//! ```

use rusqlite::types::Value;
use walkvec_engine::knowledge::Side;
use walkvec_engine::search::Hit;

use super::knowledge::{COMPLEX, ROTATE, TRANSE};
use super::nearest::{RANKED, Ranking, top_k};
use crate::call::Call;
use crate::error::{Result, bail};
use crate::options::Opt;
use crate::options::catalog::*;
use crate::sqlite::{Access, Body, Function, Grid, TableBody};
use crate::training::Method;
use crate::value::real;

const fn scorer(name: &'static str, body: fn(&Call) -> Result<Value>) -> Function {
    Function {
        name,
        arguments: &["model", "head", "relation", "tail"],
        options: &[],
        access: Access::Lookup,
        body: Body::Scalar(body),
    }
}

const fn ranker(name: &'static str, arguments: &'static [&'static str], body: fn(&Call) -> Result<Grid>) -> Function {
    const OPTIONS: &[&[&Opt]] = &[&[&K, &EXCLUDE_KNOWN, &EXCLUDE_SELF], SELECTION, LONG_WORK];
    Function {
        name,
        arguments,
        options: OPTIONS,
        access: Access::Lookup,
        body: Body::Table(RANKED, TableBody::PerRow(body)),
    }
}

pub const FUNCTIONS: &[Function] = &[
    scorer("transe_score", |call| score(call, &TRANSE)),
    scorer("rotate_score", |call| score(call, &ROTATE)),
    scorer("complex_score", |call| score(call, &COMPLEX)),
    ranker("kg_tails", &["model", "head", "relation"], |call| entities(call, Side::Tail, [1, 2])),
    ranker("kg_heads", &["model", "relation", "tail"], |call| entities(call, Side::Head, [2, 1])),
    ranker("kg_relations", &["model", "head", "tail"], relations),
];

fn score(call: &Call, method: &Method) -> Result<Value> {
    let model = call.model(0)?;
    if model.manifest().identity.method != method.name {
        bail!("this is a {} model, and this function scores {} models", model.manifest().identity.method, method.name);
    }
    let known = model.loaded_knowledge().map_or_else(|| model.knowledge(&call.job()), Ok)?;
    let rows = (call.row(1, known.entities)?, call.row(2, known.relations)?, call.row(3, known.entities)?);
    let (Some(head), Some(relation), Some(tail)) = rows else { return Ok(Value::Null) };
    Ok(real(known.scorer.score([head, relation, tail])))
}

fn excludes_known(ranking: &Ranking) -> bool {
    ranking.options.flag_or(&EXCLUDE_KNOWN, true)
}

/// `arguments` says where the anchor and the relation are.
fn entities(call: &Call, side: Side, arguments: [usize; 2]) -> Result<Grid> {
    let (ranking, job) = Ranking::of(call, |model, job| Ok(model.knowledge(job)?.entities))?;
    let known = ranking.model.knowledge(&job)?;
    let (Some(anchor), Some(relation)) =
        (call.row(arguments[0], known.entities)?, call.row(arguments[1], known.relations)?)
    else {
        return Ok(Grid::empty());
    };
    let answers =
        if excludes_known(&ranking) { ranking.model.facts(&job)?.answers(side, anchor, relation) } else { &[] };
    let mut query = vec![0.0; known.scorer.entities().width()];
    known.scorer.query(side, anchor, relation, &mut query);
    let search = ranking.search(known.scorer.entities(), known.scorer.method().pairing());
    let own = ranking.model.self_answers(&job, ranking.options.given_flag(&EXCLUDE_SELF))?;
    let is_excluded = |row| own.rules_out([anchor, relation, row]) || answers.binary_search(&[relation, row]).is_ok();
    let mut hits = top_k(&job, search, &query, &is_excluded)?;
    if side == Side::Head {
        // The scan rounds differently from the score function, whose bits are the ones to show.
        hits.iter_mut().for_each(|hit| hit.score = known.scorer.score([hit.row, relation, anchor]));
        hits.sort_unstable_by(Hit::order);
    }
    Ok(ranking.grid(hits))
}

fn relations(call: &Call) -> Result<Grid> {
    let (ranking, job) = Ranking::of(call, |model, job| Ok(model.knowledge(job)?.relations))?;
    let known = ranking.model.knowledge(&job)?;
    let (Some(head), Some(tail)) = (call.row(1, known.entities)?, call.row(2, known.entities)?) else {
        return Ok(Grid::empty());
    };
    let facts = excludes_known(&ranking).then(|| ranking.model.facts(&job)).transpose()?;
    let triples = (0..ranking.selection.len()).map(|at| [head, ranking.selection.row(at), tail]);
    let own = ranking.model.self_answers(&job, ranking.options.given_flag(&EXCLUDE_SELF))?;
    let unknown =
        triples.filter(|&triple| !own.rules_out(triple) && !facts.is_some_and(|facts| facts.contains(triple)));
    let mut hits: Vec<Hit> = unknown.map(|triple| Hit { row: triple[1], score: known.scorer.score(triple) }).collect();
    hits.sort_unstable_by(Hit::order);
    hits.truncate(ranking.options.size(&K));
    Ok(ranking.grid(hits))
}
