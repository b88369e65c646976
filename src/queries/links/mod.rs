//! The `link_*` functions that make no model.

mod asking;
pub mod backtest;
pub mod edges;
pub mod predict;
pub mod suggest;
