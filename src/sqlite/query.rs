//! A nested statement.
//!
//! rusqlite's `prepare` also compiles any second statement in the text, and some PRAGMAs take
//! effect when they are compiled. So users' SQL goes through this instead.

use std::ffi::{CStr, CString, c_char, c_int};
use std::{ptr, slice};

use rusqlite::ffi;
use rusqlite::types::ValueRef;

use super::Host;
use crate::error::{Error, Result, bail, error};

pub struct Query<'a> {
    host: &'a Host,
    statement: *mut ffi::sqlite3_stmt,
    /// The columns of the current row; zero when there is none.
    available: usize,
}

impl<'a> Query<'a> {
    /// `sql` must be one statement that only reads.
    pub fn prepare(host: &'a Host, sql: &str) -> Result<Self> {
        let sql = CString::new(sql).map_err(|_| error!("it holds a NUL character"))?;
        let mut query = Self {
            host,
            statement: ptr::null_mut(),
            available: 0,
        };
        let mut tail = ptr::null();
        // SAFETY: the connection is open during a callback, and `tail` points into `sql`.
        unsafe {
            let code = ffi::sqlite3_prepare_v2(
                host.handle(),
                sql.as_ptr(),
                -1,
                &mut query.statement,
                &mut tail,
            );
            query.check(code)?;
            if query.statement.is_null()
                || *tail != 0
                || ffi::sqlite3_stmt_readonly(query.statement) == 0
            {
                bail!("it must be one statement that only reads");
            }
            if ffi::sqlite3_bind_parameter_count(query.statement) > 0 {
                bail!("it has a parameter, which nothing can bind");
            }
        }
        Ok(query)
    }

    fn check(&self, code: c_int) -> Result<c_int> {
        match code & 0xff {
            ffi::SQLITE_OK | ffi::SQLITE_ROW | ffi::SQLITE_DONE => Ok(code),
            ffi::SQLITE_INTERRUPT => Err(Error::Interrupted),
            ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED => Err(Error::Locked(code)),
            _ => {
                // SAFETY: SQLite always returns a string, which lasts until the next call.
                let message = unsafe { CStr::from_ptr(ffi::sqlite3_errmsg(self.host.handle())) };
                bail!("{}", message.to_string_lossy())
            }
        }
    }

    pub fn column_names(&self) -> Vec<String> {
        // SAFETY: the statement is live, and each column is in range.
        unsafe {
            let columns = 0..ffi::sqlite3_column_count(self.statement);
            columns
                .map(|column| {
                    copied(ffi::sqlite3_column_name(self.statement, column)).unwrap_or_default()
                })
                .collect()
        }
    }

    /// The table's column that a result's column repeats, if there is one and SQLite was built to tell.
    pub fn origin(&self, column: usize) -> Option<Origin> {
        let column = column as c_int;
        // SAFETY: the statement is live, SQLite has these calls, and they give null for a column out of range.
        unsafe {
            if ffi::sqlite3_compileoption_used(c"ENABLE_COLUMN_METADATA".as_ptr()) == 0 {
                return None;
            }
            Some(Origin {
                schema: copied(ffi::sqlite3_column_database_name(self.statement, column))?,
                table: copied(ffi::sqlite3_column_table_name(self.statement, column))?,
                column: copied(ffi::sqlite3_column_origin_name(self.statement, column))?,
            })
        }
    }

    /// Moves to the next row. False at the end.
    #[inline]
    pub fn step(&mut self) -> Result<bool> {
        // SAFETY: the statement is live.
        let code = unsafe { ffi::sqlite3_step(self.statement) };
        if code != ffi::SQLITE_ROW {
            self.available = 0;
            return self.check(code).map(|_| false);
        }
        if self.available == 0 {
            // SAFETY: the statement is live.
            self.available = unsafe { ffi::sqlite3_data_count(self.statement) } as usize;
        }
        Ok(true)
    }

    #[inline(always)]
    pub fn value(&self, column: usize) -> ValueRef<'_> {
        assert!(column < self.available);
        // SAFETY: the column is in range. A callback holds the connection's mutex, which protects the
        // value. Its bytes last until the next step, which needs `&mut self`.
        unsafe { value_of(ffi::sqlite3_column_value(self.statement, column as c_int)) }
    }

    /// Empty unless the value is text or a BLOB.
    pub fn text(&self, column: usize) -> String {
        String::from_utf8_lossy(self.value(column).as_bytes().unwrap_or_default()).into_owned()
    }
}

pub struct Origin {
    pub schema: String,
    pub table: String,
    pub column: String,
}

/// # Safety
/// `text` must be null or a C string.
pub(super) unsafe fn copied(text: *const c_char) -> Option<String> {
    (!text.is_null()).then(|| {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned()
    })
}

/// # Safety
/// `value` must be live and unchanged while the result is.
#[inline(always)]
pub(super) unsafe fn value_of<'a>(value: *mut ffi::sqlite3_value) -> ValueRef<'a> {
    // SAFETY: the caller's promise. The length is asked for after the bytes, as SQLite requires.
    unsafe {
        let bytes = |start: *const u8| {
            if start.is_null() {
                &[]
            } else {
                slice::from_raw_parts(start, ffi::sqlite3_value_bytes(value) as usize)
            }
        };
        match ffi::sqlite3_value_type(value) {
            ffi::SQLITE_INTEGER => ValueRef::Integer(ffi::sqlite3_value_int64(value)),
            ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_value_double(value)),
            ffi::SQLITE_TEXT => ValueRef::Text(bytes(ffi::sqlite3_value_text(value))),
            ffi::SQLITE_BLOB => ValueRef::Blob(bytes(ffi::sqlite3_value_blob(value).cast())),
            _ => ValueRef::Null,
        }
    }
}

impl Drop for Query<'_> {
    fn drop(&mut self) {
        // SAFETY: the statement is live or null, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.statement) };
    }
}
