//! ```sql
//! SELECT subgraph_train('friendships', 'SELECT team_id, user_id FROM members', '{name: "teams"}');
//! ```

use walkvec_engine::groups::{self, Pooling};
use walkvec_format::{Keys, Links, ModelId};

use super::nodes::{NODE2VEC, skipgram_options, train_bytes};
use crate::call::Call;
use crate::error::{Result, bail};
use crate::options::catalog::*;
use crate::source::{KeyPairs, read_graph, read_members};
use crate::sqlite::{Access, Body, Function};
use crate::training::{Method, Notes, Training, train_once, vectors};

/// Its output changes with node2vec's.
pub const SUBGRAPH: Method = Method { name: "subgraph", revision: NODE2VEC.revision };

pub const FUNCTIONS: &[Function] = &[Function {
    name: "subgraph_train",
    arguments: &["edges", "members"],
    options: &[GRAPH_SOURCE, &[&GROUP, &NODE, &GROUP_METHOD, &NAME, &KEEP], WALKING, SKIP_GRAM, LONG_WORK],
    access: Access::Direct,
    body: Body::Scalar(|call| train_once(call, || train(call))),
}];

fn train(call: &Call) -> Result<ModelId> {
    let mut training = Training::begin(call, &SUBGRAPH)?;
    let settings = skipgram_options(&mut training.options)?;
    let (job, options) = (&training.job, &training.options);
    let pooling = options.choice(&GROUP_METHOD, &[Pooling::Average, Pooling::Sum, Pooling::Virtual]);
    let (source, members) = (read_graph(job, call.text(0)?, options)?, read_members(job, call.text(1)?, options)?);
    training.finish(
        |digest| source.digest(digest).and_then(|()| members.digest(digest)),
        |publisher| {
            let Groups { keys, nodes, unknown } = Groups::find(&members, &source.keys)?;
            let edges = &source.edges;
            job.need(train_bytes(&source, &settings) + groups::bytes(edges, &nodes, settings.dim), "training")?;
            job.run(|watch| {
                let trained = groups::train(edges, &nodes, pooling, &settings, watch)?;
                let notes = Notes::counts(&[
                    ("graphs", nodes.len()),
                    ("nodes", edges.nodes),
                    ("edges", edges.ends.len()),
                    ("unknown_members", unknown),
                ]);
                publisher.publish(vectors(&keys, &trained.vectors), Links::None, notes.with_loss(trained.loss), watch)
            })
        },
    )
}

/// The groups that have a member in the graph.
struct Groups {
    keys: Keys,
    nodes: Vec<Vec<u32>>,
    unknown: usize,
}

impl Groups {
    fn find(members: &KeyPairs, graph: &Keys) -> Result<Self> {
        let mut groups = Self { keys: Keys::new(members.left.key_type()), nodes: Vec::new(), unknown: 0 };
        for pairs in members.distinct().chunk_by(|a, b| a[0] == b[0]) {
            let found = pairs.iter().filter_map(|pair| graph.find(members.right.get(pair[1] as usize)));
            let nodes: Vec<u32> = found.map(|row| row as u32).collect();
            groups.unknown += pairs.len() - nodes.len();
            if !nodes.is_empty() && groups.keys.push(members.left.get(pairs[0][0] as usize)) {
                groups.nodes.push(nodes);
            }
        }
        if groups.nodes.is_empty() {
            bail!(
                "none of the members is a node of the graph; `members` has the columns (graph, node), in that order, \
                 with any prefix on the node"
            );
        }
        Ok(groups)
    }
}
