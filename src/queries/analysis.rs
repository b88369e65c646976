//! ```sql
//! SELECT key, label, probability FROM model_classify('people', 'known_roles') WHERE rank = 1;
//! SELECT micro_f1, macro_f1, auc FROM model_evaluate('people', 'known_roles');
//! SELECT key, cluster, distance FROM model_cluster('people', '{k: 8}');
//! SELECT key, x, y FROM model_project('people');
//! ```

use std::sync::Arc;

use rusqlite::types::Value;
use walkvec_engine::analysis::classifier::Classifier;
use walkvec_engine::analysis::classify::{self, Protocol};
use walkvec_engine::analysis::labels::Labels;
use walkvec_engine::analysis::{cluster, pca};
use walkvec_engine::matrix::Matrix;
use walkvec_format::Keys;

use crate::call::Call;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::model::Model;
use crate::options::Options;
use crate::options::catalog::*;
use crate::selection::Selection;
use crate::source::read_labels;
use crate::sqlite::{Access, Body, Function, Grid, TableBody};
use crate::value::{count, key_value, real};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "model_classify",
        arguments: &["model", "labels"],
        options: &[&[&KEY, &LABEL, &STRICT, &K, &BALANCED], SELECTION, LONG_WORK],
        access: Access::Direct,
        body: Body::Table(&["key", "label", "probability", "rank"], TableBody::Whole(classify)),
    },
    Function {
        name: "model_evaluate",
        arguments: &["model", "labels"],
        options: &[&[&KEY, &LABEL, &STRICT, &TRAIN_FRACTION, &SPLITS, &BALANCED, &SEED, &PREFIX], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(&["micro_f1", "macro_f1", "auc", "labelled", "skipped"], TableBody::Whole(evaluate)),
    },
    Function {
        name: "model_cluster",
        arguments: &["model"],
        options: &[&[&K, &SEED], SELECTION, LONG_WORK],
        access: Access::Trusted,
        body: Body::Table(&["key", "cluster", "distance"], TableBody::Whole(list_clusters)),
    },
    Function {
        name: "model_project",
        arguments: &["model"],
        options: &[SELECTION, LONG_WORK],
        access: Access::Trusted,
        body: Body::Table(&["key", "x", "y"], TableBody::Whole(list_points)),
    },
];

const MAX_CLASSES: usize = 10_000;

/// The chosen vectors of the model that a call names.
pub struct Subject<'a> {
    pub job: Job<'a>,
    pub options: Options,
    pub model: Arc<Model>,
    pub selection: Selection,
    vectors: Arc<Matrix>,
}

/// A source of labels, matched with a model.
pub struct Labelled {
    pub labels: Labels,
    /// The label of each class.
    pub names: Keys,
    /// Labelled keys that the model lacks.
    skipped: usize,
}

impl<'a> Subject<'a> {
    pub fn of(call: &Call<'a>) -> Result<Self> {
        let (model, (options, job)) = (call.model(0)?, call.start()?);
        let table = model.embeddings(&job)?.clone();
        let selection = Selection::new(&job, &options, model.manifest(), &table.keys)?;
        Ok(Self { job, options, model, selection, vectors: table.vectors })
    }

    pub fn labels(&self, source: &str) -> Result<Labelled> {
        let source = read_labels(&self.job, source, &self.options)?;
        let rows = self.selection.find_all(&source.left);
        let mut pairs: Vec<[u32; 2]> =
            source.pairs.iter().filter_map(|&[key, label]| Some([rows[key as usize]?, label])).collect();
        if pairs.is_empty() {
            bail!(
                "none of the {} labelled keys is in the model; \
                 the columns are (key, label), in that order, and a two-sided model needs the option `prefix`",
                rows.len()
            );
        }
        // A label that only unknown keys have is no class.
        let mut used: Vec<u32> = pairs.iter().map(|pair| pair[1]).collect();
        used.sort_unstable();
        used.dedup();
        let mut names = Keys::new(source.right.key_type());
        assert!(used.iter().all(|&label| names.push(source.right.get(label as usize))));
        pairs.iter_mut().for_each(|pair| pair[1] = used.partition_point(|&label| label < pair[1]) as u32);
        Ok(Labelled {
            labels: Labels::new(pairs, names.len()),
            names,
            skipped: rows.iter().filter(|row| row.is_none()).count(),
        })
    }

    /// Labels that a classifier can learn from.
    fn classes(&self, source: &str) -> Result<Labelled> {
        let labelled = self.labels(source)?;
        match labelled.names.len() {
            1 => bail!(
                "every labelled key has the label {}; label some keys that are not, since a NULL label \
                 means unlabelled",
                labelled.names.get(0)
            ),
            classes if classes > MAX_CLASSES => bail!(
                "there are {classes} different labels, and the limit is {MAX_CLASSES}; \
                 the columns are (key, label), in that order"
            ),
            _ => Ok(labelled),
        }
    }

