//! One task's share of the walks, made just before they are needed and laid into parallel tracks.

use std::collections::VecDeque;

use crate::graph::{Edges, NO_NODE};
use crate::random::{Purpose, Random};
use crate::walk::{LANES, WalkPlan, Walker};

pub const TRACKS: usize = 16;

/// One visit to a node.
#[derive(Clone, Copy)]
pub struct Token {
    pub node: u32,
    /// Differs between successive walks of a track.
    pub walk: u32,
}

pub const GAP: Token = Token { node: NO_NODE, walk: u32::MAX };

pub fn keep_chances(edges: &Edges) -> Vec<u8> {
    let mut visits = vec![0.0; edges.nodes];
    let largest = edges.weights.iter().flatten().fold(0.0, |largest: f64, &weight| largest.max(weight));
    for (edge, &[src, dst]) in edges.ends.iter().enumerate() {
        let weight = edges.weights.as_ref().map_or(1.0, |weights| weights[edge] / largest);
        visits[dst as usize] += weight;
        if !edges.directed {
            visits[src as usize] += weight;
        }
    }
    let threshold = visits.iter().sum::<f64>() * f64::max(crate::knob("SUB", 1e-3) as f64, crate::knob("SUBN", 3.0) as f64 / edges.nodes as f64);
    visits.iter().map(|visits| threshold / visits).map(|ratio| (255.0 * (ratio.sqrt() + ratio)) as u8).collect()
}

pub struct Corpus<'a> {
    walker: &'a Walker,
    plan: &'a WalkPlan,
    keep: &'a [u8],
    random: Random,
    tracks: [VecDeque<Token>; TRACKS],
    /// The tasks take turns at groups of walks, so that together they go through the plan in order.
    next_walk: u64,
    stride: u64,
}

impl<'a> Corpus<'a> {
    pub fn new(walker: &'a Walker, plan: &'a WalkPlan, keep: &'a [u8], task: usize, tasks: usize) -> Self {
        Self {
            walker,
            plan,
            keep,
            random: Random::new(plan.options.seed, Purpose::Sample, task as u64),
            tracks: Default::default(),
            next_walk: (task * LANES) as u64,
            stride: (tasks * LANES) as u64,
        }
    }

    /// Fills `tokens` with an equal run from each track, padded with [`GAP`] once the walks run out.
    pub fn take(&mut self, tokens: &mut [Token]) {
        let run = tokens.len() / TRACKS;
        while self.next_walk < self.plan.count() && self.tracks.iter().any(|track| track.len() < run) {
            self.refill();
        }
        for (track, tokens) in self.tracks.iter_mut().zip(tokens.chunks_exact_mut(run)) {
            tokens.fill_with(|| track.pop_front().unwrap_or(GAP));
        }
    }

    fn refill(&mut self) {
        let walks = self.next_walk..self.plan.count().min(self.next_walk + LANES as u64);
        self.next_walk += self.stride;
        for nodes in self.plan.sample(self.walker, walks).chunks_exact(self.plan.options.length) {
            // A walk of one node has no pair to learn from.
            if nodes[1] == NO_NODE {
                continue;
            }
            let track = self.tracks.iter_mut().min_by_key(|track| track.len()).expect("there are tracks");
            let walk = track.back().map_or(0, |token| token.walk + 1) % (1 << 31);
            for &node in nodes.iter().take_while(|&&node| node != NO_NODE) {
                let keep = self.keep[node as usize];
                if keep == u8::MAX || (self.random.bits() >> 56) as u8 <= keep {
                    track.push_back(Token { node, walk });
                }
            }
        }
    }

    pub fn progress(&self) -> f64 {
        let queued = self.tracks.iter().map(VecDeque::len).sum::<usize>() as f64 / self.plan.options.length as f64;
        let unmade = self.plan.count().saturating_sub(self.next_walk) as f64;
        let left = unmade + queued * (self.stride / LANES as u64) as f64;
        (1.0 - left / self.plan.count() as f64).max(0.0)
    }
}
