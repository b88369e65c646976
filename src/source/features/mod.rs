//! A graph, and perhaps a second source that describes its nodes.

mod cells;
mod encode;
mod merge;
mod table;

use walkvec_engine::linear::Sparse;
use walkvec_format::InputDigest;

use super::graph::GraphSource;
use super::input::Input;
use super::reading::EdgeReading;
use super::scan::in_source;
use crate::error::Result;
use crate::options::catalog::{EMBEDDING, FEATURE, FEATURES, GRAPH_SOURCE, NODE, TEXT, VALUE};
use crate::options::{Opt, Options};
use crate::runtime::Job;
use table::FeatureTable;

const ABOUT_FEATURES: &[&Opt] = &[&NODE, &FEATURE, &VALUE, &EMBEDDING, &TEXT];

pub struct FeaturedGraph {
    /// Its nodes include those that only have features.
    pub graph: GraphSource,
    /// A row for each node.
    pub features: Option<Sparse>,
}

#[derive(PartialEq)]
pub struct FeatureReading {
    edges: EdgeReading,
    source: Option<String>,
    /// The columns that hold words.
    text: Vec<String>,
}

impl Input for FeaturedGraph {
    const ARGUMENT: &'static str = "edges";
    const OPTIONS: &'static [&'static [&'static Opt]] =
        &[GRAPH_SOURCE, &[&FEATURES], ABOUT_FEATURES];
    type Reading = FeatureReading;

    fn reading(options: &mut Options) -> Result<FeatureReading> {
        let source = options.text(&FEATURES).map(str::to_owned);
        if source.is_none() {
            options.exclude(ABOUT_FEATURES, "without `features`")?;
        }
        Ok(FeatureReading {
            edges: EdgeReading::new(options)?,
            source,
            text: options.names(&TEXT),
        })
    }

    fn read(job: &Job, sources: &[&str], reading: &FeatureReading) -> Result<Self> {
        let mut graph = GraphSource::read(job, sources, &reading.edges)?;
        let Some(source) = &reading.source else {
            return Ok(Self {
                graph,
                features: None,
            });
        };
        let table = FeatureTable::read(job, source, &reading.edges.columns, &reading.text)?;
        let features = job.run(|watch| {
            let nodes = merge::add_nodes(&mut graph, table.keys())?;
            table.encode(&nodes, graph.keys.len(), watch)
        });
        let features = Some(features.map_err(|cause| in_source(source, cause))?);
        Ok(Self { graph, features })
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        self.graph.describe(digest)?;
        if let Some((ends, terms)) = self.features.as_ref().map(Sparse::parts) {
            digest.array(ends)?.array(terms)?;
        }
        Ok(())
    }
}
