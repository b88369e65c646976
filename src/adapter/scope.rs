//! What is kept for a connection, and what for one run of one statement.

use std::sync::{Arc, Mutex, Weak};

use crate::model::{ModelCache, Pins};
use crate::runtime::{Memo, Session, lock};
use crate::sqlite::{Host, HostHandle, Running};

/// What all the functions of one connection share.
pub struct Shared {
    pub handle: HostHandle,
    pub session: Session,
    pub models: ModelCache,
    scopes: Mutex<Vec<(Running, Weak<Scope>)>>,
}

/// The statement's cursors and function calls hold it, so it ends with them.
#[derive(Default)]
pub struct Scope {
    pub memo: Memo,
    pub pins: Pins,
}

impl Shared {
    pub fn new(handle: HostHandle) -> Self {
        Self {
            handle,
            session: Session::default(),
            models: ModelCache::default(),
            scopes: Mutex::default(),
        }
    }

    /// The scope of the statement that is calling.
    pub fn scope(&self, host: &Host) -> Arc<Scope> {
        let running = host.running();
        let mut scopes = lock(&self.scopes);
        scopes.retain(|(_, scope)| scope.strong_count() > 0);
        if let Some(scope) = scopes
            .iter()
            .find(|(owner, _)| *owner == running)
            .and_then(|(_, scope)| scope.upgrade())
        {
            return scope;
        }
        let scope = Arc::default();
        scopes.push((running, Arc::downgrade(&scope)));
        scope
    }
}
