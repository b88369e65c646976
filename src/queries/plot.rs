//! ```sql
//! SELECT writefile('club.svg', model_plot('club', '{labels: "SELECT id, faction FROM members"}'));
//! ```

use rusqlite::types::{Value, ValueRef};
use walkvec_engine::memory::Buffer;

use super::subject::Subject;
use crate::adapter::{Access, Body, Call, Function};
use crate::drawing::scatter::{MAX_DRAWN_EDGES, MAX_NAMED, MAX_WITH_EDGES, Scatter};
use crate::error::{Result, bail};
use crate::model::Selection;
use crate::options::catalog::{K, KEY, LABEL, LABELS, LONG_WORK, SEED, SELECTION, STRICT, TITLE};
use crate::sqlite::value::key_of;

pub const FUNCTIONS: &[Function] = &[Function {
    name: "model_plot",
    arguments: &["model"],
    options: &[
        &[&LABELS, &KEY, &LABEL, &STRICT, &K, &SEED, &TITLE],
        SELECTION,
        LONG_WORK,
    ],
    // `labels` may be SQL text.
    access: Access::Direct,
    body: Body::Scalar(|call| Ok(Value::clone(&*call.once(call.arguments, || plot(call))?))),
}];

/// Each point's class, and each class's name.
type Colouring = (Buffer<Option<u32>>, Vec<String>);

fn plot(call: &Call) -> Result<Value> {
    let subject = Subject::of(call)?;
    let points = subject.points()?;
    if points.is_empty() {
        bail!("`among` and `prefix` leave no key to plot");
    }
    let (classes, class_names) = match subject.options.text(&LABELS) {
        Some(source) => by_labels(&subject, source)?,
        None => by_clusters(&subject)?,
    };
    let usual_title = || format!("{} vectors", subject.model.manifest().identity.method);
    let scatter = Scatter {
        title: subject
            .options
            .text(&TITLE)
            .map_or_else(usual_title, str::to_owned),
        points,
        classes,
        class_names,
        names: names_to_show(&subject.selection),
        edges: edges_to_draw(&subject)?,
    };
    subject.job.run(|_| Ok(Value::Text(scatter.to_svg())))
}

fn by_labels(subject: &Subject, source: &str) -> Result<Colouring> {
    let labelled = subject.labels(source)?;
    let mut classes = subject
        .job
        .here(|| Ok(Buffer::filled(subject.selection.len(), None)?))?;
    for (position, &row) in labelled.labels.rows.iter().enumerate() {
        if let Some(at) = subject.selection.place(row) {
            classes[at] = Some(labelled.labels.classes_at(position)[0]);
        }
    }
    Ok((
        classes,
        labelled.names.iter().map(|name| name.to_string()).collect(),
    ))
}

fn by_clusters(subject: &Subject) -> Result<Colouring> {
    /// More colours than this are hard to tell apart.
    const MOST_CLUSTERS: usize = 8;
    let members = subject.clusters(
        (subject.selection.len() / 2)
            .isqrt()
            .clamp(1, MOST_CLUSTERS),
    )?;
    let clusters = || members.iter().map(|&(cluster, _)| cluster);
    let names = (0..=clusters().max().unwrap_or(0))
        .map(|cluster| format!("cluster {cluster}"))
        .collect();
    Ok((
        subject
            .job
            .here(|| Ok(Buffer::collect(clusters().map(Some))?))?,
        names,
    ))
}

fn names_to_show(selection: &Selection) -> Vec<String> {
    if selection.len() > MAX_NAMED {
        return Vec::new();
    }
    let name =
        |at| key_of(ValueRef::from(&selection.key(selection.row(at)))).map(|key| key.to_string());
    (0..selection.len())
        .map(|at| name(at).unwrap_or_default())
        .collect()
}

/// All those between chosen keys, or none where they are too many.
fn edges_to_draw(
    Subject {
        job,
        model,
        selection,
        ..
    }: &Subject,
) -> Result<Vec<[usize; 2]>> {
    if selection.len() > MAX_WITH_EDGES {
        return Ok(Vec::new());
    }
    let all = job.run(|watch| model.edges(watch))?;
    let ends = all.iter().flat_map(|edges| &edges.ends);
    let chosen =
        ends.filter_map(|&[src, dst]| Some([selection.place(src)?, selection.place(dst)?]));
    let edges: Vec<_> = chosen.take(MAX_DRAWN_EDGES + 1).collect();
    Ok(if edges.len() <= MAX_DRAWN_EDGES {
        edges
    } else {
        Vec::new()
    })
}
