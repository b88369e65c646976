//! Two sources: a graph, and groups of its nodes.

use walkvec_format::InputDigest;

use super::graph::GraphSource;
use super::input::Input;
use super::pairs::{KeyPairs, read_members};
use super::reading::EdgeReading;
use crate::error::Result;
use crate::options::catalog::{GRAPH_SOURCE, GROUP, MEMBERS, NODE};
use crate::options::{Opt, Options};
use crate::runtime::Job;

pub struct GroupSource {
    pub graph: GraphSource,
    /// `(group, node)`, each once and in order.
    pub members: KeyPairs,
}

impl Input for GroupSource {
    const ARGUMENT: &'static str = "edges";
    const MORE_SOURCES: &'static [&'static Opt] = &[&MEMBERS];
    const OPTIONS: &'static [&'static [&'static Opt]] = &[GRAPH_SOURCE, &[&GROUP, &NODE]];
    type Reading = EdgeReading;

    fn reading(options: &mut Options) -> Result<EdgeReading> {
        EdgeReading::new(options)
    }

    fn read(job: &Job, sources: &[&str], reading: &EdgeReading) -> Result<Self> {
        let graph = GraphSource::read(job, sources, reading)?;
        let members = read_members(job, sources[1], &reading.columns)?;
        Ok(Self { graph, members })
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        self.graph.describe(digest)?;
        digest
            .keys(&self.members.left)?
            .keys(&self.members.right)?
            .array(&self.members.pairs)?;
        Ok(())
    }
}
