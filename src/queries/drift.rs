//! ```sql
//! SELECT key, distance FROM model_drift('last_week', 'people') ORDER BY distance DESC LIMIT 10;
//! ```

use rusqlite::types::Value;
use walkvec_engine::Watch;
use walkvec_engine::analysis::align;
use walkvec_engine::memory::Buffer;
use walkvec_format::{Keys, Manifest};

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::methods::has_fixed_space;
use crate::model::KeyedVectors;
use crate::options::catalog::LONG_WORK;
use crate::sqlite::value::{key_value, real};

pub const FUNCTIONS: &[Function] = &[Function {
    name: "model_drift",
    arguments: &["old", "new"],
    options: &[LONG_WORK],
    access: Access::Trusted,
    body: Body::Table(&["key", "status", "distance"], TableBody::Whole(drift)),
}];

/// What became of a key, with its rows in the two models.
#[derive(Clone, Copy)]
enum Change {
    Added {
        new: u32,
    },
    Removed {
        old: u32,
    },
    /// `place` is among the keys that were kept.
    Kept {
        old: u32,
        new: u32,
        place: u32,
    },
}

fn drift(call: &Call) -> Result<Grid> {
    let old_model = call.model(0)?;
    let new_model = call.model(1)?;
    let (_, job) = call.start()?;
    let needs_turning = !share_a_space(old_model.manifest(), new_model.manifest())?;
    let old = old_model.embeddings(&job)?.clone();
    let new = new_model.embeddings(&job)?.clone();
    let changes = job.run(|_| changes(&old.keys, &new.keys))?;
    let distances = job.run(|watch| distances(&old, &new, &changes, needs_turning, watch))?;
    Ok(Grid::new(changes.len(), move |row, column| {
        match (column, changes[row]) {
            (0, Change::Added { new: row } | Change::Kept { new: row, .. }) => {
                key_value(&new.keys, row as usize)
            }
            (0, Change::Removed { old: row }) => key_value(&old.keys, row as usize),
            (1, Change::Added { .. }) => Value::Text("added".into()),
            (1, Change::Removed { .. }) => Value::Text("removed".into()),
            (1, Change::Kept { .. }) => Value::Text("kept".into()),
            (_, Change::Kept { place, .. }) => real(distances[place as usize]),
            _ => Value::Null,
        }
    }))
}

fn share_a_space(old: &Manifest, new: &Manifest) -> Result<bool> {
    if old.dim != new.dim {
        bail!(
            "the models' vectors have different lengths, {} and {}",
            old.dim,
            new.dim
        );
    }
    let same_method = old.identity.method == new.identity.method;
    Ok(old.space == new.space || same_method && has_fixed_space(old)? && has_fixed_space(new)?)
}

/// For every key of either model, in order.
fn changes(old_keys: &Keys, new_keys: &Keys) -> Result<Buffer<Change>> {
    let mut changes = Buffer::with_capacity(old_keys.len().max(new_keys.len()))?;
    let mut old_rows = (0..).zip(old_keys.iter()).peekable();
    let mut place = 0;
    for (new, key) in (0..).zip(new_keys.iter()) {
        while let Some((old, _)) = old_rows.next_if(|&(_, old_key)| old_key < key) {
            changes.push(Change::Removed { old })?;
        }
        match old_rows.next_if(|&(_, old_key)| old_key == key) {
            Some((old, _)) => {
                changes.push(Change::Kept { old, new, place })?;
                place += 1;
            }
            None => changes.push(Change::Added { new })?,
        }
    }
    changes.extend(old_rows.map(|(old, _)| Change::Removed { old }))?;
    Ok(changes)
}

/// How far each kept key moved.
fn distances(
    old: &KeyedVectors,
    new: &KeyedVectors,
    changes: &[Change],
    needs_turning: bool,
    watch: &Watch,
) -> Result<Buffer<f32>> {
    let mut old_rows = Buffer::default();
    let mut new_rows = Buffer::default();
    for &change in changes {
        if let Change::Kept { old, new, .. } = change {
            old_rows.push(old)?;
            new_rows.push(new)?;
        }
    }
    let before = old.vectors.select(&old_rows, watch)?;
    let after = new.vectors.select(&new_rows, watch)?;
    if needs_turning && !old_rows.is_empty() {
        return Ok(align::aligned_distances(before, after, watch)?);
    }
    Ok(align::distances(&before, &after)?)
}
