//! Gradient descent in rounds, which every trained method shares.

pub mod adagrad;
mod chains;
pub mod gradients;
pub mod loss;
pub mod rounds;
pub mod trained;

#[cfg(test)]
mod tests;
