//! Walks, multi-hop similarity and features in one vector.
//!
//! Each is a block of columns with a length of its own, which says how much it counts. The lengths
//! are such that a classifier's usual penalty suits the whole.

mod features;

use super::inherit::inherit_space;
use super::multihop::{DEFAULT_HOPS, Multihop};
use super::nodes::{NodeTrainer, NodeVectors};
use super::skipgram::SkipGram;
use super::smoothing::{Hubs, averaging, smooth};
use crate::graph::Edges;
use crate::linear::Sparse;
use crate::linear::basis::reduce;
use crate::linear::tall::{beside, set_lengths};
use crate::matrix::Matrix;
use crate::memory::check_room;
use crate::{Base, Result, Trained, Watch};
use features::FeatureBlocks;

const WALKS_LENGTH: f32 = 1.35;
const MULTIHOP_LENGTH: f32 = 1.45;
/// Features that the graph bears out say much of what the factorisation would, and it then has this length.
const MULTIHOP_LENGTH_BESIDE_FEATURES: f32 = 0.45;
/// A narrow vector is better cut from wider blocks than made of narrow ones.
const NARROWEST_BLOCK: usize = 32;
const WALKS_SMOOTHING: usize = 2;

#[derive(Clone, Copy, Debug)]
pub struct Combined {
    /// Its `dim` is that of the whole vector.
    pub walks: SkipGram,
}

impl NodeTrainer for Combined {
    fn dim(&self) -> usize {
        self.walks.dim
    }

    fn train(
        &self,
        edges: &Edges,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Trained<NodeVectors>> {
        self.train_with_features(edges, None, base, watch)
    }
}

impl Combined {
    /// `features` has a row for each node, and some nodes may have no edge.
    pub fn train_with_features(
        &self,
        edges: &Edges,
        features: Option<&Sparse>,
        base: Option<Base>,
        watch: &Watch,
    ) -> Result<Trained<NodeVectors>> {
        /// The share of the time that is over when the walks start, and when they end.
        const WALKING: std::ops::Range<f32> = 0.2..0.95;
        // The blocks are there twice when they are put side by side.
        let columns = 2 * self.block_dim() + features.map_or(0, FeatureBlocks::columns);
        check_room(2 * Matrix::<f32>::bytes(edges.nodes, columns))?;

        let seed = self.walks.walk.seed;
        let features = features
            .map(|features| {
                watch.stage(0.0..0.0, || {
                    FeatureBlocks::new(features, edges, seed, watch)
                })
            })
            .transpose()?;
        let trust = features.as_ref().map_or(0.0, |features| features.trust);
        let length = MULTIHOP_LENGTH + trust * (MULTIHOP_LENGTH_BESIDE_FEATURES - MULTIHOP_LENGTH);
        let multihop = Multihop {
            dim: self.block_dim(),
            hops: DEFAULT_HOPS,
            seed,
        };
        let factorised = watch.stage(0.0..WALKING.start, || {
            multihop.vectors(edges, length, watch)
        })?;
        let Trained {
            vectors: walked,
            loss,
        } = watch.stage(WALKING, || self.walk_block(edges, watch))?;

        let mut vectors = match features {
            Some(features) => features.join([walked, factorised], self.dim(), watch)?,
            None => self.join([walked, factorised], watch)?,
        };
        if let Some(base) = base {
            inherit_space(&mut vectors, base, edges, watch)?;
        }
        Ok(Trained {
            vectors: vectors.into(),
            loss,
        })
    }

    fn block_dim(&self) -> usize {
        self.dim().div_ceil(2).max(NARROWEST_BLOCK)
    }

    fn walk_block(&self, edges: &Edges, watch: &Watch) -> Result<Trained> {
        let walks = SkipGram {
            dim: self.block_dim(),
            ..self.walks
        };
        let Trained { vectors, loss } = walks.train(edges, None, watch)?;
        let mut vectors = vectors.into_floats(watch)?;
        smooth(
            &averaging(edges, Hubs::CountLess, watch)?,
            &mut vectors,
            WALKS_SMOOTHING,
            watch,
        )?;
        set_lengths(&mut vectors, WALKS_LENGTH, watch)?;
        Ok(Trained { vectors, loss })
    }

    fn join(&self, blocks: [Matrix; 2], watch: &Watch) -> Result<Matrix> {
        let mut vectors = beside(&blocks, watch)?;
        drop(blocks);
        if vectors.dim() != self.dim() {
            reduce(&mut vectors, self.dim(), watch)?;
            set_lengths(
                &mut vectors,
                libm::hypotf(WALKS_LENGTH, MULTIHOP_LENGTH),
                watch,
            )?;
        }
        Ok(vectors)
    }
}
