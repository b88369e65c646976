//! Table-valued functions, as eponymous virtual tables.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ffi::{CStr, CString, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rusqlite::types::{Value, ValueRef};
use rusqlite::vtab::{
    Context, Filters, IndexInfo, Module, VTab, VTabConfig, VTabConnection, VTabCursor,
};
use rusqlite::{Connection, ffi};

use super::call::Call;
use super::function::{Access, Function, TableBody};
use super::plan::{Layout, Plan};
use super::rows::{Caller, Grid, Rows};
use super::scope::{Scope, Shared};
use crate::error::{Result, bail, guard};
use crate::sqlite::equality::equal_key;
use crate::sqlite::in_list;
use crate::sqlite::value::owned;

/// Guesses at the rows of a top-k function and of any other, for the planner.
const FEW_ROWS: i64 = 10;
const MANY_ROWS: i64 = 100_000;

#[derive(Clone)]
struct Definition {
    shared: Arc<Shared>,
    function: &'static Function,
    columns: &'static [&'static str],
    body: TableBody,
}

pub fn register(
    connection: &Connection,
    shared: &Arc<Shared>,
    function: &'static Function,
    columns: &'static [&'static str],
    body: TableBody,
) -> rusqlite::Result<()> {
    const MODULE: Module<FunctionTable> = Module::eponymous_only_module();
    connection.create_module(
        function.name,
        &MODULE,
        Some(Definition {
            shared: Arc::clone(shared),
            function,
            columns,
            body,
        }),
    )
}

#[repr(C)]
struct FunctionTable {
    base: ffi::sqlite3_vtab,
    definition: Definition,
}

// SAFETY: `FunctionTable` is `repr(C)` and starts with `sqlite3_vtab`.
unsafe impl<'vtab> VTab<'vtab> for FunctionTable {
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
            let arguments = function
                .arguments
                .iter()
                .chain(&["opts"])
                .take(*function.arities().end());
            let columns: Vec<_> = definition
                .columns
                .iter()
                .map(|name| format!("\"{name}\""))
                .chain(arguments.map(|name| format!("arg_{name} HIDDEN")))
                .collect();
            let schema = CString::new(format!("CREATE TABLE x({})", columns.join(", ")))
                .expect("names hold no NUL");
            Ok((
                Cow::Owned(schema),
                Self {
                    base: ffi::sqlite3_vtab::default(),
                    definition,
                },
            ))
        })
    }

    fn best_index(&self, info: &mut IndexInfo) -> rusqlite::Result<bool> {
        let Definition {
            function,
            columns,
            body,
            ..
        } = self.definition;
        let layout = Layout {
            visible_columns: columns.len(),
            required_arguments: function.arguments.len(),
            all_arguments: *function.arities().end(),
            is_keyed: matches!(body, TableBody::Whole(_) | TableBody::Keyed(_)),
            rows: if matches!(body, TableBody::PerRow(_)) {
                FEW_ROWS
            } else {
                MANY_ROWS
            },
        };
        guard(function.name, || Ok(layout.plan(info)))
    }

    fn open(&'vtab mut self) -> rusqlite::Result<Cursor> {
        let definition = self.definition.clone();
        // A correlated subquery opens its next cursor before it closes the last, so taking the
        // scope here keeps that alive.
        // SAFETY: SQLite is calling xOpen, on the connection that the module was registered with.
        let host = unsafe { definition.shared.handle.enter() };
        let scope = guard(definition.function.name, || {
            Ok(definition.shared.scope(&host))
        })?;
        Ok(Cursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            definition,
            scope,
            arguments: Vec::new(),
            first_rowid: OnceCell::new(),
            grid: None,
            rows: None,
            row: 0,
        })
    }
}

#[repr(C)]
struct Cursor {
    base: ffi::sqlite3_vtab_cursor,
    definition: Definition,
    scope: Arc<Scope>,
    arguments: Vec<Value>,
    first_rowid: OnceCell<i64>,
    /// The result for `arguments`, kept for when the planner restarts the function.
    grid: Option<Arc<Grid>>,
    /// Absent at the end.
    rows: Option<Box<dyn Rows>>,
    row: i64,
}

