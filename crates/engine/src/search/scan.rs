//! The top-k scan, exact, for one query or many.

mod sketch;

use std::cmp::Ordering;
use std::ops::Range;

use rayon::prelude::*;
pub use sketch::Sketch;
use sketch::{Measure, PANEL};

use crate::matrix::{Matrix, View};
use crate::rounds::share;
use crate::simd::{Pairing, length, pair_sum, pair_sums, vectorized};
use crate::{Result, Watch};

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
        other.score.total_cmp(&self.score).then(self.row.cmp(&other.row))
    }
}

/// The rows to choose from, and how they are scored.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub vectors: &'a Matrix,
    /// Ascending; every row, if absent.
    pub candidates: Option<&'a [u32]>,
    pub pairing: Pairing,
    /// From [`inverse_lengths`]. They make a product a cosine.
    pub inverse_lengths: Option<&'a [f32]>,
    /// Makes a search of many rows faster, and changes no result.
    pub sketch: Option<&'a Sketch>,
    pub k: usize,
}

/// One over a length, or zero for a zero row, whose cosine with anything is then zero.
fn inverse(length: f32) -> f32 {
    if length > 0.0 { length.recip() } else { 0.0 }
}

pub fn inverse_lengths(vectors: &Matrix) -> Vec<f32> {
    vectors.values().par_chunks(vectors.width()).map(|row| inverse(length(row))).collect()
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
            self.hits.push(hit);
            if self.hits.len() / 2 >= k {
                self.cut(k);
            }
        }
    }

    fn cut(&mut self, k: usize) {
        if self.hits.len() >= k {
            self.floor = self.hits.select_nth_unstable_by(k - 1, Hit::order).1.score;
            self.hits.truncate(k);
        }
    }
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
        let pieces = (4 * rayon::current_num_threads()).div_ceil(blocks.max(1));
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
            let parts: Vec<_> = (0..pieces).into_par_iter().map(scan).collect::<Result<_>>()?;
            watch.report(done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) as f32 / blocks as f32);
            Ok((0..block.rows())
                .map(|query| self.ranked(parts.iter().flat_map(|part| &part[query].hits).copied().collect()))
                .collect())
        };
        let blocks: Vec<Vec<Vec<Hit>>> = (0..blocks).into_par_iter().map(search_block).collect::<Result<_>>()?;
        Ok(blocks.into_iter().flatten().collect())
    }

    /// As [`Self::run`] for one padded query, on this thread alone.
    pub fn run_here(&self, query: &[f32], excluded: &dyn Fn(u32) -> bool) -> Result<Vec<Hit>> {
        let mut best =
            self.scan(View::single(query), 0..self.candidate_count(), &|_, row| excluded(row), &Watch::default())?;
        Ok(self.ranked(best.remove(0).hits))
    }

    fn ranked(&self, hits: Vec<Hit>) -> Vec<Hit> {
        let mut best = Best { hits, floor: 0.0 };
        best.cut(self.k);
        best.hits.sort_unstable_by(Hit::order);
        best.hits.shrink_to_fit();
        best.hits
    }

    /// The sketch, and the rows that the candidates `span` lie among, if it would rule most of them out.
    fn sketch_for(&self, span: &Range<usize>) -> Option<(&Sketch, Measure, Range<usize>)> {
        let measure = match (self.pairing, self.inverse_lengths) {
            (Pairing::Product, Some(_)) => Measure::Cosine,
            (Pairing::Product, None) => Measure::Product,
            (Pairing::SquaredDifference, _) => Measure::Distance,
            _ => return None,
        };
        let sketch = self.sketch.filter(|_| span.len() / 64 >= self.k)?;
        let rows = self
            .candidates
            .map_or(span.clone(), |candidates| candidates[span.start] as usize..candidates[span.end - 1] as usize + 1);
        (8 * span.len() >= 7 * rows.len()).then_some((sketch, measure, rows))
    }

    fn scan(
        &self,
        queries: View,
        span: Range<usize>,
        excluded: &dyn Fn(usize, u32) -> bool,
        watch: &Watch,
    ) -> Result<Vec<Best>> {
        let mut best: Vec<Best> =
            (0..queries.rows()).map(|_| Best { hits: Vec::new(), floor: f32::NEG_INFINITY }).collect();
        let query_scales: Vec<f32> =
            (0..queries.rows()).map(|query| inverse(length(queries.row_or_last(query)))).collect();
        let asked = &mut Queries { rows: queries, scales: &query_scales, excluded, best: &mut best };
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
        let Queries { rows: queries, scales: query_scales, excluded, best } = asked;
        let probes: Vec<_> = (0..queries.rows()).map(|query| Sketch::probe(queries.row_or_last(query))).collect();
        let mut floors = vec![f32::NEG_INFINITY; probes.len()];
        let mut offer = |query: usize, row: usize| {
            if rows.contains(&row)
                && self.candidates.is_none_or(|candidates| candidates.binary_search(&(row as u32)).is_ok())
            {
                let sum = pair_sum(self.pairing, queries.row_or_last(query), self.vectors.row(row));
                let score = self
                    .inverse_lengths
                    .map_or(self.pairing.score(sum), |inverse| cosine(sum, inverse[row], query_scales[query]));
                best[query].offer(Hit { row: row as u32, score }, self.k, || excluded(query, row as u32));
            }
            best[query].floor
        };
        // A few panels stay in the first-level cache while every query passes them.
        let panels = rows.start / PANEL..rows.end.div_ceil(PANEL);
        for first in panels.clone().step_by(4) {
            watch.check()?;
            sketch.screen(measure, &probes, first..panels.end.min(first + 4), &mut floors, &mut offer);
        }
        Ok(())
    }

    fn score_all(&self, span: Range<usize>, asked: &mut Queries, watch: &Watch) -> Result<()> {
        let Queries { rows: queries, scales: query_scales, excluded, best } = asked;
        let mut scores = vec![0.0; queries.rows() * CHUNK.min(span.len())];
        let (mut rows, mut scales, mut gathered) = (Vec::new(), Vec::new(), None);
        for first in span.clone().step_by(CHUNK) {
            watch.check()?;
            let places = first..span.end.min(first + CHUNK);
            rows.clear();
            match self.candidates {
                Some(candidates) => rows.extend_from_slice(&candidates[places]),
                None => rows.extend(places.start as u32..places.end as u32),
            }
            let (low, count) = (rows[0] as usize, rows.len());
            let chunk = if rows[count - 1] as usize - low < count {
                self.vectors.span(low..low + count)
            } else {
                let copy = match &mut gathered {
                    Some(copy) => copy,
                    empty => empty.insert(Matrix::zeros(CHUNK.min(span.len()), self.vectors.dim())?),
                };
                copy.gather(self.vectors, &rows);
                copy.span(0..count)
            };
            pair_sums(self.pairing, *queries, chunk, &mut scores);
            scales.clear();
            scales
                .extend(self.inverse_lengths.iter().flat_map(|inverse| rows.iter().map(|&row| inverse[row as usize])));

            for (query, (best, scores)) in best.iter_mut().zip(scores.chunks_exact_mut(count)).enumerate() {
                let (floor, query_scale) = (best.floor, query_scales[query]);
                let any_better = vectorized!(|_| {
                    match self.inverse_lengths {
                        Some(_) => scores
                            .iter_mut()
                            .zip(&scales)
                            .for_each(|(score, scale)| *score = cosine(*score, *scale, query_scale)),
                        None => scores.iter_mut().for_each(|score| *score = self.pairing.score(*score)),
                    }
                    scores.iter().fold(false, |any, &score| any | (score > floor))
                });
                for (&row, &score) in rows.iter().zip(&*scores).take(if any_better { count } else { 0 }) {
                    best.offer(Hit { row, score }, self.k, || excluded(query, row));
                }
            }
        }
        Ok(())
    }
}

