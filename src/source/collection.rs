//! A source that is many graphs.

use rayon::prelude::*;
use walkvec_engine::Watch;
use walkvec_engine::graph::Edges;
use walkvec_engine::memory::{Buffer, Claim};
use walkvec_engine::runtime::sort::sort_by_key;
use walkvec_format::{InputDigest, Key, KeyType, Keys};

use super::edge_rows::EdgeRows;
use super::graph::describe_edges;
use super::input::Input;
use super::reading::EdgeReading;
use crate::error::Result;
use crate::options::catalog::GRAPH_SOURCE;
use crate::options::{Opt, Options};
use crate::runtime::{CountedKeys, Job};

/// Each graph has its own nodes, numbered in key order.
pub struct Collection {
    /// A source without a graph column is the one graph 0.
    pub keys: CountedKeys,
    pub has_graph_column: bool,
    pub graphs: Vec<Edges>,
    pub skipped: usize,
    node_keys: CountedKeys,
    /// For each graph, the row in `node_keys` of each of its nodes.
    nodes: Vec<Buffer<u32>>,
    /// For the two lists themselves, which outweigh graphs of a few edges.
    _claim: Claim,
}

impl Input for Collection {
    const ARGUMENT: &'static str = "edges";
    const OPTIONS: &'static [&'static [&'static Opt]] = &[GRAPH_SOURCE];
    type Reading = EdgeReading;

    fn reading(options: &mut Options) -> Result<EdgeReading> {
        EdgeReading::new(options)
    }

    fn read(job: &Job, sources: &[&str], reading: &EdgeReading) -> Result<Self> {
        let rows = EdgeRows::read(job, sources[0], reading)?;
        job.run(|watch| Self::from_rows(rows, reading.directed, watch))
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        digest.keys(&self.keys)?.keys(&self.node_keys)?;
        self.graphs
            .iter()
            .zip(&self.nodes)
            .try_for_each(|(edges, nodes)| describe_edges(digest.array(nodes)?, edges))
    }
}

impl Collection {
    fn from_rows(rows: EdgeRows, directed: bool, watch: &Watch) -> Result<Self> {
        let graph_of = |row: u32| {
            rows.graphs
                .as_ref()
                .map_or(0, |graphs| graphs.rows[row as usize])
        };
        let mut order = Buffer::collect(0..rows.ends.len() as u32)?;
        sort_by_key(&mut order, |&row| (graph_of(row), row), watch)?;
        let by_graph = Buffer::collect(order.chunk_by(|&a, &b| graph_of(a) == graph_of(b)))?;
        // The lists are gathered in pieces, and then joined.
        let claim = Claim::new(2 * by_graph.len() * size_of::<(Edges, Buffer<u32>)>())?;
        let local_graphs = by_graph
            .par_iter()
            .map(|own| local_graph(&rows, own, directed, watch));
        let (graphs, nodes) = local_graphs.collect::<Result<_>>()?;
        Ok(Self {
            has_graph_column: rows.graphs.is_some(),
            keys: rows
                .graphs
                .map_or_else(only_graph_zero, |graphs| Ok(graphs.keys))?,
            graphs,
            skipped: rows.skipped,
            node_keys: rows.nodes,
            nodes,
            _claim: claim,
        })
    }
}

/// The graph that the rows `own` make, and its nodes.
fn local_graph(
    rows: &EdgeRows,
    own: &[u32],
    directed: bool,
    watch: &Watch,
) -> Result<(Edges, Buffer<u32>)> {
    /// Fewer rows than this are not worth sharing between threads.
    const LEAST_SHARE: usize = 4096;
    let mut ends = Buffer::collect(own.iter().map(|&row| rows.ends[row as usize]))?;
    let mut nodes = Buffer::collect(ends.as_flattened().iter().copied())?;
    sort_by_key(&mut nodes, |&node| node, watch)?;
    nodes.dedup();
    let renumber = |node: &mut u32| *node = nodes.partition_point(|other| other < node) as u32;
    ends.as_flattened_mut()
        .par_iter_mut()
        .with_min_len(LEAST_SHARE)
        .for_each(renumber);
    let weights = rows
        .weights
        .as_ref()
        .map(|weights| Buffer::collect(own.iter().map(|&row| weights[row as usize])));
    Ok((
        Edges::canonical(nodes.len(), directed, ends, weights.transpose()?, watch)?,
        nodes,
    ))
}

fn only_graph_zero() -> Result<CountedKeys> {
    let mut keys = Keys::new(KeyType::Integer);
    assert!(keys.push(Key::Integer(0)));
    CountedKeys::new(keys)
}
