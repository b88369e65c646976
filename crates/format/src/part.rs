//! The name of one of a model's tables.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A table's file in a model's folder. A method may add any, but the name is always a plain one:
/// lower-case letters, digits and `_`, then `.parquet`. So no manifest can point outside its folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Part(Cow<'static, str>);

const EXTENSION: &str = ".parquet";

impl Part {
    /// Keys and their vectors. Every model has it.
    pub const EMBEDDINGS: Self = Self(Cow::Borrowed("embeddings.parquet"));
    pub const RELATIONS: Self = Self(Cow::Borrowed("relations.parquet"));
    pub const RECIPROCALS: Self = Self(Cow::Borrowed("reciprocals.parquet"));
    pub const EDGES: Self = Self(Cow::Borrowed("edges.parquet"));
    pub const TRIPLES: Self = Self(Cow::Borrowed("triples.parquet"));

    pub const PATH_RULES: Self = Self(Cow::Borrowed("path_rules.parquet"));
    pub const CONSTANT_RULES: Self = Self(Cow::Borrowed("constant_rules.parquet"));
    pub const SIDES: Self = Self(Cow::Borrowed("sides.parquet"));
    pub const TIMES: Self = Self(Cow::Borrowed("times.parquet"));
    pub const BLEND: Self = Self(Cow::Borrowed("blend.parquet"));

    /// The part whose file is `<name>.parquet`.
    pub fn named(name: &str) -> Result<Self> {
        check_plain(name)?;
        Ok(Self(format!("{name}{EXTENSION}").into()))
    }

    pub fn file_name(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Part {
    type Error = Error;

    fn try_from(file_name: String) -> Result<Self> {
        let name = file_name.strip_suffix(EXTENSION);
        Self::named(
            name.ok_or_else(|| {
                Error::Invalid(format!("{file_name:?} is not a Parquet file's name"))
            })?,
        )
    }
}

/// Refuses a name that would not be safe in a path on every system.
pub(crate) fn check_plain(name: &str) -> Result<()> {
    const MAX_BYTES: usize = 64;
    let is_plain = name
        .bytes()
        .all(|letter| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if is_plain && (1..=MAX_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{name:?} must be 1 to {MAX_BYTES} lower-case letters, digits and underscores"
    )))
}
