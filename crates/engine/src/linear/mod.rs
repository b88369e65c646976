//! Linear algebra on tall matrices, whose rows are nodes. No result depends on the threads.

pub(crate) mod basis;
pub(crate) mod factorise;
pub(crate) mod passes;
pub(crate) mod rotation;
mod sparse;
pub(crate) mod tall;

pub use sparse::Sparse;

#[cfg(test)]
mod tests;
