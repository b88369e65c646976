//! The path of every training function: read, hash, find or train, and publish.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::types::Value;
use walkvec_engine::matrix::Matrix;
use walkvec_engine::{Base, Watch};
use walkvec_format::{
    Draft, Identity, InputDigest, KeyType, Keys, Links, ModelId, Store, VectorSource, Vectors, check_name,
};

use crate::call::Call;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::model::{Model, Table};
use crate::options::catalog::{BASE, DIM, FREEZE, LOSS, NAME, NORM};
use crate::options::{Options, Role};

/// What publishing holds in memory, beyond the model.
pub const PUBLISH_BYTES: u64 = 16 << 20;

pub struct Method {
    pub name: &'static str,
    /// Raise it with any change that alters the method's output.
    pub revision: u32,
}

pub struct Training<'a> {
    pub job: Job<'a>,
    pub options: Options,
    pub base: Option<Arc<Model>>,
    method: &'a Method,
    store: Store,
}

/// What a model says about itself, beyond its identity.
#[derive(Default)]
pub struct Notes {
    pub stats: BTreeMap<String, serde_json::Value>,
    pub prefixes: BTreeMap<String, KeyType>,
}

impl Notes {
    pub fn counts(counts: &[(&str, usize)]) -> Self {
        Self { stats: counts.iter().map(|&(name, count)| (name.to_owned(), count.into())).collect(), ..Self::default() }
    }

    pub fn with_loss(mut self, loss: f64) -> Self {
        self.stats.insert("loss".into(), loss.into());
        self
    }
}

pub fn vectors<'a>(keys: &'a Keys, matrix: &'a Matrix) -> Vectors<'a> {
    Vectors { keys, values: matrix.values(), dim: matrix.dim(), stride: matrix.width() }
}

/// The hash of an input that `describe` lays out.
pub fn digest(job: &Job, describe: impl FnOnce(&mut InputDigest) -> Result<()> + Send) -> Result<String> {
    job.run(|watch| {
        let cancelled = || watch.is_cancelled();
        let mut digest = InputDigest::new(&cancelled);
        describe(&mut digest)?;
        Ok(digest.finish())
    })
}

/// A base's table, matched with the keys being trained.
pub struct Inheritance {
    vectors: Arc<Matrix>,
    rows: Vec<Option<u32>>,
    frozen: bool,
}

impl Inheritance {
    pub fn base(&self) -> Base<'_> {
        Base { vectors: &self.vectors, rows: &self.rows, frozen: self.frozen }
    }
}

impl<'a> Training<'a> {
    /// Checks all that can be checked before the source is read.
    pub fn begin(call: &Call<'a>, method: &'a Method) -> Result<Self> {
        let (mut options, job) = call.start()?;
        let store = call.session.writable_store()?;
        if let Some(name) = options.text(&NAME) {
            check_name(name)?;
            store.names()?;
        }
        // The store is asked afresh, so that a second evaluation sees the name that the first moved.
        let open = |reference| call.session.model(&store, &store.resolve(reference)?);
        let base = match options.text(&BASE).map(open).transpose() {
            // The first night of a nightly refresh.
            Err(Error::Format(walkvec_format::Error::UnknownModel { .. }))
                if options.text(&BASE) == options.text(&NAME) =>
            {
                None
            }
            base => base?,
        };
        if let Some(base) = &base {
            let manifest = base.manifest();
            if manifest.identity.method != method.name {
                bail!(
                    "the base is a {} model, and this function continues {} models",
                    manifest.identity.method,
                    method.name
                );
            }
            for option in [&DIM, &NORM, &LOSS] {
                if let Some((given, old)) = options
                    .given(option)
                    .zip(manifest.identity.options.get(option.name))
                    .filter(|(given, old)| given != old)
                {
                    bail!("the option `{}` is {given}, and a model must keep its base's {old}", option.name);
                }
            }
            options.inherit(&manifest.identity.options)?;
            options.inherit(&manifest.columns)?;
        } else if options.flag(&FREEZE) && options.text(&BASE).is_none() {
            bail!("the option `freeze` needs a `base` whose vectors to keep");
        }
        Ok(Self { job, options, base, method, store })
    }

