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

// Each of these uses only those before it. `docs/architecture.md` says what they are for.
mod error;

mod sqlite;

mod options;

mod runtime;

mod source;

mod model;

mod adapter;

mod methods;

mod drawing;

mod queries;

mod registration;

#[cfg(feature = "extension")]
mod entry;

pub use registration::register;
pub use rusqlite;

#[cfg(all(feature = "extension", feature = "bundled"))]
compile_error!("the loadable library must use its host's SQLite: build it with `cargo extension`");

#[cfg(test)]
mod tests;
