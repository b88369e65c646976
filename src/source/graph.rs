//! A source that is one graph.

use std::collections::BTreeMap;

use walkvec_engine::graph::Edges;
use walkvec_format::{InputDigest, KeyType};

use super::edge_rows::EdgeRows;
use super::input::Input;
use super::reading::EdgeReading;
use super::scan::in_source;
use crate::error::{Result, error};
use crate::options::catalog::GRAPH_SOURCE;
use crate::options::{Opt, Options};
use crate::runtime::{CountedKeys, Job};

pub struct GraphSource {
    pub keys: CountedKeys,
    pub edges: Edges,
    /// The type of the ids behind each prefix.
    pub prefixes: BTreeMap<String, KeyType>,
    pub skipped: usize,
    /// The column that each option came to mean.
    pub columns: Vec<(&'static str, String)>,
}

impl Input for GraphSource {
    const ARGUMENT: &'static str = "edges";
    const OPTIONS: &'static [&'static [&'static Opt]] = &[GRAPH_SOURCE];
    type Reading = EdgeReading;

    fn reading(options: &mut Options) -> Result<EdgeReading> {
        EdgeReading::new(options)
    }

    fn read(job: &Job, sources: &[&str], reading: &EdgeReading) -> Result<Self> {
        let rows = EdgeRows::read(job, sources[0], reading)?;
        Self::of_rows(job, sources[0], rows, reading)
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        digest.keys(&self.keys)?;
        describe_edges(digest, &self.edges)?;
        digest.prefixes(&self.prefixes)?;
        Ok(())
    }
}

impl GraphSource {
    pub(super) fn of_rows(
        job: &Job,
        text: &str,
        rows: EdgeRows,
        reading: &EdgeReading,
    ) -> Result<Self> {
        let EdgeRows {
            nodes,
            ends,
            graphs,
            weights,
            prefixes,
            skipped,
            columns,
            ..
        } = rows;
        if let Some(graphs) = graphs.filter(|graphs| graphs.keys.len() > 1) {
            let cause = error!(
                "it holds {} graphs, and this function takes one; \
                 select one with WHERE, or join them all with `graph: false`",
                graphs.keys.len()
            );
            return Err(in_source(text, cause));
        }
        let edges = job.run(|watch| {
            Ok(Edges::canonical(
                nodes.len(),
                reading.directed,
                ends,
                weights,
                watch,
            )?)
        })?;
        Ok(Self {
            keys: nodes,
            edges,
            prefixes,
            skipped,
            columns,
        })
    }
}

pub(super) fn describe_edges(digest: &mut InputDigest, edges: &Edges) -> Result<()> {
    digest
        .array(&edges.ends)?
        .array(edges.weights.as_deref().unwrap_or_default())?;
    Ok(())
}
