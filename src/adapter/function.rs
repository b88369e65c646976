//! Everything that touches SQLite's C API: how functions are declared, called and given rows.

mod aggregate;
pub mod equality;
mod host;
pub mod in_list;
mod plan;
mod progress_handler;
mod query;
mod rows;
mod scalar;
mod schema_guard;
mod table;
pub mod tokens;

use std::sync::Arc;

pub use aggregate::Fold;
pub use host::{Host, Running};
pub use query::{Origin, Query};
pub use rows::{Grid, Rows};
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::call::Call;
use crate::error::Result;
use crate::options::Opt;
use crate::session::Session;

/// The most arguments of any function.
const MAX_ARGUMENTS: usize = 4;

/// A SQL function.
pub struct Function {
    pub name: &'static str,
    /// The required arguments. `opts` may follow them if there are `options`.
    pub arguments: &'static [&'static str],
    pub options: &'static [&'static [&'static Opt]],
    pub access: Access,
    pub body: Body,
}

/// What a database's own schema may do with a function.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Depends on its arguments alone, so even an index may use it.
    Pure,
    /// Only reads models, so any view may use it, even where the schema is not trusted.
    Lookup,
    /// Reveals paths or can take long, so a view may use it only where the schema is trusted.
    Trusted,
    /// Writes, or runs SQL text, so only top-level SQL may use it.
    Direct,
}

#[derive(Clone, Copy)]
pub enum Body {
    Scalar(fn(&Call) -> Result<Value>),
    Aggregate(Fold),
    Table(&'static [&'static str], TableBody),
}

#[derive(Clone, Copy)]
pub enum TableBody {
    /// Computed once for a statement. A join on its first column is a look-up.
    Whole(fn(&Call) -> Result<Grid>),
    /// Computed for each row of a join.
    PerRow(fn(&Call) -> Result<Grid>),
    Stream(fn(&Call) -> Result<Box<dyn Rows>>),
    /// A stream that narrows itself to [`Call::wanted_keys`].
    Keyed(fn(&Call) -> Result<Box<dyn Rows>>),
}

impl Function {
    /// Fixed arities let another extension have a function of the same name.
    fn arities(&self) -> std::ops::RangeInclusive<usize> {
        self.arguments.len()..=self.arguments.len() + usize::from(!self.options.is_empty())
    }

    pub fn register(&'static self, connection: &Connection, session: &Arc<Session>) -> rusqlite::Result<()> {
        match self.body {
            Body::Scalar(body) => scalar::register(connection, session, self, body),
            Body::Aggregate(fold) => aggregate::register(connection, self, fold),
            Body::Table(columns, body) => table::register(connection, session, self, columns, body),
        }
    }
}

#[cfg(test)]
mod tests;