impl Cursor {
    fn start(&mut self, arguments: &[ValueRef], wanted_keys: Option<&[ValueRef]>) -> Result<()> {
        let Definition {
            ref shared,
            function,
            body,
            ..
        } = self.definition;
        if arguments.len() < function.arguments.len() {
            bail!("it takes the arguments ({})", function.arguments.join(", "));
        }
        if !self
            .arguments
            .iter()
            .map(ValueRef::from)
            .eq(arguments.iter().copied())
        {
            self.arguments = arguments.iter().map(|&argument| owned(argument)).collect();
            self.first_rowid.take();
            self.grid = None;
        }
        // SAFETY: only xFilter calls this.
        let host = &unsafe { shared.handle.enter() };
        let call = Call {
            signature: function.signature(),
            host,
            shared,
            scope: &|| Ok(Arc::clone(&self.scope)),
            arguments,
            wanted_keys,
        };
        let grid = match (body, self.grid.take()) {
            (TableBody::Stream(stream) | TableBody::Keyed(stream), _) => {
                self.rows = Some(stream(&call)?);
                return Ok(());
            }
            (_, Some(grid)) => grid,
            (TableBody::Whole(compute), None) => call.once(arguments, || compute(&call))?,
            (TableBody::PerRow(compute), None) => Arc::new(compute(&call)?),
        };
        self.rows = Some(Arc::clone(&grid).rows(wanted_keys));
        self.grid = Some(grid);
        Ok(())
    }
}

// SAFETY: `Cursor` is `repr(C)` and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for Cursor {
    fn filter(&mut self, plan: c_int, _: Option<&str>, filters: &Filters) -> rusqlite::Result<()> {
        self.rows = None;
        self.row = 0;
        let plan = Plan::from_number(plan);
        guard(self.definition.function.name, || {
            let values: Vec<ValueRef> = filters.iter().collect();
            let (arguments, key) = values.split_at(plan.arguments);
            if plan.has_list {
                let list = in_list::values(filters, plan.arguments)?;
                return self.start(
                    arguments,
                    Some(&list.iter().map(ValueRef::from).collect::<Vec<_>>()),
                );
            }
            self.start(arguments, (!key.is_empty()).then_some(key))
        })?;
        self.next()
    }

    #[inline(always)]
    fn next(&mut self) -> rusqlite::Result<()> {
        self.row += 1;
        let shared = &self.definition.shared;
        let caller = Caller {
            // SAFETY: SQLite is calling xNext, or xFilter.
            host: &unsafe { shared.handle.enter() },
            session: &shared.session,
        };
        if let Some(rows) = &mut self.rows
            && !guard(self.definition.function.name, || rows.advance(caller))?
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
            Ok(match (
                &self.rows,
                (column as usize).checked_sub(self.definition.columns.len()),
            ) {
                (Some(rows), None) => context.set_result(&rows.cell(column as usize)),
                (_, argument) => {
                    context.set_result(&argument.and_then(|argument| self.arguments.get(argument)))
                }
            }?)
        })
    }

    /// SQLite removes the repeats among the arms of an OR by this. The arms may have other arguments, and
    /// other cursors, so the rows for each set of arguments are numbered from its hash.
    fn rowid(&self) -> rusqlite::Result<i64> {
        let first = self.first_rowid.get_or_init(|| hash_of(&self.arguments));
        let position = self.rows.as_ref().and_then(|rows| rows.position());
        Ok(first.wrapping_add(position.map_or(self.row - 1, |position| position as i64)))
    }
}

/// Equal for arguments that SQL finds equal.
fn hash_of(arguments: &[Value]) -> i64 {
    let mut hasher = DefaultHasher::new();
    for argument in arguments.iter().map(ValueRef::from) {
        match (argument, equal_key(argument)) {
            (ValueRef::Real(real), None) => real.to_bits().hash(&mut hasher),
            (_, key) => (matches!(argument, ValueRef::Text(_)), key).hash(&mut hasher),
        }
    }
    hasher.finish() as i64
}
