//! The marks of an import that went wrong, which would otherwise give a quietly different graph.

use std::collections::HashMap;

use rusqlite::types::ValueRef;
use walkvec_format::Key;

use super::columns::same_name;
use super::scan::{Field, Scanned};
use crate::error::{Error, Result, bail, error, quoted};

/// Enough for the headers of many files laid end to end.
const MAX_SUSPECTS: usize = 10_000;

/// The key that a usable row has in `fields[at]`, as a row of its space.
fn key_at(fields: &[Field], scanned: &Scanned, usable: usize, at: usize) -> u32 {
    let space = fields[at].space;
    let count = |fields: &[Field]| fields.iter().filter(|field| field.space == space).count();
    scanned.spaces[space].rows[usable * count(fields) + count(&fields[..at])]
}

pub fn header_as_row(row: usize, values: impl Iterator<Item = String>) -> Error {
    let values = values.collect::<Vec<_>>().join(", ");
    error!(
        "row {row} ({values}) looks like a header that was imported as data; \
         delete it, or import with `.import --skip 1`"
    )
}

/// Watches for a header among the rows.
pub struct Headers<'a> {
    fields: &'a [Field<'a>],
    /// The names that each field's column could have had in a header.
    names: Vec<Vec<&'a str>>,
    /// Usable rows that hold such a name in every field.
    suspects: Vec<usize>,
    /// A first row of words above nothing but numbers is a header, whatever the words are.
    words_only_at_top: bool,
}

impl<'a> Headers<'a> {
    pub fn new(fields: &'a [Field], columns: &'a [String]) -> Self {
        // Columns named a and b may well hold the nodes a and b.
        let names_of = |field: &Field| {
            field
                .meaning
                .usual_names
                .iter()
                .copied()
                .chain(Some(&*columns[field.column]).filter(|name| name.len() > 1))
                .collect()
        };
        Self { fields, names: fields.iter().map(names_of).collect(), suspects: Vec::new(), words_only_at_top: false }
    }

    #[inline]
    pub fn is_header(&self, values: &[ValueRef]) -> bool {
        values.iter().zip(&self.names).all(|(value, names)| {
            let ValueRef::Text(text) = value else { return false };
            // This runs for every row, so most values are turned away by their first byte.
            let first = text.first().filter(|first| first.is_ascii_alphanumeric());
            names.iter().any(|name| {
                first.is_none_or(|first| name.as_bytes()[0].eq_ignore_ascii_case(first))
                    && text.len() <= name.len() + 8
                    && same_name(&String::from_utf8_lossy(text), name)
            })
        })
    }

    #[inline]
    pub fn observe(&mut self, usable: usize, values: &[ValueRef]) {
        let is_word =
            |value: &ValueRef| matches!(value, ValueRef::Text(text) if matches!(Key::text(text), Key::Text(_)));
        if usable == 0 {
            self.words_only_at_top = values.len() > 1 && values.iter().all(is_word);
        } else if self.words_only_at_top {
            self.words_only_at_top = !values.iter().any(is_word);
        }
        if self.is_header(values) && self.suspects.len() < MAX_SUSPECTS {
            self.suspects.push(usable);
        }
    }

    pub fn check(&self, scanned: &Scanned) -> Result<()> {
        let fields = 0..self.fields.len();
        let key = |usable: usize, at: usize| (self.fields[at].space, key_at(self.fields, scanned, usable, at));
        // Nodes may be called "source" and "target", but then other rows use them too.
        let is_alone = |&suspect: &usize| {
            let keys: Vec<_> = fields.clone().map(|at| key(suspect, at)).collect();
            let mut others = (0..scanned.usable).filter(|usable| self.suspects.binary_search(usable).is_err());
            self.fields.len() > 1 && !others.any(|usable| fields.clone().any(|at| keys.contains(&key(usable, at))))
        };
        let header = Some(0)
            .filter(|_| self.words_only_at_top && scanned.usable > 2)
            .or_else(|| self.suspects.first().copied().filter(is_alone));
        let Some(header) = header else { return Ok(()) };
        let values = fields
            .map(|at| key(header, at))
            .map(|(space, row)| quoted(&scanned.spaces[space].keys.get(row as usize).to_string()));
        Err(header_as_row(scanned.row_number(header), values))
    }
}

