//! The top-k scan, exact, for one query or many.

mod lengths;
mod scan;
mod sketch;

pub use lengths::Lengths;
pub use scan::{Hit, Search, best_of};
pub use sketch::Sketch;

#[cfg(test)]
mod tests;
