//! ```sql
//! SELECT node_train('citations', '{name: "papers", features: "papers", node: "id", text: ["title"]}');
//! ```

use walkvec_engine::Watch;
use walkvec_engine::links::Affinity;
use walkvec_engine::methods::combined::Combined;
use walkvec_engine::methods::skipgram::SkipGram;

use super::base::BaseVectors;
use super::learned::Learned;
use super::method::Method;
use super::multihop::factorised_dim;
use super::nodes::{NodeMethod, train_on_graph};
use crate::error::Result;
use crate::options::catalog::{DIM, SEED, WALKS};
use crate::options::{Opt, Options};
use crate::source::FeaturedGraph;

const DEFAULT_DIM: usize = 256;

impl NodeMethod for Combined {
    const NAME: &'static str = "node";
    const REVISION: u32 = 1;
    const AFFINITY: f32 = 1.0;
    const OPTIONS: &'static [&'static Opt] = &[&DIM, &WALKS, &SEED];

    fn configure(options: &mut Options) -> Result<Self> {
        options.default_to(&DIM, DEFAULT_DIM);
        factorised_dim(options)?;
        SkipGram::configure(options).map(|walks| Self { walks })
    }
}

/// As a function of its own, it also takes features.
pub struct WithFeatures(Combined);

impl Method for WithFeatures {
    const NAME: &'static str = Combined::NAME;
    const REVISION: u32 = Combined::REVISION;
    const KEPT_FROM_BASE: Option<&'static [&'static Opt]> = Some(Combined::KEPT_FROM_BASE);
    const AFFINITY: Affinity = Affinity::Product(Combined::AFFINITY);
    type Input = FeaturedGraph;

    fn options() -> Vec<&'static Opt> {
        Combined::OPTIONS.to_vec()
    }

    fn configure(options: &mut Options) -> Result<Self> {
        Combined::configure(options).map(Self)
    }

    fn train<'a>(
        &self,
        input: &'a FeaturedGraph,
        base: Option<&BaseVectors>,
        watch: &Watch,
    ) -> Result<Learned<'a>> {
        let FeaturedGraph { graph, features } = input;
        let learned = train_on_graph(graph, base, |base| {
            self.0
                .train_with_features(&graph.edges, features.as_ref(), base, watch)
        })?;
        let has_features = |node: &usize| {
            features
                .as_ref()
                .is_some_and(|features| !features.row(*node).is_empty())
        };
        Ok(learned.with_stat(
            "nodes_with_features",
            (0..graph.edges.nodes).filter(has_features).count(),
        ))
    }
}
