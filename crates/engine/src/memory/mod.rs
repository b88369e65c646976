//! Large buffers, and the one budget that those of a call draw on.

mod array;
mod budget;
mod buffer;
mod prefetch;

pub use array::{Array, zeroed};
pub use budget::{Budget, Claim, check_room};
pub use buffer::Buffer;
pub use prefetch::{CACHE_LINE, prefetch, prefetch_item, prefetch_to_write};