    /// Matches a table of the base with `keys`. Keys that left the source are left behind.
    pub fn inherit(&self, table: &Table, keys: &Keys) -> Result<Inheritance> {
        let rows: Vec<_> =
            self.job.run(|_| Ok(keys.iter().map(|key| table.keys.find(key).map(|row| row as u32)).collect()))?;
        if rows.iter().all(Option::is_none) {
            bail!("the source shares no key with the base, so there is nothing to continue; train without `base`");
        }
        Ok(Inheritance { vectors: Arc::clone(&table.vectors), rows, frozen: self.options.flag(&FREEZE) })
    }

    /// The id of the model for this input. Only if none is stored and intact does `train` run. It
    /// must end with [`Publisher::publish`].
    pub fn finish(
        &self,
        describe: impl FnOnce(&mut InputDigest) -> Result<()> + Send,
        train: impl FnOnce(Publisher) -> Result<()>,
    ) -> Result<Value> {
        let mut identity = Identity {
            method: self.method.name.into(),
            revision: self.method.revision,
            input: digest(&self.job, describe)?,
            base: self.base.as_ref().map(|base| base.manifest().id.clone()),
            options: self.options.with_role(Role::Result),
        };
        if !self.options.flag(&FREEZE) || self.base.is_none() {
            identity.options.remove(FREEZE.name);
        }
        let (store, name) = (&self.store, self.options.text(&NAME));
        let candidates = self
            .base
            .iter()
            .map(|base| &base.manifest().identity)
            .filter(|base| is_up_to_date(base, &identity))
            .chain([&identity]);
        for id in candidates.map(Identity::id) {
            if self.job.run(|watch| adopt(store, &id, name, watch))? {
                return Ok(Value::Text(id.to_string()));
            }
        }

        store.check_writable()?;
        let id = identity.id();
        let space = self.base.as_ref().map(|base| base.manifest().space.clone());
        train(Publisher { store, name, identity, space, columns: self.options.with_role(Role::Column) })?;
        Ok(Value::Text(id.to_string()))
    }
}

/// Whether a base already is what `wanted` would make of it. A frozen base is not, if its old
/// vectors are now to move.
fn is_up_to_date(base: &Identity, wanted: &Identity) -> bool {
    let settings = |identity: &Identity| identity.options.clone().into_iter().filter(|(name, _)| name != FREEZE.name);
    let thaws = base.options.contains_key(FREEZE.name) && !wanted.options.contains_key(FREEZE.name);
    base.input == wanted.input && settings(base).eq(settings(wanted)) && !thaws
}

/// Gives `name` to the model `id`, if that is stored and intact.
fn adopt(store: &Store, id: &ModelId, name: Option<&str>, watch: &Watch) -> Result<bool> {
    let cancelled = &|| watch.is_cancelled();
    if !store.is_intact(id, cancelled)? {
        return Ok(false);
    }
    match name.map_or(Ok(()), |name| store.set_name(name, id, cancelled)) {
        // Another process dropped it just now.
        Err(walkvec_format::Error::UnknownModel { .. }) => Ok(false),
        named => Ok(named.map(|()| true)?),
    }
}

pub struct Publisher<'a> {
    store: &'a Store,
    name: Option<&'a str>,
    identity: Identity,
    space: Option<ModelId>,
    columns: BTreeMap<String, serde_json::Value>,
}

impl Publisher<'_> {
    pub fn publish(
        self,
        embeddings: impl VectorSource,
        links: Links,
        Notes { stats, prefixes }: Notes,
        watch: &Watch,
    ) -> Result<()> {
        let Self { store, name, identity, space, columns } = self;
        store.publish(Draft { identity, space, embeddings, links, prefixes, columns, stats }, name, &|| {
            watch.is_cancelled()
        })?;
        Ok(())
    }
}
