//! What an analyst does with vectors, whichever method made them.

pub mod align;
mod calibration;
pub mod classifier;
pub mod classify;
pub mod cluster;
pub mod labels;
mod lbfgs;
pub mod logistic;
pub mod pca;

#[cfg(test)]
mod tests;
