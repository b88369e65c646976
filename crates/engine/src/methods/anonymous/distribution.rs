//! Each graph's distribution over the patterns: exact where that is cheap, else sampled.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::exact::{Enumeration, count_walks};
use super::sample::LANES;
use super::tally::Tally;
use super::{Patterns, sample};
use crate::graph::{Edges, Graph};
use crate::memory::{Buffer, check_room};
use crate::walk::Walker;
use crate::{Error, Result, Watch};

pub const MAX_SAMPLES: u64 = 100_000_000_000;
/// Following this many walks takes about ten minutes on two cores.
const MAX_EXACT_WALKS: f64 = 2e11;
/// Following this many takes about a millisecond.
const ALWAYS_CHEAP: f64 = 1e5;
/// Samples that share their random streams.
const BLOCK: u64 = 1 << 14;

/// The samples that put the distribution within `epsilon` in L1, but for a chance of `delta`:
/// ⌈(2/ε²)(ln(2^η - 2) - ln δ)⌉ for η patterns.
pub fn samples_for(patterns: usize, epsilon: f64, delta: f64) -> f64 {
    let patterns = patterns as f64;
    let subsets = patterns * std::f64::consts::LN_2 + libm::log1p(-libm::exp2(1.0 - patterns));
    (2.0 / (epsilon * epsilon) * (subsets - libm::log(delta)))
        .ceil()
        .max(1.0)
}

pub struct Distribution {
    pub exact: bool,
    /// The patterns that occur, ascending.
    pub probabilities: Buffer<(u32, f64)>,
}

pub struct Estimator {
    pub patterns: Patterns,
    /// Unset, a graph is exact if that costs no more than its samples would.
    pub exact: Option<bool>,
    pub samples: u64,
    pub seed: u64,
}

/// Tallies are large, so they are passed on between graphs.
type Tallies = Mutex<Vec<Tally>>;

impl Estimator {
    /// For each graph, whether it is exact and how many walks it takes.
    fn plan(&self, graphs: &[Edges], watch: &Watch) -> Result<Vec<(bool, f64)>> {
        let plan_one = |edges: &Edges| {
            let walks = if self.exact == Some(false) {
                f64::INFINITY
            } else {
                count_walks(&Graph::new(edges, watch)?, self.patterns.length(), watch)?
            };
            let exact = self
                .exact
                .unwrap_or(walks <= ALWAYS_CHEAP.max(2.0 * self.samples as f64));
            Ok((exact, if exact { walks } else { self.samples as f64 }))
        };
        let plan: Vec<(bool, f64)> = graphs.par_iter().map(plan_one).collect::<Result<_>>()?;
        match plan.iter().map(|graph| graph.1).sum::<f64>() {
            walks if self.exact == Some(true) && walks > MAX_EXACT_WALKS => {
                Err(Error::Input(format!(
                    "an exact run would follow {walks:.1e} walks, and the limit is {MAX_EXACT_WALKS:.0e}; \
                 lower `length`, or leave `exact` out to sample"
                )))
            }
            _ => Ok(plan),
        }
    }

    /// A graph's result depends on that graph and the options alone.
    pub fn distributions(&self, graphs: &[Edges], watch: &Watch) -> Result<Buffer<Distribution>> {
        let plan = self.plan(graphs, watch)?;
        // The results grow as the work goes on, up to a pattern for each walk.
        let most_patterns: usize = plan
            .iter()
            .map(|&(_, walks)| self.patterns.count().min(walks as usize))
            .sum();
        check_room(most_patterns.saturating_mul(size_of::<(u32, f64)>()))?;

        let tallies = Tallies::default();
        let done = AtomicUsize::new(0);
        let total: f64 = plan.iter().map(|graph| graph.1).sum();
        let one = |(edges, &(exact, walks)): (&Edges, &(bool, f64))| {
            // Only a graph that is a large share of the work is worth splitting.
            let pieces = (4.0 * rayon::current_num_threads() as f64 * walks / total)
                .ceil()
                .min((walks / BLOCK as f64).ceil()) as u64;
            let advance = |share: f64| {
                watch.report(
                    (done.fetch_add((share * walks) as usize, Relaxed) as f64 / total) as f32,
                )
            };
            let probabilities = if exact {
                let graph = &Graph::new(edges, watch)?;
                let enumeration = Enumeration {
                    graph,
                    chances: &graph.step_probabilities(watch)?,
                    patterns: &self.patterns,
                    watch,
                };
                self.tally(
                    edges.nodes as u64,
                    pieces,
                    &tallies,
                    watch,
                    advance,
                    |start, tally| enumeration.add_walks(start as u32, tally),
                )?
            } else {
                let walker = Walker::new(edges, 1.0, 1.0, watch)?;
                self.tally(
                    self.samples.div_ceil(BLOCK),
                    pieces,
                    &tallies,
                    watch,
                    advance,
                    |block, tally| self.add_samples(&walker, block, tally),
                )?
            };
            Ok(Distribution {
                exact,
                probabilities,
            })
        };
        graphs
            .par_iter()
            .zip(&plan)
            .map(one)
            .collect::<Result<Vec<_>>>()
            .map(Buffer::from)
    }

    fn add_samples(&self, walker: &Walker, block: u64, tally: &mut Tally) {
        let mut lanes = sample::lanes(self.seed, block);
        let count = BLOCK.min(self.samples - block * BLOCK) as usize;
        for first in (0..count).step_by(LANES) {
            for lane in 0..LANES {
                let start = lanes.random[lane].below(walker.graph().nodes());
                lanes.start(lane, start as u32);
            }
            sample::draw(walker, &mut lanes, &self.patterns)
                .iter()
                .take(count - first)
                .for_each(|&pattern| tally.add(pattern, 1));
        }
    }

    /// Runs `add` for each of `items`, dealt into `pieces`, and scales the masses to sum to 1.
    fn tally(
        &self,
        items: u64,
        pieces: u64,
        tallies: &Tallies,
        watch: &Watch,
        advance: impl Fn(f64) + Sync,
        add: impl Fn(u64, &mut Tally) + Sync,
    ) -> Result<Buffer<(u32, f64)>> {
        let spare = || tallies.lock().expect("nothing panics with the lock");
        let piece = |piece: u64| {
            let reused = spare().pop();
            let mut tally = reused.map_or_else(|| Tally::new(self.patterns.count()), Ok)?;
            for item in (piece..items).step_by(pieces as usize) {
                add(item, &mut tally);
                watch.check()?;
                advance(1.0 / items as f64);
            }
            let masses = Buffer::collect(tally.drain())?;
            spare().push(tally);
            Ok(masses)
        };
        let merge = |mut masses: Buffer<(u32, u128)>, more: Buffer<_>| {
            masses.extend(more.iter().copied())?;
            masses.sort_unstable_by_key(|mass| mass.0);
            Buffer::collect(
                masses
                    .chunk_by(|a, b| a.0 == b.0)
                    .map(|same| (same[0].0, same.iter().map(|mass| mass.1).sum())),
            )
        };
        let masses = (0..pieces)
            .into_par_iter()
            .map(piece)
            .try_reduce_with(merge)
            .expect("there is a piece")?;
        let total = masses.iter().map(|mass| mass.1).sum::<u128>() as f64;
        Buffer::collect(
            masses
                .iter()
                .map(|&(pattern, mass)| (pattern, mass as f64 / total)),
        )
    }
}
