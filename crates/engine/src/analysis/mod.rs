pub mod classify;
mod lbfgs;
pub mod logistic;
mod products;
