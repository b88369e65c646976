//! An open model, whose parts are loaded when they are first needed.

use std::fs;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use walkvec_engine::Watch;
use walkvec_engine::graph::{Edges, Graph};
use walkvec_engine::knowledge::{Facts, Method, Scorer, SelfAnswers, Triple};
use walkvec_engine::matrix::Matrix;
use walkvec_engine::search::{Sketch, inverse_lengths};
use walkvec_format::{Hold, Key, Keys, Manifest, ModelId, Part, Store, VectorFile};

use crate::error::{Result, error};
use crate::job::Job;
use crate::session::lock;

/// Keys, and a vector for each.
#[derive(Clone)]
pub struct Table {
    pub keys: Arc<Keys>,
    pub vectors: Arc<Matrix>,
}

impl Table {
    pub fn read_group(file: &VectorFile, group: usize) -> Result<Self> {
        let mut vectors = Matrix::zeros(file.groups()[group].len(), file.dim())?;
        let width = vectors.width();
        file.read_group(group, vectors.values_mut(), width)?;
        Ok(Self { keys: Arc::new(file.group_keys(group)?), vectors: Arc::new(vectors) })
    }

    fn read(file: &VectorFile, watch: &Watch) -> Result<Self> {
        let mut vectors = Matrix::zeros(file.rows(), file.dim())?;
        let (width, cancelled) = (vectors.width(), &|| watch.is_cancelled());
        file.read_vectors(vectors.values_mut(), width, cancelled)?;
        Ok(Self { keys: Arc::new(file.keys(cancelled)?), vectors: Arc::new(vectors) })
    }
}

/// What look-ups have read of a model that is not loaded whole.
#[derive(Default)]
struct Groups {
    /// The keys of the row groups that searches have probed.
    probed: Vec<Option<Keys>>,
    loaded: Vec<(usize, Table)>,
}

/// The size and time of each file, to notice that it was replaced or damaged.
type Stamp = Vec<Option<(u64, Option<SystemTime>)>>;

pub struct Model {
    pub stored: walkvec_format::Model,
    stamp: Stamp,
    groups: Mutex<Groups>,
    keys: OnceLock<Arc<Keys>>,
    embeddings: OnceLock<Table>,
    relations: OnceLock<Table>,
    inverse_lengths: OnceLock<Vec<f32>>,
    sketch: OnceLock<Option<Sketch>>,
    neighbours: OnceLock<Option<Graph>>,
    scorer: OnceLock<Scorer>,
    facts: OnceLock<Facts>,
    self_answers: OnceLock<Arc<SelfAnswers>>,
}

fn stamp(store: &Store, id: &ModelId) -> Stamp {
    let names = [Part::Embeddings, Part::Relations, Part::Edges, Part::Triples].map(Part::file_name);
    let folder = store.folder(id);
    let paths = names.into_iter().chain(["manifest.json"]).map(|name| folder.join(name)).chain([folder.clone()]);
    paths.map(|path| fs::symlink_metadata(path).ok().map(|found| (found.len(), found.modified().ok()))).collect()
}

/// Loads a part of `bytes` bytes on the job's threads, unless that was done before.
fn cached<'a, T: Send>(
    cell: &'a OnceLock<T>,
    job: &Job,
    bytes: u64,
    load: impl FnOnce(&Watch) -> Result<T> + Send,
) -> Result<&'a T> {
    if let Some(part) = cell.get() {
        return Ok(part);
    }
    job.need(bytes, "loading the model")?;
    let part = job.run(load)?;
    Ok(cell.get_or_init(|| part))
}

impl Model {
    pub fn open(store: &Store, id: &ModelId) -> Result<(Self, Hold)> {
        let stamp = stamp(store, id);
        let mut stored = store.open(id)?;
        let hold = stored.hold()?;
        stored.release();
        let model = Self {
            stamp,
            stored,
            keys: OnceLock::new(),
            groups: Mutex::default(),
            embeddings: OnceLock::new(),
            relations: OnceLock::new(),
            inverse_lengths: OnceLock::new(),
            sketch: OnceLock::new(),
            neighbours: OnceLock::new(),
            scorer: OnceLock::new(),
            facts: OnceLock::new(),
            self_answers: OnceLock::new(),
        };
        Ok((model, hold))
    }

