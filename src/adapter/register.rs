//! Adding functions to a connection.

use std::sync::Arc;

use rusqlite::Connection;

use super::function::{Body, Function};
use super::scope::Shared;
use super::{aggregate, scalar, table};
use crate::sqlite::HostHandle;

pub fn register(
    connection: &Connection,
    mut functions: impl Iterator<Item = &'static Function>,
) -> rusqlite::Result<()> {
    let shared = Arc::new(Shared::new(HostHandle::new(connection)));
    functions.try_for_each(|function| match function.body {
        Body::Scalar(body) => scalar::register(connection, &shared, function, body),
        Body::Aggregate(fold) => aggregate::register(connection, function, fold),
        Body::Table(columns, body) => table::register(connection, &shared, function, columns, body),
    })
}
