//! What walkvec asks of the connection that is calling it.

use std::ffi::CStr;
use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};

use super::Query;
use crate::error::{Error, Result};

/// Only the connection's own functions hold this, so it is open whenever it is used. Apart from
/// [`Self::interrupt`], only the thread that SQLite called may use it.
pub struct Host(AtomicPtr<ffi::sqlite3>);

/// Each statement that is running, with the count of its runs.
pub type Running = Vec<(usize, i32)>;

impl Host {
    pub fn new(connection: &Connection) -> Self {
        // SAFETY: the handle is used only during that connection's callbacks.
        Self(AtomicPtr::new(unsafe { connection.handle() }))
    }

    pub(super) fn handle(&self) -> *mut ffi::sqlite3 {
        self.0.load(Relaxed)
    }

    /// The main database's file, unless it is in memory or temporary.
    pub fn database_path(&self) -> Option<PathBuf> {
        // SAFETY: the connection is open, and the name is copied at once.
        let name = unsafe {
            ffi::sqlite3_db_filename(self.handle(), c"main".as_ptr())
                .as_ref()
                .map(|name| CStr::from_ptr(name).to_bytes().to_vec())
        };
        let name = name.filter(|name| !name.is_empty())?;
        #[cfg(unix)]
        let name: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(name);
        #[cfg(not(unix))]
        let name = String::from_utf8_lossy(&name).into_owned();
        // A deserialized database has a name, but no file.
        Some(PathBuf::from(name)).filter(|path| path.is_absolute())
    }

    pub fn is_read_only(&self) -> Result<bool> {
        // `query_only` is invisible to `sqlite3_db_readonly`.
        let mut pragma = Query::prepare(self, "PRAGMA query_only")?;
        let query_only = pragma.step()? && pragma.value(0) != ValueRef::Integer(0);
        // SAFETY: the connection is open.
        Ok(query_only || unsafe { ffi::sqlite3_db_readonly(self.handle(), c"main".as_ptr()) } == 1)
    }

    /// Fails if the host wants the statement stopped. A query of some thousand instructions both
    /// sees `sqlite3_interrupt` and fires the host's progress handler. A host may also replace
    /// `walkvec_poll`, and stop the work by failing in it or returning true.
    pub fn poll(&self) -> Result<()> {
        let sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) \
                   SELECT 1 WHERE (SELECT max(i) FROM n) AND walkvec_poll()";
        if matches!(Query::prepare(self, sql)?.step(), Ok(false)) { Ok(()) } else { Err(Error::Interrupted) }
    }

    /// Stops the connection's statements. Any thread may call this.
    pub fn interrupt(&self) {
        // SAFETY: the connection is open, and this call is safe from any thread.
        unsafe { ffi::sqlite3_interrupt(self.handle()) };
    }

    fn running_statements(&self) -> impl Iterator<Item = *mut ffi::sqlite3_stmt> {
        let next = |after| {
            // SAFETY: a callback holds the connection's mutex, so its list of statements is steady.
            Some(unsafe { ffi::sqlite3_next_stmt(self.handle(), after) }).filter(|next| !next.is_null())
        };
        std::iter::successors(next(ptr::null_mut()), move |&after| next(after)).filter(|&statement| {
            // SAFETY: every statement in that list is live.
            unsafe { ffi::sqlite3_stmt_busy(statement) != 0 }
        })
    }

    /// SQLite does not say which statement is calling, but this differs between any two runs.
    pub fn running(&self) -> Running {
        // SAFETY: the statements are live.
        let runs = |statement| unsafe { ffi::sqlite3_stmt_status(statement, ffi::SQLITE_STMTSTATUS_RUN, 0) };
        self.running_statements().map(|statement| (statement as usize, runs(statement))).collect()
    }

    /// Whether the text of a running statement holds `name`, in any letter case.
    pub fn is_named_by_running_sql(&self, name: &str) -> bool {
        self.running_statements().any(|statement| {
            // SAFETY: the statement is live, and its text lasts as long.
            let sql = unsafe { ffi::sqlite3_sql(statement).as_ref().map(|sql| CStr::from_ptr(sql).to_bytes()) };
            sql.is_some_and(|sql| sql.windows(name.len()).any(|word| word.eq_ignore_ascii_case(name.as_bytes())))
        })
    }
}
