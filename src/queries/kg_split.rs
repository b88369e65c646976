//! ```sql
//! CREATE TABLE parts AS SELECT * FROM kg_split('facts');
//! ```

use rusqlite::types::Value;
use walkvec_engine::methods::knowledge::{self, Part};

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::Result;
use crate::options::catalog::{LONG_WORK, SEED, TEST, TRIPLE_SOURCE, VALID};
use crate::source::{ColumnChoices, Input, TripleSource};
use crate::sqlite::value::key_value;

pub const FUNCTIONS: &[Function] = &[Function {
    name: "kg_split",
    arguments: &["triples"],
    options: &[TRIPLE_SOURCE, &[&VALID, &TEST, &SEED], LONG_WORK],
    access: Access::Direct,
    body: Body::Table(
        &["head", "relation", "tail", "split"],
        TableBody::Whole(split),
    ),
}];

fn split(call: &Call) -> Result<Grid> {
    let (options, job) = call.start()?;
    let source = TripleSource::read(&job, &[call.text(0)?], &ColumnChoices::new(&options))?;
    let shares = [options.real(&VALID), options.real(&TEST)];
    let seed = options.integer(&SEED);
    let parts = job.run(|watch| {
        Ok(knowledge::split(
            source.shape(),
            &source.triples,
            shares,
            seed,
            watch,
        )?)
    })?;
    Ok(Grid::new(parts.len(), move |row, column| match column {
        0 | 2 => key_value(&source.entities, source.triples[row][column] as usize),
        1 => key_value(&source.relations, source.triples[row][column] as usize),
        _ => Value::Text(word_for(parts[row]).into()),
    }))
}

fn word_for(part: Part) -> &'static str {
    match part {
        Part::Train => "train",
        Part::Valid => "valid",
        Part::Test => "test",
    }
}
