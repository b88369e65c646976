//! From the text that names a source or key set to the query that reads it.

use rusqlite::types::ValueRef;

use crate::error::{Result, bail, quoted};
use crate::sqlite::tokens::{quote_name, quote_text, starts_as_query};
use crate::sqlite::{Host, Query};

pub struct NamedTable {
    pub schema: String,
    pub name: String,
    pub is_virtual: bool,
}

impl NamedTable {
    pub fn select(&self) -> String {
        format!(
            "SELECT * FROM {}.{}",
            quote_name(&self.schema),
            quote_name(&self.name)
        )
    }
}

/// An identifier without the quotes that SQL would allow around it.
fn unquote(text: &str) -> String {
    let inside = |open: char, close: char| {
        Some(
            text.strip_prefix(open)?
                .strip_suffix(close)?
                .replace(&format!("{close}{close}"), &close.to_string()),
        )
    };
    inside('"', '"')
        .or_else(|| inside('`', '`'))
        .or_else(|| inside('[', ']'))
        .unwrap_or_else(|| text.to_owned())
}

/// The table or view that `text` names: as it stands, else without quotes, else as `schema.name`.
pub fn find_table(host: &Host, text: &str) -> Result<Option<NamedTable>> {
    if text.contains('\0') {
        return Ok(None);
    }
    // As in SQL, a temporary table hides any other.
    let mut schemas = host.schemas()?;
    schemas.sort_by_key(|schema| schema != "temp");
    let trimmed = text.trim();
    let unqualified = [text.to_owned(), unquote(trimmed)]
        .into_iter()
        .map(|name| (None, name));
    let qualified = trimmed
        .match_indices('.')
        .take(8)
        .map(|(dot, _)| (Some(unquote(&trimmed[..dot])), unquote(&trimmed[dot + 1..])));
    for (wanted, name) in unqualified.chain(qualified) {
        for schema in schemas.iter().filter(|schema| {
            wanted
                .as_ref()
                .is_none_or(|wanted| wanted.eq_ignore_ascii_case(schema))
        }) {
            let sql = format!(
                "SELECT type = 'table' AND rootpage = 0 FROM {}.sqlite_master \
                 WHERE type IN ('table', 'view') AND name = {} COLLATE NOCASE",
                quote_name(schema),
                quote_text(&name)
            );
            let mut found = Query::prepare(host, &sql)?;
            if found.step()? {
                let is_virtual = found.value(0) == ValueRef::Integer(1);
                return Ok(Some(NamedTable {
                    schema: schema.clone(),
                    name,
                    is_virtual,
                }));
            }
        }
    }
    Ok(None)
}

/// `text` as a subquery, in which only a SELECT is grammatical.
pub fn select_from_query(text: &str) -> Result<String> {
    let query = text.trim_end_matches(|letter: char| letter == ';' || letter.is_whitespace());
    if !starts_as_query(query) {
        bail!(
            "no such table or view: {}; a source is the name of one, or one SELECT or WITH query",
            quoted(text)
        );
    }
    Ok(format!("SELECT * FROM (\n{query}\n)"))
}
