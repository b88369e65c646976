//! ```sql
//! SELECT rule, confidence, path FROM kg_explain('kg', 'Peru', 'in_continent', 'South America');
//! ```

use rusqlite::types::Value;
use walkvec_engine::completion::{Reason, Term, explain};
use walkvec_engine::methods::knowledge::Triple;

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::methods::{asked_triple, knowledge_of};
use crate::model::Knowledge;
use crate::options::catalog::{K, LONG_WORK};
use crate::sqlite::value::{count, json_of, key_value, real};

pub const FUNCTIONS: &[Function] = &[Function {
    name: "kg_explain",
    arguments: &["model", "head", "relation", "tail"],
    options: &[&[&K], LONG_WORK],
    access: Access::Lookup,
    body: Body::Table(
        &["rule", "confidence", "support", "path", "rank"],
        TableBody::PerRow(reasons),
    ),
}];

fn reasons(call: &Call) -> Result<Grid> {
    let model = call.model(0)?;
    let (options, job) = call.start()?;
    let known = knowledge_of(&model, &job)?;
    let Some(completer) = known.completer(&job)? else {
        bail!(
            "a {} model has no rules; train one with kg_train",
            model.manifest().identity.method
        )
    };
    let Some(triple) = asked_triple(call, known)? else {
        return Ok(Grid::empty());
    };
    let reasons = job.run(|watch| {
        Ok(explain(
            completer.rules,
            completer.facts,
            triple,
            options.size(&K),
            watch,
        )?)
    })?;
    let row = |(place, reason): (usize, &Reason)| {
        let path: serde_json::Value = reason
            .facts
            .iter()
            .map(|&fact| fact_as_json(known, fact))
            .collect();
        [
            Value::Text(rule_as_text(known, reason)),
            real(reason.confidence),
            count(reason.support as usize),
            Value::Text(path.to_string()),
            count(place + 1),
        ]
    };
    Ok(Grid::of(reasons.iter().enumerate().map(row).collect()))
}

/// The id of a head (0) or a tail (1).
fn id(known: &Knowledge, end: usize, entity: u32) -> serde_json::Value {
    json_of(known.prefixes[end].strip(known.entities.get(entity as usize)))
}

fn fact_as_json(known: &Knowledge, [head, relation, tail]: Triple) -> serde_json::Value {
    let relation = json_of(key_value(&known.relations, relation as usize));
    vec![id(known, 0, head), relation, id(known, 1, tail)].into()
}

/// As `born_in(X, A), part_of(A, Y) => citizen_of(X, Y)`, with any constant in JSON.
fn rule_as_text(known: &Knowledge, reason: &Reason) -> String {
    let term = |end: usize, term: Term| match term {
        Term::X => "X".into(),
        Term::Y => "Y".into(),
        Term::Between(at) => char::from(b'A' + at as u8).to_string(),
        Term::Entity(entity) => id(known, end, entity).to_string(),
    };
    let atom = |&(head, relation, tail): &(Term, u32, Term)| {
        format!(
            "{}({}, {})",
            known.relations.get(relation as usize),
            term(0, head),
            term(1, tail)
        )
    };
    let premises: Vec<String> = reason.premises.iter().map(atom).collect();
    format!("{} => {}", premises.join(", "), atom(&reason.conclusion))
}
