//! Refreshing a method that computes its vectors afresh, in a basis of their own.

use super::smoothing::{Hubs, averaging};
use crate::graph::Edges;
use crate::linear::rotation::nearest_rotation;
use crate::linear::tall::{Map, cross};
use crate::matrix::Matrix;
use crate::simd::{add_scaled, length, normalize, scale};
use crate::{Base, Result, Watch};

/// Turns `vectors` to lie as close to the base's as a rotation can bring them.
pub fn inherit_space(vectors: &mut Matrix, base: Base, edges: &Edges, watch: &Watch) -> Result<()> {
    let dim = vectors.dim();
    // A new node's row stays zero, and so has no say.
    let old = Matrix::build(vectors.rows(), dim, watch, |node, vector| {
        base.vector(node).inspect(|old| vector.copy_from_slice(old));
    })?;
    let products = cross(vectors, &old, watch)?;
    let products = Matrix::build(dim, dim, watch, |row, values| {
        (0..dim).for_each(|column| values[column] = products[(row, column)] as f32);
    })?;
    Map::from(nearest_rotation(&products, watch)?).apply(vectors, watch)?;
    if base.frozen {
        follow_neighbours(vectors, old, base, edges, watch)?;
    }
    base.restore_frozen(vectors, watch)
}

/// Moves each node as far as its old neighbours must move to be back in their places.
fn follow_neighbours(
    vectors: &mut Matrix,
    old: Matrix,
    base: Base,
    edges: &Edges,
    watch: &Watch,
) -> Result<()> {
    let mut moves = old;
    moves.change_rows(watch, |node, row| {
        if base.rows[node].is_some() {
            add_scaled(row, -1.0, vectors.row(node));
        }
    })?;
    let moves = averaging(edges, Hubs::CountFully, watch)?.times(&moves, watch)?;
    vectors.change_rows(watch, |node, row| {
        let wanted = length(row);
        add_scaled(row, 1.0, moves.row(node));
        normalize(row);
        scale(row, wanted);
    })
}
