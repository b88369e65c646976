//! ```sql
//! SELECT model_is_stale('people', 'friendships');
//! SELECT key, distance FROM model_drift('last_week', 'people') ORDER BY distance DESC LIMIT 10;
//! ```

use rusqlite::types::Value;
use walkvec_engine::analysis::align;
use walkvec_engine::matrix::Matrix;
use walkvec_format::{Keys, Manifest};

use super::graphs::ANON_WALK;
use super::knowledge::{COMPLEX, ROTATE, TRANSE};
use super::nodes::NODE2VEC;
use super::store::IMPORT;
use super::subgraphs::SUBGRAPH;
use crate::call::Call;
use crate::error::{Result, bail};
use crate::options::catalog::*;
use crate::source::{
    digest_vectors, read_collection, read_graph, read_members, read_triples, read_vectors, settle_prefixes,
};
use crate::sqlite::{Access, Body, Function, Grid, TableBody};
use crate::training::digest;
use crate::value::{key_value, real};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "model_is_stale",
        arguments: &["model", "source"],
        options: &[GRAPH_SOURCE, TRIPLE_SOURCE, &[&KEY, &EMBEDDING, &MEMBERS, &GROUP, &NODE], LONG_WORK],
        access: Access::Direct,
        body: Body::Scalar(|call| Ok(Value::clone(&*call.once(call.arguments, || is_stale(call))?))),
    },
    Function {
        name: "model_drift",
        arguments: &["old", "new"],
        options: &[LONG_WORK],
        access: Access::Trusted,
        body: Body::Table(&["key", "status", "distance"], TableBody::Whole(drift)),
    },
];

fn is_stale(call: &Call) -> Result<Value> {
    let (model, text, (mut options, job)) = (call.model(0)?, call.text(1)?, call.start()?);
    let Manifest { identity, columns, .. } = model.manifest();
    options.inherit(&identity.options)?;
    options.inherit(columns)?;
    settle_prefixes(&mut options)?;
    let (job, options, method) = (&job, &options, identity.method.as_str());
    let input = if method == NODE2VEC.name {
        let source = read_graph(job, text, options)?;
        digest(job, |digest| source.digest(digest))?
    } else if [TRANSE.name, ROTATE.name, COMPLEX.name].contains(&method) {
        let source = read_triples(job, text, options)?;
        digest(job, |digest| source.digest(digest))?
    } else if method == ANON_WALK.name {
        let source = read_collection(job, text, options)?;
        digest(job, |digest| source.digest(digest))?
    } else if method == SUBGRAPH.name {
        let Some(members) = options.text(&MEMBERS) else {
            bail!("this model has two sources; give the second with the option `members`")
        };
        let (source, members) = (read_graph(job, text, options)?, read_members(job, members, options)?);
        digest(job, |digest| source.digest(digest).and_then(|()| members.digest(digest)))?
    } else if method == IMPORT.name {
        let (keys, vectors) = read_vectors(job, text, options)?;
        digest(job, |digest| digest_vectors(digest, &keys, &vectors))?
    } else {
        bail!("this release does not know the method {method}")
    };
    Ok((input != identity.input).into())
}

/// A distribution's coordinates are fixed, whatever it was made from.
fn share_a_space(a: &Manifest, b: &Manifest) -> bool {
    let is_distribution = |manifest: &Manifest| {
        manifest.identity.options.get(GRAPH_METHOD.name).is_some_and(|method| method == "distribution")
    };
    a.space == b.space || is_distribution(a) && is_distribution(b)
}

/// Every key of either, in order, with its row in each.
fn merge(old: &Keys, new: &Keys) -> Vec<[Option<u32>; 2]> {
    let (mut merged, mut next) = (Vec::new(), [0, 0]);
    loop {
        let keys = [0, 1].map(|side| (next[side] < [old, new][side].len()).then(|| [old, new][side].get(next[side])));
        let Some(least) = keys.into_iter().flatten().min() else { return merged };
        let rows = [0, 1].map(|side| (keys[side] == Some(least)).then_some(next[side] as u32));
        next = [0, 1].map(|side| next[side] + usize::from(rows[side].is_some()));
        merged.push(rows);
    }
}

fn drift(call: &Call) -> Result<Grid> {
    let (old_model, new_model, (_, job)) = (call.model(0)?, call.model(1)?, call.start()?);
    let (dim, new_dim) = (old_model.manifest().dim, new_model.manifest().dim);
    if dim != new_dim {
        bail!("the models' vectors have different lengths, {dim} and {new_dim}");
    }
    let (old, new) = (old_model.embeddings(&job)?.clone(), new_model.embeddings(&job)?.clone());
    job.need(2 * Matrix::bytes(old.keys.len().min(new.keys.len()), dim), "comparing")?;
    let rows = job.run(|watch| {
        let merged = merge(&old.keys, &new.keys);
        let (old_rows, new_rows): (Vec<u32>, Vec<u32>) = merged.iter().filter_map(|[old, new]| old.zip(*new)).unzip();
        let (before, after) = (old.vectors.select(&old_rows, watch)?, new.vectors.select(&new_rows, watch)?);
        let mut distances = match old_rows.is_empty() || share_a_space(old_model.manifest(), new_model.manifest()) {
            true => align::distances(&before, &after),
            false => align::aligned_distances(before, after, watch)?,
        }
        .into_iter();
        Ok(merged
            .into_iter()
            .map(|[old, new]| (old, new, old.and(new).and_then(|_| distances.next())))
            .collect::<Vec<_>>())
    })?;
    Ok(Grid::new(rows.len(), move |row, column| match (column, rows[row]) {
        (0, (_, Some(row), _)) => key_value(&new.keys, row as usize),
        (0, (Some(row), ..)) => key_value(&old.keys, row as usize),
        (1, (None, ..)) => Value::Text("added".into()),
        (1, (_, None, _)) => Value::Text("removed".into()),
        (1, _) => Value::Text("kept".into()),
        (_, (.., distance)) => distance.map_or(Value::Null, real),
    }))
}
