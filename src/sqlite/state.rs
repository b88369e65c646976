//! The connection's state: its databases, its rights, and the statements that are running.

use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::ptr;

use rusqlite::ffi;
use rusqlite::types::ValueRef;

use super::host::Host;
use super::query::{Query, copied};
use super::tokens::starts_as_query;
use crate::error::{Error, Result};

/// Each statement that is running, with a number for this run of it.
pub type Running = Vec<(usize, i32)>;

impl Host {
    /// The names of the connection's databases, `main` first.
    pub fn schemas(&self) -> Result<Vec<String>> {
        let mut schemas = Vec::new();
        let mut list = Query::prepare(self, "PRAGMA database_list")?;
        while list.step()? {
            schemas.push(list.text(1));
        }
        Ok(schemas)
    }

    /// A database's file, unless it is in memory or temporary.
    pub fn database_path(&self, schema: &str) -> Option<PathBuf> {
        let schema = CString::new(schema).ok()?;
        // SAFETY: the connection is open, and the name is copied at once.
        let name = unsafe {
            let name = ffi::sqlite3_db_filename(self.handle(), schema.as_ptr());
            (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes().to_vec())
        };
        let name = name.filter(|name| !name.is_empty())?;
        #[cfg(unix)]
        let name: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(name);
        #[cfg(not(unix))]
        let name = String::from_utf8_lossy(&name).into_owned();
        // A deserialized database has a name, but no file.
        Some(PathBuf::from(name)).filter(|path| path.is_absolute())
    }

    pub fn is_read_only(&self, schema: &str) -> Result<bool> {
        let schema = CString::new(schema).expect("it came from a C string");
        // `query_only` is invisible to `sqlite3_db_readonly`.
        let mut pragma = Query::prepare(self, "PRAGMA query_only")?;
        let query_only = pragma.step()? && pragma.value(0) != ValueRef::Integer(0);
        // SAFETY: the connection is open.
        Ok(query_only || unsafe { ffi::sqlite3_db_readonly(self.handle(), schema.as_ptr()) } == 1)
    }

    /// Fails if the host wants the statement stopped. A query of some thousand instructions both
    /// sees `sqlite3_interrupt` and fires the host's progress handler. A host may also replace
    /// `walkvec_poll`, and stop the work by failing in it or returning true.
    pub fn poll(&self) -> Result<()> {
        let sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) \
                   SELECT 1 WHERE (SELECT max(i) FROM n) AND walkvec_poll()";
        if matches!(Query::prepare(self, sql)?.step(), Ok(false)) {
            Ok(())
        } else {
            Err(Error::Interrupted)
        }
    }

    fn running_statements(&self) -> impl Iterator<Item = *mut ffi::sqlite3_stmt> {
        let next = |after| {
            // SAFETY: a callback holds the connection's mutex, so its list of statements is steady.
            Some(unsafe { ffi::sqlite3_next_stmt(self.handle(), after) })
                .filter(|next| !next.is_null())
        };
        std::iter::successors(next(ptr::null_mut()), move |&after| next(after)).filter(
            |&statement| {
                // SAFETY: every statement in that list is live.
                unsafe { ffi::sqlite3_stmt_busy(statement) != 0 }
            },
        )
    }

    /// SQLite does not say which statement is calling, but this differs between any two runs.
    pub fn running(&self) -> Running {
        let run_of = |statement| {
            // SAFETY: the statement is live.
            unsafe {
                // Each firing of a trigger counts as a run. But a statement that writes does all its work in
                // its first step, and its instructions are only counted when a step ends.
                let can_fire_triggers = ffi::sqlite3_stmt_readonly(statement) == 0;
                let counter = if can_fire_triggers {
                    ffi::SQLITE_STMTSTATUS_VM_STEP
                } else {
                    ffi::SQLITE_STMTSTATUS_RUN
                };
                ffi::sqlite3_stmt_status(statement, counter, 0)
            }
        };
        self.running_statements()
            .map(|statement| (statement as usize, run_of(statement)))
            .collect()
    }

    /// Whether every running statement is a SELECT.
    pub(super) fn runs_only_queries(&self) -> bool {
        // SAFETY: the statements are live, and a statement's text is null or a C string.
        self.running_statements().all(|statement| unsafe {
            ffi::sqlite3_stmt_readonly(statement) != 0
                && copied(ffi::sqlite3_sql(statement)).is_some_and(|sql| starts_as_query(&sql))
        })
    }
}
