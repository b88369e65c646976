//! Matrix products over rows of 16-bit integers, four rows at a time.
//!
//! They multiply twice as many numbers in an instruction as floats do. Their sums are exact, so the
//! vector width cannot change a bit.

mod combine;
mod products;
mod sums;

pub use combine::Combiner;
pub use products::{PAIRS, all_products, symmetric};
pub use sums::{GROUP, Group, LIMIT, Weights};
