//! Scoring the candidates, and keeping the best.

use std::cmp::Ordering;
use std::ops::Range;

use rayon::prelude::*;

use super::lengths::{Lengths, inverse};
use super::sketch::{Measure, PANEL, Sketch};
use crate::matrix::Matrix;
use crate::memory::Claim;
use crate::runtime::share::share;
use crate::simd::{Pairing, View, length, pair_sum, pair_sums, vectorized};
use crate::{Result, Watch};

/// With several pieces of work for each thread, none waits long for the last.
const PIECES_PER_THREAD: usize = 4;
/// A sketch pays where there are this many candidates for each hit, and they are this share of the rows it screens.
const CANDIDATES_PER_HIT: usize = 64;
const DENSE_SHARE: f64 = 0.875;
/// These stay in the first-level cache while every query passes them.
const PANELS_AT_ONCE: usize = 4;
/// Candidates and queries that are scored together.
const CHUNK: usize = 256;
const QUERY_BLOCK: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub row: u32,
    pub score: f32,
}

impl Hit {
    /// Best first, and ties by row.
    pub fn order(&self, other: &Self) -> Ordering {
        other
            .score
            .total_cmp(&self.score)
            .then(self.row.cmp(&other.row))
    }
}

/// The rows to choose from, and how they are scored.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub vectors: &'a Matrix,
    /// Ascending; every row, if absent.
    pub candidates: Option<&'a [u32]>,
    pub pairing: Pairing,
    /// They make a product a cosine.
    pub lengths: Option<&'a Lengths>,
    /// Makes a search of many rows faster, and changes no result.
    pub sketch: Option<&'a Sketch>,
    pub k: usize,
}

/// The best `k` hits so far, among more that have not been cut yet.
struct Best {
    hits: Vec<Hit>,
    /// Rows come in ascending order, so a later one must beat this outright.
    floor: f32,
}

impl Best {
    #[inline]
    fn offer(&mut self, hit: Hit, k: usize, is_excluded: impl FnOnce() -> bool) {
        if hit.score > self.floor && !is_excluded() {
            self.keep(hit, k);
        }
    }

    #[inline]
    fn keep(&mut self, hit: Hit, k: usize) {
        self.hits.push(hit);
        if self.hits.len() / 2 >= k {
            self.cut(k);
        }
    }

    fn into_ranked(mut self, k: usize) -> Vec<Hit> {
        self.cut(k.max(1));
        self.hits.sort_unstable_by(Hit::order);
        self.hits.shrink_to_fit();
        self.hits
    }

    fn cut(&mut self, k: usize) {
        if self.hits.len() >= k {
            self.floor = self.hits.select_nth_unstable_by(k - 1, Hit::order).1.score;
            self.hits.truncate(k);
        }
    }
}

/// The best `k` of `hits`, which may come in any order, among the rows that `accepts`.
pub fn best_of(
    hits: impl Iterator<Item = Hit>,
    k: usize,
    accepts: impl Fn(u32) -> bool,
) -> Vec<Hit> {
    let mut best = Best {
        hits: Vec::new(),
        floor: f32::NEG_INFINITY,
    };
    for hit in hits.take_while(|_| k > 0) {
        if hit.score >= best.floor && accepts(hit.row) {
            best.keep(hit, k);
        }
    }
    best.into_ranked(k)
}

/// A block of queries during a scan.
struct Queries<'a> {
    rows: View<'a>,
    /// Their inverse lengths.
    scales: &'a [f32],
    excluded: &'a dyn Fn(usize, u32) -> bool,
    best: &'a mut [Best],
}

