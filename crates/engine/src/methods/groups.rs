//! One vector for each group of nodes in a graph.

use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::simd::{add_scaled, scale};
use crate::{Result, Trained, Watch, skipgram};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    Average,
    Sum,
    /// A new node, joined to each member, is trained with the graph.
    Virtual,
}

/// The memory beyond that of training the graph alone.
pub fn bytes(edges: &Edges, groups: &[Vec<u32>], dim: usize) -> u64 {
    edges.bytes()
        + Matrix::bytes(2 * groups.len(), dim)
        + groups.iter().map(|members| 100 * members.len() as u64).sum::<u64>()
}

pub fn train(
    edges: &Edges,
    groups: &[Vec<u32>],
    pooling: Pooling,
    options: &skipgram::Options,
    watch: &Watch,
) -> Result<Trained> {
    let joined = (pooling == Pooling::Virtual).then(|| with_virtual_nodes(edges, groups, watch)).transpose()?;
    let Trained { vectors: nodes, loss } = skipgram::train(joined.as_ref().unwrap_or(edges), options, None, watch)?;
    let vectors = Matrix::build(groups.len(), options.dim, watch, |group, vector| {
        if pooling == Pooling::Virtual {
            return nodes.copy_row(edges.nodes + group, vector);
        }
        let mut own = vec![0.0; options.dim];
        for &member in &groups[group] {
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
fn with_virtual_nodes(edges: &Edges, groups: &[Vec<u32>], watch: &Watch) -> Result<Edges> {
    let mut ends = edges.ends.clone();
    for (node, members) in (edges.nodes as u32..).zip(groups) {
        ends.extend(members.iter().map(|&member| [member, node]));
        ends.extend(members.iter().filter(|_| edges.directed).map(|&member| [node, member]));
    }
    let mut weights = edges.weights.clone();
    if let Some(weights) = &mut weights {
        let mean: f64 = weights.iter().map(|weight| weight / weights.len() as f64).sum();
        weights.resize(ends.len(), mean.max(f64::MIN_POSITIVE));
    }
    Edges::canonical(edges.nodes + groups.len(), edges.directed, ends, weights, watch)
}
