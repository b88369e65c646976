//! Key sets: a JSON array, or the name of an ordinary table or view with one column.
//!
//! A key set is never SQL text, because stored views may call the functions that take one.

use rusqlite::types::ValueRef;
use serde_json::Value;

use super::table::find_table;
use crate::error::{Error, Result, bail, error, quoted};
use crate::options::json;
use crate::runtime::Job;
use crate::sqlite::Query;

/// Far more than a model has keys, and soon reached by a view that never ends.
const MAX_ROWS: u64 = 200_000_000;

/// Calls `visit` with each key of the set that `role` was given, repeats included.
pub fn for_each_key(
    job: &Job,
    role: &str,
    set: &Value,
    visit: impl FnMut(ValueRef) -> Result<()>,
) -> Result<()> {
    let result = match set {
        Value::Array(items) => visit_array(items, visit),
        _ => visit_text(job, set.as_str().unwrap_or_default(), visit),
    };
    result.map_err(|cause| {
        if let Error::Message(message) = cause {
            error!("in the key set `{role}`: {message}")
        } else {
            cause
        }
    })
}

fn visit_array(items: &[Value], mut visit: impl FnMut(ValueRef) -> Result<()>) -> Result<()> {
    for item in items {
        visit(match item {
            Value::Null => ValueRef::Null,
            Value::String(text) => text.as_str().into(),
            Value::Number(number) => match number.as_i64() {
                Some(integer) => ValueRef::Integer(integer),
                None => number.as_f64().map_or(ValueRef::Null, ValueRef::Real),
            },
            other => bail!("{other} is not a key"),
        })?;
    }
    Ok(())
}

fn visit_text(job: &Job, text: &str, mut visit: impl FnMut(ValueRef) -> Result<()>) -> Result<()> {
    let array = text
        .trim_start()
        .starts_with('[')
        .then(|| json::array(text));
    if let Some(Ok(items)) = &array {
        return visit_array(items, visit);
    }
    let table = match (find_table(job.host, text)?, array) {
        (Some(table), _) if !table.is_virtual => table,
        (None, Some(Err(cause))) => bail!("{} is not a JSON array of keys: {cause}", quoted(text)),
        _ => bail!(
            "{} is not an ordinary table or view; a key set is the name of one, or a JSON array, and never SQL text",
            quoted(text)
        ),
    };
    let mut query = Query::prepare(job.host, &table.select())?;
    if let names @ [_, _, ..] = &query.column_names()[..] {
        bail!(
            "{} has the columns {}, and a key set has one; make a view of that one",
            quoted(text),
            names.join(", ")
        );
    }
    job.read(|| {
        for row in 1..=MAX_ROWS {
            if !query.step()? {
                return Ok(());
            }
            visit(query.value(0))?;
            if row % 1024 == 0 {
                job.check()?;
            }
        }
        bail!("it has more than {MAX_ROWS} rows, which is the limit")
    })
}
