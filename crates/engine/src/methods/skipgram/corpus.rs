//! One task's share of the walks, made just before they are needed and laid into parallel tracks.

use crate::graph::NO_NODE;
use crate::walk::{BATCH, WalkPlan, Walker};

pub const TRACKS: usize = 16;

/// One visit to a node.
#[derive(Clone, Copy)]
pub struct Token {
    pub node: u32,
    /// Differs between successive walks of a track.
    pub walk: u32,
}

pub const GAP: Token = Token {
    node: NO_NODE,
    walk: u32::MAX,
};

pub struct Corpus<'a> {
    walker: &'a Walker,
    plan: &'a WalkPlan,
    tracks: [Vec<Token>; TRACKS],
    /// The tasks take turns at groups of walks, so that together they go through the plan in order.
    next_walk: u64,
    stride: u64,
}

impl<'a> Corpus<'a> {
    pub fn new(walker: &'a Walker, plan: &'a WalkPlan, task: usize, tasks: usize) -> Self {
        Self {
            walker,
            plan,
            tracks: Default::default(),
            next_walk: (task * BATCH) as u64,
            stride: (tasks * BATCH) as u64,
        }
    }

    /// Fills `tokens` with an equal run from each track, padded with [`GAP`] once the walks run out.
    pub fn take(&mut self, tokens: &mut [Token]) {
        let run = tokens.len() / TRACKS;
        while self.next_walk < self.plan.count()
            && self.tracks.iter().any(|track| track.len() < run)
        {
            self.refill();
        }
        for (track, tokens) in self.tracks.iter_mut().zip(tokens.chunks_exact_mut(run)) {
            let (taken, missing) = tokens.split_at_mut(run.min(track.len()));
            taken.copy_from_slice(&track[..taken.len()]);
            missing.fill(GAP);
            track.drain(..taken.len());
        }
    }

    fn refill(&mut self) {
        let walks = self.next_walk..self.plan.count().min(self.next_walk + BATCH as u64);
        self.next_walk += self.stride;
        for nodes in self
            .plan
            .sample(self.walker, walks)
            .chunks_exact(self.plan.options.length)
        {
            // A walk of one node has no pair to learn from.
            if nodes[1] == NO_NODE {
                continue;
            }
            let track = self
                .tracks
                .iter_mut()
                .min_by_key(|track| track.len())
                .expect("there are tracks");
            let walk = track.last().map_or(0, |token| token.walk + 1) % (1 << 31);
            track.extend(
                nodes[..nodes.partition_point(|&node| node != NO_NODE)]
                    .iter()
                    .map(|&node| Token { node, walk }),
            );
        }
    }

    pub fn progress(&self) -> f64 {
        let queued = self.tracks.iter().map(Vec::len).sum::<usize>() as f64
            / self.plan.options.length as f64;
        let unmade = self.plan.count().saturating_sub(self.next_walk) as f64;
        let left = unmade + queued * (self.stride / BATCH as u64) as f64;
        (1.0 - left / self.plan.count() as f64).max(0.0)
    }
}
