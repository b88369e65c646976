//! Trained vectors, kept as they were trained: a copy of integers in floats would triple the memory.

use crate::matrix::Matrix;
use crate::{Result, Watch};

pub enum NodeVectors {
    /// `unit` stands for 1.
    Integers {
        table: Matrix<i16>,
        unit: f32,
    },
    Floats(Matrix),
}

impl NodeVectors {
    pub fn dim(&self) -> usize {
        match self {
            Self::Integers { table, .. } => table.dim(),
            Self::Floats(table) => table.dim(),
        }
    }

    pub fn copy_row(&self, node: usize, vector: &mut [f32]) {
        match self {
            Self::Integers { table, unit } => {
                vector.iter_mut().zip(table.vector(node)).for_each(|(value, &level)| *value = f32::from(level) / unit)
            }
            Self::Floats(table) => vector.copy_from_slice(table.vector(node)),
        }
    }

    pub fn into_floats(self, watch: &Watch) -> Result<Matrix> {
        match self {
            Self::Integers { ref table, .. } => {
                Matrix::build(table.rows(), table.dim(), watch, |node, vector| self.copy_row(node, vector))
            }
            Self::Floats(table) => Ok(table),
        }
    }
}
