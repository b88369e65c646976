//! A relation, read in one direction.

use crate::methods::knowledge::{Ask, Facts, Side, Triple};

/// Twice the relation, and one more if it leads from tail to head.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    pub step: Step,
    pub anchor: u32,
}

impl Step {
    /// The step that leads to this side of the relation.
    pub fn new(relation: u32, side: Side) -> Self {
        Self(2 * relation + side as u32)
    }

    pub fn relation(self) -> u32 {
        self.0 / 2
    }

    pub fn side(self) -> Side {
        Side::BOTH[self.0 as usize % 2]
    }

    pub fn reversed(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// The fact by which it leads from one entity to another.
    pub fn fact(self, from: u32, to: u32) -> Triple {
        self.side().orient([from, self.relation(), to])
    }

    /// Where it leads from an entity, ascending.
    #[inline]
    pub fn from(self, facts: &Facts, entity: u32) -> impl ExactSizeIterator<Item = u32> + Clone {
        facts
            .answers(self.side(), entity, self.relation())
            .iter()
            .map(|pair| pair[1])
    }
}

impl Question {
    pub(super) fn of(ask: &Ask) -> Self {
        let [anchor, relation, _] = ask.oriented;
        Self {
            step: Step::new(relation, ask.side),
            anchor,
        }
    }

    /// A triple's two questions, each with its answer.
    pub fn both([head, relation, tail]: Triple) -> [(Self, u32); 2] {
        let step = Step::new(relation, Side::Tail);
        [
            (Self { step, anchor: head }, tail),
            (
                Self {
                    step: step.reversed(),
                    anchor: tail,
                },
                head,
            ),
        ]
    }

    pub fn has_answer(self, facts: &Facts, answer: u32) -> bool {
        let relation = self.step.relation();
        facts
            .answers(self.step.side(), self.anchor, relation)
            .binary_search(&[relation, answer])
            .is_ok()
    }
}

/// The number of an entity's facts.
pub(super) fn degree(facts: &Facts, entity: u32) -> usize {
    Side::BOTH
        .iter()
        .map(|&side| facts.all_answers(side, entity).len())
        .sum()
}

/// One of an entity's facts, as a step and where it leads. `at` is below its [`degree`].
#[inline]
pub(super) fn fact_at(facts: &Facts, entity: u32, at: usize) -> (Step, u32) {
    let tails = facts.all_answers(Side::Tail, entity);
    let (side, [relation, other]) = match at.checked_sub(tails.len()) {
        None => (Side::Tail, tails[at]),
        Some(at) => (Side::Head, facts.all_answers(Side::Head, entity)[at]),
    };
    (Step::new(relation, side), other)
}

/// At most `most` of an entity's facts, evenly spaced.
pub(super) fn facts_of(
    facts: &Facts,
    entity: u32,
    most: usize,
) -> impl Iterator<Item = (Step, u32)> {
    let count = degree(facts, entity);
    (0..count)
        .step_by(count.div_ceil(most).max(1))
        .map(move |at| fact_at(facts, entity, at))
}
