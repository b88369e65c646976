//! ```sql
//! SELECT model_vector('people', 42);
//! SELECT u.name, v.embedding FROM model_vectors('people') AS v JOIN users AS u ON u.id = v.key;
//! ```

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rusqlite::types::{Value, ValueRef};
use walkvec_format::{Key, Keys};

use crate::adapter::{Access, Body, Call, Caller, Function, Rows, TableBody};
use crate::error::Result;
use crate::model::{KeyedVectors, LoadedModel, Prefix, Stretch};
use crate::options::catalog::PREFIX;
use crate::options::{Choice, Role, choice};
use crate::sqlite::equality::{Spellings, equal_key, number_of};
use crate::sqlite::value::vector_value;

#[derive(Clone, Copy)]
enum Listed {
    Embeddings,
    Relations,
}

const PART: Choice<Listed> = choice!("part", Role::Other, ["embeddings" => Listed::Embeddings, "relations" => Listed::Relations]);

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "model_vector",
        arguments: &["model", "key"],
        options: &[],
        access: Access::Lookup,
        body: Body::Scalar(vector),
    },
    Function {
        name: "model_vectors",
        arguments: &["model"],
        options: &[&[&PREFIX, &PART.option]],
        access: Access::Lookup,
        body: Body::Table(&["key", "embedding"], TableBody::Keyed(vectors)),
    },
];

fn vector(call: &Call) -> Result<Value> {
    let model = call.model(0)?;
    let Some(key) = call.key(1, model.stored.embeddings().key_type())? else {
        return Ok(Value::Null);
    };
    let found = match model.loaded_embeddings() {
        Some(table) => table
            .keys
            .find(key)
            .map(|row| vector_value(table.vectors.vector(row))),
        None => model
            .look_up(&call.job(), key)?
            .map(|found| vector_value(found.table.vectors.vector(found.rows.start))),
    };
    Ok(found.unwrap_or(Value::Null))
}

fn vectors(call: &Call) -> Result<Box<dyn Rows>> {
    let listing = call.once(call.arguments, || Listing::new(call))?;
    let (stretches, groups) = match (call.wanted_keys, listing.loaded_table()) {
        (Some(wanted), _) => (listing.look_up_all(call, wanted)?, 0..0),
        (None, Some(table)) => (vec![Stretch::whole(table.clone(), 0)], 0..0),
        (None, None) => (
            Vec::new(),
            0..listing.model.stored.embeddings().groups().len(),
        ),
    };
    Ok(Box::new(VectorRows {
        listing,
        stretches: stretches.into_iter(),
        groups,
        current: None,
        row: 0,
    }))
}

/// What the calls with the same arguments share.
struct Listing {
    model: Arc<LoadedModel>,
    prefix: Prefix,
    /// Present if they are what is listed.
    relations: Option<KeyedVectors>,
    spellings: OnceLock<Spellings>,
}

impl Listing {
    fn new(call: &Call) -> Result<Self> {
        let model = call.model(0)?;
        let options = call.options()?;
        let relations = match options.choice(&PART) {
            Listed::Embeddings => None,
            Listed::Relations => Some(model.relations(&call.job())?.clone()),
        };
        let key_type = relations
            .as_ref()
            .map_or(model.stored.embeddings().key_type(), |table| {
                table.keys.key_type()
            });
        let prefix = Prefix::new(
            options.text(&PREFIX).unwrap_or_default(),
            model.manifest(),
            key_type,
        );
        let listing = Self {
            model,
            prefix,
            relations,
            spellings: OnceLock::new(),
        };
        if !listing.prefix.is_known_from(listing.model.manifest()) {
            listing.prefix.check_is_on_some(listing.keys(call)?)?;
        }
        Ok(listing)
    }

    fn loaded_table(&self) -> Option<&KeyedVectors> {
        self.relations.as_ref().or(self.model.loaded_embeddings())
    }

    fn keys(&self, call: &Call) -> Result<&Keys> {
        match self.loaded_table() {
            Some(table) => Ok(&table.keys),
            None => Ok(self.model.keys(&call.job())?),
        }
    }

    /// The rows, in order, whose ids may equal one of `wanted`.
    fn look_up_all(&self, call: &Call, wanted: &[ValueRef]) -> Result<Vec<Stretch>> {
        let mut found = Vec::new();
        let mut buffer = Vec::new();
        for &value in wanted {
            if let Some(id) = equal_key(value) {
                found.extend(self.look_up(call, self.prefix.add(id, &mut buffer))?);
            }
            if let Some(number) =
                number_of(value).filter(|_| !self.prefix.has_only_integers(self.model.manifest()))
            {
                for row in self.spellings(call)?.rows_near(number) {
                    found.extend(self.look_up(call, self.keys(call)?.get(row))?);
                }
            }
        }
        found.sort_unstable_by_key(Stretch::position);
        found.dedup_by_key(|stretch| stretch.position());
        Ok(found)
    }

    fn look_up(&self, call: &Call, key: Key) -> Result<Option<Stretch>> {
        match self.loaded_table() {
            Some(table) => Ok(table.find(key)),
            None => self.model.look_up(&call.job(), key),
        }
    }

    fn spellings(&self, call: &Call) -> Result<&Spellings> {
        if let Some(spellings) = self.spellings.get() {
            return Ok(spellings);
        }
        let keys = self
            .keys(call)?
            .iter()
            .enumerate()
            .filter(|&(_, key)| self.prefix.is_on(key));
        let ids = keys.map(|(row, key)| (row, self.prefix.strip(key)));
        Ok(self.spellings.get_or_init(|| Spellings::among(ids)))
    }
}

struct VectorRows {
    listing: Arc<Listing>,
    stretches: std::vec::IntoIter<Stretch>,
    /// The row groups that follow the stretches, each read when its turn comes.
    groups: Range<usize>,
    current: Option<Stretch>,
    row: usize,
}

impl VectorRows {
    fn next_stretch(&mut self, caller: Caller) -> Result<Option<Stretch>> {
        if let Some(stretch) = self.stretches.next() {
            return Ok(Some(stretch));
        }
        let Some(group) = self.groups.next() else {
            return Ok(None);
        };
        caller.host.poll()?;
        let file = self.listing.model.stored.embeddings();
        Ok(Some(Stretch::whole(
            KeyedVectors::read_group(file, group)?,
            file.groups()[group].start,
        )))
    }
}

impl Rows for VectorRows {
    fn advance(&mut self, caller: Caller) -> Result<bool> {
        loop {
            if let Some(Stretch { table, rows, .. }) = &mut self.current
                && let Some(row) = rows.find(|&row| self.listing.prefix.is_on(table.keys.get(row)))
            {
                self.row = row;
                return Ok(true);
            }
            self.current = self.next_stretch(caller)?;
            if self.current.is_none() {
                return Ok(false);
            }
        }
    }

    fn cell(&self, column: usize) -> Value {
        let table = &self.current.as_ref().expect("there is a row").table;
        if column == 0 {
            self.listing.prefix.strip(table.keys.get(self.row))
        } else {
            vector_value(table.vectors.vector(self.row))
        }
    }

    fn position(&self) -> Option<usize> {
        Some(self.current.as_ref()?.first + self.row)
    }
}
