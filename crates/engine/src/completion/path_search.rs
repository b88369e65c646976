//! Learning path rules: walks beside sampled facts propose bodies, and each is then counted exactly.
//! A body that runs through hubs has too many paths to count, says little, and is dropped.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use rayon::prelude::*;

use super::frequencies::Frequencies;
use super::path_rules::{Body, PathRule, confidence};
use super::step::{Step, degree, fact_at, facts_of};
use crate::memory::Buffer;
use crate::methods::knowledge::{Facts, Side, Triple};
use crate::runtime::random::{Purpose, Random};
use crate::runtime::sort::sort_by_key;
use crate::{Result, Watch};

/// For each relation: the facts that are walked from, the bodies that are counted, and the rules that are kept.
const SAMPLED_FACTS: usize = 2000;
const PROPOSALS: usize = 150;
const KEPT: usize = 200;
/// For each sampled fact: the facts of each end that are looked at, and the walks of two steps.
const NEIGHBOURS: usize = 300;
const WALKS: usize = 60;
/// The work of counting a body: some, and more for each fact of its first relation.
const LEAST_WORK: usize = 400_000;
const WORK_FOR_EACH: usize = 60;
const LEAST_SUPPORT: u32 = 2;
const LEAST_CONFIDENCE: f32 = 0.003;

/// In order.
pub fn learn(
    triples: &[Triple],
    facts: &Facts,
    frequencies: &Frequencies,
    seed: u64,
    watch: &Watch,
) -> Result<Buffer<PathRule>> {
    /// Bodies that share one list of marks.
    const CHUNK: usize = 16;
    let bodies = propose(triples, facts, seed, watch)?;
    let count_chunk = |bodies: &[Body]| {
        let mut counter = Counter {
            facts,
            frequencies,
            marks: Buffer::filled(facts.entities(), 0)?,
            mark: 0,
        };
        let mut rules = Buffer::default();
        for &body in bodies {
            rules.extend(counter.rules_with(body, watch)?)?;
        }
        Ok(rules)
    };
    let found: Vec<Buffer<PathRule>> = bodies
        .par_chunks(CHUNK)
        .map(count_chunk)
        .collect::<Result<_>>()?;
    let mut rules = Buffer::collect(found.iter().flatten().copied())?;
    let best_first = |rule: &PathRule| {
        (
            rule.relation,
            Reverse(confidence(rule.support, rule.cases).to_bits()),
            rule.body,
        )
    };
    sort_by_key(&mut rules, best_first, watch)?;
    let by_relation = rules.chunk_by(|a, b| a.relation == b.relation);
    let mut kept = Buffer::collect(by_relation.flat_map(|own| own.iter().take(KEPT).copied()))?;
    sort_by_key(&mut kept, |&rule| rule, watch)?;
    Ok(kept)
}

/// Each body once, in the lesser of its two directions.
fn propose(triples: &[Triple], facts: &Facts, seed: u64, watch: &Watch) -> Result<Buffer<Body>> {
    let mut by_relation = Buffer::collect(
        triples
            .iter()
            .map(|&[head, relation, tail]| [relation, head, tail]),
    )?;
    sort_by_key(&mut by_relation, |&fact| fact, watch)?;
    let for_relation = |own: &[[u32; 3]]| {
        let mut random = Random::new(seed, Purpose::Walk, own[0][0].into());
        let mut seen = Buffer::default();
        for &[_, head, tail] in own.iter().step_by(own.len().div_ceil(SAMPLED_FACTS)) {
            watch.check()?;
            seen.extend(bodies_between(facts, head, tail, &mut random))?;
        }
        seen.sort_unstable();
        let counted = seen
            .chunk_by(|a, b| a == b)
            .filter(|same| same.len() >= LEAST_SUPPORT as usize);
        // Walks find only some of the long paths, but those are also the likeliest to say nothing.
        let mut ranked: Vec<_> = counted
            .map(|same| (same[0].steps().count().max(2), Reverse(same.len()), same[0]))
            .collect();
        ranked.sort_unstable();
        let by_length = ranked
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|same| same.iter().take(PROPOSALS / 2));
        Ok(by_length
            .map(|&(.., body)| body.min(body.reversed()))
            .collect::<Vec<_>>())
    };
    let proposed: Vec<_> = by_relation
        .par_chunk_by(|a, b| a[0] == b[0])
        .map(for_relation)
        .collect::<Result<_>>()?;
    let mut bodies = Buffer::collect(proposed.into_iter().flatten())?;
    bodies.sort_unstable();
    bodies.dedup();
    Ok(bodies)
}