impl Search<'_> {
    fn inverse_lengths(&self) -> Option<&[f32]> {
        self.lengths.map(|lengths| &lengths.inverse[..])
    }

    pub fn candidate_count(&self) -> usize {
        self.candidates.map_or(self.vectors.rows(), <[u32]>::len)
    }

    /// The best rows for each query, without those that `excluded(query, row)` rejects.
    pub fn run(
        &self,
        queries: &Matrix,
        excluded: &(dyn Fn(usize, u32) -> bool + Sync),
        watch: &Watch,
    ) -> Result<Vec<Vec<Hit>>> {
        let blocks = queries.rows().div_ceil(QUERY_BLOCK);
        let pieces = (PIECES_PER_THREAD * rayon::current_num_threads()).div_ceil(blocks.max(1));
        let list_bytes = |hits: usize| {
            size_of::<Vec<Hit>>() + hits.min(self.candidate_count()) * size_of::<Hit>()
        };
        let _results = Claim::new(queries.rows().saturating_mul(list_bytes(self.k)))?;
        // A piece's list is cut at 2k hits, and may have had room for twice as many.
        let block_bytes = QUERY_BLOCK.min(queries.rows()) * 2 * list_bytes(pieces * 2 * self.k);
        let _scans = Claim::new(blocks.min(rayon::current_num_threads()) * block_bytes)?;
        let done = std::sync::atomic::AtomicUsize::new(0);
        let search_block = |block: usize| {
            let first = block * QUERY_BLOCK;
            let block = queries.span(first..queries.rows().min(first + QUERY_BLOCK));
            let scan = |piece| {
                let span = share(self.candidate_count() as u64, piece, pieces);
                self.scan(
                    block,
                    span.start as usize..span.end as usize,
                    &|query, row| excluded(first + query, row),
                    watch,
                )
            };
            let parts: Vec<_> = (0..pieces)
                .into_par_iter()
                .map(scan)
                .collect::<Result<_>>()?;
            watch.report(
                done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) as f32 / blocks as f32,
            );
            Ok((0..block.rows())
                .map(|query| {
                    self.ranked(
                        parts
                            .iter()
                            .flat_map(|part| &part[query].hits)
                            .copied()
                            .collect(),
                    )
                })
                .collect())
        };
        let blocks: Vec<Vec<Vec<Hit>>> = (0..blocks)
            .into_par_iter()
            .map(search_block)
            .collect::<Result<_>>()?;
        Ok(blocks.into_iter().flatten().collect())
    }

    /// As [`Self::run`] for one padded query, on this thread alone.
    pub fn run_here(&self, query: &[f32], excluded: &dyn Fn(u32) -> bool) -> Result<Vec<Hit>> {
        let excluded = |_, row| excluded(row);
        Ok(self
            .run_block_here(View::single(query), &excluded, &Watch::default())?
            .remove(0))
    }

    /// As [`Self::run`] for a few queries, on this thread alone.
    pub fn run_block_here(
        &self,
        queries: View,
        excluded: &dyn Fn(usize, u32) -> bool,
        watch: &Watch,
    ) -> Result<Vec<Vec<Hit>>> {
        let lists = self.scan(queries, 0..self.candidate_count(), excluded, watch)?;
        Ok(lists
            .into_iter()
            .map(|best| best.into_ranked(self.k))
            .collect())
    }

    fn ranked(&self, hits: Vec<Hit>) -> Vec<Hit> {
        Best { hits, floor: 0.0 }.into_ranked(self.k)
    }

    /// The sketch, and the rows that the candidates `span` lie among, if it would rule most of them out.
    fn sketch_for(&self, span: &Range<usize>) -> Option<(&Sketch, Measure, Range<usize>)> {
        let measure = match (self.pairing, self.inverse_lengths()) {
            (Pairing::Product, Some(_)) => Measure::Cosine,
            (Pairing::Product, None) => Measure::Product,
            (Pairing::SquaredDifference, _) => Measure::Distance,
            _ => return None,
        };
        let sketch = self
            .sketch
            .filter(|_| span.len() / CANDIDATES_PER_HIT >= self.k)?;
        let rows = self.candidates.map_or(span.clone(), |candidates| {
            candidates[span.start] as usize..candidates[span.end - 1] as usize + 1
        });
        (span.len() as f64 >= DENSE_SHARE * rows.len() as f64).then_some((sketch, measure, rows))
    }

    fn scan(
        &self,
        queries: View,
        span: Range<usize>,
        excluded: &dyn Fn(usize, u32) -> bool,
        watch: &Watch,
    ) -> Result<Vec<Best>> {
        let mut best: Vec<Best> = (0..queries.rows())
            .map(|_| Best {
                hits: Vec::new(),
                floor: f32::NEG_INFINITY,
            })
            .collect();
        let query_scales: Vec<f32> = (0..queries.rows())
            .map(|query| inverse(length(queries.row_or_last(query))))
            .collect();
        let asked = &mut Queries {
            rows: queries,
            scales: &query_scales,
            excluded,
            best: &mut best,
        };
        match self.sketch_for(&span) {
            Some(sketched) => self.screen(sketched, asked, watch)?,
            None => self.score_all(span, asked, watch)?,
        }
        Ok(best)
    }

    fn screen(
        &self,
        (sketch, measure, rows): (&Sketch, Measure, Range<usize>),
        asked: &mut Queries,
        watch: &Watch,
    ) -> Result<()> {
        let Queries {
            rows: queries,
            scales: query_scales,
            excluded,
            best,
        } = asked;
        let probes: Vec<_> = (0..queries.rows())
            .map(|query| Sketch::probe(queries.row_or_last(query)))
            .collect();
        let mut floors = vec![f32::NEG_INFINITY; probes.len()];
        let mut offer = |query: usize, row: usize| {
            if rows.contains(&row)
                && self
                    .candidates
                    .is_none_or(|candidates| candidates.binary_search(&(row as u32)).is_ok())
            {
                let sum = pair_sum(
                    self.pairing,
                    queries.row_or_last(query),
                    self.vectors.row(row),
                );
                let score = self
                    .inverse_lengths()
                    .map_or(self.pairing.score(sum), |inverse| {
                        cosine(sum, inverse[row], query_scales[query])
                    });
                best[query].offer(
                    Hit {
                        row: row as u32,
                        score,
                    },
                    self.k,
                    || excluded(query, row as u32),
                );
            }
            best[query].floor
        };
        let panels = rows.start / PANEL..rows.end.div_ceil(PANEL);
        for first in panels.clone().step_by(PANELS_AT_ONCE) {
            watch.check()?;
            sketch.screen(
                measure,
                &probes,
                first..panels.end.min(first + PANELS_AT_ONCE),
                &mut floors,
                &mut offer,
            );
        }
        Ok(())
    }

    fn score_all(&self, span: Range<usize>, asked: &mut Queries, watch: &Watch) -> Result<()> {
        let Queries {
            rows: queries,
            scales: query_scales,
            excluded,
            best,
        } = asked;
        let mut scores = vec![0.0; queries.rows() * CHUNK.min(span.len())];
        let mut rows = Vec::new();
        let mut scales = Vec::new();
        let mut gathered = None;
        for first in span.clone().step_by(CHUNK) {
            watch.check()?;
            let places = first..span.end.min(first + CHUNK);
            rows.clear();
            match self.candidates {
                Some(candidates) => rows.extend_from_slice(&candidates[places]),
                None => rows.extend(places.start as u32..places.end as u32),
            }
            let low = rows[0] as usize;
            let count = rows.len();
            let chunk = if rows[count - 1] as usize - low < count {
                self.vectors.span(low..low + count)
            } else {
                let copy = match &mut gathered {
                    Some(copy) => copy,
                    empty => {
                        empty.insert(Matrix::zeros(CHUNK.min(span.len()), self.vectors.dim())?)
                    }
                };
                copy.gather(self.vectors, &rows);
                copy.span(0..count)
            };
            pair_sums(self.pairing, *queries, chunk, &mut scores);
            scales.clear();
            scales.extend(
                self.inverse_lengths()
                    .iter()
                    .flat_map(|inverse| rows.iter().map(|&row| inverse[row as usize])),
            );

            for (query, (best, scores)) in best
                .iter_mut()
                .zip(scores.chunks_exact_mut(count))
                .enumerate()
            {
                let floor = best.floor;
                let query_scale = query_scales[query];
                let any_better = vectorized!(|_| {
                    match self.inverse_lengths() {
                        Some(_) => scores.iter_mut().zip(&scales).for_each(|(score, scale)| {
                            *score = cosine(*score, *scale, query_scale)
                        }),
                        None => scores
                            .iter_mut()
                            .for_each(|score| *score = self.pairing.score(*score)),
                    }
                    scores
                        .iter()
                        .fold(false, |any, &score| any | (score > floor))
                });
                for (&row, &score) in
                    rows.iter()
                        .zip(&*scores)
                        .take(if any_better { count } else { 0 })
                {
                    best.offer(Hit { row, score }, self.k, || excluded(query, row));
                }
            }
        }
        Ok(())
    }
}

/// Adding zero turns -0 into 0, so that the two tie.
#[inline(always)]
fn cosine(product: f32, inverse_length: f32, other_inverse_length: f32) -> f32 {
    (product * inverse_length * other_inverse_length).clamp(-1.0, 1.0) + 0.0
}
