//! The gradient of one tile: a run of `window + 1` tokens from each of the tracks.
//!
//! The pairs within a run are the positives. Two tokens d apart share a run with chance
//! (window + 1 - d) / (window + 1), in proportion to word2vec's randomly shrunk window. The pairs
//! across the runs, at one position, are the negatives: they come from unrelated walks, so they are
//! drawn as walks visit nodes, by degree, and their rows are in the cache already.

use super::clique::{Clique, Force};
use super::corpus::{Corpus, GAP, TRACKS, Token};
use super::settings::{DECAY, SkipGram};
use crate::Result;
use crate::graph::NO_NODE;
use crate::matrix::Matrix;
use crate::memory::prefetch;
use crate::simd::fixed::{Combiner, GROUP};
use crate::simd::for_width;
use crate::training::gradients::Gradients;
use crate::training::rounds::Task;

pub struct Tile {
    run: usize,
    negatives: f32,
    /// The row of a gap, which adds nothing to any other row's gradient.
    zero: Matrix<i16>,
    pull: Clique,
    push: Clique,
    combiner: Combiner,
}

fn pairs_among(count: usize) -> usize {
    count * count.saturating_sub(1) / 2
}

/// The gradient rows of a tile, in which each run is padded to whole groups.
pub fn capacity(options: &SkipGram) -> usize {
    TRACKS * options.run().next_multiple_of(GROUP)
}

impl Tile {
    pub fn new(options: &SkipGram) -> Result<Self> {
        let zero = Matrix::zeros(1, options.dim)?;
        Ok(Self {
            run: options.run(),
            negatives: options.negatives as f32,
            pull: Clique::new(options.run(), Force::Pull, options),
            push: Clique::new(TRACKS, Force::Push, options),
            combiner: Combiner::new(
                options.run().next_multiple_of(GROUP).max(TRACKS),
                zero.width(),
            )?,
            zero,
        })
    }

    pub fn gradients(&mut self, table: &Matrix<i16>, tokens: &[Token], out: &mut Gradients<i16>) {
        let run = self.run;
        // The kernels take whole groups of rows, so a run is padded with gaps.
        let padded = run.next_multiple_of(GROUP);
        let width = table.width();
        for members in tokens.chunks_exact(run) {
            out.rows.extend(members.iter().map(|token| token.node));
            out.rows.extend(std::iter::repeat_n(NO_NODE, padded - run));
        }
        let values = table.values();
        let zero = self.zero.row(0);
        let row = |&node: &u32| {
            values
                .get(node as usize * width..(node as usize + 1) * width)
                .unwrap_or(zero)
        };
        let rows: Vec<&[i16]> = out.rows.iter().map(row).collect();
        rows[..padded].iter().copied().for_each(prefetch);

        // A token's positives count for 1 together, so that no setting depends on the window.
        let pair_weight = 1.0 / (run - 1) as f32;
        let mut positives = 0;
        for (track, members) in tokens.chunks_exact(run).enumerate() {
            let (own, later) = rows[track * padded..].split_at(padded);
            for row in later.get(..run).unwrap_or_default() {
                for_width!(|width| prefetch(&row[..width]));
            }
            self.pull.measure(own.as_chunks().0, pair_weight, DECAY);
            let mut first = 0;
            for walk in members
                .chunk_by(|a, b| a.walk == b.walk)
                .filter(|walk| walk[0].node != NO_NODE)
            {
                positives += pairs_among(walk.len());
                if first + walk.len() < run {
                    self.pull.detach(first..first + walk.len());
                }
                first += walk.len();
            }
            let gradients = &mut out.values.values_mut()[track * padded * width..];
            self.combiner
                .combine::<false>(self.pull.slopes(), own.as_chunks().0, gradients, width);
            let is_positive = |i: usize, j: usize| j < first && members[i].walk == members[j].walk;
            out.add_loss(|| (self.pull.loss(is_positive), 0.0));
        }

        let present = |track: usize, step: usize| tokens[track * run + step].node != NO_NODE;
        let negatives: usize = match (0..TRACKS).all(|track| present(track, run - 1)) {
            true => run * pairs_among(TRACKS),
            false => (0..run)
                .map(|step| pairs_among((0..TRACKS).filter(|&track| present(track, step)).count()))
                .sum(),
        };
        // The pairs at hand stand for `negatives` draws for each positive pair.
        let weight = self.negatives * positives as f32 / negatives.max(1) as f32;
        for step in 0..run {
            let across: [_; TRACKS] = std::array::from_fn(|track| rows[track * padded + step]);
            self.push
                .measure(across.as_chunks().0, weight * pair_weight, 0.0);
            let gradients = &mut out.values.values_mut()[step * width..];
            self.combiner.combine::<true>(
                self.push.slopes(),
                across.as_chunks().0,
                gradients,
                padded * width,
            );
            out.add_loss(|| {
                (
                    f64::from(weight) * self.push.loss(|i, j| present(i, step) && present(j, step)),
                    0.0,
                )
            });
        }
        out.add_loss(|| (0.0, positives as f64));
    }
}

pub struct TileTask<'a> {
    corpus: Corpus<'a>,
    options: &'a SkipGram,
}

impl<'a> TileTask<'a> {
    pub fn new(corpus: Corpus<'a>, options: &'a SkipGram) -> Self {
        Self { corpus, options }
    }
}

impl Task<i16> for TileTask<'_> {
    type Scratch = (Tile, Vec<Token>);

    fn scratch(&self) -> Result<Self::Scratch> {
        Ok((
            Tile::new(self.options)?,
            vec![GAP; TRACKS * self.options.run()],
        ))
    }

    fn capacity(&self) -> usize {
        capacity(self.options)
    }

    fn compute(
        &mut self,
        (tile, tokens): &mut Self::Scratch,
        table: &Matrix<i16>,
        out: &mut Gradients<i16>,
    ) {
        self.corpus.take(tokens);
        tile.gradients(table, tokens, out);
    }

    fn progress(&self) -> f64 {
        self.corpus.progress()
    }
}
