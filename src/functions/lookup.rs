//! ```sql
//! SELECT model_vector('people', 42);
//! SELECT u.name, v.embedding FROM model_vectors('people') AS v JOIN users AS u ON u.id = v.key;
//! ```

use std::ops::Range;
use std::sync::Arc;

use rusqlite::types::Value;

use crate::call::Call;
use crate::error::Result;
use crate::model::{Model, Table};
use crate::options::catalog::*;
use crate::selection::Prefix;
use crate::session::Session;
use crate::sqlite::{Access, Body, Function, Rows, TableBody};
use crate::value::{key_of, vector_value};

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
        options: &[&[&PREFIX, &PART]],
        access: Access::Lookup,
        body: Body::Table(&["key", "embedding"], TableBody::Keyed(vectors)),
    },
];

fn vector(call: &Call) -> Result<Value> {
    let model = call.model(0)?;
    let Some(key) = call.key(1) else { return Ok(Value::Null) };
    let found = match model.loaded_embeddings() {
        Some(table) => table.keys.find(key).map(|row| vector_value(table.vectors.vector(row))),
        None => model.look_up(&call.job(), key)?.map(|(table, row, _)| vector_value(table.vectors.vector(row))),
    };
    Ok(found.unwrap_or(Value::Null))
}

struct Listing {
    model: Arc<Model>,
    prefix: Prefix,
    relations: Option<Table>,
}

fn vectors(call: &Call) -> Result<Box<dyn Rows>> {
    let listing = call.once(call.arguments, || {
        let (model, options) = (call.model(0)?, call.options()?);
        let relations =
            options.choice(&PART, &[false, true]).then(|| model.relations(&call.job()).cloned()).transpose()?;
        let key_type =
            relations.as_ref().map_or(model.stored.embeddings().key_type(), |relations| relations.keys.key_type());
        Ok(Listing {
            prefix: Prefix::new(options.text(&PREFIX).unwrap_or_default(), model.manifest(), key_type),
            model,
            relations,
        })
    })?;
    let mut rows =
        VectorRows { listing: Arc::clone(&listing), groups: 0..0, table: None, first: 0, rest: 0..0, row: 0 };
    let mut buffer = Vec::new();
    let wanted = call.wanted_key.map(|wanted| key_of(wanted).map(|id| listing.prefix.add(id, &mut buffer)));
    match (listing.relations.as_ref().or(listing.model.loaded_embeddings()), wanted) {
        (_, Some(None)) => (),
        (Some(table), Some(Some(key))) => {
            (rows.table, rows.rest) = (Some(table.clone()), table.keys.find(key).map_or(0..0, |row| row..row + 1))
        }
        (Some(table), None) => (rows.table, rows.rest) = (Some(table.clone()), 0..table.keys.len()),
        (None, Some(Some(key))) => {
            if let Some((table, row, first)) = listing.model.look_up(&call.job(), key)? {
                (rows.table, rows.rest, rows.first) = (Some(table), row..row + 1, first);
            }
        }
        (None, None) => rows.groups = 0..listing.model.stored.embeddings().groups().len(),
    }
    Ok(Box::new(rows))
}

struct VectorRows {
    listing: Arc<Listing>,
    /// The row groups still to be read, one at a time.
    groups: Range<usize>,
    table: Option<Table>,
    /// The model's row at which `table` starts.
    first: usize,
    rest: Range<usize>,
    row: usize,
}

impl Rows for VectorRows {
    fn advance(&mut self, session: &Session) -> Result<bool> {
        loop {
            if let Some(row) = self
                .table
                .as_ref()
                .and_then(|table| self.rest.find(|&row| self.listing.prefix.is_on(table.keys.get(row))))
            {
                self.row = row;
                return Ok(true);
            }
            let Some(group) = self.groups.next() else { return Ok(false) };
            session.host.poll()?;
            let file = self.listing.model.stored.embeddings();
            (self.table, self.first, self.rest) =
                (Some(Table::read_group(file, group)?), file.groups()[group].start, 0..file.groups()[group].len());
        }
    }

    fn cell(&self, column: usize) -> Value {
        let table = self.table.as_ref().expect("there is a row");
        if column == 0 {
            self.listing.prefix.strip(table.keys.get(self.row))
        } else {
            vector_value(table.vectors.vector(self.row))
        }
    }

    fn position(&self) -> Option<usize> {
        Some(self.first + self.row)
    }
}
