//! SIMD kernels: one source, compiled for each instruction set and chosen at run time.
//!
//! Every kernel gives the same bits everywhere. A sum along a row always uses eight lanes and one
//! fixed tree; elsewhere a lane is an output of its own, so the vector width cannot matter.
//! Multiply-add is either always fused or never, and nothing is approximated by the hardware.

mod combine;
mod coordinate;
mod dispatch;
pub mod fixed;
mod gather;
pub mod math;
mod pair_gradient;
mod pairs;
mod rows;
mod view;

pub use combine::{Weights, add_combinations, set_combinations};
pub use coordinate::Coordinate;
pub(crate) use dispatch::{for_width, vectorized};
pub use dispatch::{level, reset_float_mode};
pub use gather::{Term, add_terms};
pub use pair_gradient::add_pair_gradient;
pub(crate) use pairs::for_pairing;
pub use pairs::{Pairing, dot, pair_sum, pair_sums};
pub use rows::{add_scaled, length, normalize, scale};
pub use view::{BLOCK, View};

#[cfg(test)]
mod tests;
