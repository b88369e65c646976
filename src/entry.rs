//! The entry point of the loadable library.

use std::ffi::{c_char, c_int};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use rusqlite::{Connection, ffi};

use crate::error::guard;

/// # Safety
/// Only SQLite may call this, as it loads the library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sqlite3_walkvec_init(
    db: *mut ffi::sqlite3,
    message: *mut *mut c_char,
    api: *mut ffi::sqlite3_api_routines,
) -> c_int {
    // The API's function pointers are global, so a second copy of SQLite in the process would send
    // the first one's connections to the wrong code.
    static HOST: AtomicUsize = AtomicUsize::new(0);
    if HOST
        .compare_exchange(0, api as usize, SeqCst, SeqCst)
        .is_err_and(|first| first != api as usize)
    {
        let text = c"walkvec is already loaded by another copy of SQLite in this process; \
             use one SQLite binding, or load a copy of the file";
        // SAFETY: `api` is the caller's table, `message` its place for a string from its own
        // allocator, and the allocation is as long as the text.
        unsafe {
            if let Some(copy) = (*api)
                .malloc
                .map(|malloc| malloc(text.count_bytes() as c_int + 1))
                .filter(|copy| !copy.is_null())
            {
                ptr::copy_nonoverlapping(text.as_ptr(), copy.cast(), text.count_bytes() + 1);
                *message = copy.cast();
            }
        }
        return ffi::SQLITE_ERROR;
    }
    // True keeps the library loaded for good: its threads may outlive the connection by a moment.
    let register = |connection: Connection| {
        guard("walkvec", || {
            Ok(crate::register(&connection).map(|()| true)?)
        })
    };
    // SAFETY: the arguments are SQLite's own.
    let code = unsafe { Connection::extension_init2(db, message, api, register) };
    if code == ffi::SQLITE_OK_LOAD_PERMANENTLY {
        // SAFETY: `api` is the host's table, which rusqlite has just taken.
        unsafe { crate::sqlite::in_list::learn_calls(api) };
    }
    code
}

/// The name that SQLite tries first, whatever the file is called.
///
/// # Safety
/// As for [`sqlite3_walkvec_init`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sqlite3_extension_init(
    db: *mut ffi::sqlite3,
    message: *mut *mut c_char,
    api: *mut ffi::sqlite3_api_routines,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { sqlite3_walkvec_init(db, message, api) }
}
