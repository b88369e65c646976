//! The declaration of a SQL function.

use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};

use super::call::{Call, Signature};
use super::rows::{Grid, Rows};
use crate::error::Result;
use crate::options::Opt;

/// A SQL function.
pub struct Function {
    pub name: &'static str,
    /// The required arguments. `opts` may follow them if there are `options`.
    pub arguments: &'static [&'static str],
    pub options: &'static [&'static [&'static Opt]],
    pub access: Access,
    pub body: Body,
}

/// What a database's own schema may do with a function.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Depends on its arguments alone, so even an index may use it.
    Pure,
    /// Only reads models, so any view may use it, even where the schema is not trusted.
    Lookup,
    /// Reveals paths or can take long, so a view may use it only where the schema is trusted.
    Trusted,
    /// Writes, or runs SQL text, so only top-level SQL may use it.
    Direct,
}

impl Access {
    pub(super) fn flags(self) -> FunctionFlags {
        let access = match self {
            Self::Pure => FunctionFlags::SQLITE_INNOCUOUS | FunctionFlags::SQLITE_DETERMINISTIC,
            Self::Lookup => FunctionFlags::SQLITE_INNOCUOUS,
            Self::Trusted => FunctionFlags::empty(),
            Self::Direct => FunctionFlags::SQLITE_DIRECTONLY,
        };
        FunctionFlags::SQLITE_UTF8 | access
    }
}

/// An aggregate of one argument.
#[derive(Clone, Copy)]
pub struct Fold {
    pub step: fn(&mut Totals, ValueRef) -> Result<()>,
    pub finish: fn(Totals) -> Result<Value>,
}

/// Running sums, and the count of what went into them.
#[derive(Default)]
pub struct Totals {
    pub sums: Vec<f64>,
    pub count: u64,
}

#[derive(Clone, Copy)]
pub enum Body {
    Scalar(fn(&Call) -> Result<Value>),
    Aggregate(Fold),
    Table(&'static [&'static str], TableBody),
}

#[derive(Clone, Copy)]
pub enum TableBody {
    /// Computed once for a statement. A join on its first column is a look-up.
    Whole(fn(&Call) -> Result<Grid>),
    /// Computed for each row of a join.
    PerRow(fn(&Call) -> Result<Grid>),
    Stream(fn(&Call) -> Result<Box<dyn Rows>>),
    /// A stream that narrows itself to [`Call::wanted_keys`].
    Keyed(fn(&Call) -> Result<Box<dyn Rows>>),
}

impl Function {
    /// Fixed arities let another extension have a function of the same name.
    pub(super) fn arities(&self) -> std::ops::RangeInclusive<usize> {
        self.arguments.len()..=self.arguments.len() + usize::from(!self.options.is_empty())
    }

    pub(super) fn signature(&self) -> Signature {
        Signature {
            name: self.name,
            arguments: self.arguments,
            options: self.options,
        }
    }
}
