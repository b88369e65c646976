//! The path of every training function: read, hash, find or train, and publish.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::types::Value;
use walkvec_engine::matrix::Matrix;
use walkvec_engine::{Base, Watch};
use walkvec_format::{
    Draft, Hold, Identity, InputDigest, KeyType, Keys, Links, ModelId, Store, VectorSource, Vectors, check_name,
};

use crate::call::Call;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::model::{Model, Table};
use crate::options::catalog::{BASE, DIM, FREEZE, KEEP, LOSS, NAME, NORM};
use crate::options::{Options, Role};
use crate::session::Session;
use crate::source::settle_prefixes;
use crate::stores::Location;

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
    base_hold: Cell<Option<Hold>>,
    method: &'a Method,
    store: Store,
    /// The model's name in that store.
    name: Option<String>,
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

/// The store that the model goes to, and its name there.
fn destination(session: &Session, options: &Options) -> Result<(Location, Option<String>)> {
    let Some(name) = options.text(&NAME) else { return Ok((session.stores.main(&session.host)?, None)) };
    let (location, name) = session.stores.destination(&session.host, name)?;
    Ok((location, Some(name.to_owned())))
}

/// The stores are asked afresh, so that a second training in a statement sees the name that the first moved.
fn open_base(session: &Session, options: &Options) -> Result<Option<(Arc<Model>, Hold)>> {
    let Some(reference) = options.text(&BASE) else { return Ok(None) };
    if Some(reference) != options.text(&NAME) {
        let (location, id) = session.stores.resolve(&session.host, reference)?;
        return session.model(&location, &id).map(Some);
    }
    let (location, name) = session.stores.destination(&session.host, reference)?;
    match location.store.resolve(name).map_err(Error::from).and_then(|id| session.model(&location, &id)) {
        // The first night of a nightly refresh.
        Err(Error::Format(walkvec_format::Error::UnknownModel { .. })) => Ok(None),
        base => base.map(Some),
    }
}

/// Calls `train` once for a statement and its arguments, unless the statement drops or renames its model meanwhile.
pub fn train_once(call: &Call, train: impl Fn() -> Result<ModelId>) -> Result<Value> {
    let mut is_fresh = false;
    let id = call.once(call.arguments, || train().inspect(|_| is_fresh = true))?;
    let still_stands = || -> Result<bool> {
        let (Location { store, .. }, name) = destination(call.session, &call.options()?)?;
        Ok(store.contains(&id) && name.is_none_or(|name| store.resolve(&name).is_ok_and(|named| named == *id)))
    };
    Ok(Value::Text(if is_fresh || still_stands()? { id.to_string() } else { train()?.to_string() }))
}

impl<'a> Training<'a> {
    /// Checks all that can be checked before the source is read.
    pub fn begin(call: &Call<'a>, method: &'a Method) -> Result<Self> {
        let (mut options, job) = call.start()?;
        let (location, name) = destination(call.session, &options)?;
        let store = call.writable_store(&location)?;
        if let Some(name) = &name {
            check_name(name)?;
            store.names()?;
        } else if options.given(&KEEP).is_some() {
            bail!("the option `keep` needs a `name`, whose models it counts");
        }
        let (base, base_hold) = open_base(call.session, &options)?.unzip();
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
        settle_prefixes(&mut options)?;
        Ok(Self { job, options, base, base_hold: Cell::new(base_hold), method, store, name })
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
    ) -> Result<ModelId> {
        let id = self.find_or_train(describe, train)?;
        // `keep` may drop the base.
        self.base_hold.take();
        if let Some(name) = self.name.as_ref().filter(|_| self.options.given(&KEEP).is_some()) {
            let (store, keep) = (&self.store, self.options.size(&KEEP));
            self.job.run(|watch| Ok(store.prune(name, keep, &|| watch.is_cancelled())?))?;
        }
        Ok(id)
    }

    fn find_or_train(
        &self,
        describe: impl FnOnce(&mut InputDigest) -> Result<()> + Send,
        train: impl FnOnce(Publisher) -> Result<()>,
    ) -> Result<ModelId> {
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
        let (store, name) = (&self.store, self.name.as_deref());
        let candidates = self
            .base
            .iter()
            .map(|base| &base.manifest().identity)
            .filter(|base| is_up_to_date(base, &identity))
            .chain([&identity]);
        for id in candidates.map(Identity::id) {
            if self.job.run(|watch| adopt(store, &id, name, watch))? {
                return Ok(id);
            }
        }

        store.check_writable()?;
        let id = identity.id();
        let space = self.base.as_ref().map(|base| base.manifest().space.clone());
        train(Publisher { store, name, identity, space, columns: self.options.with_role(Role::Column) })?;
        Ok(id)
    }
}

/// Whether a base already is what `wanted` would make of it. A frozen base is not, if its old
/// vectors are now to move, and neither is one that an earlier revision moved.
fn is_up_to_date(base: &Identity, wanted: &Identity) -> bool {
    let settings = |identity: &Identity| identity.options.clone().into_iter().filter(|(name, _)| name != FREEZE.name);
    let thaws = base.options.contains_key(FREEZE.name) && !wanted.options.contains_key(FREEZE.name);
    let is_outdated = base.revision != wanted.revision && !wanted.options.contains_key(FREEZE.name);
    base.input == wanted.input && settings(base).eq(settings(wanted)) && !thaws && !is_outdated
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
