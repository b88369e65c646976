//! What walkvec asks of SQLite: nested queries, values, and the connection's state. It knows no function of ours.

pub mod equality;
mod host;
pub mod in_list;
mod progress_handler;
mod query;
mod schema_guard;
mod state;
pub mod tokens;
pub mod value;

pub use host::{Host, HostHandle};
pub use query::{Origin, Query};
pub use state::Running;
