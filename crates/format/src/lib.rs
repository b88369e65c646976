#![doc = include_str!("../README.md")]

mod checked_file;
mod error;
mod export;
mod identity;
mod keys;
mod manifest;
mod model;
mod names;
mod privacy;
mod publish;
mod read;
mod staging;
mod store;
mod write;

pub use error::{Cancelled, Error, Result, never_cancelled};
pub use export::ExportFormat;
pub use identity::{Identity, InputDigest, ModelId};
pub use keys::{Key, KeyType, Keys, Strings};
pub use manifest::{FORMAT_VERSION, FileSum, Manifest, Part};
pub use model::{EdgeRows, Hold, Model};
pub use names::check_name;
pub use privacy::Privacy;
pub use publish::{Draft, Links};
pub use read::VectorFile;
pub use store::Store;
pub use write::{VectorSource, Vectors};

#[cfg(target_endian = "big")]
compile_error!("model ids hash numbers as they lie in memory, which must be little-endian");