/// A file without a header gives its first row to the column names.
pub fn check_header_is_no_row(fields: &[Field], columns: &[String], scanned: &Scanned) -> Result<()> {
    let is_number = |field: &Field| matches!(Key::text(columns[field.column].trim().as_bytes()), Key::Integer(_));
    let is_key = |field: &Field| {
        let name = &columns[field.column];
        name.len() > 1
            && scanned.spaces[field.space]
                .keys
                .search(Key::text(format!("{}{name}", field.prefix).as_bytes()))
                .is_some()
    };
    if fields.iter().all(is_number) || 2 * fields.iter().filter(|field| is_key(field)).count() >= fields.len() {
        let names: Vec<_> = fields.iter().map(|field| quoted(&columns[field.column])).collect();
        let options: Vec<_> = fields.iter().map(|field| format!("`{}`", field.meaning.option.name)).collect();
        bail!(
            "the column names {} look like a row of data, as if a file without a header was imported; \
             create the table first and import into it, or confirm the columns with the options {}",
            names.join(", "),
            options.join(", ")
        );
    }
    Ok(())
}

/// What a key would be without its outer spaces, or without the `.0` that pandas gives an integer.
fn plain_form(text: &str) -> &str {
    let trimmed = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    trimmed.strip_suffix(".0").filter(|whole| matches!(Key::text(whole.as_bytes()), Key::Integer(_))).unwrap_or(trimmed)
}

/// Refuses two keys that are most likely one, and one key that is most likely two.
pub fn check_keys(fields: &[Field], scanned: &Scanned) -> Result<()> {
    for (at, field) in fields.iter().enumerate() {
        let space = &scanned.spaces[field.space];
        let per_row = space.rows.len() / scanned.usable.max(1);
        let first_row = |key: usize| {
            scanned.row_number(space.rows.iter().position(|&row| row as usize == key).unwrap_or(0) / per_row)
        };
        let shown = |key: usize| quoted(&space.keys.get(key).to_string());
        let earlier = fields[..at].iter().position(|earlier| earlier.space == field.space);

        if let Some(earlier) = earlier.filter(|&earlier| fields[earlier].prefix != field.prefix) {
            let mut in_earlier = vec![false; space.keys.len()];
            (0..scanned.usable).for_each(|usable| in_earlier[key_at(fields, scanned, usable, earlier) as usize] = true);
            if let Some(key) = (0..scanned.usable)
                .map(|usable| key_at(fields, scanned, usable, at) as usize)
                .find(|&key| in_earlier[key])
            {
                bail!(
                    "row {}: with the prefixes, {} is the key of two different ids; \
                     give each side a prefix that the other does not start with",
                    first_row(key),
                    shown(key)
                );
            }
        } else if earlier.is_some() {
            continue;
        }

        let mut untidy = HashMap::new();
        for key in space.keys.integer_count()..space.keys.len() {
            let Key::Text(text) = space.keys.get(key) else { break };
            let Some(id) = str::from_utf8(text)
                .ok()
                .and_then(|text| text.strip_prefix(field.prefix))
                .filter(|&id| plain_form(id) != id)
            else {
                continue;
            };
            let plain = format!("{}{}", field.prefix, plain_form(id));
            if let Some(twin) = space.keys.search(Key::text(plain.as_bytes())).or_else(|| untidy.insert(plain, key)) {
                let (difference, mend) = if id.ends_with(".0") {
                    ("a final .0", "cast the columns to INTEGER")
                } else {
                    ("outer spaces", "use trim() on the columns")
                };
                bail!(
                    "the keys {} (row {}) and {} (row {}) differ only by {difference}; {mend}",
                    shown(key),
                    first_row(key),
                    shown(twin),
                    first_row(twin)
                );
            }
        }
    }
    Ok(())
}
