//! ```sql
//! CREATE TABLE parts AS SELECT * FROM link_split('friendships');
//! SELECT src, dst, score FROM link_audit('friendships') WHERE rank <= 20;
//! ```

use rusqlite::types::Value;
use walkvec_engine::links::hold_out;

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::Result;
use crate::methods::link_trainer;
use crate::model::Prefix;
use crate::options::Options;
use crate::options::catalog::{DIM, FOLDS, GRAPH_SOURCE, LONG_WORK, SEED, TEST, TIME};
use crate::queries::ranking::lowest_first;
use crate::runtime::Job;
use crate::source::{Input, LinkReading, LinkSource};
use crate::sqlite::value::{count, real};

const DEFAULT_TEST: f64 = 0.2;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "link_split",
        arguments: &["edges"],
        options: &[GRAPH_SOURCE, &[&TIME, &TEST, &SEED], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(
            &["src", "dst", "weight", "split", "time"],
            TableBody::Whole(split),
        ),
    },
    Function {
        name: "link_audit",
        arguments: &["edges"],
        options: &[GRAPH_SOURCE, &[&FOLDS, &DIM, &SEED], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(&["src", "dst", "score", "rank"], TableBody::Whole(audit)),
    },
];

/// A source whose edges are to be given back.
struct GivenEdges {
    source: LinkSource,
    prefixes: [Prefix; 2],
}

impl GivenEdges {
    fn read(call: &Call, job: &Job, options: &mut Options) -> Result<Self> {
        let reading = LinkReading {
            keeps_orientation: true,
            ..LinkSource::reading(options)?
        };
        let source = LinkSource::read(job, &[call.text(0)?], &reading)?;
        let prefix = |text: &String| {
            Prefix::among(text, &source.graph.prefixes, source.graph.keys.key_type())
        };
        Ok(Self {
            prefixes: reading.edges.prefixes.each_ref().map(prefix),
            source,
        })
    }

    /// The id at one end of an edge, as the source has it.
    fn id(&self, edge: usize, end: usize) -> Value {
        let node = self.source.given_ends(edge)[end];
        self.prefixes[end].strip(self.source.graph.keys.get(node as usize))
    }
}

fn split(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let given = GivenEdges::read(call, &job, &mut options)?;
    let share = options.given_real(&TEST).unwrap_or(DEFAULT_TEST);
    let is_held = job.run(|watch| {
        Ok(hold_out(
            given.source.links(),
            share,
            options.integer(&SEED),
            watch,
        )?)
    })?;
    Ok(Grid::new(is_held.len(), move |edge, column| {
        let links = given.source.links();
        match column {
            0 | 1 => given.id(edge, column),
            2 => real(
                links
                    .edges
                    .weights
                    .as_ref()
                    .map_or(1.0, |weights| weights[edge]),
            ),
            3 => Value::Text(if is_held[edge] { "test" } else { "train" }.into()),
            _ => links.times.map_or(Value::Null, |times| real(times[edge])),
        }
    }))
}

fn audit(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let trainer = link_trainer(&mut options)?;
    let given = GivenEdges::read(call, &job, &mut options)?;
    let oddest_first = job.run(|watch| {
        let scores = trainer.audit(given.source.links(), options.size(&FOLDS), watch)?;
        lowest_first(&scores, watch)
    })?;
    Ok(Grid::new(oddest_first.len(), move |row, column| {
        let (score, edge) = oddest_first[row];
        match column {
            0 | 1 => given.id(edge as usize, column),
            2 => real(score),
            _ => count(row + 1),
        }
    }))
}
