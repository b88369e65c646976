//! Sources of edges: one graph, or a collection of graphs.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rusqlite::types::ValueRef;
use walkvec_engine::Watch;
use walkvec_engine::graph::Edges;
use walkvec_engine::sort::sort_by_key;
use walkvec_format::{InputDigest, Key, KeyType, Keys};

use super::meaning::{DST, GRAPH, SRC, WEIGHT};
use super::scan::{Source, in_source, require_rows};
use super::scanned::{Field, Scanned, Space};
use super::sides::{Doubt, prefixes};
use crate::error::{Result, bail, error, quoted};
use crate::job::Job;
use crate::options::{Options, catalog};
use crate::sqlite::Query;
use crate::value::describe;

/// One graph, in canonical form.
pub struct EdgeSource {
    pub keys: Keys,
    pub edges: Edges,
    /// The type of the ids behind each prefix.
    pub prefixes: BTreeMap<String, KeyType>,
    pub skipped: usize,
    /// The column that each option came to mean.
    pub columns: Vec<(&'static str, String)>,
}

/// Many graphs, each with its own nodes, numbered in key order.
pub struct Collection {
    /// Absent where the source has no graph column.
    pub keys: Option<Keys>,
    pub graphs: Vec<Edges>,
    pub skipped: usize,
    node_keys: Keys,
    /// For each graph, the row in `node_keys` of each of its nodes.
    nodes: Vec<Vec<u32>>,
}

/// The usable rows, before repeats are merged.
struct EdgeRows {
    nodes: Space,
    graphs: Option<Space>,
    weights: Option<Vec<f64>>,
    prefixes: BTreeMap<String, KeyType>,
    skipped: usize,
    columns: Vec<(&'static str, String)>,
}

fn weight_of(value: ValueRef, column: &str) -> Result<f64> {
    let weight = match value {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) => Some(real),
        _ => value.as_str().ok().and_then(|text| text.trim().parse().ok()),
    };
    let (problem, mend) = match weight {
        Some(weight) if weight >= 0.0 && weight.is_finite() => return Ok(weight),
        Some(weight) if weight < 0.0 => ("negative", "filter such rows out"),
        Some(_) => ("not finite", "filter such rows out"),
        None if value.as_str().is_ok_and(|text| text.contains(',')) => {
            ("not a number", "write it with a decimal point and no other separator")
        }
        None => ("not a number", "fill it in, or filter such rows out"),
    };
    bail!(
        "the weight {} in the column {} is {problem}; {mend}, or ignore weights with `weight: false`",
        describe(value),
        quoted(column)
    )
}

fn read_rows(job: &Job, text: &str, options: &Options) -> Result<EdgeRows> {
    let (source, found) = Source::open(job, text, [&SRC, &DST], [&WEIGHT, &GRAPH], options)?;
    let ([src, dst], [weight, graph]) = (found.required, found.optional);
    let columns = [(&SRC, Some(src)), (&DST, Some(dst)), (&WEIGHT, weight), (&GRAPH, graph)];
    let columns = columns
        .iter()
        .filter_map(|(meaning, column)| Some((meaning.option.name, source.names[(*column)?].clone())))
        .collect();

    let doubt = Doubt::about(&job.session.host, &source, [src, dst], options)?;
    let [src_prefix, dst_prefix] = prefixes(options);
    let src = Field { prefix: src_prefix, ..Field::new(&SRC, src, 0) };
    let dst = Field { prefix: dst_prefix, ..Field::new(&DST, dst, 0) };

    let weight = weight.map(|column| (column, source.names[column].clone()));
    let mut weights = Vec::new();
    let row_bytes = if weight.is_some() { 40 } else { 0 } + if graph.is_some() { 24 } else { 0 };
    let read_weight = |row: &Query| {
        let Some((column, name)) = &weight else { return Ok(true) };
        let weight = Some(weight_of(row.value(*column), name)?).filter(|&weight| weight > 0.0);
        weights.extend(weight);
        Ok(weight.is_some())
    };
    let scanned = match graph {
        Some(graph) => source.scan(&[src, dst, Field::new(&GRAPH, graph, 1)], || row_bytes, read_weight),
        None => source.scan(&[src, dst], || row_bytes, read_weight),
    }?;
    require_rows(text, &scanned)?;

    // Node ids that are local to each of many graphs say nothing of each other.
    if let Some(doubt) = doubt.filter(|_| scanned.spaces.get(1).is_none_or(|graphs| graphs.keys.len() == 1)) {
        doubt.check(job, &scanned.spaces[0]).map_err(|cause| in_source(text, cause))?;
    }

    let skipped = scanned.skipped();
    let Scanned { spaces, field_types, .. } = scanned;
    let mut prefixes = BTreeMap::new();
    for (field, key_type) in [src, dst].iter().zip(field_types).filter(|(field, _)| !field.prefix.is_empty()) {
        prefixes
            .entry(field.prefix.to_owned())
            .and_modify(|known| *known = if *known == key_type { key_type } else { KeyType::Text })
            .or_insert(key_type);
    }
    let mut spaces = spaces.into_iter();
    Ok(EdgeRows {
        nodes: spaces.next().expect("the ends have a space"),
        graphs: spaces.next(),
        weights: weight.map(|_| weights),
        prefixes,
        skipped,
        columns,
    })
}

fn into_pairs(mut rows: Vec<u32>) -> Vec<[u32; 2]> {
    // Only a whole number of pairs can be recast in place.
    rows.shrink_to_fit();
    bytemuck::allocation::cast_vec(rows)
}

pub fn read_graph(job: &Job, text: &str, options: &Options) -> Result<EdgeSource> {
    let EdgeRows { nodes: Space { keys, rows }, graphs, weights, prefixes, skipped, columns } =
        read_rows(job, text, options)?;
    if let Some(graphs) = graphs.filter(|graphs| graphs.keys.len() > 1) {
        let cause = error!(
            "it holds {} graphs, and this function takes one; \
             select one with WHERE, or join them all with `graph: false`",
            graphs.keys.len()
        );
        return Err(in_source(text, cause));
    }
    let directed = options.flag(&catalog::DIRECTED);
    let edges = job.run(|watch| Ok(Edges::canonical(keys.len(), directed, into_pairs(rows), weights, watch)?))?;
    Ok(EdgeSource { keys, edges, prefixes, skipped, columns })
}

pub fn read_collection(job: &Job, text: &str, options: &Options) -> Result<Collection> {
    let EdgeRows { nodes: Space { keys: node_keys, rows }, graphs, weights, skipped, .. } =
        read_rows(job, text, options)?;
    let (ends, directed) = (into_pairs(rows), options.flag(&catalog::DIRECTED));
    let graph_of = |row: u32| graphs.as_ref().map_or(0, |graphs| graphs.rows[row as usize]);
    let local_graph = |rows: &[u32], watch: &Watch| -> Result<(Edges, Vec<u32>)> {
        let mut nodes: Vec<u32> = rows.iter().flat_map(|&row| ends[row as usize]).collect();
        sort_by_key(&mut nodes, |&node| node, watch)?;
        nodes.dedup();
        nodes.shrink_to_fit();
        let local = rows
            .par_iter()
            .with_min_len(4096)
            .map(|&row| ends[row as usize].map(|node| nodes.partition_point(|&other| other < node) as u32))
            .collect();
        let weights = weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row as usize]).collect());
        Ok((Edges::canonical(nodes.len(), directed, local, weights, watch)?, nodes))
    };
    let (local_graphs, nodes) = job.run(|watch| {
        let mut order: Vec<u32> = (0..ends.len() as u32).collect();
        sort_by_key(&mut order, |&row| (graph_of(row), row), watch)?;
        let by_graph: Vec<&[u32]> = order.chunk_by(|&a, &b| graph_of(a) == graph_of(b)).collect();
        by_graph.into_par_iter().map(|rows| local_graph(rows, watch)).collect::<Result<(Vec<_>, Vec<_>)>>()
    })?;
    Ok(Collection { keys: graphs.map(|graphs| graphs.keys), graphs: local_graphs, skipped, node_keys, nodes })
}

fn digest_edges(digest: &mut InputDigest, edges: &Edges) -> Result<()> {
    digest.array(&edges.ends)?.array(edges.weights.as_deref().unwrap_or_default())?;
    Ok(())
}

impl EdgeSource {
    pub fn digest(&self, digest: &mut InputDigest) -> Result<()> {
        digest_edges(digest.keys(&self.keys)?, &self.edges)?;
        digest.prefixes(&self.prefixes)?;
        Ok(())
    }
}

impl Collection {
    /// The graphs' keys. A source without a graph column is the one graph 0.
    pub fn model_keys(&self) -> Keys {
        self.keys.clone().unwrap_or_else(|| {
            let mut keys = Keys::new(KeyType::Integer);
            assert!(keys.push(Key::Integer(0)));
            keys
        })
    }

    pub fn digest(&self, digest: &mut InputDigest) -> Result<()> {
        digest.keys(&self.model_keys())?.keys(&self.node_keys)?;
        self.graphs.iter().zip(&self.nodes).try_for_each(|(edges, nodes)| digest_edges(digest.array(nodes)?, edges))
    }
}
