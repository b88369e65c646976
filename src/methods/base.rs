//! The model that a refresh continues.

use std::sync::Arc;

use walkvec_engine::Base;
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::Tables;
use walkvec_format::{Hold, Identity, Keys, Manifest, Recipe};

use crate::adapter::Call;
use crate::error::{Error, Result, bail};
use crate::model::{KeyedVectors, LoadedModel};
use crate::options::catalog::{BASE, FREEZE, NAME};
use crate::options::{Opt, Options};
use crate::runtime::{Found, Job};

pub struct BaseModel {
    model: Arc<LoadedModel>,
    recipe: Recipe,
    _hold: Hold,
}

impl BaseModel {
    /// The stores are asked afresh, so that a second training in a statement sees the name that the first moved.
    pub fn open(call: &Call, options: &Options) -> Result<Option<Self>> {
        let stores = &call.session().stores;
        let Some(reference) = options.text(&BASE) else {
            if options.flag(&FREEZE) {
                bail!("the option `freeze` needs a `base` whose vectors to keep");
            }
            return Ok(None);
        };
        if Some(reference) != options.text(&NAME) {
            return Self::at(call, stores.resolve(call.host, reference)?).map(Some);
        }
        let (location, name) = stores.destination(call.host, reference)?;
        let named = location.store.resolve(name).map_err(Error::from);
        match named.and_then(|id| {
            Self::at(
                call,
                Found {
                    location,
                    id,
                    reference: name.to_owned(),
                },
            )
        }) {
            // The first night of a nightly refresh.
            Err(Error::Format(walkvec_format::Error::UnknownModel { .. })) => Ok(None),
            base => base.map(Some),
        }
    }

    fn at(call: &Call, found: Found) -> Result<Self> {
        let store = &found.location.store;
        let (model, hold) = call.models().open(store, &found.id)?;
        let recipe = store
            .recipes(model.manifest(), &found.reference)?
            .swap_remove(0);
        Ok(Self {
            model,
            recipe,
            _hold: hold,
        })
    }

    pub fn manifest(&self) -> &Manifest {
        self.model.manifest()
    }

    /// Fills in the options that were not given. Those that are `kept` may not be given otherwise.
    pub fn pass_on(&self, method: &str, kept: &[&Opt], options: &mut Options) -> Result<()> {
        let identity = &self.manifest().identity;
        if identity.method != method {
            bail!(
                "the base is a {} model, and this function continues {method} models",
                identity.method
            );
        }
        for option in kept {
            if let Some(given) = options.given(option)
                && let Some(old) = identity.options.get(option.name)
                && given != old
            {
                bail!(
                    "the option `{}` is {given}, and a model must keep its base's {old}",
                    option.name
                );
            }
        }
        options.inherit(self.manifest(), &self.recipe)
    }

    /// Whether it already is what `wanted` would make of it. A frozen base is not, if its old
    /// vectors are now to move, and neither is one that an earlier revision moved.
    pub fn is_up_to_date(&self, wanted: &Identity) -> bool {
        let own = &self.manifest().identity;
        let settings = |identity: &Identity| {
            identity
                .options
                .clone()
                .into_iter()
                .filter(|(name, _)| name != FREEZE.name)
        };
        let is_frozen = |identity: &Identity| identity.options.contains_key(FREEZE.name);
        let would_move = !is_frozen(wanted) && (is_frozen(own) || own.revision != wanted.revision);
        own.input == wanted.input && settings(own).eq(settings(wanted)) && !would_move
    }

    pub fn load(&self, job: &Job, frozen: bool) -> Result<BaseVectors> {
        let model = Arc::clone(&self.model);
        let knowledge = model
            .stored
            .relations()
            .map(|_| model.knowledge_tables(job))
            .transpose()?;
        Ok(BaseVectors {
            embeddings: model.embeddings(job)?.clone(),
            knowledge,
            frozen,
            model,
        })
    }
}

pub struct BaseVectors {
    /// For any further parts.
    pub model: Arc<LoadedModel>,
    embeddings: KeyedVectors,
    knowledge: Option<Tables<KeyedVectors>>,
    frozen: bool,
}

impl BaseVectors {
    pub fn embeddings_for(&self, keys: &Keys) -> Result<Inheritance<'_>> {
        self.matched(&self.embeddings, keys)
    }

    pub fn knowledge_for(
        &self,
        entities: &Keys,
        relations: &Keys,
    ) -> Result<Tables<Inheritance<'_>>> {
        let Some(tables) = &self.knowledge else {
            bail!("the base is damaged: it has no relations")
        };
        Ok(Tables {
            entities: self.matched(&tables.entities, entities)?,
            relations: self.matched(&tables.relations, relations)?,
            reciprocals: tables
                .reciprocals
                .as_ref()
                .map(|table| self.matched(table, relations))
                .transpose()?,
        })
    }

    /// Keys that left the source are left behind.
    fn matched<'a>(&self, table: &'a KeyedVectors, keys: &Keys) -> Result<Inheritance<'a>> {
        let rows = Buffer::collect(
            keys.iter()
                .map(|key| table.keys.find(key).map(|row| row as u32)),
        )?;
        if rows.iter().all(Option::is_none) {
            bail!(
                "the source shares no key with the base, so there is nothing to continue; train without `base`"
            );
        }
        Ok(Inheritance {
            table,
            rows,
            frozen: self.frozen,
        })
    }
}

/// A base's table, matched with the keys being trained.
pub struct Inheritance<'a> {
    table: &'a KeyedVectors,
    rows: Buffer<Option<u32>>,
    frozen: bool,
}

impl Inheritance<'_> {
    pub fn base(&self) -> Base<'_> {
        Base {
            vectors: &self.table.vectors,
            rows: &self.rows,
            frozen: self.frozen,
        }
    }
}
