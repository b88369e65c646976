//! What a model knows of its graph's links.

use walkvec_engine::Watch;
use walkvec_engine::graph::Edges;
use walkvec_engine::links::{Calibration, Links, Network};
use walkvec_engine::memory::Buffer;
use walkvec_engine::ranking::Blend;
use walkvec_format::{Contents, Keys, Manifest, Model, Part};

use super::lazy::claim_for_reading;
use super::prefix::Prefix;
use crate::error::{Result, error};
use crate::options::Options;
use crate::options::catalog::{DST_PREFIX, SRC_PREFIX};

/// A model's edges, with their sides and times.
pub struct StoredLinks {
    edges: Edges,
    is_target: Option<Buffer<bool>>,
    times: Option<Buffer<f64>>,
}

/// What answers questions about links.
pub struct LinkIndex {
    pub network: Network,
    pub blend: Blend,
    /// Present if it was fitted in training.
    pub calibration: Option<Calibration>,
    /// Of `src`, and of `dst`.
    pub prefixes: [Prefix; 2],
}

/// The prefixes that a model's `src` and `dst` were given.
pub fn trained_prefixes(manifest: &Manifest, keys: &Keys) -> Result<[Prefix; 2]> {
    let declared = [&SRC_PREFIX, &DST_PREFIX];
    let options = Options::of_model(&declared, manifest)?;
    Ok(declared.map(|option| {
        Prefix::new(
            options.text(option).unwrap_or_default(),
            manifest,
            keys.key_type(),
        )
    }))
}

/// Whether each node is a `dst`, if the prefixes differ, or else if the edges keep two sides apart.
pub fn targets_of(keys: &Keys, edges: &Edges, prefixes: [&str; 2]) -> Result<Option<Buffer<bool>>> {
    if prefixes[0] == prefixes[1] {
        return Ok(edges.second_side()?.filter(|_| has_a_circle(edges)));
    }
    // The shorter prefix may be the start of the longer.
    let longer = usize::from(prefixes[1].len() > prefixes[0].len());
    let is_target =
        |key: walkvec_format::Key| key.to_string().starts_with(prefixes[longer]) == (longer == 1);
    let is_target = Buffer::collect(keys.iter().map(is_target))?;
    let crosses = |&[a, b]: &[u32; 2]| is_target[a as usize] != is_target[b as usize];
    Ok(edges.ends.iter().all(crosses).then_some(is_target))
}

/// A star, or any forest, has two sides by accident.
fn has_a_circle(edges: &Edges) -> bool {
    edges.ends.len() >= edges.nodes
}

/// A knowledge graph's model may have a blend too, of another kind.
fn is_link_model(model: &Model) -> bool {
    model.manifest().files.contains_key(&Part::BLEND) && model.relations().is_none()
}

impl StoredLinks {
    pub(super) fn read(model: &Model, keys: &Keys, edges: Edges, watch: &Watch) -> Result<Self> {
        let numbers = |part: Part, count: usize| -> Result<Option<Buffer<f64>>> {
            let _reading = claim_for_reading(model, &part)?;
            Ok(model
                .numbers(&part, count, &|| watch.is_cancelled())?
                .map(Buffer::from))
        };
        let is_target = if is_link_model(model) {
            let flags = |sides: Buffer<f64>| Buffer::collect(sides.iter().map(|&side| side != 0.0));
            numbers(Part::SIDES, edges.nodes)?.map(flags).transpose()?
        } else {
            let prefixes = trained_prefixes(model.manifest(), keys)?;
            targets_of(keys, &edges, prefixes.each_ref().map(Prefix::text))?
        };
        Ok(Self {
            times: numbers(Part::TIMES, edges.ends.len())?,
            is_target,
            edges,
        })
    }

    pub fn links(&self) -> Links<'_> {
        Links {
            edges: &self.edges,
            is_target: self.is_target.as_deref(),
            times: self.times.as_deref(),
        }
    }
}

/// The calibration's two numbers, and then the blend's weights.
pub fn stored_blend(blend: &Blend, calibration: Calibration) -> Contents<'static> {
    let numbers = [calibration.slope, calibration.shift]
        .into_iter()
        .chain(blend.weights().iter().copied());
    Contents::numbers(numbers.map(f64::from))
}

fn read_blend(model: &Model, watch: &Watch) -> Result<Option<(Blend, Calibration)>> {
    if !is_link_model(model) {
        return Ok(None);
    }
    let count = 2 + Blend::FIXED.weights().len();
    let Some(numbers) = model.numbers(&Part::BLEND, count, &|| watch.is_cancelled())? else {
        return Ok(None);
    };
    let numbers: Vec<f32> = numbers.iter().map(|&number| number as f32).collect();
    let blend = Blend::from_weights(&numbers[2..])
        .ok_or_else(|| error!("the model is damaged: its blend is out of range"))?;
    Ok(Some((
        blend,
        Calibration {
            slope: numbers[0],
            shift: numbers[1],
        },
    )))
}

impl LinkIndex {
    pub(super) fn new(model: &Model, keys: &Keys, links: Links, watch: &Watch) -> Result<Self> {
        let (blend, calibration) = read_blend(model, watch)?.unzip();
        Ok(Self {
            network: Network::new(links, watch)?,
            blend: blend.unwrap_or(Blend::FIXED),
            calibration,
            prefixes: trained_prefixes(model.manifest(), keys)?,
        })
    }
}
