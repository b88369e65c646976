//! Ranking the links that a graph lacks.
//!
//! A question is a *basket*: the links that a node has, or that a newcomer brings. Short paths, vectors
//! and popularity each name some candidates, and a blend of all their signals ranks them. A score is
//! about the logarithm of the chance that the basket's next link goes to the candidate.

mod backtest;
mod basket;
mod explain;
mod known;
mod lessons;
mod network;
pub mod operators;
mod pairs;
mod paths;
mod probe;
mod recommender;
mod signals;
mod spectrum;
mod split;
mod tally;
mod train;

pub use backtest::{Figures, Ranker, backtest, questions};
pub use basket::Basket;
pub use explain::{Reason, explain};
pub use known::Links;
pub use network::Network;
pub use pairs::Calibration;
pub use probe::Affinity;
pub use recommender::{Filter, Recommender};
pub use split::{deal_folds, hold_out};
pub use train::{LinkModel, LinkTrainer};

#[cfg(test)]
mod tests;