/// Some of the bodies that lead from `head` to `tail`, each once.
fn bodies_between(facts: &Facts, head: u32, tail: u32, random: &mut Random) -> Vec<Body> {
    let mut last_steps: Vec<_> = facts_of(facts, tail, NEIGHBOURS)
        .map(|(step, from)| (from, step.reversed()))
        .collect();
    last_steps.sort_unstable();
    let mut bodies = Vec::new();
    let mut close = |steps: &[Step], from: u32| {
        let onward = last_steps[last_steps.partition_point(|last| last.0 < from)..]
            .iter()
            .take_while(|last| last.0 == from);
        bodies.extend(onward.map(|last| Body::new(steps.iter().copied().chain([last.1]))));
    };
    let is_between = |entity: u32| entity != head && entity != tail;
    close(&[], head);
    for (step, middle) in
        facts_of(facts, head, NEIGHBOURS).filter(|&(_, middle)| is_between(middle))
    {
        close(&[step], middle);
    }
    for _ in 0..WALKS {
        let mut wander = |from: u32| fact_at(facts, from, random.below(degree(facts, from)));
        let (first, near) = wander(head);
        let (second, far) = wander(near);
        if is_between(near) && is_between(far) && near != far {
            close(&[first, second], far);
        }
    }
    bodies.sort_unstable();
    bodies.dedup();
    bodies
}

struct Counter<'a> {
    facts: &'a Facts,
    frequencies: &'a Frequencies,
    /// An entity has the current `mark` if the body leads there from the current start.
    marks: Buffer<u64>,
    mark: u64,
}

impl Counter<'_> {
    /// The body's rule for each relation that it predicts, in either direction.
    fn rules_with(&mut self, body: Body, watch: &Watch) -> Result<Vec<PathRule>> {
        let Some((cases, mut hits)) = self.count(body, watch)? else {
            return Ok(Vec::new());
        };
        hits.sort_unstable();
        let rule = |same: &[Step]| {
            let body = if same[0].side() == Side::Tail {
                body
            } else {
                body.reversed()
            };
            PathRule {
                relation: same[0].relation(),
                body,
                support: same.len() as u32,
                cases,
            }
        };
        let is_useful = |rule: &PathRule| {
            let says_itself = rule.body == Body::new([Step::new(rule.relation, Side::Tail)]);
            !says_itself
                && rule.support >= LEAST_SUPPORT
                && confidence(rule.support, rule.cases) >= LEAST_CONFIDENCE
        };
        let mut rules: Vec<_> = hits
            .chunk_by(|a, b| a == b)
            .map(rule)
            .filter(is_useful)
            .collect();
        // A body that reads the same both ways gives each rule twice.
        rules.dedup();
        Ok(rules)
    }

    /// The pairs that the body joins, and each step that joins one of them too. Nothing, if that is too much work.
    fn count(&mut self, body: Body, watch: &Watch) -> Result<Option<(u32, Buffer<Step>)>> {
        let Self {
            facts,
            frequencies,
            marks,
            mark,
        } = self;
        let first = body.steps().next().expect("a body has a step");
        let starts = frequencies.answers(first.reversed()).rev();
        let allowed = (LEAST_WORK + WORK_FOR_EACH * frequencies.size(first)).min(i32::MAX as usize);
        // Most of the work is granted start by start, so that a hopeless body is dropped early.
        let mut work = allowed / 8;
        let grant = (allowed - work) / starts.len().max(1);
        let mut cases = 0;
        let mut hits = Buffer::default();
        for start in starts {
            watch.check()?;
            work += grant;
            *mark += 1;
            let before = cases;
            let mut reach = |path: &[u32]| {
                let end = &mut marks[path[path.len() - 1] as usize];
                cases += u32::from(std::mem::replace(end, *mark) != *mark);
                ControlFlow::Continue(())
            };
            if body.follow(facts, start, &mut work, &mut reach).is_break() {
                return Ok(None);
            }
            for side in Side::BOTH.into_iter().filter(|_| cases > before) {
                let joined = facts
                    .all_answers(side, start)
                    .iter()
                    .filter(|pair| marks[pair[1] as usize] == *mark);
                hits.extend(joined.map(|pair| Step::new(pair[0], side)))?;
            }
        }
        Ok(Some((cases, hits)))
    }
}
