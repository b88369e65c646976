//! Errors, and how they reach the SQL client.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rusqlite::ffi;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Message(String),
    /// The host asked for the statement to stop.
    #[error("interrupted")]
    Interrupted,
    /// A nested query met another connection's lock. Clients retry by this code of SQLite's.
    #[error("the database is locked")]
    Locked(std::ffi::c_int),
    #[error(transparent)]
    Engine(#[from] walkvec_engine::Error),
    #[error(transparent)]
    Format(#[from] walkvec_format::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl Error {
    pub fn is_lack_of_memory(&self) -> bool {
        matches!(self, Self::Engine(error) if error.is_lack_of_memory())
    }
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
#[inline(always)]
pub fn guard<T>(function: &str, callback: impl FnOnce() -> Result<T>) -> rusqlite::Result<T> {
    match catch_unwind(AssertUnwindSafe(|| callback().map_err(Box::new))) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(for_client(function, *error)),
        Err(panic) => Err(for_client(function, from_panic(panic))),
    }
}

#[cold]
fn from_panic(panic: Box<dyn Any + Send>) -> Error {
    let cause = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    error!(
        "internal error, please report it: {}",
        cause.unwrap_or("a panic")
    )
}

#[cold]
fn for_client(function: &str, error: Error) -> rusqlite::Error {
    // With a message, rusqlite would replace any code by SQLITE_ERROR.
    let (code, message) = match error {
        Error::Interrupted => (ffi::SQLITE_INTERRUPT, None),
        Error::Locked(code) => (code, None),
        _ => (
            ffi::SQLITE_ERROR,
            Some(format!(
                "{function}: {}",
                error.to_string().replace('\0', "\\0")
            )),
        ),
    };
    rusqlite::Error::SqliteFailure(ffi::Error::new(code), message)
}

/// Users' text as a message shows it: in quotes, and cut where it is long.
pub fn quoted(text: &str) -> String {
    const MOST: usize = 80;
    let shown: String = text.chars().take(MOST).collect();
    format!(
        "'{shown}{}'",
        if shown.len() < text.len() { "..." } else { "" }
    )
}
