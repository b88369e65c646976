//! Learning to rank a question's candidates by their signals, for links and for facts alike.

mod blend;
pub(crate) mod calibration;
pub(crate) mod fit;
pub(crate) mod lesson;

pub use blend::Blend;
pub(crate) use blend::{Signals, squash};
