//! Knowledge-graph embeddings: TransE, RotatE and ComplEx.
//!
//! Each method turns an entity and a relation into a *query* vector, and scores an answer by a
//! [`Pairing`](crate::simd::Pairing) of the two. Training, scoring and ranking all go through that.

mod batch;
mod defaults;
mod evaluate;
mod facts;
mod loss;
mod method;
mod scorer;
mod split;
mod train;

pub use evaluate::{Metrics, ranks};
pub use facts::{Facts, SelfAnswers};
pub use loss::Loss;
pub(crate) use loss::MASKED;
pub use method::{Method, Side};
pub use scorer::Scorer;
pub use split::{Part, split};
pub use train::{Options, Shape, train};

/// The rows of a head, a relation and a tail.
pub type Triple = [u32; 3];

#[cfg(test)]
mod tests;
