//! A model's rules, laid out for questions.

use std::cmp::Reverse;

use super::constant_rules::{self, ConstantRule};
use super::frequencies::Frequencies;
use super::path_rules::{Body, PathRule, confidence};
use super::path_search;
use super::step::Step;
use crate::memory::Buffer;
use crate::methods::knowledge::{Facts, Side, Triple};
use crate::{Result, Watch};

pub struct Rules {
    /// Each in order.
    pub paths: Buffer<PathRule>,
    pub constants: Buffer<ConstantRule>,
    /// Each path rule in both directions, by step, the most confident first.
    by_step: Buffer<Directed>,
}

/// A path rule, read from the end that asks.
#[derive(Clone, Copy)]
pub(super) struct Directed {
    step: Step,
    pub body: Body,
    pub confidence: f32,
    pub support: u32,
}

impl Rules {
    pub fn new(paths: Buffer<PathRule>, constants: Buffer<ConstantRule>) -> Result<Self> {
        let both_ways = |rule: &PathRule| {
            let step = Step::new(rule.relation, Side::Tail);
            let forward = Directed {
                step,
                body: rule.body,
                confidence: confidence(rule.support, rule.cases),
                support: rule.support,
            };
            [
                forward,
                Directed {
                    step: step.reversed(),
                    body: rule.body.reversed(),
                    ..forward
                },
            ]
        };
        let mut by_step = Buffer::collect(paths.iter().flat_map(both_ways))?;
        by_step.sort_unstable_by_key(|rule| {
            (rule.step, Reverse(rule.confidence.to_bits()), rule.body)
        });
        Ok(Self {
            paths,
            constants,
            by_step,
        })
    }

    pub(super) fn learn(
        triples: &[Triple],
        facts: &Facts,
        frequencies: &Frequencies,
        seed: u64,
        watch: &Watch,
    ) -> Result<Self> {
        let paths = path_search::learn(triples, facts, frequencies, seed, watch)?;
        Self::new(paths, constant_rules::learn(facts, frequencies, watch)?)
    }

    pub(super) fn paths_for(&self, step: Step) -> &[Directed] {
        run_of(&self.by_step, |rule| rule.step, step)
    }

    /// Those that conclude where `step` leads, for an entity from which `premise` holds.
    pub(super) fn constants_for(
        &self,
        step: Step,
        (if_step, if_entity): (Step, u32),
    ) -> &[ConstantRule] {
        run_of(
            &self.constants,
            |rule| [rule.if_entity, rule.if_step, rule.then_step],
            [if_entity, if_step.0, step.0],
        )
    }
}

/// The items with this key, among items that are sorted by it.
fn run_of<T, K: Ord>(items: &[T], key: impl Fn(&T) -> K, wanted: K) -> &[T] {
    let rest = &items[items.partition_point(|item| key(item) < wanted)..];
    &rest[..rest.iter().take_while(|item| key(item) == wanted).count()]
}
