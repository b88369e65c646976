//! A source of edges, with what ranking links needs beyond the graph: its sides, and its times.

use rayon::prelude::*;
use walkvec_engine::Watch;
use walkvec_engine::graph::{Edges, second_side};
use walkvec_engine::links::Links;
use walkvec_engine::memory::Buffer;
use walkvec_format::InputDigest;

use super::edge_rows::EdgeRows;
use super::graph::GraphSource;
use super::input::Input;
use super::reading::EdgeReading;
use crate::error::Result;
use crate::options::catalog::{GRAPH_SOURCE, TIME};
use crate::options::{Opt, Options};
use crate::runtime::Job;

pub struct LinkSource {
    pub graph: GraphSource,
    /// Whether each node is a `dst`, if the graph has two sides.
    pub is_target: Option<Buffer<bool>>,
    /// The latest of each edge's rows.
    pub times: Option<Buffer<f64>>,
    /// Whether each edge's rows all have its ends the other way round, if that was asked for.
    is_reversed: Option<Buffer<bool>>,
}

#[derive(PartialEq)]
pub struct LinkReading {
    pub edges: EdgeReading,
    /// For a function that gives the edges back.
    pub keeps_orientation: bool,
}

impl Input for LinkSource {
    const ARGUMENT: &'static str = "edges";
    const OPTIONS: &'static [&'static [&'static Opt]] = &[GRAPH_SOURCE, &[&TIME]];
    type Reading = LinkReading;

    fn reading(options: &mut Options) -> Result<LinkReading> {
        Ok(LinkReading {
            edges: EdgeReading::new(options)?,
            keeps_orientation: false,
        })
    }

    fn read(job: &Job, sources: &[&str], reading: &LinkReading) -> Result<Self> {
        let mut rows = EdgeRows::read(job, sources[0], &reading.edges)?;
        let [src_prefix, dst_prefix] = &reading.edges.prefixes;
        let has_one_side = reading.edges.sides_are_known && src_prefix == dst_prefix;
        let is_target = job
            .here(|| Ok(second_side(rows.nodes.len(), &rows.ends)?))?
            .filter(|_| !has_one_side);
        let row_times = rows.times.take();
        let needs_rows = row_times.is_some() || reading.keeps_orientation;
        let row_ends = job.here(|| {
            Ok(Buffer::collect(
                rows.ends.iter().copied().take_while(|_| needs_rows),
            )?)
        })?;
        let graph = GraphSource::of_rows(job, sources[0], rows, &reading.edges)?;

        job.run(|watch| {
            let count = graph.edges.ends.len();
            let edge_of_row = edge_of_each(&row_ends, &graph.edges, watch)?;
            let latest = |row_times: Buffer<f64>| {
                let mut times = Buffer::filled(count, f64::MIN)?;
                edge_of_row
                    .iter()
                    .zip(&row_times)
                    .for_each(|(&edge, &time)| {
                        times[edge as usize] = time.max(times[edge as usize])
                    });
                Ok::<_, walkvec_engine::Error>(times)
            };
            let reversed = || {
                let mut is_reversed = Buffer::filled(count, true)?;
                edge_of_row.iter().zip(&row_ends).for_each(|(&edge, ends)| {
                    is_reversed[edge as usize] &= *ends != graph.edges.ends[edge as usize]
                });
                Ok::<_, walkvec_engine::Error>(is_reversed)
            };
            let times = row_times.map(latest).transpose()?;
            let is_reversed = reading.keeps_orientation.then(reversed).transpose()?;
            Ok(Self {
                graph,
                is_target,
                times,
                is_reversed,
            })
        })
    }

    fn describe(&self, digest: &mut InputDigest) -> Result<()> {
        self.graph.describe(digest)?;
        digest.array::<u8>(bytemuck::cast_slice(
            self.is_target.as_deref().unwrap_or_default(),
        ))?;
        digest.array(self.times.as_deref().unwrap_or_default())?;
        Ok(())
    }
}

impl LinkSource {
    pub fn links(&self) -> Links<'_> {
        Links {
            edges: &self.graph.edges,
            is_target: self.is_target.as_deref(),
            times: self.times.as_deref(),
        }
    }

    /// An edge's `src` and `dst`, as a row of the source has them.
    pub fn given_ends(&self, edge: usize) -> [u32; 2] {
        let [low, high] = self.graph.edges.ends[edge];
        let is_reversed = self
            .is_reversed
            .as_ref()
            .expect("the reading kept the orientation");
        if is_reversed[edge] {
            [high, low]
        } else {
            [low, high]
        }
    }
}

/// The position among `edges` of the edge that each row became.
fn edge_of_each(rows: &[[u32; 2]], edges: &Edges, watch: &Watch) -> Result<Buffer<u32>> {
    let mut places = Buffer::filled(rows.len(), 0)?;
    places
        .par_iter_mut()
        .zip(rows)
        .try_for_each(|(place, &[src, dst])| {
            let ends = if edges.directed {
                [src, dst]
            } else {
                [src.min(dst), src.max(dst)]
            };
            *place = edges
                .ends
                .binary_search(&ends)
                .expect("each row is an edge") as u32;
            watch.check()
        })?;
    Ok(places)
}
