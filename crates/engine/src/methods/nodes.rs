//! What every method that gives nodes vectors has in common.

use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::{Base, Result, Trained, Watch};

/// A node method with its settings. Whatever needs node vectors takes one of these.
pub trait NodeTrainer: Send + Sync {
    fn dim(&self) -> usize;

    /// A vector for each node. It allocates before its long work, so that the budget refuses it early.
    fn train(
        &self,
        edges: &Edges,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Trained<NodeVectors>>;
}

/// Trained vectors, kept as they were trained: a copy of integers in floats would triple the memory.
pub enum NodeVectors {
    /// `unit` stands for 1.
    Integers {
        table: Matrix<i16>,
        unit: f32,
    },
    Floats(Matrix),
}

impl From<Matrix> for NodeVectors {
    fn from(table: Matrix) -> Self {
        Self::Floats(table)
    }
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
            Self::Integers { table, unit } => vector
                .iter_mut()
                .zip(table.vector(node))
                .for_each(|(value, &level)| *value = f32::from(level) / unit),
            Self::Floats(table) => vector.copy_from_slice(table.vector(node)),
        }
    }

    pub fn into_floats(self, watch: &Watch) -> Result<Matrix> {
        match self {
            Self::Integers { ref table, .. } => {
                Matrix::build(table.rows(), table.dim(), watch, |node, vector| {
                    self.copy_row(node, vector)
                })
            }
            Self::Floats(table) => Ok(table),
        }
    }
}
