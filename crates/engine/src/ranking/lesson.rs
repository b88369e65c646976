//! A question whose answers are known.

use super::blend::Signals;
use crate::Result;
use crate::memory::Buffer;

/// Nodes that are drawn to stand for all that no signal named.
const DRAWS: usize = 24;
/// More answers than this add nothing to a lesson.
const MAX_ANSWERS: usize = 64;
/// With fewer lessons than this, a fixed blend is better than a fitted one.
pub const LEAST_LESSONS: usize = 200;

pub struct Lesson<T> {
    pub about: T,
    /// Of the candidates, then of the answers that were none, then of the draws.
    pub signals: Buffer<Signals>,
    pub candidates: usize,
    /// The places of the answers.
    pub answers: Vec<usize>,
    /// For each draw, the logarithm of the number of nodes that it stands for.
    pub draws: Vec<f32>,
}

impl<T> Lesson<T> {
    /// `named` and `answers` ascend. `draw` gives a random node with its chance, unless that node could be no answer.
    pub fn new(
        about: T,
        [named, answers]: [&[u32]; 2],
        mut draw: impl FnMut() -> Option<(u32, f32)>,
        signals_of: impl FnOnce(&[u32]) -> Vec<Signals>,
    ) -> Result<Self> {
        let is_answer = |node: &u32| answers.binary_search(node).is_ok();
        let is_named = |node: &u32| named.binary_search(node).is_ok();
        let mut nodes = named.to_vec();
        nodes.extend(
            answers
                .iter()
                .filter(|node| !is_named(node))
                .take(MAX_ANSWERS),
        );
        let places = (0..nodes.len())
            .filter(|&place| is_answer(&nodes[place]))
            .collect();
        let mut draws = Vec::new();
        for (node, chance) in (0..DRAWS).filter_map(|_| draw()) {
            if !is_named(&node) && !is_answer(&node) {
                nodes.push(node);
                draws.push(-libm::logf(DRAWS as f32 * chance));
            }
        }
        Ok(Self {
            about,
            signals: Buffer::collect(signals_of(&nodes))?,
            candidates: named.len(),
            answers: places,
            draws,
        })
    }
}
