//! Every method.

use std::sync::LazyLock;

use walkvec_engine::links::{Affinity, LinkTrainer};
use walkvec_engine::methods::knowledge::{ComplEx, RotatE, TransE};
use walkvec_engine::methods::multihop::Multihop;
use walkvec_engine::methods::roles::Roles;
use walkvec_engine::methods::skipgram::SkipGram;
use walkvec_format::Manifest;

use super::anon_walk::AnonymousWalks;
use super::entry::Entry;
use super::import::Import;
use super::node::WithFeatures;
use super::subgraph::Subgraph;
use super::{kg, knowledge, nodes};
use crate::error::Result;
use crate::model::{Knowledge, LoadedModel};
use crate::runtime::Job;

pub static METHODS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    vec![
        nodes::entry::<SkipGram>(),
        nodes::entry::<Multihop>(),
        nodes::entry::<Roles>(),
        Entry::of::<WithFeatures>(),
        Entry::of::<LinkTrainer>(),
        kg::entry(),
        knowledge::entry::<TransE>(),
        knowledge::entry::<RotatE>(),
        knowledge::entry::<ComplEx>(),
        Entry::of::<AnonymousWalks>(),
        Entry::of::<Subgraph>(),
        Entry::of::<Import>(),
    ]
});

/// Absent for a model of a later release, or of another program.
pub fn method_of(manifest: &Manifest) -> Option<&'static Entry> {
    METHODS
        .iter()
        .find(|method| method.name == manifest.identity.method)
}

pub fn has_fixed_space(manifest: &Manifest) -> Result<bool> {
    method_of(manifest).map_or(Ok(false), |method| (method.has_fixed_space)(manifest))
}

pub fn affinity_of(manifest: &Manifest) -> Affinity {
    method_of(manifest).map_or(Affinity::Product(0.0), |method| method.affinity)
}

/// The model as a knowledge graph's, scored by its own method.
pub fn knowledge_of<'a>(model: &'a LoadedModel, job: &Job) -> Result<&'a Knowledge> {
    model.knowledge(job, |manifest| {
        let scoring = method_of(manifest).and_then(|method| method.scoring);
        scoring.map(|scoring| scoring(manifest)).transpose()
    })
}
