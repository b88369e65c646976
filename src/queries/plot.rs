//! ```sql
//! SELECT writefile('club.svg', model_plot('club', '{labels: "SELECT id, faction FROM members"}'));
//! ```

use rusqlite::types::{Value, ValueRef};

use super::analysis::Subject;
use crate::call::Call;
use crate::error::{Result, bail};
use crate::options::catalog::*;
use crate::scatter::{MAX_DRAWN_EDGES, MAX_NAMED, MAX_WITH_EDGES, Scatter};
use crate::sqlite::{Access, Body, Function};
use crate::value::key_of;

pub const FUNCTIONS: &[Function] = &[Function {
    name: "model_plot",
    arguments: &["model"],
    options: &[&[&LABELS, &KEY, &LABEL, &STRICT, &K, &SEED, &TITLE], SELECTION, LONG_WORK],
    // `labels` may be SQL text.
    access: Access::Direct,
    body: Body::Scalar(|call| Ok(Value::clone(&*call.once(call.arguments, || plot(call))?))),
}];

fn plot(call: &Call) -> Result<Value> {
    let subject = Subject::of(call)?;
    let (selection, points) = (&subject.selection, subject.points()?);
    if points.is_empty() {
        bail!("`among` and `prefix` leave no key to plot");
    }
    let mut classes = vec![None; points.len()];
    let class_names = if let Some(source) = subject.options.text(&LABELS) {
        let labelled = subject.labels(source)?;
        for (&row, of_row) in labelled.labels.rows.iter().zip(&labelled.labels.classes) {
            selection.place(row).into_iter().for_each(|at| classes[at] = Some(of_row[0]));
        }
        labelled.names.iter().map(|name| name.to_string()).collect()
    } else {
        classes =
            subject.clusters((points.len() / 2).isqrt().clamp(1, 8))?.iter().map(|member| Some(member.0)).collect();
        (0..=classes.iter().flatten().max().copied().unwrap_or(0)).map(|cluster| format!("cluster {cluster}")).collect()
    };

    let name =
        |at| key_of(ValueRef::from(&selection.key(selection.row(at)))).map(|key| key.to_string()).unwrap_or_default();
    let names = (0..if points.len() <= MAX_NAMED { points.len() } else { 0 }).map(name).collect();
    let all_edges = if points.len() <= MAX_WITH_EDGES { subject.model.edges(&subject.job)? } else { None };
    let edges: Vec<_> = all_edges
        .iter()
        .flat_map(|edges| &edges.ends)
        .filter_map(|&[src, dst]| Some([selection.place(src)?, selection.place(dst)?]))
        .collect();
    let title = subject
        .options
        .text(&TITLE)
        .map_or_else(|| format!("{} vectors", subject.model.manifest().identity.method), str::to_owned);
    let scatter = Scatter {
        title,
        points,
        classes,
        class_names,
        names,
        edges: if edges.len() <= MAX_DRAWN_EDGES { edges } else { Vec::new() },
    };
    subject.job.run(|_| Ok(Value::Text(scatter.to_svg())))
}
