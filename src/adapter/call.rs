//! One call of a SQL function, as the function's body sees it.

use std::sync::Arc;

use rusqlite::types::ValueRef;
use walkvec_format::{Key, KeyType, Keys, ModelId, Store};

use crate::error::{Result, error};
use crate::job::{Job, Limits};
use crate::model::Model;
use crate::options::Options;
use crate::scope::Scope;
use crate::session::Session;
use crate::sqlite::Function;
use crate::stores::Location;
use crate::value::{asked_key, describe};

pub struct Call<'a> {
    pub function: &'static Function,
    pub session: &'a Session,
    pub scope: &'a dyn Fn() -> Result<Arc<Scope>>,
    pub arguments: &'a [ValueRef<'a>],
    /// The values that the statement compares the first column with, if the planner passed them.
    pub wanted_keys: Option<&'a [ValueRef<'a>]>,
}

impl<'a> Call<'a> {
    fn wrong(&self, at: usize, wanted: &str) -> crate::error::Error {
        error!("the argument `{}` must be {wanted}, not {}", self.function.arguments[at], describe(self.arguments[at]))
    }

    pub fn text(&self, at: usize) -> Result<&'a str> {
        self.arguments[at].as_str().map_err(|_| self.wrong(at, "text"))
    }

    pub fn number(&self, at: usize) -> Result<f64> {
        match self.arguments[at] {
            ValueRef::Integer(integer) => Ok(integer as f64),
            ValueRef::Real(real) if real.is_finite() => Ok(real),
            _ => Err(self.wrong(at, "a number")),
        }
    }

    /// An argument that is to be looked for among keys of this type.
    #[inline]
    pub fn key(&self, at: usize, key_type: KeyType) -> Result<Option<Key<'a>>> {
        asked_key(self.arguments[at], key_type)
    }

    /// The row that an argument has in `keys`.
    #[inline]
    pub fn row(&self, at: usize, keys: &Keys) -> Result<Option<u32>> {
        Ok(self.key(at, keys.key_type())?.and_then(|key| keys.find(key)).map(|row| row as u32))
    }

    /// The `opts` argument, which is NULL when it was left out.
    pub fn raw_options(&self) -> ValueRef<'a> {
        self.arguments.get(self.function.arguments.len()).copied().unwrap_or(ValueRef::Null)
    }

    pub fn options(&self) -> Result<Options> {
        Options::parse(self.function.options, self.raw_options())
    }

    /// The options, and a job that keeps to their limits.
    pub fn start(&self) -> Result<(Options, Job<'a>)> {
        let options = self.options()?;
        let job = self.job_within(options.limits());
        Ok((options, job))
    }

    /// A job with the default limits.
    pub fn job(&self) -> Job<'a> {
        self.job_within(Limits::default())
    }

    pub fn job_within(&self, limits: Limits) -> Job<'a> {
        Job::new(self.session, self.function.name, limits)
    }

    #[inline]
    pub fn model(&self, at: usize) -> Result<Arc<Model>> {
        let ValueRef::Text(reference) = self.arguments[at] else {
            return Err(self.wrong(at, "a model's name or id, as text"));
        };
        (self.scope)()?.model(self.session, reference)
    }

    /// Where the model of an argument is, without opening it.
    pub fn locate(&self, at: usize) -> Result<(Location, ModelId)> {
        (self.scope)()?.resolve(self.session, self.text(at)?)
    }

    /// The location's store, if this call may change it.
    pub fn writable_store(&self, location: &Location) -> Result<Store> {
        (self.scope)()?.prepare_for_change();
        self.session.writable_store(location)
    }

    /// Computes a result once for this statement, function and `key`.
    pub fn once<T: Send + Sync + 'static>(
        &self,
        key: &[ValueRef],
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        (self.scope)()?.once(self.function.name, key, compute)
    }
}
