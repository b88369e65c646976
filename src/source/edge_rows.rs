//! The rows of a source of edges, before repeats are merged.

use std::collections::BTreeMap;

use rusqlite::types::ValueRef;
use walkvec_engine::memory::Buffer;
use walkvec_format::KeyType;

use super::meaning::{DST, GRAPH, SRC, TIME, WEIGHT};
use super::reading::EdgeReading;
use super::scan::{Source, in_source, require_rows};
use super::scanned::{Field, Space};
use super::sides::Doubt;
use super::time::time_of;
use crate::error::{Result, bail, quoted};
use crate::runtime::{CountedKeys, Job};
use crate::sqlite::Query;
use crate::sqlite::value::describe;

const NODES: usize = 0;
const GRAPHS: usize = 1;

pub struct EdgeRows {
    pub nodes: CountedKeys,
    pub ends: Buffer<[u32; 2]>,
    pub graphs: Option<Space>,
    pub weights: Option<Buffer<f64>>,
    pub times: Option<Buffer<f64>>,
    /// The type of the ids behind each prefix.
    pub prefixes: BTreeMap<String, KeyType>,
    pub skipped: usize,
    /// The column that each option came to mean.
    pub columns: Vec<(&'static str, String)>,
}

impl EdgeRows {
    pub fn read(job: &Job, text: &str, reading: &EdgeReading) -> Result<Self> {
        let (source, found) = Source::open(
            job,
            text,
            [&SRC, &DST],
            [&WEIGHT, &GRAPH, &TIME],
            &reading.columns,
        )?;
        let [src, dst] = found.required;
        let [weight, graph, time] = found.optional;
        let columns = [
            (&SRC, Some(src)),
            (&DST, Some(dst)),
            (&WEIGHT, weight),
            (&GRAPH, graph),
        ];
        let columns = columns
            .iter()
            .filter_map(|(meaning, column)| {
                Some((meaning.option.name, source.names[(*column)?].clone()))
            })
            .collect();

        let doubt = Doubt::about(job.host, &source, [src, dst], reading)?;
        let src = Field {
            prefix: &reading.prefixes[0],
            ..Field::new(&SRC, src, NODES)
        };
        let dst = Field {
            prefix: &reading.prefixes[1],
            ..Field::new(&DST, dst, NODES)
        };

        let named = |column: usize| (column, source.names[column].clone());
        let mut numbers = Numbers {
            weight: weight.map(named),
            time: time.map(named),
            ..Numbers::default()
        };
        let read_numbers = |row: &Query| numbers.add(row);
        let scanned = match graph {
            Some(graph) => {
                source.scan(&[src, dst, Field::new(&GRAPH, graph, GRAPHS)], read_numbers)
            }
            None => source.scan(&[src, dst], read_numbers),
        }?;
        require_rows(text, &scanned)?;

        // Node ids that are local to each of many graphs say nothing of each other.
        let is_one_graph = scanned
            .spaces
            .get(GRAPHS)
            .is_none_or(|graphs| graphs.keys.len() == 1);
        if let Some(doubt) = doubt.filter(|_| is_one_graph) {
            doubt
                .check(job, &scanned.spaces[NODES])
                .map_err(|cause| in_source(text, cause))?;
        }

        let skipped = scanned.skipped();
        let prefixes = types_behind_prefixes([src, dst], &scanned.field_types);
        let mut spaces = scanned.spaces.into_iter();
        let nodes = spaces.next().expect("the ends have a space");
        Ok(Self {
            nodes: nodes.keys,
            ends: nodes.rows.cast(),
            graphs: spaces.next(),
            weights: weight.map(|_| numbers.weights),
            times: time.map(|_| numbers.times),
            prefixes,
            skipped,
            columns,
        })
    }
}

/// The columns of an edge that are no keys, each with its position and name, and their values.
#[derive(Default)]
struct Numbers {
    weight: Option<(usize, String)>,
    time: Option<(usize, String)>,
    weights: Buffer<f64>,
    times: Buffer<f64>,
}

impl Numbers {
    /// False if the row's weight is zero.
    #[inline]
    fn add(&mut self, row: &Query) -> Result<bool> {
        if let Some((column, name)) = &self.weight {
            let weight = weight_of(row.value(*column), name)?;
            if weight == 0.0 {
                return Ok(false);
            }
            self.weights.push(weight)?;
        }
        if let Some((column, name)) = &self.time {
            self.times.push(time_of(row.value(*column), name)?)?;
        }
        Ok(true)
    }
}

pub(super) fn types_behind_prefixes(
    fields: [Field; 2],
    types: &[KeyType],
) -> BTreeMap<String, KeyType> {
    let mut prefixes = BTreeMap::new();
    for (field, &key_type) in fields
        .iter()
        .zip(types)
        .filter(|(field, _)| !field.prefix.is_empty())
    {
        let known = prefixes.entry(field.prefix.to_owned()).or_insert(key_type);
        if *known != key_type {
            *known = KeyType::Text;
        }
    }
    prefixes
}

fn weight_of(value: ValueRef, column: &str) -> Result<f64> {
    let weight = match value {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) => Some(real),
        _ => value
            .as_str()
            .ok()
            .and_then(|text| text.trim().parse().ok()),
    };
    let (problem, mend) = match weight {
        Some(weight) if weight >= 0.0 && weight.is_finite() => return Ok(weight),
        Some(weight) if weight < 0.0 => ("negative", "filter such rows out"),
        Some(_) => ("not finite", "filter such rows out"),
        None if value.as_str().is_ok_and(|text| text.contains(',')) => (
            "not a number",
            "write it with a decimal point and no other separator",
        ),
        None => ("not a number", "fill it in, or filter such rows out"),
    };
    bail!(
        "the weight {} in the column {} is {problem}; {mend}, or ignore weights with `weight: false`",
        describe(value),
        quoted(column)
    )
}
