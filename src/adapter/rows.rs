//! What table-valued functions return.

use std::sync::{Arc, OnceLock};

use rusqlite::types::{Value, ValueRef};
use walkvec_format::Key;

use crate::error::Result;
use crate::runtime::Session;
use crate::sqlite::Host;
use crate::sqlite::equality::{Spellings, equal_key, number_of};

/// The connection that is asking for a row.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub host: &'a Host,
    pub session: &'a Session,
}

/// Rows that are made as they are read.
pub trait Rows {
    /// Moves to the next row, the first on the first call. False at the end.
    fn advance(&mut self, caller: Caller) -> Result<bool>;

    fn cell(&self, column: usize) -> Value;

    /// The row's place in the whole result, where rows can be looked up.
    fn position(&self) -> Option<usize> {
        None
    }
}

/// A finished result.
pub struct Grid {
    rows: usize,
    cell: Box<dyn Fn(usize, usize) -> Value + Send + Sync>,
    index: OnceLock<Index>,
}

/// Finds rows by their first column.
struct Index {
    /// Each value with its row, in key order.
    entries: Vec<(Value, usize)>,
    spellings: Spellings,
}

fn key_in(entry: &(Value, usize)) -> Option<Key<'_>> {
    equal_key((&entry.0).into())
}

impl Index {
    fn new(grid: &Grid) -> Self {
        let mut entries: Vec<_> = (0..grid.rows)
            .map(|row| ((grid.cell)(row, 0), row))
            .collect();
        entries.sort_by(|a, b| key_in(a).cmp(&key_in(b)));
        let spellings = Spellings::among(entries.iter().map(|(key, row)| (*row, key)));
        Self { entries, spellings }
    }

    fn rows_that_may_equal(&self, value: ValueRef) -> impl Iterator<Item = usize> {
        let key = equal_key(value);
        let first = self.entries.partition_point(|entry| key_in(entry) < key);
        let same = self.entries[first..]
            .iter()
            .take_while(move |entry| key_in(entry) == key);
        let spelled = number_of(value)
            .into_iter()
            .flat_map(|number| self.spellings.rows_near(number));
        same.map(|entry| entry.1).chain(spelled)
    }
}

impl Grid {
    /// `cell(row, column)` gives each value.
    pub fn new(rows: usize, cell: impl Fn(usize, usize) -> Value + Send + Sync + 'static) -> Self {
        Self {
            rows,
            cell: Box::new(cell),
            index: OnceLock::new(),
        }
    }

    pub fn of<const COLUMNS: usize>(rows: Vec<[Value; COLUMNS]>) -> Self {
        Self::new(rows.len(), move |row, column| rows[row][column].clone())
    }

    pub fn empty() -> Self {
        Self::of::<0>(Vec::new())
    }

    /// Every row, or those whose first column may equal one of `wanted`.
    pub(super) fn rows(self: Arc<Self>, wanted: Option<&[ValueRef]>) -> Box<dyn Rows> {
        let Some(wanted) = wanted else {
            return Box::new(GridRows {
                rest: 0..self.rows,
                grid: self,
                row: 0,
            });
        };
        let index = self.index.get_or_init(|| Index::new(&self));
        let mut found: Vec<usize> = wanted
            .iter()
            .flat_map(|&value| index.rows_that_may_equal(value))
            .collect();
        found.sort_unstable();
        found.dedup();
        Box::new(GridRows {
            rest: found.into_iter(),
            grid: self,
            row: 0,
        })
    }
}

struct GridRows<I> {
    grid: Arc<Grid>,
    rest: I,
    row: usize,
}

impl<I: Iterator<Item = usize>> Rows for GridRows<I> {
    fn advance(&mut self, _: Caller) -> Result<bool> {
        Ok(self.rest.next().map(|row| self.row = row).is_some())
    }

    fn cell(&self, column: usize) -> Value {
        (self.grid.cell)(self.row, column)
    }

    fn position(&self) -> Option<usize> {
        Some(self.row)
    }
}
