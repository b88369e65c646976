//! What the rules say to one question.

use std::ops::ControlFlow;

use super::path_rules::confidence;
use super::rules::Rules;
use super::step::{Question, facts_of};
use crate::Result;
use crate::memory::{Array, zeroed};
use crate::methods::knowledge::Facts;

/// The work of following one path rule, and all of a question's. The most confident come first.
const RULE_WORK: usize = 4000;
const QUESTION_WORK: usize = 30_000;
/// The most facts of an anchor that are tried as premises.
pub const PREMISES: usize = 400;

/// The rules of one kind that name one entity.
#[derive(Clone, Copy, Default)]
pub struct Support {
    /// The highest confidences, descending.
    pub best: [f32; 3],
    pub total: f32,
}

#[derive(Clone, Copy, Default)]
pub struct Vote {
    pub entity: u32,
    pub by_paths: Support,
    pub by_constants: Support,
    /// The sum over all paths, and not only over their rules, of the confidence.
    pub by_each_path: f32,
    /// The last path rule to name it, counted from 1.
    last_rule: usize,
}

pub struct Votes {
    /// Each entity's place in `votes`. The first is the empty vote.
    places: Array<u32>,
    votes: Vec<Vote>,
}

impl Support {
    fn add(&mut self, mut confidence: f32) {
        self.total += confidence;
        for best in &mut self.best {
            if confidence > *best {
                std::mem::swap(best, &mut confidence);
            }
        }
    }
}

impl Votes {
    pub fn on(Question { step, anchor }: Question, rules: &Rules, facts: &Facts) -> Result<Self> {
        let mut votes = Self {
            places: zeroed(facts.entities())?,
            votes: vec![Vote::default()],
        };
        let mut all_work = QUESTION_WORK;
        for (number, rule) in (1..).zip(rules.paths_for(step)) {
            let mut work = RULE_WORK.min(all_work);
            all_work -= work;
            _ = rule.body.follow(facts, anchor, &mut work, &mut |path| {
                let vote = votes.entry(path[path.len() - 1]);
                vote.by_each_path += rule.confidence;
                if std::mem::replace(&mut vote.last_rule, number) != number {
                    vote.by_paths.add(rule.confidence);
                }
                ControlFlow::Continue(())
            });
            all_work += work;
        }
        for rule in
            facts_of(facts, anchor, PREMISES).flat_map(|premise| rules.constants_for(step, premise))
        {
            votes
                .entry(rule.then_entity)
                .by_constants
                .add(confidence(rule.support, rule.cases));
        }
        Ok(votes)
    }

    #[inline]
    fn entry(&mut self, entity: u32) -> &mut Vote {
        let place = &mut self.places[entity as usize];
        if *place == 0 {
            *place = self.votes.len() as u32;
            self.votes.push(Vote {
                entity,
                ..Vote::default()
            });
        }
        &mut self.votes[*place as usize]
    }

    pub fn of(&self, entity: u32) -> &Vote {
        &self.votes[self.places[entity as usize] as usize]
    }

    pub fn all(&self) -> &[Vote] {
        &self.votes[1..]
    }
}
