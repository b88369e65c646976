//! The `opts` argument. One declaration of each option drives its validation, the model's id and the manifest.

pub mod catalog;
mod declaration;
pub mod json;
mod values;

pub(crate) use declaration::choice;
pub use declaration::{Choice, Kind, Opt, Role};
pub use values::Options;
