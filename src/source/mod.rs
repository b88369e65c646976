//! Reading users' tables and queries into dense ids.

mod codes;
mod collector;
mod columns;
mod dictionary;
mod edges;
mod key_set;
mod mistakes;
mod pairs;
mod scan;
mod table;
mod triples;

use columns::{Columns, Meaning, find_columns};
pub use edges::{Collection, EdgeSource, read_collection, read_graph};
pub use key_set::for_each_key;
pub use pairs::{KeyPairs, digest_vectors, read_labels, read_members, read_pairs, read_vectors};
pub use triples::{TripleSource, read_triples};

use crate::error::{Error, Result, error, quoted};
use crate::job::Job;
use crate::options::Options;
use crate::sqlite::Query;

/// A source whose query is ready to run.
struct Source<'a> {
    job: &'a Job<'a>,
    text: &'a str,
    query: Query<'a>,
    names: Vec<String>,
    /// A table whose columns were taken by position may lack a header, and so have lost a row to one.
    doubtful_header: bool,
}

impl<'a> Source<'a> {
    fn open<const R: usize, const O: usize>(
        job: &'a Job,
        text: &'a str,
        required: [&Meaning; R],
        optional: [&Meaning; O],
        options: &Options,
    ) -> Result<(Self, Columns<R, O>)> {
        let host = &job.session.host;
        let table = table::find_table(host, text)?;
        let sql = table.as_ref().map_or_else(|| table::select_from_query(text), |table| Ok(table.select()))?;
        let query = Query::prepare(host, &sql).map_err(|cause| in_source(text, cause))?;
        let names = query.column_names();
        let columns = find_columns(&names, required, optional, options).map_err(|cause| in_source(text, cause))?;
        Ok((Self { job, text, query, names, doubtful_header: table.is_some() && columns.by_position }, columns))
    }
}

/// Says which source a message is about.
fn in_source(text: &str, cause: Error) -> Error {
    match cause {
        Error::Message(message) => error!("in the source {}: {message}", quoted(text)),
        other => other,
    }
}
