//! The gradient of one tile: a run of `window + 1` tokens from each of the tracks.
//!
//! The pairs within a run are the positives. Two tokens d apart share a run with chance
//! (window + 1 - d) / (window + 1), in proportion to word2vec's randomly shrunk window. The pairs
//! across the runs, at one position, are the negatives: they come from unrelated walks, so they are
//! drawn as walks visit nodes, by degree, and their rows are in the cache already.

use super::Options;
use super::clique::{Clique, Force};
use super::corpus::{Corpus, GAP, TRACKS, Token};
use crate::graph::NO_NODE;
use crate::matrix::Matrix;
use crate::memory::prefetch;
use crate::rounds::{Gradients, Task};
use crate::simd::{add_combinations, set_combinations};
use crate::{Result, knob};

pub struct Tile {
    run: usize,
    negatives: f32,
    decay: f32,
    group: usize,
    same: bool,
    rows: Matrix,
    pull: Clique,
    push: Clique,
}

fn pairs_among(count: usize) -> usize {
    count * count.saturating_sub(1) / 2
}

impl Tile {
    pub fn new(options: &Options) -> Result<Self> {
        let run = options.walk.length.min(options.window + 1);
        let shift = libm::logf(options.negatives as f32) + knob("SHIFT", 0.0);
        let group = knob("GROUP", 16.0) as usize;
        Ok(Self {
            run,
            negatives: options.negatives as f32,
            decay: knob("DECAY", 0.0),
            same: knob("SAME", 1.0) > 0.0,
            group,
            rows: Matrix::zeros(TRACKS * run, options.dim)?,
            pull: Clique::new(run, Force::Pull, shift),
            push: Clique::new(group, Force::Push, shift),
        })
    }

    pub fn gradients(&mut self, table: &Matrix, tokens: &[Token], out: &mut Gradients) {
        let (run, width, group, same) = (self.run, table.width(), self.group, self.same);
        out.rows.extend(tokens.iter().map(|token| token.node));

        let mut positives = 0;
        for (track, members) in tokens.chunks_exact(run).enumerate() {
            for (step, token) in members.iter().enumerate() {
                if let Some(later) = tokens.get((track + 1) * run + step).filter(|later| later.node != NO_NODE) {
                    prefetch(table.row(later.node as usize));
                }
                match token.node {
                    NO_NODE => self.rows.row_mut(track * run + step).fill(0.0),
                    node => self.rows.row_mut(track * run + step).copy_from_slice(table.row(node as usize)),
                }
            }
            let walks = members.chunk_by(|a, b| a.walk == b.walk).filter(|walk| walk[0].node != NO_NODE);
            positives += walks.map(|walk| pairs_among(walk.len())).sum::<usize>();
            let weight = |i: usize, j: usize| f32::from((members[i].walk == members[j].walk) & (members[i].node != NO_NODE) & (same | (members[i].node != members[j].node)));
            let rows = self.rows.every(track * run, 1, run);
            set_combinations(self.pull.slopes(rows, self.decay, weight), rows, &mut out.values.values_mut()[track * run * width..], width);
            out.add_loss(|| (self.pull.loss(weight), 0.0));
        }

        let firsts = (0..TRACKS / group).flat_map(|part| part * group * run..part * group * run + run);
        let present = |first: usize| (0..group).filter(|track| tokens[first + track * run].node != NO_NODE).count();
        let negatives: usize = firsts.clone().map(|first| pairs_among(present(first))).sum();
        let stands_for = self.negatives * positives as f32 / negatives.max(1) as f32;
        for first in firsts {
            let nodes: [u32; TRACKS] = std::array::from_fn(|track| if track < group { tokens[first + track * run].node } else { 0 });
            let weight = |i: usize, j: usize| stands_for * f32::from((nodes[i].max(nodes[j]) != NO_NODE) & (same | (nodes[i] != nodes[j])));
            let rows = self.rows.every(first, run, group);
            add_combinations(self.push.slopes(rows, 0.0, weight), rows, &mut out.values.values_mut()[first * width..], run * width);
            out.add_loss(|| (self.push.loss(weight), 0.0));
        }
        out.add_loss(|| (0.0, positives as f64));
    }
}

pub struct TileTask<'a> {
    corpus: Corpus<'a>,
    tokens: Vec<Token>,
    tile: Tile,
}

impl<'a> TileTask<'a> {
    pub fn new(corpus: Corpus<'a>, options: &Options) -> Result<Self> {
        let tile = Tile::new(options)?;
        Ok(Self { corpus, tokens: vec![GAP; TRACKS * tile.run], tile })
    }
}

impl Task for TileTask<'_> {
    fn capacity(&self) -> usize {
        self.tokens.len()
    }

    fn compute(&mut self, table: &Matrix, out: &mut Gradients) {
        self.corpus.take(&mut self.tokens);
        self.tile.gradients(table, &self.tokens, out);
    }

    fn progress(&self) -> f64 {
        self.corpus.progress()
    }
}
