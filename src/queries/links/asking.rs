//! From a model to its recommender, and from users' ids to its nodes.

use walkvec_engine::links::Recommender;
use walkvec_engine::memory::Buffer;
use walkvec_format::Keys;

use crate::error::Result;
use crate::methods::affinity_of;
use crate::model::{LoadedModel, Prefix, trained_prefixes};
use crate::options::catalog::{DST, DST_PREFIX, SRC, SRC_PREFIX, STRICT};
use crate::options::{Opt, Options};
use crate::runtime::Job;
use crate::source::{ColumnChoices, KeyPairs, read_pairs};
use crate::sqlite::value::check_key_type;

pub const PAIR_SOURCE: &[&Opt] = &[&SRC, &DST, &SRC_PREFIX, &DST_PREFIX, &STRICT];

/// `searched` is the most nodes that a question will search among.
pub fn recommender<'a>(
    model: &'a LoadedModel,
    job: &Job,
    searched: usize,
) -> Result<Recommender<'a>> {
    let index = model.link_index(job)?;
    Ok(Recommender {
        network: &index.network,
        vectors: &model.embeddings(job)?.vectors,
        sketch: model.sketch(job, searched)?,
        affinity: affinity_of(model.manifest()),
        blend: &index.blend,
    })
}

/// A source of pairs, and the model's node for each id of its two columns.
pub struct AskedPairs {
    pub ids: KeyPairs,
    nodes: [Buffer<Option<u32>>; 2],
}

impl AskedPairs {
    pub fn read(job: &Job, source: &str, options: &Options, model: &LoadedModel) -> Result<Self> {
        let keys = &model.embeddings(job)?.keys;
        let ids = read_pairs(job, source, &ColumnChoices::new(options))?;
        let [src_prefix, dst_prefix] = trained_prefixes(model.manifest(), keys)?;
        let nodes_of = |ids: &Keys, option: &Opt, trained: Prefix| -> Result<_> {
            check_key_type(ids.key_type(), keys.key_type())?;
            let Some(given) = options.text(option) else {
                return Ok(Buffer::collect(
                    ids.iter().map(|id| trained.find(keys, id)),
                )?);
            };
            let given = Prefix::new(given, model.manifest(), keys.key_type());
            given.check_is_on_some(keys)?;
            let node = |id| {
                keys.find(given.add(id, &mut Vec::new()))
                    .map(|node| node as u32)
            };
            Ok(Buffer::collect(ids.iter().map(node))?)
        };
        let nodes = job.run(|_| {
            Ok([
                nodes_of(&ids.left, &SRC_PREFIX, src_prefix)?,
                nodes_of(&ids.right, &DST_PREFIX, dst_prefix)?,
            ])
        })?;
        Ok(Self { ids, nodes })
    }

    /// The nodes of one of `ids.pairs`.
    pub fn nodes(&self, pair: [u32; 2]) -> [Option<u32>; 2] {
        [0, 1].map(|end| self.nodes[end][pair[end] as usize])
    }
}
