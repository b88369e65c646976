//! Every SQL function, added to a connection.

use crate::adapter::{self, Function};
use crate::{methods, queries};

pub fn functions() -> impl Iterator<Item = &'static Function> {
    methods::functions().chain(queries::functions())
}

/// Adds every walkvec function to a connection.
pub fn register(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    adapter::register(connection, functions())
}
