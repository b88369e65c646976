//! The table that an import makes.

use rusqlite::types::Value;
use rusqlite::{Connection, Statement, params_from_iter};

use crate::Result;

/// A column's declared type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    // Each of the first three can hold what those before it can.
    Integer,
    Real,
    Text,
    Numeric,
    Blob,
}

impl Type {
    fn keyword(self) -> &'static str {
        match self {
            Self::Integer => "INTEGER",
            Self::Real => "REAL",
            Self::Text => "TEXT",
            Self::Numeric => "NUMERIC",
            Self::Blob => "BLOB",
        }
    }
}

pub struct NewTable<'a> {
    connection: &'a Connection,
    name: &'a str,
    /// As CREATE TABLE lists them.
    columns: String,
    insert: Option<Statement<'a>>,
    rows: usize,
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A vector, as walkvec's functions take it.
pub fn vector(values: &[f32]) -> Value {
    Value::Blob(bytemuck::cast_slice(values).to_vec())
}

impl<'a> NewTable<'a> {
    pub fn named(connection: &'a Connection, name: &'a str) -> Self {
        Self {
            connection,
            name,
            columns: String::new(),
            insert: None,
            rows: 0,
        }
    }

    pub fn create(&mut self, columns: &[(impl AsRef<str>, Type)]) -> Result<()> {
        let declared = columns
            .iter()
            .map(|(name, kind)| format!("{} {}", quote(name.as_ref()), kind.keyword()));
        self.columns = declared.collect::<Vec<_>>().join(", ");
        let table = quote(self.name);
        self.connection
            .execute(&format!("CREATE TABLE {table} ({})", self.columns), [])
            .map_err(without_the_sql)?;
        let places = vec!["?"; columns.len()].join(", ");
        self.insert = Some(
            self.connection
                .prepare(&format!("INSERT INTO {table} VALUES ({places})"))?,
        );
        Ok(())
    }

    pub fn insert(&mut self, row: impl IntoIterator<Item = Value>) -> Result<()> {
        self.insert
            .as_mut()
            .expect("the table was created")
            .execute(params_from_iter(row))?;
        self.rows += 1;
        Ok(())
    }

    /// Says what was made.
    pub fn finish(self) -> Result<String> {
        if self.rows == 0 {
            return Err("it has no rows".into());
        }
        Ok(format!(
            "imported {} rows into {} ({})",
            self.rows, self.name, self.columns
        ))
    }
}

fn without_the_sql(error: rusqlite::Error) -> crate::Error {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.into(),
        other => other.into(),
    }
}
