//! What walkvec keeps for one connection: where its store is, the models that it has open, and
//! whether it may write.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use walkvec_format::{Hold, ModelId, Store};

use crate::error::{Result, bail};
use crate::model::Model;
use crate::scope::Scope;
use crate::sqlite::{Host, Running};
use crate::stores::{Location, Stores};

/// Sources and key sets may call walkvec again, this many deep.
const MAX_DEPTH: usize = 8;
/// Models that stay loaded between statements. The latest always does.
const KEPT_MODELS: usize = 8;
const KEPT_BYTES: u64 = 1 << 30;

pub struct Session {
    pub host: Host,
    pub stores: Stores,
    /// The most recently used last.
    models: Mutex<Vec<Arc<Model>>>,
    scopes: Mutex<Vec<(Running, Weak<Scope>)>>,
    depth: AtomicUsize,
    sealed: AtomicBool,
}

/// Caches stay valid if a panic passes through them. No lock is held across nested SQL.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Marks the time during which users' SQL runs inside a walkvec function.
pub struct Nested<'a>(&'a AtomicUsize);

impl Drop for Nested<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Session {
    pub fn new(host: Host) -> Self {
        Self {
            host,
            stores: Stores::default(),
            models: Mutex::default(),
            scopes: Mutex::default(),
            depth: 0.into(),
            sealed: false.into(),
        }
    }

    /// Fails if this call may change no store.
    pub fn check_may_write(&self) -> Result<()> {
        if self.depth.load(Relaxed) > 0 {
            bail!("a source or key set cannot write to the store");
        }
        if self.is_sealed() {
            bail!("the store is read-only on this connection, since walkvec_read_only() was called");
        }
        Ok(())
    }

    /// The location's store, if this call may change it.
    pub fn writable_store(&self, location: &Location) -> Result<Store> {
        self.check_may_write()?;
        if self.host.is_read_only(&location.schema)?
            && std::env::var_os("WALKVEC_WRITE").is_none_or(|value| value != "1")
        {
            bail!(
                "the connection is read-only or query_only, so the store is too; \
                 set WALKVEC_WRITE=1 to write to it anyway"
            );
        }
        location.private_store(&self.host)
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
            bail!("sources and key sets are nested more than {MAX_DEPTH} deep; does one refer to itself?");
        }
        Ok(nested)
    }

    /// The scope of the statement that is calling.
    pub fn scope(&self) -> Arc<Scope> {
        let running = self.host.running();
        let mut scopes = lock(&self.scopes);
        scopes.retain(|(_, scope)| scope.strong_count() > 0);
        scopes.iter().find(|(owner, _)| *owner == running).and_then(|(_, scope)| scope.upgrade()).unwrap_or_else(|| {
            let scope = Arc::default();
            scopes.push((running, Arc::downgrade(&scope)));
            scope
        })
    }

    /// The model, still loaded if its files have not changed since it was last used. They are open
    /// only while it is held.
    pub fn model(&self, location: &Location, id: &ModelId) -> Result<(Arc<Model>, Hold)> {
        let kept = self.forget(id).filter(|model| model.is_current(&location.store));
        let (model, hold) = match kept.and_then(|model| Some((model.stored.hold().ok()?, model))) {
            Some((hold, model)) => (model, hold),
            None => Model::open(&location.store, id).map(|(model, hold)| (Arc::new(model), hold))?,
        };
        let mut models = lock(&self.models);
        while models.len() >= KEPT_MODELS
            || models.iter().map(|model| model.manifest().bytes()).sum::<u64>() > KEPT_BYTES
        {
            models.remove(0);
        }
        models.push(Arc::clone(&model));
        Ok((model, hold))
    }

    pub fn forget(&self, id: &ModelId) -> Option<Arc<Model>> {
        lock(&self.models).extract_if(.., |model| model.manifest().id == *id).next()
    }
}
