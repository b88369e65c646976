//! Aggregate functions of one argument.

use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context};
use rusqlite::types::Value;

use super::function::{Fold, Function, Totals};
use crate::error::guard;

struct Named(&'static str, Fold);

impl Aggregate<Totals, Value> for Named {
    fn init(&self, _: &mut Context) -> rusqlite::Result<Totals> {
        Ok(Totals::default())
    }

    fn step(&self, context: &mut Context, totals: &mut Totals) -> rusqlite::Result<()> {
        guard(self.0, || (self.1.step)(totals, context.get_raw(0)))
    }

    fn finalize(&self, _: &mut Context, totals: Option<Totals>) -> rusqlite::Result<Value> {
        guard(self.0, || (self.1.finish)(totals.unwrap_or_default()))
    }
}

pub fn register(
    connection: &Connection,
    function: &'static Function,
    fold: Fold,
) -> rusqlite::Result<()> {
    connection.create_aggregate_function(
        function.name,
        1,
        function.access.flags(),
        Named(function.name, fold),
    )
}
