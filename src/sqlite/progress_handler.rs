//! Stopping one nested query, and nothing else on the connection.
//!
//! A query can run on without ever giving a row. `sqlite3_interrupt` would end it, but also every other
//! statement until the last is reset, and a write among those rolls the user's transaction back. A progress
//! handler stops only the statement that calls it. But a connection has one, the host may be using it, and
//! no API says what it is. So the place where SQLite keeps it is found by setting one on a connection of
//! our own. The host's handler is read from the same place, called from ours, and then put back.

use std::cell::Cell;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::OnceLock;

use rusqlite::{Connection, ffi};

use super::Host;

/// Instructions between two calls of our handler: some microseconds' worth.
const PERIOD: c_uint = 1000;

type Callback = unsafe extern "C" fn(*mut c_void) -> c_int;

/// The arguments of `sqlite3_progress_handler`, as they lie in a connection.
#[derive(Clone, Copy)]
#[repr(C)]
struct Handler {
    callback: Option<Callback>,
    argument: *mut c_void,
    period: c_uint,
}

impl Handler {
    /// # Safety
    /// `db` must be open, and the callback must stay callable with the argument until it is replaced.
    unsafe fn install(self, db: *mut ffi::sqlite3) {
        // SAFETY: the caller's promise.
        unsafe {
            ffi::sqlite3_progress_handler(db, self.period as c_int, self.callback, self.argument)
        };
    }

    /// # Safety
    /// `db` must be open and not in use by another thread, with `offset + size_of::<Self>()` inside it.
    unsafe fn read(db: *mut ffi::sqlite3, offset: usize) -> Self {
        // SAFETY: the caller's promise. SQLite zeroes a connection, and any bits are a valid `Handler`.
        unsafe { db.byte_add(offset).cast::<Self>().read() }
    }

    fn address(self) -> usize {
        self.callback.map_or(0, |callback| callback as usize)
    }

    fn is(self, other: Self) -> bool {
        self.address() == other.address()
            && self.argument == other.argument
            && self.period == other.period
    }
}

/// Where a connection of this SQLite keeps its handler; nowhere, if it was built without them.
fn find_offset() -> Option<usize> {
    extern "C" fn go_on(_: *mut c_void) -> c_int {
        0
    }
    const UNLIKELY_PERIOD: c_uint = 0x5741_4C4B;

    // SAFETY: the name is a C string.
    if unsafe { ffi::sqlite3_compileoption_used(c"OMIT_PROGRESS_CALLBACK".as_ptr()) } != 0 {
        return None;
    }
    let scratch = Connection::open_in_memory().ok()?;
    // SAFETY: the connection is open and ours alone. It is one allocation of SQLite's, whose size
    // `sqlite3_msize` gives, and `go_on` ignores its argument.
    unsafe {
        let db = scratch.handle();
        let marker = Handler {
            callback: Some(go_on),
            argument: db.cast(),
            period: UNLIKELY_PERIOD,
        };
        marker.install(db);
        let last = (ffi::sqlite3_msize(db.cast()) as usize).checked_sub(size_of::<Handler>())?;
        (0..=last)
            .step_by(align_of::<Handler>())
            .find(|&offset| Handler::read(db, offset).is(marker))
    }
}

/// Our handler's state.
struct Relay<'a> {
    should_stop: &'a dyn Fn() -> bool,
    period: c_uint,
    hosts: Handler,
    /// Instructions since the host's handler was called.
    waited: Cell<c_uint>,
}

unsafe extern "C" fn relay(argument: *mut c_void) -> c_int {
    // SAFETY: `stop_queries_when` gave this argument, and removes the handler before the relay ends.
    let Relay {
        should_stop,
        period,
        hosts,
        waited,
    } = unsafe { &*argument.cast::<Relay>() };
    if should_stop() {
        return 1;
    }
    let Some(callback) = hosts.callback else {
        return 0;
    };
    waited.set(waited.get() + period);
    if waited.get() < hosts.period {
        return 0;
    }
    waited.set(0);
    // SAFETY: this is the call that SQLite would have made.
    unsafe { callback(hosts.argument) }
}

/// Puts the host's handler back, even after a panic.
struct Restore {
    db: *mut ffi::sqlite3,
    offset: usize,
    ours: Handler,
    hosts: Handler,
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: as in `stop_queries_when`. If the host set another handler meanwhile, its old one may be gone.
        unsafe {
            if Handler::read(self.db, self.offset).is(self.ours) {
                self.hosts.install(self.db);
            }
        }
    }
}

impl Host {
    /// Runs `read`, whose queries fail as interrupted once `should_stop`, which must not panic, is true.
    pub fn stop_queries_when<T>(
        &self,
        should_stop: &dyn Fn() -> bool,
        read: impl FnOnce() -> T,
    ) -> T {
        static OFFSET: OnceLock<Option<usize>> = OnceLock::new();
        let Some(offset) = *OFFSET.get_or_init(find_offset) else {
            return read();
        };
        let db = self.handle();
        // SAFETY: a callback holds the connection's mutex, and all connections of one SQLite have one layout.
        let hosts = unsafe { Handler::read(db, offset) };
        let period = if hosts.callback.is_some() {
            hosts.period.min(PERIOD)
        } else {
            PERIOD
        };
        let state = Relay {
            should_stop,
            period,
            hosts,
            waited: Cell::new(0),
        };
        let ours = Handler {
            callback: Some(relay),
            argument: (&raw const state).cast_mut().cast(),
            period,
        };
        let _restore = Restore {
            db,
            offset,
            ours,
            hosts,
        };
        // SAFETY: the connection is open, and `_restore` is dropped before `state`.
        unsafe { ours.install(db) };
        read()
    }
}
