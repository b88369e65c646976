//! Anonymous walks (Ivanov and Burnaev, 2018): a walk with each node replaced by the order of its
//! first visit. `length` counts nodes, self-loops are kept, and a dead end repeats its state.

mod distribution;
mod exact;
mod learn;
mod patterns;
mod sample;
mod tally;

pub use distribution::{Distribution, Estimator, MAX_SAMPLES, samples_for};
pub use learn::{DEFAULT_LEARNING_RATE, DEFAULT_SAMPLES, DEFAULT_WINDOW, Learning};
pub use patterns::{MAX_LENGTH, Patterns};

#[cfg(test)]
mod tests;
