//! ```sql
//! SELECT key, score FROM kg_tails('kg', 'aspirin', 'treats', '{among: "disease_ids"}');
//! ```

use walkvec_engine::methods::knowledge::{Facts, Side};
use walkvec_engine::search::Hit;

use super::ranking::{RANKED, Ranking, top_k};
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::Result;
use crate::methods::knowledge_of;
use crate::model::Knowledge;
use crate::options::Opt;
use crate::options::catalog::{EXCLUDE_KNOWN, EXCLUDE_SELF, K, LONG_WORK, SELECTION};
use crate::runtime::Job;

const fn ranker(
    name: &'static str,
    arguments: &'static [&'static str],
    body: fn(&Call) -> Result<Grid>,
) -> Function {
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
    ranker("kg_tails", &["model", "head", "relation"], |call| {
        entities(call, Side::Tail)
    }),
    ranker("kg_heads", &["model", "relation", "tail"], |call| {
        entities(call, Side::Head)
    }),
    ranker("kg_relations", &["model", "head", "tail"], relations),
];

/// The facts that are no answers, since the model was trained on them.
fn excluded_facts<'a>(
    ranking: &Ranking,
    known: &'a Knowledge,
    job: &Job,
) -> Result<Option<&'a Facts>> {
    let excludes = ranking.options.given_flag(&EXCLUDE_KNOWN).unwrap_or(true);
    excludes.then(|| known.facts(job)).transpose()
}

fn entities(call: &Call, side: Side) -> Result<Grid> {
    let (ranking, job) = Ranking::of(call, |model, job| Ok(&knowledge_of(model, job)?.entities))?;
    let known = knowledge_of(&ranking.model, &job)?;
    let [anchor_argument, relation_argument] = match side {
        Side::Tail => [1, 2],
        Side::Head => [2, 1],
    };
    let question = [
        call.row(anchor_argument, &known.entities)?,
        call.row(relation_argument, &known.relations)?,
    ];
    let [Some(anchor), Some(relation)] = question else {
        return Ok(Grid::empty());
    };

    let answers = excluded_facts(&ranking, known, &job)?
        .map_or(&[][..], |facts| facts.answers(side, anchor, relation));
    let own = known.self_answers(&job, ranking.options.given_flag(&EXCLUDE_SELF))?;
    let is_excluded = |row| {
        own.rules_out([anchor, relation, row]) || answers.binary_search(&[relation, row]).is_ok()
    };

    let mut query = vec![0.0; known.scorer.entities().width()];
    known.scorer.query(side, anchor, relation, &mut query);
    let search = ranking.search(known.scorer.entities(), known.scorer.pairing());
    let mut hits = top_k(&job, search, &query, &is_excluded)?;
    if side == Side::Head {
        // The scan rounds differently from the score function, whose bits are the ones to show.
        hits.iter_mut()
            .for_each(|hit| hit.score = known.scorer.score([hit.row, relation, anchor]));
        hits.sort_unstable_by(Hit::order);
    }
    Ok(ranking.grid(hits))
}

fn relations(call: &Call) -> Result<Grid> {
    let (ranking, job) = Ranking::of(call, |model, job| Ok(&knowledge_of(model, job)?.relations))?;
    let known = knowledge_of(&ranking.model, &job)?;
    let [Some(head), Some(tail)] = [call.row(1, &known.entities)?, call.row(2, &known.entities)?]
    else {
        return Ok(Grid::empty());
    };
    let facts = excluded_facts(&ranking, known, &job)?;
    let triples = (0..ranking.selection.len()).map(|at| [head, ranking.selection.row(at), tail]);
    let own = known.self_answers(&job, ranking.options.given_flag(&EXCLUDE_SELF))?;
    let unknown = triples.filter(|&triple| {
        !own.rules_out(triple) && !facts.is_some_and(|facts| facts.contains(triple))
    });
    let mut hits: Vec<Hit> = unknown
        .map(|triple| Hit {
            row: triple[1],
            score: known.scorer.score(triple),
        })
        .collect();
    hits.sort_unstable_by(Hit::order);
    hits.truncate(ranking.options.size(&K));
    Ok(ranking.grid(hits))
}
