//! Errors, and how they reach the SQL client.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rusqlite::ffi;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Message(String),
    /// The host asked for the statement to stop.
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Engine(#[from] walkvec_engine::Error),
    #[error(transparent)]
    Format(#[from] walkvec_format::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

macro_rules! error {
    ($($format:tt)*) => { $crate::error::Error::Message(format!($($format)*)) };
}

macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error::error!($($format)*)) };
}

pub(crate) use {bail, error};

/// Runs a callback from SQLite. A panic must not cross into the host, so it becomes an error too.
#[inline]
pub fn guard<T>(function: &str, callback: impl FnOnce() -> Result<T>) -> rusqlite::Result<T> {
    let message = match catch_unwind(AssertUnwindSafe(callback)) {
        Ok(Ok(value)) => return Ok(value),
        // With a message, rusqlite would replace this code by SQLITE_ERROR.
        Ok(Err(Error::Interrupted)) => {
            return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_INTERRUPT), None));
        }
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("internal error, please report it: {}", cause.unwrap_or("a panic"))
        }
    };
    let message = format!("{function}: {}", message.replace('\0', "\\0"));
    Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_ERROR), Some(message)))
}

/// Users' text as a message shows it: in quotes, and cut where it is long.
pub fn quoted(text: &str) -> String {
    const MOST: usize = 80;
    let shown: String = text.chars().take(MOST).collect();
    format!("'{shown}{}'", if shown.len() < text.len() { "..." } else { "" })
}
