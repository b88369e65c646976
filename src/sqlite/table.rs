//! Table-valued functions, as eponymous virtual tables. No other file uses that API.
//!
//! The planner contract: the arguments are hidden columns after the visible ones. A plan needs an
//! equality on each argument that was given, and passes them in order. It may also pass an equality
//! on the first visible column, last, which SQLite checks again. `idx_num` is the argument count.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int};
use std::sync::Arc;

use rusqlite::types::{Value, ValueRef};
use rusqlite::vtab::{
    Context, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConfig, VTabConnection, VTabCursor,
};
use rusqlite::{Connection, ffi};

use super::{Access, Function, Grid, Rows, TableBody};
use crate::call::Call;
use crate::error::{Result, bail, guard};
use crate::scope::Scope;
use crate::session::Session;
use crate::value::owned;

#[derive(Clone)]
struct Definition {
    session: Arc<Session>,
    function: &'static Function,
    columns: &'static [&'static str],
    body: TableBody,
}

pub fn register(
    connection: &Connection,
    session: &Arc<Session>,
    function: &'static Function,
    columns: &'static [&'static str],
    body: TableBody,
) -> rusqlite::Result<()> {
    const MODULE: Module<Table> = Module::eponymous_only_module();
    connection.create_module(
        function.name,
        &MODULE,
        Some(Definition { session: Arc::clone(session), function, columns, body }),
    )
}

#[repr(C)]
struct Table {
    base: ffi::sqlite3_vtab,
    definition: Definition,
}

// SAFETY: `Table` is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl<'vtab> VTab<'vtab> for Table {
    type Aux = Definition;
    type Cursor = Cursor;

    fn connect(
        db: &mut VTabConnection,
        definition: Option<&Definition>,
        _: &[u8],
        _: &[u8],
        _: &[u8],
        _: &[&[u8]],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        guard("walkvec", || {
            let definition = definition.expect("it is registered with one").clone();
            let function = definition.function;
            match function.access {
                Access::Pure | Access::Lookup => db.config(VTabConfig::Innocuous)?,
                Access::Trusted => (),
                Access::Direct => db.config(VTabConfig::DirectOnly)?,
            }
            let arguments = function.arguments.iter().chain(&["opts"]).take(*function.arities().end());
            let columns: Vec<_> = definition
                .columns
                .iter()
                .map(|name| format!("\"{name}\""))
                .chain(arguments.map(|name| format!("arg_{name} HIDDEN")))
                .collect();
            let schema = CString::new(format!("CREATE TABLE x({})", columns.join(", "))).expect("names hold no NUL");
            Ok((Cow::Owned(schema), Self { base: ffi::sqlite3_vtab::default(), definition }))
        })
    }

    fn best_index(&self, info: &mut IndexInfo) -> rusqlite::Result<bool> {
        guard(self.definition.function.name, || self.plan(info))
    }

    fn open(&'vtab mut self) -> rusqlite::Result<Cursor> {
        let definition = self.definition.clone();
        // A correlated subquery opens its next cursor before it closes the last, so taking the
        // scope here keeps that alive.
        let scope = guard(definition.function.name, || Ok(definition.session.scope()))?;
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            definition,
            scope,
            arguments: Vec::new(),
            grid: None,
            rows: None,
            row: 0,
        })
    }
}

