//! An open model, whose parts are loaded when they are first needed.

use std::sync::{Arc, Mutex, OnceLock};

use walkvec_engine::Watch;
use walkvec_engine::graph::{Edges, Graph};
use walkvec_engine::memory::Buffer;
use walkvec_engine::methods::knowledge::{Scoring, Tables};
use walkvec_engine::search::{Lengths, Sketch};
use walkvec_format::{Key, Keys, Manifest, Model, Part};

use super::keyed_vectors::{KeyedVectors, Stretch};
use super::knowledge::{Knowledge, not_knowledge, read_triples};
use super::lazy::{cached, claim_for_reading, if_there_is_room};
use super::links::{LinkIndex, StoredLinks};
use super::row_groups::RowGroups;
use crate::error::{Result, bail, error};
use crate::options::Options;
use crate::options::catalog::DIRECTED;
use crate::runtime::{Job, lock};

pub struct LoadedModel {
    pub stored: Arc<Model>,
    row_groups: Mutex<RowGroups>,
    keys: OnceLock<Keys>,
    embeddings: OnceLock<KeyedVectors>,
    relations: OnceLock<KeyedVectors>,
    lengths: OnceLock<Arc<Lengths>>,
    sketch: OnceLock<Sketch>,
    neighbours: OnceLock<Option<Graph>>,
    link_index: OnceLock<LinkIndex>,
    knowledge: OnceLock<Knowledge>,
}

impl LoadedModel {
    pub(super) fn new(stored: Model) -> Self {
        Self {
            stored: Arc::new(stored),
            row_groups: Mutex::default(),
            keys: OnceLock::new(),
            embeddings: OnceLock::new(),
            relations: OnceLock::new(),
            lengths: OnceLock::new(),
            sketch: OnceLock::new(),
            neighbours: OnceLock::new(),
            link_index: OnceLock::new(),
            knowledge: OnceLock::new(),
        }
    }

    pub fn manifest(&self) -> &Manifest {
        self.stored.manifest()
    }

    pub fn embeddings(&self, job: &Job) -> Result<&KeyedVectors> {
        cached(&self.embeddings, job, |watch| {
            let table = KeyedVectors::read(self.stored.embeddings(), watch)?;
            *lock(&self.row_groups) = RowGroups::default();
            Ok(table)
        })
    }

    pub fn loaded_embeddings(&self) -> Option<&KeyedVectors> {
        self.embeddings.get()
    }

    /// The keys, without the cost of the vectors.
    pub fn keys(&self, job: &Job) -> Result<&Keys> {
        match self.embeddings.get() {
            Some(table) => Ok(&table.keys),
            None => cached(&self.keys, job, |watch| {
                Ok(self.stored.embeddings().keys(&|| watch.is_cancelled())?)
            }),
        }
    }

    /// The first look-ups read one row group each. When they have cost a good part of what loading the
    /// whole model would, it is loaded.
    pub fn look_up(&self, job: &Job, key: Key) -> Result<Option<Stretch>> {
        let file = self.stored.embeddings();
        let wants_whole =
            self.embeddings.get().is_some() || lock(&self.row_groups).have_cost_enough(file);
        if wants_whole && let Some(table) = if_there_is_room(self.embeddings(job))? {
            return Ok(table.find(key));
        }
        lock(&self.row_groups).find(file, key)
    }

    pub fn lengths(&self, job: &Job) -> Result<&Arc<Lengths>> {
        let vectors = &self.embeddings(job)?.vectors;
        cached(&self.lengths, job, |_| Ok(Arc::new(Lengths::of(vectors)?)))
    }

    /// For a search among this many rows. Absent where they are few, or this call has no memory for it.
    pub fn sketch(&self, job: &Job, rows: usize) -> Result<Option<&Sketch>> {
        /// Fewer rows than this are scored faster than they are screened.
        const SKETCHED_ROWS: usize = 4096;
        if rows < SKETCHED_ROWS {
            return Ok(None);
        }
        let vectors = &self.embeddings(job)?.vectors;
        let lengths = self.lengths(job)?;
        if_there_is_room(cached(&self.sketch, job, |watch| {
            Ok(Sketch::new(vectors, Arc::clone(lengths), watch)?)
        }))
    }

