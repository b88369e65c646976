//! A factorisation of the adjacency, carried over several hops.
//!
//! An edge's entry is ln(1 + its weight over the weight that its ends' degrees predict). A node starts
//! as its row of U √Σ, and is then averaged with its surroundings. ProNE (Zhang et al. 2019) has the
//! same two steps, with another matrix and another filter.

use super::inherit::inherit_space;
use super::nodes::{NodeTrainer, NodeVectors};
use super::smoothing::{Hubs, averaging, smooth};
use crate::graph::Edges;
use crate::linear::Sparse;
use crate::linear::factorise::{Effort, Factors};
use crate::linear::tall::set_lengths;
use crate::matrix::Matrix;
use crate::simd::add_scaled;
use crate::{Base, Result, Trained, Watch};

pub const DEFAULT_HOPS: usize = 3;
/// Fewer lose accuracy on sparse graphs, whose singular values fall slowly.
const ROUNDS: usize = 4;
/// The length of a vector, at which a classifier's usual penalty suits it.
const LENGTH: f32 = 1.5;

#[derive(Clone, Copy, Debug)]
pub struct Multihop {
    pub dim: usize,
    /// At least 1, which is the adjacency alone.
    pub hops: usize,
    pub seed: u64,
}

impl NodeTrainer for Multihop {
    fn dim(&self) -> usize {
        self.dim
    }

    fn train(
        &self,
        edges: &Edges,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Trained<NodeVectors>> {
        let mut vectors = self.vectors(edges, LENGTH, watch)?;
        if let Some(base) = base {
            inherit_space(&mut vectors, base, edges, watch)?;
        }
        Ok(Trained::computed(vectors))
    }
}

impl Multihop {
    pub(super) fn vectors(&self, edges: &Edges, length: f32, watch: &Watch) -> Result<Matrix> {
        /// The factorisation's share of the time.
        const FACTORISING: f32 = 0.7;
        let mut vectors = watch.stage(0.0..FACTORISING, || self.factorise(edges, watch))?;
        if self.hops > 1 {
            set_lengths(&mut vectors, 1.0, watch)?;
            smooth(
                &averaging(edges, Hubs::CountFully, watch)?,
                &mut vectors,
                self.hops - 1,
                watch,
            )?;
        }
        set_lengths(&mut vectors, length, watch)?;
        Ok(vectors)
    }

    fn factorise(&self, edges: &Edges, watch: &Watch) -> Result<Matrix> {
        let nodes = edges.nodes;
        let effort = Effort {
            rank: self.dim,
            spare: 0,
            rounds: ROUNDS,
            seed: self.seed,
        };
        let factors_of = |mut matrix: Sparse| {
            let mut transposed = matrix.transposed(watch)?;
            let row_sums = matrix.row_sums()?;
            let column_sums = transposed.row_sums()?;
            weigh_by_surprise(&mut matrix, &row_sums, &column_sums, watch)?;
            weigh_by_surprise(&mut transposed, &column_sums, &row_sums, watch)?;
            Factors::of(&matrix, &transposed, effort, watch)
        };
        if edges.second_side()?.is_some() {
            // The whole adjacency has each singular value twice, and would waste half of the dimensions.
            let one_way = Sparse::new(nodes, nodes, || edges.relative(), watch)?;
            let [mut first, second] = factors_of(one_way)?.into_both(f64::sqrt, watch)?;
            first.change_rows(watch, |node, row| add_scaled(row, 1.0, second.row(node)))?;
            Ok(first)
        } else if edges.directed {
            // A node's row lists where its edges lead, and then where they come from.
            let incoming = || {
                edges
                    .relative()
                    .map(|(src, dst, weight)| (dst, nodes as u32 + src, weight))
            };
            let out_and_in = Sparse::new(
                nodes,
                2 * nodes,
                || edges.relative().chain(incoming()),
                watch,
            )?;
            factors_of(out_and_in)?.into_left(f64::sqrt, watch)
        } else {
            let mut symmetric = Sparse::new(nodes, nodes, || edges.both_ways(), watch)?;
            let sums = symmetric.row_sums()?;
            weigh_by_surprise(&mut symmetric, &sums, &sums, watch)?;
            Factors::of(&symmetric, &symmetric, effort, watch)?.into_left(f64::sqrt, watch)
        }
    }
}

fn weigh_by_surprise(
    matrix: &mut Sparse,
    row_sums: &[f64],
    column_sums: &[f64],
    watch: &Watch,
) -> Result<()> {
    let total: f64 = row_sums.iter().sum();
    matrix.change_rows(watch, |row, terms| {
        let scale = total / row_sums[row];
        for term in terms {
            let ratio = f64::from(term.value) * scale / column_sums[term.column as usize];
            term.value = libm::log1pf(ratio as f32);
        }
    })
}