    pub fn is_current(&self, store: &Store) -> bool {
        let id = &self.manifest().id;
        self.stored.folder() == store.folder(id) && self.stamp == stamp(store, id)
    }

    pub fn manifest(&self) -> &Manifest {
        self.stored.manifest()
    }

    fn file_bytes(&self, part: Part) -> u64 {
        self.manifest().files.get(&part).map_or(0, |file| file.bytes)
    }

    fn table_bytes(&self) -> u64 {
        Matrix::bytes(self.manifest().keys, self.manifest().dim).max(self.file_bytes(Part::Embeddings))
    }

    pub fn embeddings(&self, job: &Job) -> Result<&Table> {
        cached(&self.embeddings, job, self.table_bytes(), |watch| {
            *lock(&self.groups) = Groups::default();
            Table::read(self.stored.embeddings(), watch)
        })
    }

    /// The keys, without the cost of the vectors.
    pub fn keys(&self, job: &Job) -> Result<&Arc<Keys>> {
        if let Some(table) = self.embeddings.get() {
            return Ok(&table.keys);
        }
        cached(&self.keys, job, 0, |watch| Ok(Arc::new(self.stored.embeddings().keys(&|| watch.is_cancelled())?)))
    }

    pub fn loaded_embeddings(&self) -> Option<&Table> {
        self.embeddings.get()
    }

    /// A table that holds `key`, the key's row in it, and the model's row at which that table starts.
    /// The first look-ups read one row group each. When they have cost a good part of what loading
    /// the whole model would, it is loaded.
    pub fn look_up(&self, job: &Job, key: Key) -> Result<Option<(Table, usize, usize)>> {
        const MAX_GROUPS: usize = 64;
        let file = self.stored.embeddings();
        let is_busy = lock(&self.groups).loaded.len() > MAX_GROUPS.min(file.groups().len() / 8);
        if self.embeddings.get().is_some() || is_busy && job.need(self.table_bytes(), "loading").is_ok() {
            let table = self.embeddings(job)?;
            return Ok(table.keys.find(key).map(|row| (table.clone(), row, 0)));
        }

        let Groups { probed, loaded } = &mut *lock(&self.groups);
        probed.resize(file.groups().len(), None);
        let (mut low, mut high) = (0, probed.len());
        while high - low > 1 {
            let middle = low.midpoint(high);
            let keys = match &mut probed[middle] {
                Some(keys) => keys,
                empty => empty.insert(file.group_keys(middle)?),
            };
            if keys.get(0) <= key { low = middle } else { high = middle }
        }
        let table = loaded
            .extract_if(.., |(group, _)| *group == low)
            .next()
            .map_or_else(|| Table::read_group(file, low), |(_, table)| Ok(table))?;
        loaded.truncate(MAX_GROUPS);
        loaded.insert(0, (low, table.clone()));
        Ok(table.keys.search(key).map(|row| (table, row, file.groups()[low].start)))
    }

    pub fn inverse_lengths(&self, job: &Job) -> Result<&[f32]> {
        let vectors = &self.embeddings(job)?.vectors;
        Ok(cached(&self.inverse_lengths, job, 0, |_| Ok(inverse_lengths(vectors)))?)
    }

    /// Absent where there is no memory for it.
    pub fn sketch(&self, job: &Job) -> Result<Option<&Sketch>> {
        let vectors = &self.embeddings(job)?.vectors;
        let fits =
            self.sketch.get().is_none() && job.need(Sketch::bytes(vectors.rows(), vectors.dim()), "sketching").is_ok();
        Ok(cached(&self.sketch, job, 0, |watch| Ok(fits.then(|| Sketch::new(vectors, watch)).transpose()?))?.as_ref())
    }

