//! What a connection may do, and where its models are.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use walkvec_format::Store;

use super::stores::{Location, Stores};
use crate::error::{Result, bail};
use crate::sqlite::Host;

/// Sources and key sets may call walkvec again, this many deep.
const MAX_DEPTH: usize = 8;

#[derive(Default)]
pub struct Session {
    pub stores: Stores,
    depth: AtomicUsize,
    sealed: AtomicBool,
}

/// Marks the time during which users' SQL runs inside a walkvec function.
pub struct Nested<'a>(&'a AtomicUsize);

impl Drop for Nested<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Session {
    /// Fails if this call may change no store.
    pub fn check_may_write(&self) -> Result<()> {
        if self.depth.load(Relaxed) > 0 {
            bail!("a source or key set cannot write to the store");
        }
        if self.is_sealed() {
            bail!(
                "the store is read-only on this connection, since walkvec_read_only() was called"
            );
        }
        Ok(())
    }

    /// The location's store, if this call may change it.
    pub fn writable_store(&self, host: &Host, location: &Location) -> Result<Store> {
        self.check_may_write()?;
        if host.is_read_only(&location.schema)?
            && std::env::var_os("WALKVEC_WRITE").is_none_or(|value| value != "1")
        {
            bail!(
                "the connection is read-only or query_only, so the store is too; \
                 set WALKVEC_WRITE=1 to write to it anyway"
            );
        }
        location.private_store(host)
    }

    /// Refuses every later write on this connection.
    pub fn seal(&self) {
        self.sealed.store(true, Relaxed);
    }

    /// A sealed connection runs strangers' SQL, whose options may lower a limit and never raise one.
    pub fn is_sealed(&self) -> bool {
        self.sealed.load(Relaxed)
    }

    pub fn nest(&self) -> Result<Nested<'_>> {
        let nested = Nested(&self.depth);
        if self.depth.fetch_add(1, Relaxed) >= MAX_DEPTH {
            bail!(
                "sources and key sets are nested more than {MAX_DEPTH} deep; does one refer to itself?"
            );
        }
        Ok(nested)
    }
}
