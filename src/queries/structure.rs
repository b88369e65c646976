//! ```sql
//! SELECT key, cluster, distance FROM model_cluster('people', '{k: 8}');
//! SELECT key, x, y FROM model_project('people');
//! ```

use rusqlite::types::Value;

use super::subject::Subject;
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::Result;
use crate::model::Selection;
use crate::options::catalog::{K, LONG_WORK, SEED, SELECTION};
use crate::sqlite::value::real;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "model_cluster",
        arguments: &["model"],
        options: &[&[&K, &SEED], SELECTION, LONG_WORK],
        access: Access::Trusted,
        body: Body::Table(
            &["key", "cluster", "distance"],
            TableBody::Whole(list_clusters),
        ),
    },
    Function {
        name: "model_project",
        arguments: &["model"],
        options: &[SELECTION, LONG_WORK],
        access: Access::Trusted,
        body: Body::Table(&["key", "x", "y"], TableBody::Whole(list_points)),
    },
];

fn list_clusters(call: &Call) -> Result<Grid> {
    let subject = Subject::of(call)?;
    let members = subject.clusters(subject.options.size(&K))?;
    Ok(row_for_each_key(subject.selection, move |at, column| {
        let (cluster, distance) = members[at];
        if column == 1 {
            cluster.into()
        } else {
            real(distance)
        }
    }))
}

fn list_points(call: &Call) -> Result<Grid> {
    let subject = Subject::of(call)?;
    let points = subject.points()?;
    Ok(row_for_each_key(subject.selection, move |at, column| {
        real(points[at][column - 1])
    }))
}

/// The first column is the key, and `cell(place, column)` gives the others.
fn row_for_each_key(
    selection: Selection,
    cell: impl Fn(usize, usize) -> Value + Send + Sync + 'static,
) -> Grid {
    Grid::new(selection.len(), move |at, column| match column {
        0 => selection.key(selection.row(at)),
        _ => cell(at, column),
    })
}
