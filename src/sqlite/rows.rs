//! What table-valued functions return.

use std::sync::{Arc, OnceLock};

use rusqlite::types::{Value, ValueRef};
use walkvec_format::Key;

use crate::error::Result;
use crate::session::Session;
use crate::value::key_of;

/// Rows that are made as they are read.
pub trait Rows {
    /// Moves to the next row, the first on the first call. False at the end.
    fn advance(&mut self, session: &Session) -> Result<bool>;

    fn cell(&self, column: usize) -> Value;

    /// The row's place in the whole result, where rows can be looked up. SQLite removes the repeats
    /// among the arms of an OR by it.
    fn position(&self) -> Option<usize> {
        None
    }
}

/// A finished result.
pub struct Grid {
    rows: usize,
    cell: Box<dyn Fn(usize, usize) -> Value + Send + Sync>,
    /// The first column's values in key order, each with its row.
    index: OnceLock<Vec<(Value, usize)>>,
}

impl Grid {
    /// `cell(row, column)` gives each value.
    pub fn new(rows: usize, cell: impl Fn(usize, usize) -> Value + Send + Sync + 'static) -> Self {
        Self { rows, cell: Box::new(cell), index: OnceLock::new() }
    }

    pub fn of<const COLUMNS: usize>(rows: Vec<[Value; COLUMNS]>) -> Self {
        Self::new(rows.len(), move |row, column| rows[row][column].clone())
    }

    pub fn empty() -> Self {
        Self::of::<0>(Vec::new())
    }

    /// Every row, or those whose first column is `wanted`.
    pub(super) fn rows(self: Arc<Self>, wanted: Option<ValueRef>) -> Box<dyn Rows> {
        fn key(entry: &(Value, usize)) -> Option<Key<'_>> {
            key_of((&entry.0).into())
        }
        let Some(wanted) = wanted.map(key_of) else {
            return Box::new(GridRows { rest: 0..self.rows, grid: self, row: 0, indexed: false });
        };
        let index = self.index.get_or_init(|| {
            let mut index: Vec<_> = (0..self.rows).map(|row| ((self.cell)(row, 0), row)).collect();
            index.sort_by(|a, b| key(a).cmp(&key(b)));
            index
        });
        let rest =
            index.partition_point(|entry| key(entry) < wanted)..index.partition_point(|entry| key(entry) <= wanted);
        Box::new(GridRows { rest, grid: self, row: 0, indexed: true })
    }
}

struct GridRows {
    grid: Arc<Grid>,
    /// Rows, or places in the index.
    rest: std::ops::Range<usize>,
    indexed: bool,
    row: usize,
}

impl Rows for GridRows {
    fn advance(&mut self, _: &Session) -> Result<bool> {
        let Some(next) = self.rest.next() else { return Ok(false) };
        self.row = self.grid.index.get().filter(|_| self.indexed).map_or(next, |index| index[next].1);
        Ok(true)
    }

    fn cell(&self, column: usize) -> Value {
        (self.grid.cell)(self.row, column)
    }

    fn position(&self) -> Option<usize> {
        Some(self.row)
    }
}
