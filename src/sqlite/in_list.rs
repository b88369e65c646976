//! Taking the values of `column IN (...)` all at once.
//!
//! SQLite otherwise passes them one by one, and checks each row against its value without the list's
//! affinity, which loses rows that a scan would keep. The calls for this came with SQLite 3.38, after the
//! oldest host that rusqlite's bindings are made for, so rusqlite hides them from a loadable library.

use std::ffi::c_int;
use std::ptr;

use rusqlite::ffi;
use rusqlite::types::Value;
use rusqlite::vtab::{Filters, IndexInfo};

use super::query::value_of;
use crate::error::Result;
use crate::sqlite::value::owned;

type Step = unsafe extern "C" fn(*mut ffi::sqlite3_value, *mut *mut ffi::sqlite3_value) -> c_int;

/// `sqlite3_vtab_in`, `sqlite3_vtab_in_first` and `sqlite3_vtab_in_next`, in the order of SQLite's own table.
#[derive(Clone, Copy)]
#[repr(C)]
struct Calls {
    claim: unsafe extern "C" fn(*mut ffi::sqlite3_index_info, c_int, c_int) -> c_int,
    first: Step,
    next: Step,
}

#[cfg(feature = "bundled")]
fn calls() -> Option<Calls> {
    Some(Calls {
        claim: ffi::sqlite3_vtab_in,
        first: ffi::sqlite3_vtab_in_first,
        next: ffi::sqlite3_vtab_in_next,
    })
}

#[cfg(not(feature = "bundled"))]
static HOSTS_CALLS: std::sync::OnceLock<Calls> = std::sync::OnceLock::new();

#[cfg(not(feature = "bundled"))]
fn calls() -> Option<Calls> {
    HOSTS_CALLS.get().copied()
}

/// Takes the calls from a host that has them.
///
/// # Safety
/// `api` must be the table that the host gave the library's entry point, and rusqlite must have it too.
#[cfg(feature = "extension")]
pub unsafe fn learn_calls(api: *const ffi::sqlite3_api_routines) {
    /// SQLite only ever appends to its table, which `sqlite3ext.h` lists. rusqlite's ends with 3.34's.
    #[repr(C)]
    struct Routines {
        known: ffi::sqlite3_api_routines,
        from_changes64_to_vtab_distinct: [usize; 6],
        calls: Calls,
    }
    if rusqlite::version_number() >= 3_038_000 {
        // SAFETY: a host of this version has the longer table. It has the three calls unless it lacks virtual
        // tables, and then the library has failed to load.
        HOSTS_CALLS.get_or_init(|| unsafe { (*api.cast::<Routines>()).calls });
    }
}

/// If a plan's constraint is an IN, asks for its values at once, and returns true.
pub fn claim(info: &mut IndexInfo, constraint: usize) -> bool {
    const { assert!(size_of::<IndexInfo>() == size_of::<*mut ffi::sqlite3_index_info>()) };
    // SAFETY: in the pinned rusqlite, an `IndexInfo` is nothing but the pointer that xBestIndex was given.
    calls().is_some_and(|calls| unsafe {
        (calls.claim)(std::mem::transmute_copy(info), constraint as c_int, 1) != 0
    })
}

/// The values of the list that [`claim`] asked for, which is the filter's value `at`.
pub fn values(filters: &Filters, at: usize) -> Result<Vec<Value>> {
    const { assert!(size_of::<Filters>() == size_of::<&[*mut ffi::sqlite3_value]>()) };
    let calls = calls().expect("a list was claimed");
    // SAFETY: in the pinned rusqlite, `Filters` is nothing but the slice of xFilter's values.
    let list = unsafe { std::mem::transmute_copy::<_, &[*mut ffi::sqlite3_value]>(filters) }[at];
    let mut values = Vec::new();
    loop {
        let step = if values.is_empty() {
            calls.first
        } else {
            calls.next
        };
        let mut value = ptr::null_mut();
        // SAFETY: this is inside xFilter, where the list is live.
        match unsafe { step(list, &mut value) } {
            // SAFETY: the value lasts until the next step, and is copied before it.
            ffi::SQLITE_OK => values.push(owned(unsafe { value_of(value) })),
            ffi::SQLITE_DONE => return Ok(values),
            code => return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None).into()),
        }
    }
}