    /// The edges that the model was trained on. A knowledge graph's lead from head to tail.
    pub fn edges(&self, job: &Job) -> Result<Option<Edges>> {
        job.need(2 * (self.file_bytes(Part::Edges) + self.file_bytes(Part::Triples)), "loading the model's edges")?;
        job.run(|watch| {
            let (nodes, cancelled) = (self.manifest().keys, &|| watch.is_cancelled());
            if let Some(triples) = self.stored.triples(cancelled)? {
                return Ok(Some(Edges::canonical(
                    nodes,
                    true,
                    triples.iter().map(|&[head, _, tail]| [head, tail]).collect(),
                    None,
                    watch,
                )?));
            }
            let directed = self.manifest().identity.options.get("directed").is_some_and(|directed| *directed == true);
            Ok(self.stored.edges(cancelled)?.map(|edges| Edges { nodes, directed, ends: edges.ends, weights: None }))
        })
    }

    /// Where each key's edges lead. A fact links its entities both ways.
    pub fn neighbours(&self, job: &Job) -> Result<Option<&Graph>> {
        let edges = if self.neighbours.get().is_none() { self.edges(job)? } else { None };
        let build = |watch: &Watch| {
            let edges = edges
                .map(|edges| if self.stored.relations().is_some() { edges.undirected(watch) } else { Ok(edges) })
                .transpose()?;
            Ok(edges.map(|edges| Graph::new(&edges, watch)).transpose()?)
        };
        Ok(cached(&self.neighbours, job, 0, build)?.as_ref())
    }

    fn not_knowledge(&self) -> crate::error::Error {
        error!(
            "this is a {} model, not a knowledge graph's; train one with transe_train, rotate_train or complex_train",
            self.manifest().identity.method
        )
    }

    pub fn relations(&self, job: &Job) -> Result<&Table> {
        let file = self.stored.relations().ok_or_else(|| self.not_knowledge())?;
        cached(&self.relations, job, self.file_bytes(Part::Relations), |watch| Table::read(file, watch))
    }

    pub fn knowledge(&self, job: &Job) -> Result<Knowledge<'_>> {
        let identity = &self.manifest().identity;
        let norm = identity.options.get("norm").and_then(|norm| norm.as_u64()).unwrap_or(1);
        let method = Method::named(&identity.method, norm).ok_or_else(|| self.not_knowledge())?;
        let (entities, relations) = (self.embeddings(job)?, self.relations(job)?);
        let bytes = if method.is_complex() { self.table_bytes() } else { 0 };
        cached(&self.scorer, job, bytes, |watch| {
            Ok(Scorer::new(method, Arc::clone(&entities.vectors), Arc::clone(&relations.vectors), watch)?)
        })?;
        Ok(self.loaded_knowledge().expect("each part was just loaded"))
    }

    #[inline]
    pub fn loaded_knowledge(&self) -> Option<Knowledge<'_>> {
        Some(Knowledge {
            scorer: self.scorer.get()?,
            entities: &self.embeddings.get()?.keys,
            relations: &self.relations.get()?.keys,
        })
    }

    pub fn triples(&self, watch: &Watch) -> Result<Vec<Triple>> {
        self.stored.triples(&|| watch.is_cancelled())?.ok_or_else(|| self.not_knowledge())
    }

    /// Where an entity may answer a question about itself. `exclude` overrides what the facts say.
    pub fn self_answers(&self, job: &Job, exclude: Option<bool>) -> Result<Arc<SelfAnswers>> {
        let relations = self.relations(job)?.keys.len();
        if let Some(exclude) = exclude {
            return Ok(Arc::new(SelfAnswers::always(relations, !exclude)));
        }
        let load = |watch: &Watch| Ok(Arc::new(SelfAnswers::as_in(relations, &self.triples(watch)?)));
        cached(&self.self_answers, job, 2 * self.file_bytes(Part::Triples), load).cloned()
    }

    pub fn facts(&self, job: &Job) -> Result<&Facts> {
        cached(&self.facts, job, 4 * self.file_bytes(Part::Triples), |watch| {
            Ok(Facts::new(self.manifest().keys, &self.triples(watch)?, watch)?)
        })
    }
}

/// A knowledge graph's model.
#[derive(Clone, Copy)]
pub struct Knowledge<'a> {
    pub scorer: &'a Scorer,
    pub entities: &'a Arc<Keys>,
    pub relations: &'a Arc<Keys>,
}
