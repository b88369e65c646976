//! Graph embeddings inside SQLite. `docs/reference.md` describes the SQL.
//!
//! ```
//! let connection = walkvec::rusqlite::Connection::open_in_memory()?;
//! walkvec::register(&connection)?;
//! connection.execute_batch("CREATE TABLE edges AS SELECT 1 AS src, 2 AS dst UNION ALL SELECT 2, 3")?;
//! let id: String = connection.query_row("SELECT node2vec_train('edges')", [], |row| row.get(0))?;
//! let keys: i64 = connection.query_row("SELECT count(*) FROM model_vectors(?)", [id], |row| row.get(0))?;
//! assert_eq!(keys, 3);
//! # Ok::<(), walkvec::rusqlite::Error>(())
//! ```

mod call;
#[cfg(feature = "extension")]
mod entry;
mod error;
mod functions;
mod job;
mod memory;
mod model;
mod options;
mod progress;
mod scatter;
mod scope;
mod selection;
mod session;
mod source;
mod sqlite;
mod stores;
mod training;
mod value;

use std::sync::Arc;

pub use rusqlite;

#[cfg(all(feature = "extension", feature = "bundled"))]
compile_error!("the loadable library must use its host's SQLite: build it with `cargo extension`");

/// Adds every walkvec function to a connection.
pub fn register(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    let session = Arc::new(session::Session::new(sqlite::Host::new(connection)));
    functions::all().try_for_each(|function| function.register(connection, &session))
}
