//! ```sql
//! SELECT * FROM graph_stats('friendships');
//! ```

use rusqlite::types::Value;
use walkvec_engine::graph::Graph;
use walkvec_engine::methods::skipgram::SkipGram;
use walkvec_format::WRITE_BYTES;

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::Result;
use crate::methods::NodeMethod;
use crate::options::catalog::{GRAPH_SOURCE, KEEP, LONG_WORK, NAME};
use crate::source::{EdgeReading, GraphSource};
use crate::sqlite::value::count;

pub const FUNCTIONS: &[Function] = &[Function {
    name: "graph_stats",
    arguments: &["edges"],
    options: &[GRAPH_SOURCE, SkipGram::OPTIONS, &[&NAME, &KEEP], LONG_WORK],
    access: Access::Direct,
    body: Body::Table(
        &[
            "nodes",
            "edges",
            "sinks",
            "self_loops",
            "max_degree",
            "skipped_rows",
            "columns",
            "train_bytes",
        ],
        TableBody::Whole(stats),
    ),
}];

fn stats(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let node2vec = SkipGram::configure(&mut options)?;
    let source =
        call.read::<GraphSource>(&job, &[call.text(0)?], EdgeReading::new(&mut options)?)?;
    let edges = &source.edges;
    let graph = job.run(|watch| Ok(Graph::new(edges, watch)?))?;
    let degrees = || (0..edges.nodes as u32).map(|node| graph.degree(node));
    let sinks = degrees().filter(|&degree| degree == 0).count();
    let self_loops = edges.ends.iter().filter(|[src, dst]| src == dst).count();
    let columns: serde_json::Value = source.columns.iter().cloned().collect();
    let train_bytes =
        source.keys.bytes() + edges.bytes() + node2vec.forecast_bytes(edges) + WRITE_BYTES;
    Ok(Grid::of(vec![[
        count(edges.nodes),
        count(edges.ends.len()),
        count(sinks),
        count(self_loops),
        count(degrees().max().unwrap_or(0)),
        count(source.skipped),
        Value::Text(columns.to_string()),
        count(train_bytes),
    ]]))
}