    /// The edges that the model was trained on. A knowledge graph's lead from head to tail.
    pub fn edges(&self, watch: &Watch) -> Result<Option<Edges>> {
        let nodes = self.manifest().keys;
        if let Some(triples) = read_triples(&self.stored, watch)? {
            let ends = Buffer::collect(triples.iter().map(|&[head, _, tail]| [head, tail]))?;
            return Ok(Some(Edges::canonical(nodes, true, ends, None, watch)?));
        }
        let directed = Options::of_model(&[&DIRECTED], self.manifest())?.flag(&DIRECTED);
        let reading = claim_for_reading(&self.stored, &Part::EDGES)?;
        let edges = self.stored.edges(&|| watch.is_cancelled())?;
        drop(reading);
        Ok(edges.map(|edges| Edges {
            nodes,
            directed,
            ends: edges.ends.into(),
            weights: edges.weights.map(Buffer::from),
        }))
    }

    /// The edges with their sides and times, read afresh.
    pub fn links(&self, job: &Job) -> Result<StoredLinks> {
        let keys = &self.embeddings(job)?.keys;
        job.run(|watch| {
            let method = &self.manifest().identity.method;
            let edges = self
                .edges(watch)?
                .ok_or_else(|| error!("a {method} model has no edges to learn from"))?;
            StoredLinks::read(&self.stored, keys, edges, watch)
        })
    }

    pub fn link_index(&self, job: &Job) -> Result<&LinkIndex> {
        if let Some(index) = self.link_index.get() {
            return Ok(index);
        }
        let keys = &self.embeddings(job)?.keys;
        let stored = self.links(job)?;
        cached(&self.link_index, job, |watch| {
            LinkIndex::new(&self.stored, keys, stored.links(), watch)
        })
    }

    /// Where each key's edges lead. A fact links its entities both ways.
    pub fn neighbours(&self, job: &Job) -> Result<Option<&Graph>> {
        let build = |watch: &Watch| {
            let Some(mut edges) = self.edges(watch)? else {
                return Ok(None);
            };
            edges.weights = None;
            if self.stored.relations().is_some() {
                edges = edges.undirected(watch)?;
            }
            Ok(Some(Graph::new(&edges, watch)?))
        };
        Ok(cached(&self.neighbours, job, build)?.as_ref())
    }

    pub fn relations(&self, job: &Job) -> Result<&KeyedVectors> {
        let file = self
            .stored
            .relations()
            .ok_or_else(|| not_knowledge(&self.stored))?;
        cached(&self.relations, job, |watch| {
            KeyedVectors::read(file, watch)
        })
    }

    /// `scoring` gives that of the model's method, if it has one.
    pub fn knowledge(
        &self,
        job: &Job,
        scoring: impl FnOnce(&Manifest) -> Result<Option<Box<dyn Scoring>>>,
    ) -> Result<&Knowledge> {
        if let Some(knowledge) = self.knowledge.get() {
            return Ok(knowledge);
        }
        let scoring = scoring(self.manifest())?.ok_or_else(|| not_knowledge(&self.stored))?;
        let tables = self.knowledge_tables(job)?;
        cached(&self.knowledge, job, |watch| {
            Knowledge::new(Arc::clone(&self.stored), scoring, tables, watch)
        })
    }

    pub fn knowledge_tables(&self, job: &Job) -> Result<Tables<KeyedVectors>> {
        let relations = self.relations(job)?.clone();
        let entities = self.embeddings(job)?.clone();
        let read = |file| job.run(|watch| KeyedVectors::read(&file, watch));
        let reciprocals = self
            .stored
            .vectors(&Part::RECIPROCALS)?
            .map(read)
            .transpose()?;
        let fits = |table: &KeyedVectors| {
            table.vectors.dim() == entities.vectors.dim()
                && table.keys.len() == relations.keys.len()
        };
        if !fits(&relations) || !reciprocals.iter().all(fits) {
            bail!("the model is damaged: its relations' vectors are not as long as its entities'");
        }
        Ok(Tables {
            entities,
            relations,
            reciprocals,
        })
    }

    #[inline]
    pub fn loaded_knowledge(&self) -> Option<&Knowledge> {
        self.knowledge.get()
    }
}
