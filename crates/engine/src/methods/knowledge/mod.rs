//! Knowledge-graph embeddings. A way to score triples is one type with the trait [`Scoring`].

mod batch;
mod complex;
mod evaluate;
mod facts;
mod layout;
mod rotate;
mod scorer;
mod scoring;
mod settings;
mod split;
mod train;
mod transe;
mod triple;

pub use complex::ComplEx;
pub(crate) use evaluate::{Ask, ranks_by};
pub use evaluate::{Metrics, ranks};
pub use facts::{Facts, SelfAnswers};
pub use layout::Layout;
pub use rotate::RotatE;
pub use scorer::Scorer;
pub use scoring::{Advice, Scoring, USUAL_DIM};
pub use settings::{KnowledgeSettings, default_epochs};
pub use split::{Part, split};
pub use train::{Tables, train};
pub use transe::{Norm, TransE};
pub use triple::{Shape, Side, Triple};

pub use crate::training::loss::Loss;

#[cfg(test)]
mod tests;
