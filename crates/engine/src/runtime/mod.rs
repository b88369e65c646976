//! What all work needs: errors, cancelling, seeded randomness, and ways to share it among threads.

pub(crate) mod error;
pub mod random;
pub(crate) mod share;
pub mod sort;
pub(crate) mod team;
pub(crate) mod watch;
