//! ```sql
//! CREATE TABLE parts AS SELECT * FROM kg_split('facts');
//! SELECT * FROM kg_audit('facts') WHERE rank <= 20;
//! ```

use rusqlite::types::Value;
use walkvec_engine::links::deal_folds;
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::{self, Part};

use super::ranking::lowest_first;
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::Result;
use crate::methods::{KG_OPTIONS, completion_trainer};
use crate::model::Prefix;
use crate::options::Options;
use crate::options::catalog::{FOLDS, LONG_WORK, SEED, TEST, TRIPLE_SOURCE, VALID};
use crate::runtime::Job;
use crate::source::{Input, TripleSource};
use crate::sqlite::value::{count, key_value, real};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "kg_split",
        arguments: &["triples"],
        options: &[TRIPLE_SOURCE, &[&VALID, &TEST, &SEED], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(
            &["head", "relation", "tail", "split"],
            TableBody::Whole(split),
        ),
    },
    Function {
        name: "kg_audit",
        arguments: &["triples"],
        options: &[TRIPLE_SOURCE, &[&FOLDS], KG_OPTIONS, LONG_WORK],
        access: Access::Direct,
        body: Body::Table(
            &["head", "relation", "tail", "score", "rank"],
            TableBody::Whole(audit),
        ),
    },
];

/// A source whose facts are to be given back.
struct GivenFacts {
    source: TripleSource,
    prefixes: [Prefix; 2],
}

impl GivenFacts {
    fn read(call: &Call, job: &Job, options: &mut Options) -> Result<Self> {
        let reading = TripleSource::reading(options)?;
        let source = TripleSource::read(job, &[call.text(0)?], &reading)?;
        let prefix =
            |text: &String| Prefix::among(text, &source.prefixes, source.entities.key_type());
        Ok(Self {
            prefixes: reading.prefixes.each_ref().map(prefix),
            source,
        })
    }

    /// A fact's head, relation or tail, as the source has it.
    fn name(&self, fact: usize, column: usize) -> Value {
        let row = self.source.triples[fact][column] as usize;
        match column {
            1 => key_value(&self.source.relations, row),
            _ => self.prefixes[column / 2].strip(self.source.entities.get(row)),
        }
    }
}

fn split(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let given = GivenFacts::read(call, &job, &mut options)?;
    let shares = [options.real(&VALID), options.real(&TEST)];
    let seed = options.integer(&SEED);
    let parts = job.run(|watch| {
        Ok(knowledge::split(
            given.source.shape(),
            &given.source.triples,
            shares,
            seed,
            watch,
        )?)
    })?;
    Ok(Grid::new(parts.len(), move |fact, column| match column {
        0..3 => given.name(fact, column),
        _ => Value::Text(word_for(parts[fact]).into()),
    }))
}

fn word_for(part: Part) -> &'static str {
    match part {
        Part::Train => "train",
        Part::Valid => "valid",
        Part::Test => "test",
    }
}

fn audit(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let trainer = completion_trainer(&mut options)?;
    let folds = options.size(&FOLDS);
    let given = GivenFacts::read(call, &job, &mut options)?;
    let oddest_first = job.run(|watch| {
        let source = &given.source;
        let ends = Buffer::collect(source.triples.iter().map(|&[head, _, tail]| [head, tail]))?;
        let fold_of = deal_folds(source.entities.len(), &ends, folds, trainer.seed)?;
        lowest_first(
            &trainer.audit(source.shape(), &source.triples, &fold_of, folds, watch)?,
            watch,
        )
    })?;
    Ok(Grid::new(oddest_first.len(), move |row, column| {
        let (score, fact) = oddest_first[row];
        match column {
            0..3 => given.name(fact as usize, column),
            3 => real(score),
            _ => count(row + 1),
        }
    }))
}
