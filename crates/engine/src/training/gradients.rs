//! What a task gives to a round.

use crate::Result;
use crate::matrix::Matrix;
use crate::simd::Coordinate;

/// What one task gives to one round.
pub struct Gradients<T = f32> {
    /// The table row that each row of `values` is a gradient for. `NO_NODE` marks an unused one.
    pub rows: Vec<u32>,
    pub values: Matrix<T>,
    /// Present when the task is to add its loss, and the count of what that is the loss of.
    pub loss: Option<(f64, f64)>,
}

impl<T: Coordinate> Gradients<T> {
    pub fn new(capacity: usize, dim: usize) -> Result<Self> {
        assert!(
            capacity < u16::MAX.into(),
            "a chain has 16 bits for a gradient's place"
        );
        Ok(Self {
            rows: Vec::with_capacity(capacity),
            values: Matrix::zeros(capacity, dim)?,
            loss: None,
        })
    }

    pub fn add_loss(&mut self, measure: impl FnOnce() -> (f64, f64)) {
        if let Some((sum, count)) = &mut self.loss {
            let (more, of) = measure();
            *sum += more;
            *count += of;
        }
    }
}
