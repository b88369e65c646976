//! ```sql
//! SELECT mrr FROM kg_evaluate('kg', 'SELECT * FROM parts WHERE split = ''test''');
//! ```

use std::collections::BTreeMap;

use rusqlite::types::Value;
use walkvec_engine::Watch;
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::{self, Facts, Metrics, Side, Triple};

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::methods::knowledge_of;
use crate::model::Knowledge;
use crate::options::catalog::{
    BY_RELATION, EXCLUDE_SELF, FILTER, HEAD_PREFIX, LONG_WORK, TAIL_PREFIX, TRIPLE_SOURCE,
};
use crate::options::{Choice, Role, choice};
use crate::source::{Input, TripleSource};
use crate::sqlite::value::{count, key_value, real};

/// The ends that are asked for.
const SIDE: Choice<&[Side]> = choice!("side", Role::Other, ["both" => &Side::BOTH, "head" => &[Side::Head], "tail" => &[Side::Tail]]);
const COLUMNS: [&str; 9] = [
    "relation",
    "mrr",
    "mean_rank",
    "hits1",
    "hits3",
    "hits10",
    "triples",
    "skipped",
    "frequency_mrr",
];

pub const FUNCTIONS: &[Function] = &[Function {
    name: "kg_evaluate",
    arguments: &["model", "triples"],
    options: &[
        TRIPLE_SOURCE,
        &[&FILTER, &BY_RELATION, &EXCLUDE_SELF, &SIDE.option],
        LONG_WORK,
    ],
    access: Access::Direct,
    body: Body::Table(&COLUMNS, TableBody::Whole(evaluate)),
}];

fn evaluate(call: &Call) -> Result<Grid> {
    let model = call.model(0)?;
    let (mut options, job) = call.start()?;
    let knowledge = knowledge_of(&model, &job)?;
    for (option, prefix) in [&HEAD_PREFIX, &TAIL_PREFIX]
        .into_iter()
        .zip(&knowledge.prefixes)
    {
        options.default_to(option, prefix.text());
    }
    let reading = TripleSource::reading(&mut options)?;
    let read = |text| TripleSource::read_asked(&job, text, &reading);
    let source = read(call.text(1)?)?;
    let filter = options.text(&FILTER).map(read).transpose()?;
    let own = knowledge.self_answers(&job, options.given_flag(&EXCLUDE_SELF))?;
    let completer = knowledge.completer(&job)?;
    let trained = knowledge.facts(&job)?;
    let frequencies = knowledge.frequencies(&job)?;

    let groups = job.run(|watch| {
        let found = source.among(&knowledge.entities, &knowledge.relations)?;
        let tests = Buffer::collect(found.iter().flatten().copied())?;
        let facts = all_facts(knowledge, &found, filter.as_ref(), watch)?;
        let by_model = match completer {
            Some(completer) => completer.ranks(&tests, &facts, &own, watch)?,
            None => knowledge::ranks(&knowledge.scorer, &tests, &facts, &own, watch)?,
        };
        let by_frequency = frequencies.ranks(trained, &tests, &facts, &own, watch)?;
        let mut ranks = by_model.iter().zip(&by_frequency);
        let mut groups: BTreeMap<Option<u32>, Group> = BTreeMap::new();
        for (&[_, relation, _], found) in source.triples.iter().zip(&found) {
            let group = groups
                .entry(options.flag(&BY_RELATION).then_some(relation))
                .or_default();
            group.add(found.and_then(|_| ranks.next()), options.choice(&SIDE))?;
        }
        Ok(groups)
    })?;
    let name = |relation: Option<u32>| {
        relation.map_or(Value::Null, |row| {
            key_value(&source.relations, row as usize)
        })
    };
    let rows = groups
        .into_iter()
        .map(|(relation, group)| group.row(name(relation), knowledge.entities.len()));
    Ok(Grid::of(rows.collect()))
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
        known.extend(
            filter
                .among(&model.entities, &model.relations)?
                .iter()
                .flatten()
                .copied(),
        )?;
    }
    Ok(Facts::new(model.entities.len(), &known, watch)?)
}

/// The triples of one row of the result.
#[derive(Default)]
struct Group {
    ranks: Buffer<f64>,
    frequency_ranks: Buffer<f64>,
    triples: usize,
    skipped: usize,
}

impl Group {
    /// Takes a triple's ranks by the model and by frequency, if it was ranked.
    fn add(&mut self, ranks: Option<(&[f64; 2], &[f64; 2])>, sides: &[Side]) -> Result<()> {
        let Some((by_model, by_frequency)) = ranks else {
            self.skipped += 1;
            return Ok(());
        };
        self.triples += 1;
        self.ranks
            .extend(sides.iter().map(|&side| by_model[side as usize]))?;
        Ok(self
            .frequency_ranks
            .extend(sides.iter().map(|&side| by_frequency[side as usize]))?)
    }

    fn row(&self, relation: Value, entities: usize) -> [Value; COLUMNS.len()] {
        let [mrr, mean_rank, hits1, hits3, hits10] = match Metrics::of(&self.ranks, entities) {
            Some(Metrics {
                mrr,
                mean_rank,
                hits,
            }) => [mrr, mean_rank, hits[0], hits[1], hits[2]].map(real),
            None => [const { Value::Null }; 5],
        };
        let frequency_mrr = Metrics::of(&self.frequency_ranks, entities)
            .map_or(Value::Null, |metrics| real(metrics.mrr));
        [
            relation,
            mrr,
            mean_rank,
            hits1,
            hits3,
            hits10,
            count(self.triples),
            count(self.skipped),
            frequency_mrr,
        ]
    }
}
