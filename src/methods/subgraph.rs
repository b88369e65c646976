//! ```sql
//! SELECT subgraph_train('friendships', 'SELECT team_id, user_id FROM members', '{name: "teams"}');
//! ```

use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::groups::{self, Pooling};
use walkvec_engine::methods::nodes::NodeTrainer;
use walkvec_engine::{Trained, Watch};
use walkvec_format::{Keys, Part};

use super::any_nodes::{self, ANY_NODES, chosen_trainer};
use super::base::BaseVectors;
use super::learned::Learned;
use super::method::Method;
use crate::error::{Result, bail};
use crate::options::{Choice, Opt, Options, Role, choice};
use crate::runtime::CountedKeys;
use crate::source::GroupSource;

const POOLING: Choice<Pooling> = choice!("method", Role::Result, ["average" => Pooling::Average, "sum" => Pooling::Sum, "virtual" => Pooling::Virtual]);

/// A vector for each group, from its nodes' vectors.
pub struct Subgraph {
    nodes: Box<dyn NodeTrainer>,
    pooling: Pooling,
}

impl Method for Subgraph {
    const NAME: &'static str = "subgraph";
    const REVISION: u32 = any_nodes::REVISION;
    type Input = GroupSource;

    fn options() -> Vec<&'static Opt> {
        [vec![&POOLING.option], ANY_NODES.concat()].concat()
    }

    fn configure(options: &mut Options) -> Result<Self> {
        Ok(Self {
            nodes: chosen_trainer(options)?,
            pooling: options.choice(&POOLING),
        })
    }

    fn train<'a>(
        &self,
        source: &'a GroupSource,
        _: Option<&BaseVectors>,
        watch: &Watch,
    ) -> Result<Learned<'a>> {
        let edges = &source.graph.edges;
        let found = Groups::find(source)?;
        let members = Buffer::collect(
            found
                .starts
                .windows(2)
                .map(|range| &found.nodes[range[0]..range[1]]),
        )?;
        let Trained { vectors, loss } =
            groups::train(edges, &members, self.pooling, &*self.nodes, watch)?;
        Ok(Learned::default()
            .with_vectors(Part::EMBEDDINGS, found.keys, vectors)
            .with_stat("graphs", members.len())
            .with_stat("nodes", edges.nodes)
            .with_stat("edges", edges.ends.len())
            .with_stat(
                "unknown_members",
                source.members.pairs.len() - found.nodes.len(),
            )
            .with_stat("loss", loss))
    }
}

/// The groups that have a member in the graph.
struct Groups {
    keys: CountedKeys,
    /// Each group's members, end to end, and where those of each start.
    nodes: Buffer<u32>,
    starts: Buffer<usize>,
}

impl Groups {
    fn find(GroupSource { graph, members }: &GroupSource) -> Result<Self> {
        let mut keys = Keys::new(members.left.key_type());
        let mut nodes = Buffer::default();
        let mut starts = Buffer::filled(1, 0)?;
        for pairs in members.pairs.chunk_by(|a, b| a[0] == b[0]) {
            let before = nodes.len();
            let known = pairs
                .iter()
                .filter_map(|&[_, node]| graph.keys.find(members.right.get(node as usize)));
            nodes.extend(known.map(|row| row as u32))?;
            if nodes.len() > before {
                assert!(keys.push(members.left.get(pairs[0][0] as usize)));
                starts.push(nodes.len())?;
            }
        }
        if nodes.is_empty() {
            bail!(
                "none of the members is a node of the graph; `members` has the columns (graph, node), in that order, \
                 with any prefix on the node"
            );
        }
        Ok(Self {
            keys: CountedKeys::new(keys)?,
            nodes,
            starts,
        })
    }
}