impl Table {
    fn plan(&self, info: &mut IndexInfo) -> Result<bool> {
        let Definition { function, columns, body, .. } = self.definition;
        // For each equality on `column`: its position, and whether this plan can have its value.
        let equalities = |column: usize| -> Vec<(usize, bool)> {
            let constraints = info.constraints().enumerate();
            let on_column = constraints.filter(|(_, term)| {
                term.column() == column as c_int && term.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ
            });
            on_column.map(|(position, term)| (position, term.is_usable())).collect()
        };
        let mut passed = Vec::new();
        for terms in (0..*function.arities().end())
            .map(|argument| equalities(columns.len() + argument))
            .take_while(|terms| !terms.is_empty())
        {
            let Some(&(position, _)) = terms.iter().find(|term| term.1) else { return Ok(false) };
            passed.push(position);
        }
        let is_keyed = matches!(body, TableBody::Whole(_) | TableBody::Keyed(_));
        let key = equalities(0).into_iter().find(|&(position, usable)| {
            is_keyed && usable && info.collation(position).is_ok_and(|name| name == "BINARY")
        });

        for (order, &position) in passed.iter().chain(key.as_ref().map(|key| &key.0)).enumerate() {
            let mut usage = info.constraint_usage(position);
            usage.set_argv_index(order as c_int + 1);
            usage.set_omit(order < passed.len());
        }
        info.set_idx_num(passed.len() as c_int);
        // A high cost makes the function the outer loop, unless a join can look its rows up.
        let (cost, rows) = match (key, body) {
            // The planner tries the arms of an OR without the arguments, and must not choose them.
            _ if passed.len() < function.arguments.len() => (1e30, 1 << 40),
            (Some(_), _) => (20.0, 1),
            (None, TableBody::PerRow(_)) => (1e5, 10),
            (None, _) => (1e5, 100_000),
        };
        info.set_estimated_cost(cost);
        info.set_estimated_rows(rows);
        Ok(true)
    }
}

#[repr(C)]
struct Cursor {
    base: ffi::sqlite3_vtab_cursor,
    definition: Definition,
    scope: Arc<Scope>,
    arguments: Vec<Value>,
    /// The result for `arguments`, kept for when the planner restarts the function.
    grid: Option<Arc<Grid>>,
    /// Absent at the end.
    rows: Option<Box<dyn Rows>>,
    row: i64,
}

impl Cursor {
    fn start(&mut self, arguments: &[ValueRef], wanted_key: Option<ValueRef>) -> Result<()> {
        let Definition { ref session, function, body, .. } = self.definition;
        if arguments.len() < function.arguments.len() {
            bail!("it takes the arguments ({})", function.arguments.join(", "));
        }
        if !self.arguments.iter().map(ValueRef::from).eq(arguments.iter().copied()) {
            self.arguments = arguments.iter().map(|&argument| owned(argument)).collect();
            self.grid = None;
        }
        let call = Call { function, session, scope: &|| Ok(Arc::clone(&self.scope)), arguments, wanted_key };
        let grid = match (body, self.grid.take()) {
            (TableBody::Stream(stream) | TableBody::Keyed(stream), _) => {
                self.rows = Some(stream(&call)?);
                return Ok(());
            }
            (_, Some(grid)) => grid,
            (TableBody::Whole(compute), None) => call.once(arguments, || compute(&call))?,
            (TableBody::PerRow(compute), None) => Arc::new(compute(&call)?),
        };
        self.rows = Some(Arc::clone(&grid).rows(wanted_key));
        self.grid = Some(grid);
        Ok(())
    }
}

// SAFETY: `Cursor` is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor {
    fn filter(&mut self, argument_count: c_int, _: Option<&str>, values: &Filters) -> rusqlite::Result<()> {
        (self.rows, self.row) = (None, 0);
        guard(self.definition.function.name, || {
            let values: Vec<ValueRef> = values.iter().collect();
            let (arguments, key) = values.split_at(argument_count as usize);
            self.start(arguments, key.first().copied())
        })?;
        self.next()
    }

    #[inline(always)]
    fn next(&mut self) -> rusqlite::Result<()> {
        self.row += 1;
        if let Some(rows) = &mut self.rows
            && !guard(self.definition.function.name, || rows.advance(&self.definition.session))?
        {
            self.rows = None;
        }
        Ok(())
    }

    fn eof(&self) -> bool {
        self.rows.is_none()
    }

    #[inline(always)]
    fn column(&self, context: &mut Context, column: c_int) -> rusqlite::Result<()> {
        guard(self.definition.function.name, || {
            Ok(match (&self.rows, (column as usize).checked_sub(self.definition.columns.len())) {
                (Some(rows), None) => context.set_result(&rows.cell(column as usize)),
                (_, argument) => context.set_result(&argument.and_then(|argument| self.arguments.get(argument))),
            }?)
        })
    }

    fn rowid(&self) -> rusqlite::Result<i64> {
        Ok(self.rows.as_ref().and_then(|rows| rows.position()).map_or(self.row, |position| position as i64 + 1))
    }
}
