//! ```sql
//! SELECT method, recall, ndcg FROM link_backtest('shop', 'later_orders');
//! ```

use rusqlite::types::Value;
use walkvec_engine::links::{Figures, Network, Ranker, backtest, questions};
use walkvec_engine::memory::Buffer;

use super::asking::{AskedPairs, PAIR_SOURCE, recommender};
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::options::catalog::{K, LONG_WORK};
use crate::sqlite::value::{count, real};

const DEFAULT_K: u64 = 20;
const RANKERS: [(&str, Ranker); 3] = [
    ("model", Ranker::Model),
    ("popular", Ranker::Popular),
    ("neighbours", Ranker::Neighbours),
];

pub const FUNCTIONS: &[Function] = &[Function {
    name: "link_backtest",
    arguments: &["model", "pairs"],
    options: &[PAIR_SOURCE, &[&K], LONG_WORK],
    access: Access::Direct,
    body: Body::Table(
        &["method", "recall", "ndcg", "precision", "queries"],
        TableBody::Whole(judge),
    ),
}];

fn judge(call: &Call) -> Result<Grid> {
    let model = call.model(0)?;
    let (options, job) = call.start()?;
    let k = options.given_integer(&K).unwrap_or(DEFAULT_K) as usize;
    let recommender = recommender(&model, &job, model.manifest().keys)?;
    let asked = AskedPairs::read(&job, call.text(1)?, &options, &model)?;
    job.run(|watch| {
        let questions = questions(recommender.network, numbered(&asked, recommender.network)?)?;
        if questions.is_empty() {
            bail!(
                "no pair is a new link of one of the model's nodes; train without the pairs, as link_split helps to, \
                 and check their columns and prefixes"
            );
        }
        let mut rows = Vec::new();
        for (name, ranker) in RANKERS {
            let Figures { recall, ndcg, precision } = backtest(recommender, ranker, &questions, k, watch)?;
            rows.push([Value::Text(name.into()), real(recall), real(ndcg), real(precision), count(questions.len())]);
        }
        Ok(Grid::of(rows))
    })
}

/// The pairs as nodes. Ids that the model lacks get numbers past its own, one for each id of either column.
fn numbered(asked: &AskedPairs, network: &Network) -> Result<Buffer<[u32; 2]>> {
    let ids = &asked.ids;
    let first_unknown = network.nodes() as u32;
    let unknown_src = |src: u32| {
        let same = ids.right.search(ids.left.get(src as usize));
        first_unknown + same.map_or(ids.right.len() as u32 + src, |dst| dst as u32)
    };
    let mut pairs = Buffer::with_capacity(ids.pairs.len())?;
    let mut asking_side = None;
    for &pair in &ids.pairs {
        let [src, dst] = asked.nodes(pair);
        let side = src.map(|src| network.wants_targets(src));
        asking_side = asking_side.or(side);
        if side.is_some()
            && (side != asking_side || dst.is_some_and(|dst| Some(network.is_target(dst)) != side))
        {
            bail!(
                "the model has two sides, so each pair must have its `src` on one, and its `dst` on the other"
            );
        }
        pairs.push([
            src.unwrap_or_else(|| unknown_src(pair[0])),
            dst.unwrap_or(first_unknown + pair[1]),
        ])?;
    }
    Ok(pairs)
}
