//! What an analyst does with vectors, whichever method made them.

pub mod align;
pub mod classify;
pub mod cluster;
mod lbfgs;
pub mod links;
pub mod logistic;
pub mod pca;
mod products;

#[cfg(test)]
mod tests;
