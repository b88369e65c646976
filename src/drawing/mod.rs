//! Pictures. Nothing here knows SQL or models.

pub mod scatter;
