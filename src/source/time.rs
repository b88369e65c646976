//! Times, as numbers that sort as they do.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use rusqlite::types::ValueRef;

use crate::error::{Result, bail, quoted};
use crate::sqlite::value::describe;

/// A number stays as it is, and a date becomes seconds since 1970.
pub fn time_of(value: ValueRef, column: &str) -> Result<f64> {
    let time = match value {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) => Some(real),
        _ => value
            .as_str()
            .ok()
            .map(str::trim)
            .and_then(|text| text.parse().ok().or_else(|| seconds_of(text))),
    };
    match time {
        // Adding zero turns -0 into 0.
        Some(time) if time.is_finite() => Ok(time + 0.0),
        _ => bail!(
            "the time {} in the column {} is neither a number nor a date such as '2024-12-31 23:59:00'; \
             rewrite it, or filter such rows out",
            describe(value),
            quoted(column)
        ),
    }
}

/// ISO 8601, as SQLite's date functions take it. Any other order of day and month would be a guess.
fn seconds_of(text: &str) -> Option<f64> {
    const YEAR_DIGITS: usize = 4;
    text.find('-').filter(|&digits| digits == YEAR_DIGITS)?;
    let text = text.replacen('T', " ", 1);
    let zoned = || DateTime::parse_from_str(&text, "%F %T%.f%#z").map(|time| time.naive_utc());
    let time = NaiveDateTime::parse_from_str(&text, "%F %T%.f")
        .or_else(|_| NaiveDate::parse_from_str(&text, "%F").map(|day| day.and_time(NaiveTime::MIN)))
        .or_else(|_| NaiveDateTime::parse_from_str(&text, "%F %R"))
        .or_else(|_| zoned());
    Some(time.ok()?.and_utc().timestamp_micros() as f64 / 1e6)
}
