//! ```sql
//! SELECT link_train('orders', '{name: "shop", src: "user_id", dst: "product_id", sides: 2}');
//! ```

use walkvec_engine::Watch;
use walkvec_engine::links::{Affinity, LinkModel, LinkTrainer};
use walkvec_engine::memory::check_room;
use walkvec_format::{Contents, Part};

use super::base::{BaseVectors, Inheritance};
use super::learned::Learned;
use super::method::Method;
use super::multihop::factorised_dim;
use super::nodes::model_of_graph;
use crate::error::Result;
use crate::model::stored_blend;
use crate::options::catalog::{DIM, SEED};
use crate::options::{Opt, Options};
use crate::source::LinkSource;

const DEFAULT_DIM: usize = 256;

impl Method for LinkTrainer {
    const NAME: &'static str = "link";
    const REVISION: u32 = 1;
    const KEPT_FROM_BASE: Option<&'static [&'static Opt]> = Some(&[&DIM]);
    const AFFINITY: Affinity = Affinity::Spectral;
    type Input = LinkSource;

    fn options() -> Vec<&'static Opt> {
        vec![&DIM, &SEED]
    }

    fn configure(options: &mut Options) -> Result<Self> {
        link_trainer(options)
    }

    fn train<'a>(
        &self,
        source: &'a LinkSource,
        base: Option<&BaseVectors>,
        watch: &Watch,
    ) -> Result<Learned<'a>> {
        let old = base
            .map(|base| base.embeddings_for(&source.graph.keys))
            .transpose()?;
        let LinkModel {
            vectors,
            blend,
            is_fitted,
            calibration,
            recall,
            popular_recall,
        } = LinkTrainer::train(
            self,
            source.links(),
            old.as_ref().map(Inheritance::base),
            watch,
        )?;
        let mut model = model_of_graph(&source.graph, vectors)
            .with_table(Part::BLEND, stored_blend(&blend, calibration))
            .with_stat("sides", 1 + usize::from(source.is_target.is_some()))
            .with_stat("blend", if is_fitted { "fitted" } else { "fixed" })
            .with_stat("recall", recall)
            .with_stat("popular_recall", popular_recall);
        if let Some(is_target) = &source.is_target {
            model = model.with_table(
                Part::SIDES,
                Contents::numbers(is_target.iter().map(|&flag| flag.into())),
            );
        }
        if let Some(times) = &source.times {
            check_room(size_of_val(&times[..]))?;
            model = model.with_table(Part::TIMES, Contents::numbers(times.iter().copied()));
        }
        Ok(model)
    }
}

pub fn link_trainer(options: &mut Options) -> Result<LinkTrainer> {
    options.default_to(&DIM, DEFAULT_DIM);
    Ok(LinkTrainer {
        dim: factorised_dim(options)?,
        seed: options.integer(&SEED),
    })
}
