//! node2vec's second-order step, by rejection sampling (after KnightKing, Yang et al. 2019).
//!
//! A first-order proposal is accepted with chance bias / ceiling. The way back is left out of the
//! ceiling, and what it has above it is drawn apart, so a small p causes no rejections. A step that
//! keeps failing is drawn directly instead, which is just as exact.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::first_order::{FirstOrder, Lanes};
use super::neighbour_set::NeighbourSets;
use crate::graph::{Graph, NO_NODE, for_each_common};
use crate::memory::Array;
use crate::runtime::random::{Random, RunningTotal, position_at};
use crate::{Result, Watch};

/// Proposals that every step may make before its direct draw is considered.
const FREE_TRIES: usize = 8;

pub struct Bias {
    /// The three biases, as shares of the ceiling.
    back: f64,
    common: f64,
    onward: f64,
    /// Absent when q is 1, for then a common neighbour is like any other.
    neighbour_sets: Option<NeighbourSets>,
    /// In a weighted graph, each node's running total of first-order chances.
    cumulative: Option<Array<f64>>,
}

impl Bias {
    pub fn new(
        graph: &Graph,
        mut chances: Option<Array<f64>>,
        p: f64,
        q: f64,
        watch: &Watch,
    ) -> Result<Self> {
        if let Some(chances) = &mut chances {
            for arcs in (0..graph.nodes() as u32).map(|node| graph.arcs_of(node)) {
                (arcs.start + 1..arcs.end).for_each(|arc| chances[arc] += chances[arc - 1]);
            }
        }
        let ceiling = (1.0 / q).max(1.0);
        Ok(Self {
            back: 1.0 / p / ceiling,
            common: 1.0 / ceiling,
            onward: 1.0 / q / ceiling,
            neighbour_sets: (q != 1.0)
                .then(|| NeighbourSets::new(graph, watch))
                .transpose()?,
            cumulative: chances,
        })
    }

    pub fn step<const LANES: usize>(&self, first_order: &FirstOrder, lanes: &mut Lanes<LANES>) {
        let graph = &first_order.graph;
        let previous = lanes.previous;
        let current = lanes.node;
        lanes.previous = current;
        let mut pending = [0; LANES];
        let mut count = 0;
        let mut excess = [0.0; LANES];
        first_order.propose(0..LANES, &current, lanes);
        // A walk's first step has no bias, and a dead end has no step.
        for lane in
            (0..LANES).filter(|&lane| previous[lane] != NO_NODE && lanes.node[lane] != NO_NODE)
        {
            if self.back > 1.0 {
                excess[lane] =
                    (self.back - 1.0) * self.chance_back(graph, previous[lane], current[lane]);
            }
            pending[count] = lane;
            count += 1;
        }

        let mut buckets = [0; LANES];
        let mut tries = 0;
        while count > 0 {
            // Short loops without unpredictable branches keep many loads in flight.
            if let Some(sets) = &self.neighbour_sets {
                for &lane in &pending[..count] {
                    buckets[lane] = sets.locate(graph, previous[lane], lanes.node[lane]);
                }
            }
            tries += 1;
            for at in 0..std::mem::take(&mut count) {
                let lane = pending[at];
                let from = previous[lane];
                let proposal = lanes.node[lane];
                let is_common = self
                    .neighbour_sets
                    .as_ref()
                    .is_some_and(|sets| sets.contains(graph, from, proposal, buckets[lane]));
                let bias = [self.onward, self.common, self.back, self.back]
                    [usize::from(is_common) + 2 * usize::from(proposal == from)];
                let dart = lanes.random[lane].unit() * (1.0 + excess[lane]);
                lanes.node[lane] = select_unpredictable(dart >= 1.0, from, proposal);
                let mut rejected = (dart >= bias) & (dart < 1.0);
                // Giving up at the cost of a direct draw keeps a step within twice the cheaper way.
                if tries > FREE_TRIES
                    && rejected
                    && tries > graph.degree(from).min(graph.degree(current[lane]))
                {
                    lanes.node[lane] =
                        self.draw_directly(graph, from, current[lane], &mut lanes.random[lane]);
                    rejected = false;
                }
                pending[count] = lane;
                count += usize::from(rejected);
            }
            first_order.propose(pending[..count].iter().copied(), &current, lanes);
        }
    }

    /// The first-order chance of taking one of the arcs at positions `span` among `arcs`.
    #[inline(always)]
    fn chance(&self, arcs: &Range<usize>, span: Range<usize>) -> f64 {
        let Some(cumulative) = &self.cumulative else {
            return span.len() as f64 / arcs.len() as f64;
        };
        let before = |position: usize| {
            if position == 0 {
                0.0
            } else {
                cumulative[arcs.start + position - 1]
            }
        };
        before(span.end) - before(span.start)
    }

    #[inline(always)]
    fn chance_back(&self, graph: &Graph, previous: u32, current: u32) -> f64 {
        let arcs = graph.arcs_of(current);
        if !graph.is_directed() && self.cumulative.is_none() {
            return self.chance(&arcs, 0..1);
        }
        graph
            .neighbours(current)
            .binary_search(&previous)
            .map_or(0.0, |at| self.chance(&arcs, at..at + 1))
    }

    /// An exact step whose cost follows the smaller of the two degrees: the arcs between common
    /// neighbours all have one bias, so each such run is weighed whole.
    #[cold]
    fn draw_directly(
        &self,
        graph: &Graph,
        previous: u32,
        current: u32,
        random: &mut Random,
    ) -> u32 {
        let arcs = graph.arcs_of(current);
        let neighbours = graph.neighbours(current);
        let mut special = Vec::new();
        if self.neighbour_sets.is_some() {
            for_each_common(neighbours, graph.neighbours(previous), |at| {
                special.push(at)
            });
        }
        if let Ok(back) = neighbours.binary_search(&previous)
            && let Err(place) = special.binary_search(&back)
        {
            special.insert(place, back);
        }

        let mut runs = Vec::with_capacity(2 * special.len() + 1);
        let mut next = 0;
        let mut weigh = |span: Range<usize>, bias: f64| {
            if !span.is_empty() {
                runs.push((bias * self.chance(&arcs, span.clone()), span));
            }
        };
        for at in special {
            weigh(next..at, self.onward);
            weigh(
                at..at + 1,
                if neighbours[at] == previous {
                    self.back
                } else {
                    self.common
                },
            );
            next = at + 1;
        }
        weigh(next..neighbours.len(), self.onward);

        let run = runs[RunningTotal::new(runs.iter().map(|run| run.0)).draw(random)]
            .1
            .clone();
        let offset = match &self.cumulative {
            None => random.below(run.len()),
            Some(cumulative) => {
                let dart = self.chance(&arcs, 0..run.start)
                    + random.unit() * self.chance(&arcs, run.clone());
                position_at(&cumulative[arcs.start..][run.clone()], dart)
            }
        };
        neighbours[run.start + offset]
    }
}
