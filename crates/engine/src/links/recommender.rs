//! The best new links for a basket.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::basket::Basket;
use super::network::Network;
use super::paths::Reach;
use super::probe::{Affinity, Probe};
use super::signals::Evidence;
use super::tally::Sums;
use crate::ranking::Blend;

use crate::matrix::Matrix;
use crate::search::{Hit, Search, Sketch, best_of};
use crate::simd::Pairing;
use crate::{Result, Watch};

/// Baskets whose vectors are searched together.
const BLOCK: usize = 64;
/// The candidates that the paths name, unless `k` asks for more. The other signals name a part of that.
const LEAST_NAMED: usize = 120;
const REACH: Reach = Reach {
    links: 20_000,
    middles: 150,
};
/// Among more nodes than this, a link model's vectors name no good candidate that enough paths have not.
const SEARCHED_NODES: usize = 8192;

#[derive(Clone, Copy)]
pub struct Recommender<'a> {
    pub network: &'a Network,
    pub vectors: &'a Matrix,
    /// Makes a large search faster, and changes no result.
    pub sketch: Option<&'a Sketch>,
    pub affinity: Affinity,
    /// Fitted on questions that want targets. The other side's get the fixed blend.
    pub blend: &'a Blend,
}

/// Which nodes may be suggested, and how many.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    /// Ascending, and all on the side that is wanted; that whole side, if absent.
    pub among: Option<&'a [u32]>,
    pub excludes_known: bool,
    pub k: usize,
}

impl Filter<'_> {
    pub fn top(k: usize) -> Self {
        Self {
            among: None,
            excludes_known: true,
            k,
        }
    }

    /// The candidates that each signal names.
    fn named(&self) -> usize {
        LEAST_NAMED.max(self.k.saturating_mul(2))
    }

    fn rejects(&self, basket: &Basket, node: u32) -> bool {
        node == basket.owner || self.excludes_known && basket.has(node)
    }

    pub(super) fn accepts(&self, basket: &Basket, node: u32) -> bool {
        !self.rejects(basket, node)
            && self
                .among
                .is_none_or(|among| among.binary_search(&node).is_ok())
    }

    /// The first `count` nodes by popularity.
    pub(super) fn popular(&self, network: &Network, basket: &Basket, count: usize) -> Vec<u32> {
        let ranked = network
            .side(basket.wants_targets)
            .by_popularity
            .iter()
            .copied();
        ranked
            .filter(|&node| self.accepts(basket, node))
            .take(count)
            .collect()
    }
}

impl<'a> Recommender<'a> {
    /// The floats that a search of the vectors reads for one basket.
    pub fn work(&self, basket: &Basket, filter: Filter) -> usize {
        (self.search(basket, filter).candidate_count() + basket.links.len()) * self.vectors.width()
    }

    /// The best links for one basket, on this thread alone.
    pub fn suggest_here(&self, basket: &Basket, filter: Filter) -> Result<Vec<Hit>> {
        let probe = self.probe(basket);
        self.with_evidence(basket, &probe, |evidence| {
            let candidates = self.candidates(evidence, None, filter)?;
            Ok(self.rank(evidence, &candidates, filter.k))
        })
    }

    /// The best links for each of `count` baskets, which all want the same side.
    pub fn suggest<T: Send>(
        &self,
        count: usize,
        basket: impl Fn(usize) -> Basket + Sync,
        filter: Filter,
        keep: impl Fn(usize, Vec<Hit>) -> T + Sync,
        watch: &Watch,
    ) -> Result<Vec<T>> {
        self.answer_all(count, basket, filter, watch, |at, evidence, candidates| {
            Ok(keep(at, self.rank(evidence, candidates, filter.k)))
        })
    }

