//! ```sql
//! SELECT mrr FROM kg_evaluate('kg', 'SELECT * FROM parts WHERE split = ''test''');
//! ```

use std::collections::BTreeMap;

use rusqlite::types::Value;
use walkvec_engine::Watch;
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::{self, Facts, Metrics, Triple};
use walkvec_format::Keys;

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::methods::knowledge_of;
use crate::model::Knowledge;
use crate::options::catalog::{BY_RELATION, EXCLUDE_SELF, FILTER, LONG_WORK, TRIPLE_SOURCE};
use crate::source::{ColumnChoices, TripleSource};
use crate::sqlite::value::{count, key_value, real};

pub const FUNCTIONS: &[Function] = &[Function {
    name: "kg_evaluate",
    arguments: &["model", "triples"],
    options: &[
        TRIPLE_SOURCE,
        &[&FILTER, &BY_RELATION, &EXCLUDE_SELF],
        LONG_WORK,
    ],
    access: Access::Direct,
    body: Body::Table(
        &[
            "relation",
            "mrr",
            "mean_rank",
            "hits1",
            "hits3",
            "hits10",
            "triples",
            "skipped",
        ],
        TableBody::Whole(evaluate),
    ),
}];

fn evaluate(call: &Call) -> Result<Grid> {
    let model = call.model(0)?;
    let (options, job) = call.start()?;
    let knowledge = knowledge_of(&model, &job)?;
    let read = |text| TripleSource::read_asked(&job, text, &ColumnChoices::new(&options));
    let source = read(call.text(1)?)?;
    let filter = options.text(&FILTER).map(read).transpose()?;
    let own = knowledge.self_answers(&job, options.given_flag(&EXCLUDE_SELF))?;
    let by_relation = options.flag(&BY_RELATION);

    let groups = job.run(|watch| {
        let found = in_model(&source, knowledge)?;
        let tests = Buffer::collect(found.iter().flatten().copied())?;
        let facts = all_facts(knowledge, &found, filter.as_ref(), watch)?;
        let ranks = knowledge::ranks(&knowledge.scorer, &tests, &facts, &own, watch)?;
        let mut ranks = ranks.iter();
        let mut groups: BTreeMap<Option<u32>, Group> = BTreeMap::new();
        for (&[_, relation, _], found) in source.triples.iter().zip(&found) {
            let group = groups.entry(by_relation.then_some(relation)).or_default();
            match found.and_then(|_| ranks.next()) {
                Some(&both) => group.ranks.push(both)?,
                None => group.skipped += 1,
            }
        }
        Ok(groups)
    })?;
    let name = |relation: Option<u32>| {
        relation.map_or(Value::Null, |row| {
            key_value(&source.relations, row as usize)
        })
    };
    Ok(Grid::of(
        groups
            .into_iter()
            .map(|(relation, group)| group.row(name(relation), knowledge.entities.len()))
            .collect(),
    ))
}

/// Each of a source's triples in the model's rows, if the model has all three of its names.
fn in_model(source: &TripleSource, model: &Knowledge) -> Result<Buffer<Option<Triple>>> {
    let rows = |keys: &Keys, known: &Keys| {
        Buffer::collect(keys.iter().map(|key| known.find(key).map(|row| row as u32)))
    };
    let entities = rows(&source.entities, &model.entities)?;
    let relations = rows(&source.relations, &model.relations)?;
    let translate = |&[head, relation, tail]: &Triple| {
        Some([
            entities[head as usize]?,
            relations[relation as usize]?,
            entities[tail as usize]?,
        ])
    };
    Ok(Buffer::collect(source.triples.iter().map(translate))?)
}

/// What was trained on, tested and given as a filter. The first two must not overlap.
fn all_facts(
    model: &Knowledge,
    tests: &[Option<Triple>],
    filter: Option<&TripleSource>,
    watch: &Watch,
) -> Result<Facts> {
    let mut known = model.triples(watch)?;
    let leaked = tests
        .iter()
        .flatten()
        .filter(|test| known.binary_search(test).is_ok())
        .count();
    if leaked > 0 {
        bail!(
            "the model was trained on {leaked} of these {} triples, which would inflate its scores; \
             hold triples out with kg_split",
            tests.len()
        );
    }
    known.extend(tests.iter().flatten().copied())?;
    if let Some(filter) = filter {
        known.extend(in_model(filter, model)?.iter().flatten().copied())?;
    }
    Ok(Facts::new(model.entities.len(), &known, watch)?)
}

/// The triples of one row of the result.
#[derive(Default)]
struct Group {
    /// Each triple's two ranks.
    ranks: Buffer<[f64; 2]>,
    skipped: usize,
}

impl Group {
    fn row(&self, relation: Value, entities: usize) -> [Value; 8] {
        let [mrr, mean_rank, hits1, hits3, hits10] =
            match Metrics::of(self.ranks.as_flattened(), entities) {
                Some(Metrics {
                    mrr,
                    mean_rank,
                    hits,
                }) => [mrr, mean_rank, hits[0], hits[1], hits[2]].map(real),
                None => [const { Value::Null }; 5],
            };
        [
            relation,
            mrr,
            mean_rank,
            hits1,
            hits3,
            hits10,
            count(self.ranks.len()),
            count(self.skipped),
        ]
    }
}
