//! The path of every training function: read, hash, find or train, and publish.

use rusqlite::types::Value;
use walkvec_engine::Watch;
use walkvec_engine::memory::Claim;
use walkvec_format::{Draft, Identity, ModelId, Recipe, Store, WRITE_BYTES, check_name};

use super::base::BaseModel;
use super::learned::Learned;
use super::method::Method;
use crate::adapter::Call;
use crate::error::{Result, bail};
use crate::options::Options;
use crate::options::catalog::{FREEZE, KEEP, NAME};
use crate::runtime::{Job, Location};
use crate::source::Input;

/// Trains once for a statement and its arguments, unless the statement drops or renames the model meanwhile.
pub fn train_once<M: Method>(call: &Call) -> Result<Value> {
    let mut is_fresh = false;
    let id = call.once(call.arguments, || {
        train::<M>(call).inspect(|_| is_fresh = true)
    })?;
    if is_fresh || still_stands(call, &id)? {
        return Ok(Value::Text(id.to_string()));
    }
    Ok(Value::Text(train::<M>(call)?.to_string()))
}

fn still_stands(call: &Call, id: &ModelId) -> Result<bool> {
    let (Location { store, .. }, name) = locate_destination(call, &call.options()?)?;
    Ok(store.contains(id)
        && name.is_none_or(|name| store.resolve(&name).is_ok_and(|named| named == *id)))
}

fn train<M: Method>(call: &Call) -> Result<ModelId> {
    let (mut options, job) = call.start()?;
    // All that can be checked without the input is checked before it is read.
    let destination = Destination::open(call, &options)?;
    let base = BaseModel::open(call, &options)?;
    if let Some(base) = &base {
        base.pass_on(M::NAME, M::KEPT_FROM_BASE.unwrap_or_default(), &mut options)?;
    }
    let reading = M::Input::reading(&mut options)?;
    let method = M::configure(&mut options)?;

    let sources: Vec<_> = (0..=M::Input::MORE_SOURCES.len())
        .map(|at| call.text(at))
        .collect::<Result<_>>()?;
    let input = call.read::<M::Input>(&job, &sources, reading)?;
    for (option, value) in method.derived(&input) {
        options.derive(option, value);
    }

    let order = Order::new::<M>(&options, input.digest(&job)?, base);
    let id = match order.adopt_stored(&job, &destination)? {
        Some(id) => id,
        None => order.train(&job, &destination, &method, &input)?,
    };
    // This lets go of the base, which `keep` may drop.
    drop(order);
    destination.prune(&job)?;
    Ok(id)
}

/// The model that a call asks for.
struct Order {
    identity: Identity,
    recipe: Recipe,
    base: Option<BaseModel>,
    frozen: bool,
}

impl Order {
    fn new<M: Method>(options: &Options, input: String, base: Option<BaseModel>) -> Self {
        let frozen = options.flag(&FREEZE) && base.is_some();
        let mut settings = options.affecting_result();
        if !frozen {
            settings.remove(FREEZE.name);
        }
        let identity = Identity {
            method: M::NAME.into(),
            revision: M::REVISION,
            input,
            base: base.as_ref().map(|base| base.manifest().id.clone()),
            options: settings,
        };
        Self {
            identity,
            recipe: options.recipe(),
            base,
            frozen,
        }
    }

    /// Takes the base if it is up to date, or else this very model, if that is stored and intact.
    fn adopt_stored(&self, job: &Job, destination: &Destination) -> Result<Option<ModelId>> {
        let base = self
            .base
            .iter()
            .filter(|base| base.is_up_to_date(&self.identity));
        for id in base
            .map(|base| base.manifest().id.clone())
            .chain([self.identity.id()])
        {
            if job.run(|watch| destination.adopt(&id, &self.recipe, watch))? {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    fn train<M: Method>(
        &self,
        job: &Job,
        destination: &Destination,
        method: &M,
        input: &M::Input,
    ) -> Result<ModelId> {
        destination.store.check_writable()?;
        let base = self
            .base
            .as_ref()
            .map(|base| base.load(job, self.frozen))
            .transpose()?;
        let space = self.base.as_ref().map(|base| base.manifest().space.clone());
        job.run(|watch| {
            // Claimed now, so that no training ends in a refusal to write it.
            let _writing = Claim::new(WRITE_BYTES)?;
            let Learned {
                tables,
                stats,
                prefixes,
            } = method.train(input, base.as_ref(), watch)?;
            let draft = Draft {
                identity: self.identity.clone(),
                space,
                tables,
                prefixes,
                recipe: self.recipe.clone(),
                stats,
            };
            destination.publish(draft, watch)
        })
    }
}

/// The store that the model goes to, and its name there.
struct Destination {
    store: Store,
    name: Option<String>,
    /// How many of the name's models stay.
    keep: Option<u64>,
}

fn locate_destination(call: &Call, options: &Options) -> Result<(Location, Option<String>)> {
    let stores = &call.session().stores;
    let Some(name) = options.text(&NAME) else {
        return Ok((stores.main(call.host)?, None));
    };
    let (location, name) = stores.destination(call.host, name)?;
    Ok((location, Some(name.to_owned())))
}

impl Destination {
    fn open(call: &Call, options: &Options) -> Result<Self> {
        let (location, name) = locate_destination(call, options)?;
        let store = call.writable_store(&location)?;
        let keep = options.given_integer(&KEEP);
        if let Some(name) = &name {
            check_name(name)?;
            store.names()?;
        } else if keep.is_some() {
            bail!("the option `keep` needs a `name`, whose models it counts");
        }
        Ok(Self { store, name, keep })
    }

    /// Makes the model `id` this call's own. False if it is not stored and intact.
    fn adopt(&self, id: &ModelId, recipe: &Recipe, watch: &Watch) -> Result<bool> {
        let cancelled = &|| watch.is_cancelled();
        if !self.store.is_intact(id, cancelled)? {
            return Ok(false);
        }
        let name = self.name.as_deref();
        // A store that cannot be written still answers a call that changes no name.
        let recorded = match self.store.check_writable() {
            Ok(()) => self.store.record_recipe(id, name, recipe, cancelled),
            Err(_) => Ok(()),
        };
        match recorded
            .and_then(|()| name.map_or(Ok(()), |name| self.store.set_name(name, id, cancelled)))
        {
            // Another process dropped it just now.
            Err(walkvec_format::Error::UnknownModel { .. }) => Ok(false),
            named => Ok(named.map(|()| true)?),
        }
    }

    fn publish(&self, draft: Draft, watch: &Watch) -> Result<ModelId> {
        let cancelled = &|| watch.is_cancelled();
        let name = self.name.as_deref();
        let recipe = draft.recipe.clone();
        let id = self.store.publish(draft, name, cancelled)?;
        // Another process may have published the same model first, from other columns, and may even have dropped it.
        match self.store.record_recipe(&id, name, &recipe, cancelled) {
            Ok(()) | Err(walkvec_format::Error::UnknownModel { .. }) => Ok(id),
            Err(error) => Err(error.into()),
        }
    }

    fn prune(&self, job: &Job) -> Result<()> {
        if let Some((name, keep)) = self.name.as_ref().zip(self.keep) {
            job.run(|watch| {
                Ok(self
                    .store
                    .prune(name, keep as usize, &|| watch.is_cancelled())?)
            })?;
        }
        Ok(())
    }
}
