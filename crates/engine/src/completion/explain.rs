//! The rules that speak for a triple, and the facts that they rest on.

use std::ops::ControlFlow;

use super::path_rules::{Body, confidence};
use super::rules::Rules;
use super::step::{Question, Step, facts_of};
use crate::methods::knowledge::{Facts, Triple};
use crate::{Result, Watch};

/// The work of searching one rule's paths from one end.
const WORK: usize = 100_000;

/// One end of a relation in a rule.
#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    /// The triple's head, and its tail.
    X,
    Y,
    /// The entities that a path passes, from 0.
    Between(usize),
    Entity(u32),
}

pub struct Reason {
    /// Each as `(head, relation, tail)`.
    pub premises: Vec<(Term, u32, Term)>,
    pub conclusion: (Term, u32, Term),
    pub confidence: f32,
    pub support: u32,
    /// A fact for each premise.
    pub facts: Vec<Triple>,
}

fn atom(from: Term, step: Step, to: Term) -> (Term, u32, Term) {
    let [head, _, tail] = step.side().orient([from, from, to]);
    (head, step.relation(), tail)
}

/// The `k` most confident.
pub fn explain(
    rules: &Rules,
    facts: &Facts,
    triple: Triple,
    k: usize,
    watch: &Watch,
) -> Result<Vec<Reason>> {
    let mut reasons = by_paths(rules, facts, triple, watch)?;
    for ((question, answer), term) in Question::both(triple).into_iter().zip([Term::X, Term::Y]) {
        for (step, entity) in facts_of(facts, question.anchor, usize::MAX) {
            watch.check()?;
            let concluding = rules
                .constants_for(question.step, (step, entity))
                .iter()
                .find(|rule| rule.then_entity == answer);
            reasons.extend(concluding.map(|rule| Reason {
                premises: vec![atom(term, step, Term::Entity(entity))],
                conclusion: atom(term, question.step, Term::Entity(answer)),
                confidence: confidence(rule.support, rule.cases),
                support: rule.support,
                facts: vec![step.fact(question.anchor, entity)],
            }));
        }
    }
    reasons.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    reasons.truncate(k);
    Ok(reasons)
}

fn by_paths(rules: &Rules, facts: &Facts, triple: Triple, watch: &Watch) -> Result<Vec<Reason>> {
    let [(question, tail), _] = Question::both(triple);
    let mut reasons = Vec::new();
    for rule in rules.paths_for(question.step) {
        watch.check()?;
        let search = |body: Body, from: u32, to: u32| {
            let mut found = None;
            _ = body.follow(facts, from, &mut { WORK }, &mut |path| {
                found = (path[path.len() - 1] == to).then(|| path.to_vec());
                if found.is_some() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            found
        };
        // Where a hub is in the way from one end, it may not be from the other.
        let backward = || {
            search(rule.body.reversed(), tail, question.anchor)
                .map(|path| path.into_iter().rev().collect())
        };
        let Some(path) = search(rule.body, question.anchor, tail).or_else(backward) else {
            continue;
        };
        let term = |at: usize| match at {
            0 => Term::X,
            _ if at + 1 == path.len() => Term::Y,
            _ => Term::Between(at - 1),
        };
        let steps = || rule.body.steps().enumerate();
        reasons.push(Reason {
            premises: steps()
                .map(|(at, step)| atom(term(at), step, term(at + 1)))
                .collect(),
            conclusion: atom(Term::X, question.step, Term::Y),
            confidence: rule.confidence,
            support: rule.support,
            facts: steps()
                .map(|(at, step)| step.fact(path[at], path[at + 1]))
                .collect(),
        });
    }
    Ok(reasons)
}
