//! Methods that give each node of one graph a vector.

use walkvec_engine::links::Affinity;
use walkvec_engine::methods::nodes::{NodeTrainer, NodeVectors};
use walkvec_engine::{Base, Trained, Watch};
use walkvec_format::{Contents, Manifest, Part};

use super::base::{BaseVectors, Inheritance};
use super::entry::Entry;
use super::learned::Learned;
use super::method::Method;
use crate::error::Result;
use crate::options::catalog::DIM;
use crate::options::{Opt, Options};
use crate::source::GraphSource;

/// The SQL side of one of the engine's trainers. Whatever needs node vectors takes any of these.
pub trait NodeMethod: NodeTrainer + Sized + 'static {
    /// Its function is this and `_train`.
    const NAME: &'static str;
    /// Raise it with any change that alters the method's output.
    const REVISION: u32;
    const OPTIONS: &'static [&'static Opt];
    /// The options that a refresh cannot change.
    const KEPT_FROM_BASE: &'static [&'static Opt] = &[&DIM];
    /// Whether each coordinate means the same in all of its models.
    const HAS_FIXED_SPACE: bool = false;
    /// What a product of 1 between two vectors adds to the logarithm of a link's chance.
    const AFFINITY: f32;

    fn configure(options: &mut Options) -> Result<Self>;
}

pub fn entry<N: NodeMethod>() -> Entry {
    Entry::of::<OnNodes<N>>()
}

struct OnNodes<N>(N);

impl<N: NodeMethod> Method for OnNodes<N> {
    const NAME: &'static str = N::NAME;
    const REVISION: u32 = N::REVISION;
    const KEPT_FROM_BASE: Option<&'static [&'static Opt]> = Some(N::KEPT_FROM_BASE);
    const AFFINITY: Affinity = Affinity::Product(N::AFFINITY);
    type Input = GraphSource;

    fn options() -> Vec<&'static Opt> {
        N::OPTIONS.to_vec()
    }

    fn configure(options: &mut Options) -> Result<Self> {
        N::configure(options).map(Self)
    }

    fn has_fixed_space(_: &Manifest) -> Result<bool> {
        Ok(N::HAS_FIXED_SPACE)
    }

    fn train<'a>(
        &self,
        graph: &'a GraphSource,
        base: Option<&BaseVectors>,
        watch: &Watch,
    ) -> Result<Learned<'a>> {
        train_on_graph(graph, base, |base| self.0.train(&graph.edges, base, watch))
    }
}

/// Matches the base with the graph's nodes, and makes a model of the graph and of what `train` gives.
pub fn train_on_graph<'a>(
    graph: &'a GraphSource,
    base: Option<&BaseVectors>,
    train: impl FnOnce(Option<Base>) -> walkvec_engine::Result<Trained<NodeVectors>>,
) -> Result<Learned<'a>> {
    let old = base
        .map(|base| base.embeddings_for(&graph.keys))
        .transpose()?;
    let Trained { vectors, loss } = train(old.as_ref().map(Inheritance::base))?;
    Ok(model_of_graph(graph, vectors).with_stat("loss", loss))
}

pub fn model_of_graph(graph: &GraphSource, vectors: impl Into<NodeVectors>) -> Learned<'_> {
    let edges = &graph.edges;
    Learned {
        prefixes: graph.prefixes.clone(),
        ..Learned::default()
    }
    .with_vectors(Part::EMBEDDINGS, &*graph.keys, vectors)
    .with_table(
        Part::EDGES,
        Contents::Edges {
            ends: &edges.ends,
            weights: edges.weights.as_deref(),
        },
    )
    .with_stat("nodes", edges.nodes)
    .with_stat("edges", edges.ends.len())
    .with_stat("skipped_rows", graph.skipped)
}
