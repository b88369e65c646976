//! The exact distribution, by following every walk.

use super::tally::{Tally, mass_of};
use super::{MAX_LENGTH, Patterns};
use crate::graph::Graph;
use crate::{Result, Watch};

/// The walks that there are to follow, counted without following them.
pub fn count_walks(graph: &Graph, length: usize, watch: &Watch) -> Result<f64> {
    let mut counts = vec![1.0; graph.nodes()];
    for _ in 1..length {
        watch.check()?;
        let onward = |node| {
            graph
                .neighbours(node)
                .iter()
                .map(|&next| counts[next as usize])
                .sum::<f64>()
                .max(1.0)
        };
        counts = (0..graph.nodes() as u32).map(onward).collect();
    }
    Ok(counts.iter().sum())
}

pub struct Enumeration<'a> {
    pub graph: &'a Graph,
    pub chances: &'a [f64],
    pub patterns: &'a Patterns,
    pub watch: &'a Watch,
}

/// A walk so far.
#[derive(Clone, Copy)]
struct Prefix {
    steps: usize,
    state: u32,
    used: u32,
    number: u32,
    probability: f64,
}

impl Enumeration<'_> {
    /// Adds the walks from `start`, which together have mass 1.
    pub fn add_walks(&self, start: u32, tally: &mut Tally) {
        self.extend(
            Prefix {
                steps: 1,
                state: 0,
                used: 1,
                number: 0,
                probability: 1.0,
            },
            &mut [start; MAX_LENGTH],
            tally,
        );
    }

    /// `visited[state]` is the node of each state in use.
    fn extend(&self, walk: Prefix, visited: &mut [u32; MAX_LENGTH], tally: &mut Tally) {
        let length = self.patterns.length();
        let Prefix { steps, used, .. } = walk;
        let arcs = self.graph.arcs_of(visited[walk.state as usize]);
        if arcs.is_empty() || steps == length {
            let repeats: u32 = (steps..length)
                .map(|step| self.patterns.offset(step, used, walk.state))
                .sum();
            return tally.add(walk.number + repeats, mass_of(walk.probability));
        }
        for (&node, chance) in self.graph.targets()[arcs.clone()]
            .iter()
            .zip(&self.chances[arcs])
        {
            let state = visited[..used as usize]
                .iter()
                .position(|&seen| seen == node)
                .map_or(used, |state| state as u32);
            let number = walk.number + self.patterns.offset(steps, used, state);
            let probability = walk.probability * chance;
            if steps + 1 == length {
                tally.add(number, mass_of(probability));
            } else if !self.watch.is_cancelled() {
                visited[state as usize] = node;
                self.extend(
                    Prefix {
                        steps: steps + 1,
                        state,
                        used: used.max(state + 1),
                        number,
                        probability,
                    },
                    visited,
                    tally,
                );
            }
        }
    }
}