    /// Calls `answer` with each basket's number, its evidence, and its candidates.
    pub(super) fn answer_all<T: Send>(
        &self,
        count: usize,
        basket: impl Fn(usize) -> Basket + Sync,
        filter: Filter,
        watch: &Watch,
        answer: impl Fn(usize, &Evidence, &[u32]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let done = AtomicUsize::new(0);
        let answer_block = |first: usize| {
            let baskets: Vec<Basket> = (first..count.min(first + BLOCK)).map(&basket).collect();
            let probes: Vec<Probe> = baskets.iter().map(|basket| self.probe(basket)).collect();
            let near = self
                .always_searches(&baskets[0], filter)
                .then(|| self.near_each(&baskets, &probes, filter, watch))
                .transpose()?;
            watch.report(done.fetch_add(BLOCK, Relaxed) as f32 / count as f32);
            let answer_one = |at: usize| {
                watch.check()?;
                self.with_evidence(&baskets[at], &probes[at], |evidence| {
                    let near = near.as_ref().map(|near| &near[at][..]);
                    answer(
                        first + at,
                        evidence,
                        &self.candidates(evidence, near, filter)?,
                    )
                })
            };
            (0..baskets.len())
                .map(answer_one)
                .collect::<Result<Vec<T>>>()
        };
        let blocks: Vec<Vec<T>> = (0..count)
            .into_par_iter()
            .step_by(BLOCK)
            .map(answer_block)
            .collect::<Result<_>>()?;
        Ok(blocks.into_iter().flatten().collect())
    }

    fn near_each(
        &self,
        baskets: &[Basket],
        probes: &[Probe],
        filter: Filter,
        watch: &Watch,
    ) -> Result<Vec<Vec<Hit>>> {
        let mut queries = Matrix::zeros(probes.len(), self.vectors.dim())?;
        probes
            .iter()
            .enumerate()
            .for_each(|(at, probe)| queries.row_mut(at).copy_from_slice(&probe.whole));
        let search = self.search(&baskets[0], filter);
        let rejects = |at: usize, node: u32| filter.rejects(&baskets[at], node);
        if baskets.len() < BLOCK {
            search.run(&queries, &rejects, watch)
        } else {
            search.run_block_here(queries.view(), &rejects, watch)
        }
    }

    pub(super) fn probe(&self, basket: &Basket) -> Probe {
        Probe::new(self.network, self.vectors, self.affinity, basket)
    }

    fn search<'s>(&'s self, basket: &Basket, filter: Filter<'s>) -> Search<'s> {
        let side = &self.network.side(basket.wants_targets).nodes[..];
        Search {
            vectors: self.vectors,
            candidates: filter
                .among
                .or(self.network.has_two_sides().then_some(side)),
            pairing: Pairing::Product,
            lengths: None,
            sketch: self.sketch,
            k: filter.named() / 2,
        }
    }

    pub(super) fn with_evidence<T>(
        &self,
        basket: &Basket,
        probe: &Probe,
        work: impl FnOnce(&Evidence) -> Result<T>,
    ) -> Result<T> {
        let Self {
            network,
            vectors,
            affinity,
            ..
        } = *self;
        network.with_paths(|paths| {
            paths.follow(network, basket, REACH);
            work(&Evidence {
                network,
                vectors,
                affinity,
                basket,
                probe,
                paths,
            })
        })
    }

    pub(super) fn scores(&self, evidence: &Evidence, nodes: &[u32]) -> Vec<f32> {
        let blend = if evidence.basket.wants_targets {
            self.blend
        } else {
            &Blend::FIXED
        };
        blend.scores(&evidence.signals(nodes))
    }

    fn rank(&self, evidence: &Evidence, candidates: &[u32], k: usize) -> Vec<Hit> {
        /// Candidates whose signals are in memory at once.
        const CHUNK: usize = 1024;
        let scores = candidates
            .chunks(CHUNK)
            .flat_map(|chunk| self.scores(evidence, chunk));
        let hits = candidates
            .iter()
            .zip(scores)
            .map(|(&row, score)| Hit { row, score });
        best_of(hits, k, |_| true)
    }

    fn always_searches(&self, basket: &Basket, filter: Filter) -> bool {
        self.affinity != Affinity::Spectral
            || self.search(basket, filter).candidate_count() <= SEARCHED_NODES
    }

    /// The nodes that any signal names, ascending. `near` has those of the vectors, if they were searched already.
    fn candidates(
        &self,
        evidence: &Evidence,
        near: Option<&[Hit]>,
        filter: Filter,
    ) -> Result<Vec<u32>> {
        let Evidence {
            network,
            basket,
            probe,
            ..
        } = *evidence;
        let mut hits = named_by_paths(evidence, filter);
        if let Some(near) = near {
            hits.extend(near);
        } else if hits.len() < filter.named() / 2 || self.always_searches(basket, filter) {
            hits.extend(
                self.search(basket, filter)
                    .run_here(&probe.whole, &|node| filter.rejects(basket, node))?,
            );
        }
        let mut nodes = filter.popular(network, basket, filter.k.max(LEAST_NAMED / 8));
        // Links that could be returned, or repeated.
        let linked = basket.links.iter().map(|link| link.node);
        nodes.extend(
            linked
                .filter(|&node| filter.accepts(basket, node))
                .take(filter.named()),
        );
        nodes.extend(hits.iter().map(|hit| hit.row));
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }
}

fn named_by_paths(
    &Evidence {
        network,
        basket,
        paths,
        ..
    }: &Evidence,
    filter: Filter,
) -> Vec<Hit> {
    let count = filter.named();
    let accepts = |node: u32| filter.accepts(basket, node);
    let by_chance = |_: u32, sums: &Sums| sums.chance + sums.recent;
    let mut hits = paths.three.best(count, by_chance, accepts);
    hits.extend(match network.has_two_sides() {
        true => paths
            .three
            .best(count / 2, |_, sums| sums.likeness, accepts),
        false => paths.two.best(count / 2, by_chance, accepts),
    });
    hits
}
