//! What one call runs on: its threads, time and memory, its connection's rights and stores, and its statement's memo.

mod counted_keys;
mod free_memory;
mod job;
mod limits;
mod lock;
mod memo;
mod progress;
mod session;
mod stores;

pub use counted_keys::CountedKeys;
pub use job::Job;
pub use limits::Limits;
pub use lock::lock;
pub use memo::Memo;
pub use session::Session;
pub use stores::{Found, Location};
