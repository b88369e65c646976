//! Where a connection's models are: each of its databases has a store.

use std::io::ErrorKind;
use std::path;
use std::sync::OnceLock;

use tempfile::TempDir;
use walkvec_format::{ModelId, Privacy, Store};

use crate::error::{Result, bail, error, quoted};
use crate::sqlite::Host;

const MAIN: &str = "main";

/// A database, and its store.
#[derive(Clone)]
pub struct Location {
    pub schema: String,
    pub store: Store,
}

/// A model that a reference stands for.
#[derive(Clone)]
pub struct Found {
    pub location: Location,
    pub id: ModelId,
    /// The reference, as that store knows it.
    pub reference: String,
}

#[derive(Default)]
pub struct Stores {
    /// For a main database that has no file.
    temporary: OnceLock<TemporaryStore>,
}

struct TemporaryStore {
    folder: TempDir,
    process: u32,
}

impl TemporaryStore {
    fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder
            .prefix("walkvec-")
            .tempdir()
            .map_err(|cause| error!("cannot make a temporary store: {cause}"))?;
        Ok(Self {
            folder,
            process: std::process::id(),
        })
    }
}

impl Drop for TemporaryStore {
    fn drop(&mut self) {
        // A forked child that closes the connection must leave its parent's models alone.
        self.folder
            .disable_cleanup(self.process != std::process::id());
    }
}

/// The store of a database that has a file, or of any under `WALKVEC_STORE`.
fn lasting_location(host: &Host, schema: &str) -> Result<Option<Location>> {
    let root = match std::env::var_os("WALKVEC_STORE").filter(|folder| !folder.is_empty()) {
        Some(folder) => Some(
            path::absolute(folder)
                .map_err(|cause| error!("WALKVEC_STORE cannot be used: {cause}"))?,
        ),
        None => host
            .database_path(schema)
            .map(|database| database.with_added_extension("walkvec")),
    };
    Ok(root.map(|root| Location {
        schema: schema.to_owned(),
        store: Store::new(root),
    }))
}

impl Stores {
    pub fn main(&self, host: &Host) -> Result<Location> {
        if let Some(location) = lasting_location(host, MAIN)? {
            return Ok(location);
        }
        let temporary = match self.temporary.get() {
            Some(temporary) => temporary,
            None => TemporaryStore::new().map(|made| self.temporary.get_or_init(|| made))?,
        };
        Ok(Location {
            schema: MAIN.to_owned(),
            store: Store::new(temporary.folder.path()),
        })
    }

    /// Main's first.
    fn all(&self, host: &Host) -> Result<Vec<Location>> {
        let mut all = vec![self.main(host)?];
        for schema in host
            .schemas()?
            .iter()
            .filter(|&schema| schema != MAIN && schema != "temp")
        {
            all.extend(lasting_location(host, schema)?);
        }
        Ok(all)
    }

    /// Where a new model of this name goes, and its name there: `aux.club` is `club` in the store of `aux`.
    pub fn destination<'a>(&self, host: &Host, name: &'a str) -> Result<(Location, &'a str)> {
        let all = self.all(host)?;
        let (location, name) = qualified(&all, name).unwrap_or((&all[0], name));
        Ok((location.clone(), name))
    }

    /// The one model that a name, an id or the start of an id stands for, in the first store that has it.
    pub fn resolve(&self, host: &Host, reference: &str) -> Result<Found> {
        let all = self.all(host)?;
        // A name may have a dot of its own, so main's store is always asked for the whole of it.
        let searches = match qualified(&all, reference) {
            Some(search) => vec![search, (&all[0], reference)],
            None => all.iter().map(|location| (location, reference)).collect(),
        };
        let mut found = Vec::new();
        let mut unknown = None;
        for (location, name) in searches {
            match location.store.resolve(name) {
                Err(error @ walkvec_format::Error::UnknownModel { .. }) => {
                    _ = unknown.get_or_insert(error)
                }
                id => found.push((location, name, id?)),
            }
        }
        let Some((location, name, id)) = found.first() else {
            return Err(unknown.expect("a store was asked").into());
        };
        if let Some((rival, rivals_name, _)) = found.iter().find(|other| other.2 != *id) {
            bail!(
                "{} means two different models; say {} or {}",
                quoted(reference),
                quoted(&format!("{}.{name}", location.schema)),
                quoted(&format!("{}.{rivals_name}", rival.schema))
            );
        }
        Ok(Found {
            location: (*location).clone(),
            id: id.clone(),
            reference: (*name).to_owned(),
        })
    }
}

/// The location that a reference starts with, and the rest of it.
fn qualified<'a, 'b>(all: &'a [Location], reference: &'b str) -> Option<(&'a Location, &'b str)> {
    all.iter().find_map(|location| {
        let (schema, rest) = reference.split_at_checked(location.schema.len())?;
        Some((location, rest.strip_prefix('.')?))
            .filter(|_| schema.eq_ignore_ascii_case(&location.schema))
    })
}

impl Location {
    /// The store, set to make nothing more open than the database is.
    pub fn private_store(&self, host: &Host) -> Result<Store> {
        let privacy = match host
            .database_path(&self.schema)
            .map(|path| Privacy::like(&path))
        {
            Some(Err(cause)) if cause.kind() != ErrorKind::NotFound => {
                bail!(
                    "cannot write to the store, since the database's permissions cannot be read: {cause}"
                )
            }
            privacy => privacy.and_then(std::io::Result::ok).unwrap_or_default(),
        };
        Ok(self.store.clone().with_privacy(privacy))
    }
}