/// Adding zero turns -0 into 0, so that the two tie.
#[inline(always)]
pub fn cosine(product: f32, inverse_length: f32, other_inverse_length: f32) -> f32 {
    (product * inverse_length * other_inverse_length).clamp(-1.0, 1.0) + 0.0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{cases, random_matrix};

    proptest! {
        #![proptest_config(cases(32))]

        #[test]
        fn the_sketch_changes_no_result(dim in 1..70usize, queries in 1..11usize, spread in -5..1i32, seed: u64) {
            // A small spread makes the rows nearly equal, so that the sketch alone would misorder them.
            let (watch, noise) = (&Watch::default(), random_matrix(3001, dim, seed));
            let value = |row: usize, at: usize| {
                (noise.row(0)[at] + noise.row(row)[at] * 10f32.powi(spread))
                    * f32::from(row % 500 != 7)
                    * (1 + row % 3) as f32
            };
            let vectors =
                Matrix::build(3001, dim, watch, |row, vector| (0..dim).for_each(|at| vector[at] = value(row, at)))
                    .unwrap();
            let (sketch, inverse) = (Sketch::new(&vectors, watch).unwrap(), inverse_lengths(&vectors));
            let (queries, most) = (
                vectors.select(&(0..queries as u32).collect::<Vec<_>>(), watch).unwrap(),
                (9..2990).filter(|row| row % 20 != 0).collect::<Vec<_>>(),
            );
            for (pairing, inverse_lengths) in
                [(Pairing::Product, Some(&inverse[..])), (Pairing::Product, None), (Pairing::SquaredDifference, None)]
            {
                for candidates in [None, Some(&most[..])] {
                    let run = |sketch| {
                        Search { vectors: &vectors, candidates, pairing, inverse_lengths, sketch, k: 3 }
                            .run(&queries, &|query, row| query == row as usize, watch)
                            .unwrap()
                    };
                    prop_assert_eq!(run(Some(&sketch)), run(None));
                }
            }
        }
    }
}
