//! How often each entity is the answer to each relation.

use std::cmp::Reverse;

use super::step::{Question, Step};
use crate::memory::Buffer;
use crate::methods::knowledge::{Ask, Facts, SelfAnswers, Side, Triple, ranks_by};
use crate::runtime::sort::sort_by_key;
use crate::{Result, Watch};

pub struct Frequencies {
    /// `(step, count, answer)`, with each step's commonest answer first.
    answers: Buffer<(Step, Reverse<u32>, u32)>,
    /// For each step and one more, where its answers start.
    starts: Buffer<usize>,
    /// Each relation's facts.
    sizes: Buffer<u32>,
}

impl Frequencies {
    pub fn new(facts: &Facts, relations: usize, watch: &Watch) -> Result<Self> {
        let mut answers = Buffer::default();
        let mut sizes = Buffer::filled(relations, 0)?;
        for (entity, side) in
            (0..facts.entities() as u32).flat_map(|entity| Side::BOTH.map(|side| (entity, side)))
        {
            watch.check()?;
            for run in facts
                .all_answers(side, entity)
                .chunk_by(|a, b| a[0] == b[0])
            {
                let relation = run[0][0];
                answers.push((
                    Step::new(relation, side).reversed(),
                    Reverse(run.len() as u32),
                    entity,
                ))?;
                sizes[relation as usize] += if side == Side::Tail {
                    run.len() as u32
                } else {
                    0
                };
            }
        }
        sort_by_key(&mut answers, |&answer| answer, watch)?;
        let start = |step: u32| answers.partition_point(|answer| answer.0 < Step(step));
        Ok(Self {
            starts: Buffer::collect((0..=2 * relations as u32).map(start))?,
            answers,
            sizes,
        })
    }

    fn of(&self, step: Step) -> &[(Step, Reverse<u32>, u32)] {
        &self.answers[self.starts[step.0 as usize]..self.starts[step.0 as usize + 1]]
    }

    /// The entities that a step leads to, the commonest first.
    pub(super) fn answers(
        &self,
        step: Step,
    ) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
        self.of(step).iter().map(|answer| answer.2)
    }

    pub(super) fn size(&self, step: Step) -> usize {
        self.sizes[step.relation() as usize] as usize
    }

    /// The share of a step's facts whose answer has no other.
    pub(super) fn novelty(&self, step: Step) -> f32 {
        let answers = self.of(step);
        let once = answers.len() - answers.partition_point(|answer| answer.1.0 > 1);
        once as f32 / self.size(step).max(1) as f32
    }

    /// As [`knowledge::ranks`](crate::methods::knowledge::ranks), by frequency alone. `trained` are the facts that were counted.
    pub fn ranks(
        &self,
        trained: &Facts,
        triples: &[Triple],
        known: &Facts,
        own: &SelfAnswers,
        watch: &Watch,
    ) -> Result<Buffer<[f64; 2]>> {
        let rank_question = |asks: &[Ask]| {
            let Question { step, anchor } = Question::of(&asks[0]);
            let count_of = |entity: u32| step.reversed().from(trained, entity).len() as u32;
            let is_own_out = own.rules_out(step.fact(anchor, anchor))
                && !Question { step, anchor }.has_answer(known, anchor);
            let mut left_out: Vec<u32> = step
                .from(known, anchor)
                .chain(is_own_out.then_some(anchor))
                .map(count_of)
                .collect();
            left_out.sort_unstable();
            let rivals_from = |count: u32| {
                let all = if count == 0 {
                    trained.entities()
                } else {
                    self.of(step).partition_point(|answer| answer.1.0 >= count)
                };
                all - (left_out.len() - left_out.partition_point(|&other| other < count))
            };
            let counts = asks.iter().map(|ask| count_of(ask.oriented[2]));
            counts
                .map(|count| 1.0 + (rivals_from(count) + rivals_from(count + 1)) as f64 / 2.0)
                .collect::<Vec<_>>()
        };
        ranks_by(triples, own, watch, |block| {
            Ok(block.iter().flat_map(|asks| rank_question(asks)).collect())
        })
    }
}
