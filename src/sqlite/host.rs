//! The connection that is calling walkvec.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use rusqlite::{Connection, ffi};

/// What a connection's functions keep of it between calls. It can go anywhere, and do nothing.
pub struct HostHandle(AtomicPtr<ffi::sqlite3>);

/// The connection during one of its callbacks. Its raw pointer makes it neither `Send` nor `Sync`, so
/// code that would touch SQLite from a worker does not compile.
pub struct Host(*mut ffi::sqlite3);

impl HostHandle {
    pub fn new(connection: &Connection) -> Self {
        // SAFETY: the handle is used only during that connection's callbacks.
        Self(AtomicPtr::new(unsafe { connection.handle() }))
    }

    /// # Safety
    /// The connection must be running a callback on this thread, which the result must not outlive.
    #[inline(always)]
    pub unsafe fn enter(&self) -> Host {
        Host(self.0.load(Relaxed))
    }
}

impl Host {
    pub(super) fn handle(&self) -> *mut ffi::sqlite3 {
        self.0
    }
}

/// Stops compiling if `Host` becomes `Send` or `Sync`, since the call is then ambiguous.
const _: fn() = || {
    trait Confined<Reason> {
        fn check() {}
    }
    impl<T> Confined<()> for T {}
    impl<T: Send> Confined<u8> for T {}
    impl<T: Sync> Confined<u16> for T {}
    <Host as Confined<_>>::check();
};
