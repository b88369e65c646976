//! The vectors that an analysis is about.

use std::sync::Arc;

use walkvec_engine::analysis::cluster::{self, Member};
use walkvec_engine::analysis::labels::Labels;
use walkvec_engine::analysis::pca;
use walkvec_engine::matrix::Matrix;
use walkvec_engine::memory::Buffer;
use walkvec_format::Keys;

use crate::adapter::Call;
use crate::error::{Result, bail};
use crate::model::{LoadedModel, Selection};
use crate::options::Options;
use crate::options::catalog::{K, SEED};
use crate::runtime::Job;
use crate::source::{ColumnChoices, KeyPairs, read_labels};

/// The chosen vectors of the model that a call names.
pub struct Subject<'a> {
    pub job: Job<'a>,
    pub options: Options,
    pub model: Arc<LoadedModel>,
    pub selection: Selection,
    /// The whole model's.
    pub vectors: Arc<Matrix>,
}

/// A source of labels, matched with a model.
pub struct Labelled {
    pub labels: Labels,
    /// The label of each class.
    pub names: Keys,
    /// Labelled keys that the model lacks.
    pub skipped: usize,
}

impl<'a> Subject<'a> {
    pub fn of(call: &Call<'a>) -> Result<Self> {
        let model = call.model(0)?;
        let (options, job) = call.start()?;
        let table = model.embeddings(&job)?.clone();
        let selection = Selection::new(&job, &options, model.manifest(), &table.keys)?;
        Ok(Self {
            job,
            options,
            model,
            selection,
            vectors: table.vectors,
        })
    }

    pub fn labels(&self, source: &str) -> Result<Labelled> {
        let source = read_labels(&self.job, source, &ColumnChoices::new(&self.options))?;
        let selection = &self.selection;
        self.job.run(|_| Labelled::matching(&source, selection))
    }

    /// Each chosen row's cluster and distance. `usual_k` applies if the option was not given.
    pub fn clusters(&self, usual_k: usize) -> Result<Buffer<Member>> {
        let Self {
            selection, vectors, ..
        } = self;
        let rows = selection.len();
        let k = self
            .options
            .given_integer(&K)
            .map_or(usual_k.min(rows), |k| k as usize);
        let seed = self.options.integer(&SEED);
        if rows == 0 {
            return Ok(Buffer::default());
        } else if k > rows {
            bail!("the option `k` is {k}, and there are only {rows} keys to cluster");
        }
        self.job.run(|watch| {
            let copy = selection
                .rows
                .as_ref()
                .map(|_| selection.copy(vectors, watch))
                .transpose()?;
            Ok(cluster::cluster(
                copy.as_ref().unwrap_or(vectors),
                k,
                seed,
                watch,
            )?)
        })
    }

    pub fn points(&self) -> Result<Buffer<[f32; 2]>> {
        let Self {
            selection, vectors, ..
        } = self;
        self.job
            .run(|watch| Ok(pca::project_2d(selection.copy(vectors, watch)?, watch)?))
    }
}

impl Labelled {
    fn matching(source: &KeyPairs, selection: &Selection) -> Result<Self> {
        let rows = selection.find_all(&source.left)?;
        let mut pairs = Buffer::collect(
            source
                .pairs
                .iter()
                .filter_map(|&[key, label]| Some([rows[key as usize]?, label])),
        )?;
        if pairs.is_empty() {
            bail!(
                "none of the {} labelled keys is in the model; \
                 the columns are (key, label), in that order, and a two-sided model needs the option `prefix`",
                rows.len()
            );
        }
        // A label that only unknown keys have is no class.
        let mut used = Buffer::collect(pairs.iter().map(|&[_, label]| label))?;
        used.sort_unstable();
        used.dedup();
        let mut names = Keys::new(source.right.key_type());
        assert!(
            used.iter()
                .all(|&label| names.push(source.right.get(label as usize)))
        );
        for [_, label] in pairs.iter_mut() {
            *label = used.partition_point(|other| other < label) as u32;
        }
        let skipped = rows.iter().filter(|row| row.is_none()).count();
        Ok(Self {
            labels: Labels::new(pairs, names.len())?,
            names,
            skipped,
        })
    }
}
