//! Averaging vectors over the graph, which turns similarity by neighbours into similarity by several hops.

use crate::graph::Edges;
use crate::linear::Sparse;
use crate::linear::basis::balance;
use crate::linear::tall::set_lengths;
use crate::matrix::Matrix;
use crate::memory::Buffer;
use crate::{Result, Watch};

/// How much a neighbour counts in an average, beyond its edge's weight.
#[derive(Clone, Copy, PartialEq)]
pub enum Hubs {
    CountFully,
    /// By the fourth root of its degree.
    CountLess,
}

/// The matrix that averages each node with its neighbours, whichever way their edges lead. The node
/// counts as one more of them. A node without an edge has an empty row.
pub fn averaging(edges: &Edges, hubs: Hubs, watch: &Watch) -> Result<Sparse> {
    let selves = || (0..edges.nodes as u32).map(|node| (node, node, 0.0));
    let mut matrix = Sparse::new(
        edges.nodes,
        edges.nodes,
        || selves().chain(edges.both_ways()),
        watch,
    )?;
    let discounts = Buffer::collect((0..edges.nodes).map(|node| match hubs {
        Hubs::CountFully => 1.0,
        Hubs::CountLess => 1.0 / ((matrix.row(node).len() - 1) as f32).sqrt().sqrt(),
    }))?;
    matrix.change_rows(watch, |_, terms| {
        let own_share = 1.0 / terms.len() as f64;
        let [own, neighbours @ ..] = terms else {
            return;
        };
        if hubs == Hubs::CountLess {
            neighbours
                .iter_mut()
                .for_each(|term| term.value *= discounts[term.column as usize]);
        }
        let total: f64 = neighbours.iter().map(|term| f64::from(term.value)).sum();
        let factor = ((1.0 - own_share) / total) as f32;
        neighbours.iter_mut().for_each(|term| term.value *= factor);
        own.value = if neighbours.is_empty() {
            0.0
        } else {
            own_share as f32
        };
    })?;
    Ok(matrix)
}

/// Applies P (1 + P)^(steps - 1), for the averaging P, and balances the axes.
///
/// The first step leaves a node's own vector out. So nodes with like neighbours stay alike, even
/// where such nodes never meet, as nouns do not in a graph of adjacent words.
pub fn smooth(averaging: &Sparse, vectors: &mut Matrix, steps: usize, watch: &Watch) -> Result<()> {
    let mut next = Matrix::zeros(vectors.rows(), vectors.dim())?;
    for step in 0..steps {
        averaging.multiply(vectors, (step > 0).then_some(vectors), &mut next, watch)?;
        std::mem::swap(vectors, &mut next);
    }
    drop(next);
    set_lengths(vectors, 1.0, watch)?;
    balance(vectors, watch)
}
