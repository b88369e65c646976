#![doc = include_str!("../README.md")]

mod checked_file;
mod derived;
mod draft;
mod error;
mod export;
mod identity;
mod keys;
mod manifest;
mod model;
mod names;
mod part;
mod privacy;
mod publish;
mod read;
mod recipes;
mod staging;
mod store;
mod write;

pub use draft::{Contents, Draft};
pub use error::{Cancelled, Error, Result, never_cancelled};
pub use export::ExportFormat;
pub use identity::{Identity, InputDigest, ModelId};
pub use keys::{Key, KeyType, Keys, Strings};
pub use manifest::{FORMAT_VERSION, FileSum, MANIFEST, Manifest, Recipe};
pub use model::{EdgeRows, Hold, Model};
pub use names::check_name;
pub use part::Part;
pub use privacy::Privacy;
pub use read::VectorFile;
pub use store::Store;
pub use write::{VectorSource, Vectors, WRITE_BYTES};

#[cfg(test)]
mod tests;

#[cfg(target_endian = "big")]
compile_error!("model ids hash numbers as they lie in memory, which must be little-endian");
