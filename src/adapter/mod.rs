//! How a function of ours is declared, and how SQLite calls it. Panics stop here.

mod aggregate;
mod call;
mod function;
mod plan;
mod register;
mod rows;
mod scalar;
mod scope;
mod table;

pub use call::Call;
pub use function::{Access, Body, Fold, Function, TableBody, Totals};
pub use register::register;
pub use rows::{Caller, Grid, Rows};

#[cfg(test)]
mod tests;
