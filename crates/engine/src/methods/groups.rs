//! One vector for each group of nodes in a graph.

use super::nodes::NodeTrainer;
use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::simd::{add_scaled, scale};
use crate::{Result, Trained, Watch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    Average,
    Sum,
    /// A new node, joined to each member, is trained with the graph.
    Virtual,
}

pub fn train(
    edges: &Edges,
    groups: &[&[u32]],
    pooling: Pooling,
    trainer: &dyn NodeTrainer,
    watch: &Watch,
) -> Result<Trained> {
    let mut vectors = Matrix::zeros(groups.len(), trainer.dim())?;
    let joined = (pooling == Pooling::Virtual)
        .then(|| with_virtual_nodes(edges, groups, watch))
        .transpose()?;
    let Trained {
        vectors: nodes,
        loss,
    } = trainer.train(joined.as_ref().unwrap_or(edges), None, watch)?;
    vectors.fill(watch, |group, vector| {
        if pooling == Pooling::Virtual {
            return nodes.copy_row(edges.nodes + group, vector);
        }
        let mut own = vec![0.0; trainer.dim()];
        for &member in groups[group] {
            nodes.copy_row(member as usize, &mut own);
            add_scaled(vector, 1.0, &own);
        }
        if pooling == Pooling::Average {
            scale(vector, 1.0 / groups[group].len() as f32);
        }
    })?;
    Ok(Trained { vectors, loss })
}

/// The virtual nodes take the ids after the real ones. They have no keys, so none can collide.
fn with_virtual_nodes(edges: &Edges, groups: &[&[u32]], watch: &Watch) -> Result<Edges> {
    let Edges {
        mut ends,
        mut weights,
        ..
    } = edges.copy()?;
    for (node, members) in (edges.nodes as u32..).zip(groups) {
        ends.extend(members.iter().map(|&member| [member, node]))?;
        ends.extend(
            members
                .iter()
                .filter(|_| edges.directed)
                .map(|&member| [node, member]),
        )?;
    }
    if let Some(weights) = &mut weights {
        let mean: f64 = weights
            .iter()
            .map(|weight| weight / weights.len() as f64)
            .sum();
        weights.extend(std::iter::repeat_n(
            mean.max(f64::MIN_POSITIVE),
            ends.len() - weights.len(),
        ))?;
    }
    Edges::canonical(
        edges.nodes + groups.len(),
        edges.directed,
        ends,
        weights,
        watch,
    )
}
