//! What a table-valued function tells SQLite's planner.
//!
//! The arguments are hidden columns after the visible ones. A plan needs an equality on each argument
//! that was given, and passes their values in order. After them it may pass what the first visible column
//! is compared with: one value, or the list of an IN. That only narrows the rows, and SQLite checks them again.

use std::ffi::c_int;

use rusqlite::vtab::{IndexConstraintOp, IndexInfo};

use crate::sqlite::in_list;

/// A look-up costs about as much as one in an index.
const LOOK_UP: Estimate = Estimate {
    cost: 20.0,
    rows: 1,
};
/// This cost makes the function the outer loop of a join.
const SCAN_COST: f64 = 1e5;
/// The planner also tries a statement's terms in part, as for the arms of an OR. It must not choose a
/// plan that drops an argument, while it has any other.
const LAST_RESORT: Estimate = Estimate {
    cost: 1e30,
    rows: 1 << 40,
};

struct Estimate {
    cost: f64,
    rows: i64,
}

/// A function, as far as planning goes.
pub struct Layout {
    pub visible_columns: usize,
    pub required_arguments: usize,
    pub all_arguments: usize,
    /// Whether it can look rows up by their first column.
    pub is_keyed: bool,
    /// A guess at the rows of one call.
    pub rows: i64,
}

/// What xFilter will be given.
#[derive(Clone, Copy)]
pub struct Plan {
    pub arguments: usize,
    /// Whether the value after the arguments is the list of an IN.
    pub has_list: bool,
}

impl Plan {
    fn number(self) -> c_int {
        2 * self.arguments as c_int + c_int::from(self.has_list)
    }

    pub fn from_number(number: c_int) -> Self {
        Self {
            arguments: number as usize / 2,
            has_list: number % 2 == 1,
        }
    }
}

/// A term that compares a column with `=` or IN.
struct Equality {
    position: usize,
    /// Whether its other side is known at this place in the join.
    is_usable: bool,
}

fn equalities(info: &IndexInfo, column: usize) -> Vec<Equality> {
    let on_column = info.constraints().enumerate().filter(|(_, term)| {
        term.column() == column as c_int
            && term.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ
    });
    on_column
        .map(|(position, term)| Equality {
            position,
            is_usable: term.is_usable(),
        })
        .collect()
}

impl Layout {
    /// Fills in `info`, or returns false if an argument is not known at this place in the join.
    pub fn plan(&self, info: &mut IndexInfo) -> bool {
        let Some(arguments) = self.argument_terms(info) else {
            return false;
        };
        let key = self.key_term(info);
        for (order, &position) in arguments.iter().chain(&key).enumerate() {
            let mut usage = info.constraint_usage(position);
            usage.set_argv_index(order as c_int + 1);
            usage.set_omit(order < arguments.len());
        }
        let has_list = key.is_some_and(|position| in_list::claim(info, position));
        info.set_idx_num(
            Plan {
                arguments: arguments.len(),
                has_list,
            }
            .number(),
        );

        let estimate = match key {
            _ if self.drops_an_argument(info, arguments.len()) => LAST_RESORT,
            Some(_) => LOOK_UP,
            None => Estimate {
                cost: SCAN_COST,
                rows: self.rows,
            },
        };
        info.set_estimated_cost(estimate.cost);
        info.set_estimated_rows(estimate.rows);
        true
    }

    fn argument_terms(&self, info: &IndexInfo) -> Option<Vec<usize>> {
        let by_argument = (0..self.all_arguments)
            .map(|argument| equalities(info, self.visible_columns + argument));
        let given = by_argument.take_while(|terms| !terms.is_empty());
        given
            .map(|terms| Some(terms.iter().find(|term| term.is_usable)?.position))
            .collect()
    }

    fn key_term(&self, info: &IndexInfo) -> Option<usize> {
        let compares_bytes =
            |position: &usize| info.collation(*position).is_ok_and(|name| name == "BINARY");
        let usable = equalities(info, 0)
            .into_iter()
            .filter(|term| self.is_keyed && term.is_usable);
        usable.map(|term| term.position).find(compares_bytes)
    }

    /// Whether the plan lacks an argument that the function needs, or that the statement mentions.
    fn drops_an_argument(&self, info: &IndexInfo, passed: usize) -> bool {
        let is_mentioned =
            |argument: usize| info.col_used() >> (self.visible_columns + argument) & 1 == 1;
        passed < self.required_arguments || (passed..self.all_arguments).any(is_mentioned)
    }
}
