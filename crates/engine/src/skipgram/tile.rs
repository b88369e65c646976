//! The gradient of one tile: a run of `window + 1` tokens from each of the tracks.
//!
//! The pairs within a run are the positives. Two tokens d apart share a run with chance
//! (window + 1 - d) / (window + 1), in proportion to word2vec's randomly shrunk window. The pairs
//! across the runs, at one position, are the negatives: they come from unrelated walks, so they are
//! drawn as walks visit nodes, by degree, and their rows are in the cache already.

use super::clique::{Clique, Force};
use super::corpus::{Corpus, GAP, TRACKS, Token};
use super::{DECAY, Options};
use crate::Result;
use crate::graph::NO_NODE;
use crate::matrix::Matrix;
use crate::memory::prefetch;
use crate::rounds::{Gradients, Task};
use crate::simd::{add_combinations, set_combinations};

pub struct Tile {
    run: usize,
    negatives: f32,
    rows: Matrix,
    pull: Clique,
    push: Clique,
}

fn pairs_among(count: usize) -> usize {
    count * count.saturating_sub(1) / 2
}

impl Tile {
    pub fn new(options: &Options) -> Result<Self> {
        let run = options.run();
        let shift = options.shift();
        Ok(Self {
            run,
            negatives: options.negatives as f32,
            rows: Matrix::zeros(TRACKS * run, options.dim)?,
            pull: Clique::new(run, Force::Pull, shift),
            push: Clique::new(TRACKS, Force::Push, shift),
        })
    }

    pub fn gradients(&mut self, table: &Matrix, tokens: &[Token], out: &mut Gradients) {
        let (run, width) = (self.run, table.width());
        out.rows.extend(tokens.iter().map(|token| token.node));

        // A token's positives count for 1 together, so that no setting depends on the window.
        let pair_weight = 1.0 / (run - 1) as f32;
        let mut positives = 0;
        for (track, members) in tokens.chunks_exact(run).enumerate() {
            for at in track * run..(track + 1) * run {
                if let Some(later) = tokens.get(at + run).filter(|later| later.node != NO_NODE) {
                    prefetch(table.row(later.node as usize));
                }
                // A zero row adds nothing to any other row's gradient.
                match tokens[at].node {
                    NO_NODE => self.rows.row_mut(at).fill(0.0),
                    node => self.rows.row_mut(at).copy_from_slice(table.row(node as usize)),
                }
            }
            let rows = self.rows.every(track * run, 1, run);
            self.pull.measure(rows, pair_weight, DECAY);
            let mut first = 0;
            for walk in members.chunk_by(|a, b| a.walk == b.walk).filter(|walk| walk[0].node != NO_NODE) {
                positives += pairs_among(walk.len());
                self.pull.detach(first..first + walk.len());
                first += walk.len();
            }
            set_combinations(self.pull.slopes(), rows, &mut out.values.values_mut()[track * run * width..], width);
            out.add_loss(|| {
                (self.pull.loss(|i, j| members[i].walk == members[j].walk && members[j].node != NO_NODE), 0.0)
            });
        }

        let present = |track: usize, step: usize| tokens[track * run + step].node != NO_NODE;
        let negatives: usize =
            (0..run).map(|step| pairs_among((0..TRACKS).filter(|&track| present(track, step)).count())).sum();
        // The pairs at hand stand for `negatives` draws for each positive pair.
        let weight = self.negatives * positives as f32 / negatives.max(1) as f32;
        for step in 0..run {
            let rows = self.rows.every(step, run, TRACKS);
            self.push.measure(rows, weight * pair_weight, 0.0);
            add_combinations(self.push.slopes(), rows, &mut out.values.values_mut()[step * width..], run * width);
            out.add_loss(|| (f64::from(weight) * self.push.loss(|i, j| present(i, step) && present(j, step)), 0.0));
        }
        out.add_loss(|| (0.0, positives as f64));
    }
}

pub struct TileTask<'a> {
    corpus: Corpus<'a>,
    options: &'a Options,
}

impl<'a> TileTask<'a> {
    pub fn new(corpus: Corpus<'a>, options: &'a Options) -> Self {
        Self { corpus, options }
    }
}

impl Task for TileTask<'_> {
    type Scratch = (Tile, Vec<Token>);

    fn scratch(&self) -> Result<Self::Scratch> {
        Ok((Tile::new(self.options)?, vec![GAP; self.capacity()]))
    }

    fn capacity(&self) -> usize {
        TRACKS * self.options.run()
    }

    fn compute(&mut self, (tile, tokens): &mut Self::Scratch, table: &Matrix, out: &mut Gradients) {
        self.corpus.take(tokens);
        tile.gradients(table, tokens, out);
    }

    fn progress(&self) -> f64 {
        self.corpus.progress()
    }
}