    /// Each chosen row's cluster and distance. `k` applies if the option was not given.
    pub fn clusters(&self, k: usize) -> Result<Vec<(u32, f32)>> {
        let (selection, vectors, rows) = (&self.selection, &self.vectors, self.selection.len());
        let (k, seed) =
            (self.options.given(&K).map_or(k.min(rows), |_| self.options.size(&K)), self.options.integer(&SEED));
        if rows == 0 {
            return Ok(Vec::new());
        } else if k > rows {
            bail!("the option `k` is {k}, and there are only {rows} keys to cluster");
        }
        self.job.need(
            cluster::bytes(rows, vectors.dim(), k)
                + selection.rows.as_ref().map_or(0, |_| Matrix::bytes(rows, vectors.dim())),
            "clustering",
        )?;
        self.job.run(|watch| {
            let copy = selection.rows.as_ref().map(|_| selection.copy(vectors, watch)).transpose()?;
            Ok(cluster::cluster(copy.as_ref().unwrap_or(vectors), k, seed, watch)?)
        })
    }

    pub fn points(&self) -> Result<Vec<[f32; 2]>> {
        let (selection, vectors) = (&self.selection, &self.vectors);
        self.job.need(pca::bytes(selection.len(), vectors.dim()), "projecting")?;
        self.job.run(|watch| Ok(pca::project_2d(selection.copy(vectors, watch)?, watch)?))
    }

    /// A row for each chosen key, whose other columns `cell(place, column)` gives.
    fn grid(self, cell: impl Fn(usize, usize) -> Value + Send + Sync + 'static) -> Grid {
        let selection = self.selection;
        Grid::new(
            selection.len(),
            move |at, column| if column == 0 { selection.key(selection.row(at)) } else { cell(at, column) },
        )
    }
}

fn classify(call: &Call) -> Result<Grid> {
    let subject = Subject::of(call)?;
    let Labelled { labels, names, .. } = subject.classes(call.text(1)?)?;
    let Subject { job, options, selection, vectors, .. } = subject;
    let rows: Vec<u32> = (0..selection.len())
        .map(|at| selection.row(at))
        .filter(|row| labels.rows.binary_search(row).is_err())
        .collect();
    let (k, balanced) = (options.size(&K).min(names.len()), options.flag(&BALANCED));
    job.need(
        Classifier::bytes(labels.rows.len(), names.len(), vectors.dim())
            + Matrix::bytes(rows.len(), vectors.dim())
            + (rows.len() * (8 * k + 64)) as u64,
        "classifying",
    )?;
    let guesses = job.run(|watch| Ok(classify::classify(&vectors, &labels, &rows, k, balanced, watch)?))?;
    Ok(Grid::new(rows.len() * k, move |at, column| {
        let (class, probability) = guesses[at / k][at % k];
        match column {
            0 => selection.key(rows[at / k]),
            1 => key_value(&names, class as usize),
            2 => real(probability),
            _ => count(at % k + 1),
        }
    }))
}

fn evaluate(call: &Call) -> Result<Grid> {
    let subject = Subject::of(call)?;
    let Labelled { labels, names, skipped } = subject.classes(call.text(1)?)?;
    let Subject { job, options, vectors, .. } = subject;
    let protocol = Protocol {
        train_fraction: options.real(&TRAIN_FRACTION),
        splits: options.integer(&SPLITS),
        balanced: options.flag(&BALANCED),
        seed: options.integer(&SEED),
    };
    let each_split =
        Classifier::bytes(labels.rows.len(), names.len(), vectors.dim()) + (4 * labels.rows.len() * names.len()) as u64;
    job.need(each_split * protocol.splits.min(classify::SPLITS_AT_ONCE as u64), "evaluating")?;
    let scores = job.run(|watch| Ok(classify::evaluate(&vectors, &labels, protocol, watch)?))?;
    Ok(Grid::of(vec![[
        real(scores.micro_f1),
        real(scores.macro_f1),
        scores.auc.map_or(Value::Null, real),
        count(labels.rows.len()),
        count(skipped),
    ]]))
}

fn list_clusters(call: &Call) -> Result<Grid> {
    let subject = Subject::of(call)?;
    let members = subject.clusters(subject.options.size(&K))?;
    Ok(subject.grid(move |at, column| if column == 1 { members[at].0.into() } else { real(members[at].1) }))
}

fn list_points(call: &Call) -> Result<Grid> {
    let subject = Subject::of(call)?;
    let points = subject.points()?;
    Ok(subject.grid(move |at, column| real(points[at][column - 1])))
}
