//! Rules of the form: if a step leads from X to this entity, then another leads from X to that one.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::frequencies::Frequencies;
use super::path_rules::confidence;
use super::step::Step;
use crate::linear::Sparse;
use crate::memory::Buffer;
use crate::methods::knowledge::{Facts, Side};
use crate::{Result, Watch};

/// A premise is counted if its entities have at most this many facts in the mean. No hub is then visited often.
const MEAN_FACTS: usize = 1000;
/// A premise has up to this many rules for each of its cases, and in all.
const RULES_FOR_EACH: usize = 4;
const MOST_RULES: usize = 300;
const LEAST_SUPPORT: u32 = 2;
const LEAST_CONFIDENCE: f32 = 0.02;
/// A rule must make its conclusion this many times as likely as it is anyway.
const LEAST_LIFT: f32 = 1.1;

/// As a model stores it. The steps are numbered as [`Step`]s are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ConstantRule {
    pub if_entity: u32,
    pub if_step: u32,
    pub then_step: u32,
    pub then_entity: u32,
    /// Of the `cases`, those for which the conclusion holds.
    pub support: u32,
    /// The entities for which the premise holds.
    pub cases: u32,
}

/// That `step` leads to `entity`, which holds for `cases` entities.
#[derive(Clone, Copy)]
struct Trait {
    entity: u32,
    step: Step,
    cases: u32,
}

impl Trait {
    fn holders(self, facts: &Facts) -> impl Iterator<Item = u32> + Clone {
        self.step.reversed().from(facts, self.entity)
    }
}

/// In order.
pub fn learn(
    facts: &Facts,
    frequencies: &Frequencies,
    watch: &Watch,
) -> Result<Buffer<ConstantRule>> {
    /// Each piece of the premises has a count for every trait.
    const PIECES: usize = 32;
    let traits = shared_traits(facts)?;
    let holdings = || {
        (0..)
            .zip(&traits)
            .flat_map(|(number, own)| own.holders(facts).map(move |holder| (holder, number, 1.0)))
    };
    let traits_of = Sparse::new(facts.entities(), traits.len(), holdings, watch)?;

    let learn_piece = |piece: &[Trait]| {
        let mut supports = Buffer::filled(traits.len(), 0u32)?;
        let mut rules = Buffer::default();
        for &premise in piece {
            watch.check()?;
            let held = premise
                .holders(facts)
                .map(|holder| traits_of.row(holder as usize));
            if held.clone().map(<[_]>::len).sum::<usize>() > MEAN_FACTS * premise.cases as usize {
                continue;
            }
            held.clone()
                .flatten()
                .for_each(|term| supports[term.column as usize] += 1);
            // Taking a count clears it, so each conclusion comes once.
            let counted = held.flatten().map(|term| {
                (
                    term.column as usize,
                    std::mem::take(&mut supports[term.column as usize]),
                )
            });
            let conclusions = counted
                .filter(|&(_, support)| support >= LEAST_SUPPORT)
                .map(|(at, support)| (traits[at], support));
            rules.extend(best_rules(premise, conclusions, frequencies))?;
        }
        Ok(rules)
    };
    let pieces: Vec<Buffer<ConstantRule>> = traits
        .par_chunks(traits.len() / PIECES + 1)
        .map(learn_piece)
        .collect::<Result<_>>()?;
    Buffer::collect(pieces.iter().flatten().copied())
}

/// By entity, and then by step.
fn shared_traits(facts: &Facts) -> Result<Buffer<Trait>> {
    let mut traits = Buffer::default();
    for entity in 0..facts.entities() as u32 {
        let first = traits.len();
        for side in Side::BOTH {
            let runs = facts
                .all_answers(side, entity)
                .chunk_by(|a, b| a[0] == b[0]);
            let own = runs.map(|run| Trait {
                entity,
                step: Step::new(run[0][0], side).reversed(),
                cases: run.len() as u32,
            });
            traits.extend(own.filter(|own| own.cases >= LEAST_SUPPORT))?;
        }
        traits[first..].sort_unstable_by_key(|own| own.step);
    }
    Ok(traits)
}

fn best_rules(
    premise: Trait,
    conclusions: impl Iterator<Item = (Trait, u32)>,
    frequencies: &Frequencies,
) -> Vec<ConstantRule> {
    let is_useful = |&(conclusion, support): &(Trait, u32)| {
        let anyway =
            conclusion.cases as f32 / frequencies.answers(conclusion.step.reversed()).len() as f32;
        let says_itself = (conclusion.entity, conclusion.step) == (premise.entity, premise.step);
        !says_itself
            && confidence(support, premise.cases) >= LEAST_CONFIDENCE.max(LEAST_LIFT * anyway)
    };
    let rule = |(conclusion, support): (Trait, u32)| ConstantRule {
        if_entity: premise.entity,
        if_step: premise.step.0,
        then_step: conclusion.step.0,
        then_entity: conclusion.entity,
        support,
        cases: premise.cases,
    };
    let mut rules: Vec<_> = conclusions.filter(is_useful).map(rule).collect();
    let most = MOST_RULES.min(RULES_FOR_EACH * premise.cases as usize);
    if rules.len() > most {
        rules.select_nth_unstable_by_key(most, |&rule| (Reverse(rule.support), rule));
        rules.truncate(most);
    }
    rules.sort_unstable();
    rules
}
