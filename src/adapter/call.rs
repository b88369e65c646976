//! One call of a SQL function, as the function's body sees it.

use std::sync::Arc;

use rusqlite::types::ValueRef;
use walkvec_format::{Key, KeyType, Keys, Store};

use super::scope::{Scope, Shared};
use crate::error::{Error, Result, error};
use crate::model::{LoadedModel, ModelCache};
use crate::options::{Opt, Options};
use crate::runtime::{Found, Job, Limits, Location, Session};
use crate::source::Input;
use crate::sqlite::Host;
use crate::sqlite::value::{asked_key, describe};

/// What a call needs to know of its function's declaration.
pub struct Signature {
    pub name: &'static str,
    pub arguments: &'static [&'static str],
    pub options: &'static [&'static [&'static Opt]],
}

pub struct Call<'a> {
    pub(super) signature: Signature,
    pub host: &'a Host,
    pub(super) shared: &'a Shared,
    pub(super) scope: &'a dyn Fn() -> Result<Arc<Scope>>,
    pub arguments: &'a [ValueRef<'a>],
    /// The values that the statement compares the first column with, if the planner passed them.
    pub wanted_keys: Option<&'a [ValueRef<'a>]>,
}

impl<'a> Call<'a> {
    pub fn session(&self) -> &'a Session {
        &self.shared.session
    }

    pub fn models(&self) -> &'a ModelCache {
        &self.shared.models
    }

    fn wrong(&self, at: usize, wanted: &str) -> Error {
        error!(
            "the argument `{}` must be {wanted}, not {}",
            self.signature.arguments[at],
            describe(self.arguments[at])
        )
    }

    pub fn text(&self, at: usize) -> Result<&'a str> {
        self.arguments[at]
            .as_str()
            .map_err(|_| self.wrong(at, "text"))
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
        Ok(self
            .key(at, keys.key_type())?
            .and_then(|key| keys.find(key))
            .map(|row| row as u32))
    }

    /// The `opts` argument, which is NULL when it was left out.
    pub fn raw_options(&self) -> ValueRef<'a> {
        self.arguments
            .get(self.signature.arguments.len())
            .copied()
            .unwrap_or(ValueRef::Null)
    }

    pub fn options(&self) -> Result<Options> {
        Options::parse(self.signature.options, self.raw_options())
    }

    /// The options, and a job that keeps to their limits.
    pub fn start(&self) -> Result<(Options, Job<'a>)> {
        let options = self.options()?;
        let job = self.job_within(Limits::new(&options, self.session().is_sealed()));
        Ok((options, job))
    }

    /// A job with the default limits.
    pub fn job(&self) -> Job<'a> {
        self.job_within(Limits::default())
    }

    pub fn job_within(&self, limits: Limits) -> Job<'a> {
        Job::new(self.host, self.session(), self.signature.name, limits)
    }

    #[inline]
    pub fn model(&self, at: usize) -> Result<Arc<LoadedModel>> {
        let ValueRef::Text(reference) = self.arguments[at] else {
            return Err(self.wrong(at, "a model's name or id, as text"));
        };
        (self.scope)()?.pins.model(reference, || {
            let found = self.locate(at)?;
            self.models().open(&found.location.store, &found.id)
        })
    }

    /// Where the model of an argument is, without opening it.
    pub fn locate(&self, at: usize) -> Result<Found> {
        let reference = self.text(at)?;
        (self.scope)()?.pins.meaning(reference, || {
            self.session().stores.resolve(self.host, reference)
        })
    }

    /// The location's store, if this call may change it.
    pub fn writable_store(&self, location: &Location) -> Result<Store> {
        (self.scope)()?.pins.prepare_for_change();
        self.session().writable_store(self.host, location)
    }

    /// Computes a result once for this statement, function and `key`.
    pub fn once<T: Send + Sync + 'static>(
        &self,
        key: &[ValueRef],
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        (self.scope)()?.memo.once(self.signature.name, key, compute)
    }

    /// As [`Self::once`] for a large result, of which the statement keeps the latest `most` alone.
    pub fn latest<K, T>(
        &self,
        most: usize,
        key: K,
        compute: impl FnOnce(&K) -> Result<T>,
    ) -> Result<Arc<T>>
    where
        K: PartialEq + Send + Sync + 'static,
        T: Send + Sync + 'static,
    {
        (self.scope)()?.memo.latest(most, key, compute)
    }

    /// Reads `sources`, unless the statement has just read them in the same way.
    pub fn read<I: Input>(
        &self,
        job: &Job,
        sources: &[&str],
        reading: I::Reading,
    ) -> Result<Arc<I>> {
        let texts: Vec<String> = sources.iter().map(|&text| text.to_owned()).collect();
        self.latest(1, (texts, reading), |(_, reading)| {
            I::read(job, sources, reading)
        })
    }
}
