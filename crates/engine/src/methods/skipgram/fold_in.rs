//! Learning new nodes beside frozen ones, at a cost that follows their number.
//!
//! Each example is a new node and a walk of one window from it. The negatives are drawn from the
//! whole graph: those of a tile would all lie near the new nodes.

use super::{DECAY, NodeVectors, Options, first_vector, task_count};
use crate::graph::{Edges, Graph, NO_NODE};
use crate::matrix::Matrix;
use crate::random::{Purpose, Random, RunningTotal};
use crate::rounds::{self, Gradients, Task, share};
use crate::simd::math::{sigmoid, softplus};
use crate::simd::{Pairing, Weights, add_combinations, add_scaled, pair_sums, set_combinations, vectorized};
use crate::walk::{WalkOptions, WalkPlan, Walker};
use crate::{Base, Result, Trained, Watch};

/// The examples of a batch, and the negatives that they share.
const EXAMPLES: usize = 16;
const NEGATIVES: usize = 32;
/// A lone new node still gets this many steps.
const MIN_ROUNDS: usize = 100;

pub fn train(edges: &Edges, options: &Options, base: Base, watch: &Watch) -> Result<Trained<NodeVectors>> {
    // A node's context is what comes before it too, and a sink has nothing else.
    let undirected = edges.directed.then(|| edges.undirected(watch)).transpose()?;
    let walker = &Walker::new(undirected.as_ref().unwrap_or(edges), options.walk.p, options.walk.q, watch)?;
    let mut vectors = Matrix::build(edges.nodes, options.dim, watch, |node, vector| {
        first_vector(walker, options, Some(base), node, vector)
    })?;
    let mut starts: Vec<u32> = (0..edges.nodes as u32).filter(|&node| base.rows[node as usize].is_none()).collect();
    Random::new(options.walk.seed, Purpose::Order, 0).shuffle(&mut starts);

    let count = task_count(starts.len() * 4);
    // With its neighbours in place, a node needs few of the visits that a full training gives it.
    let visits = options.walk.walks * options.epochs * options.walk.length as u64 / 8;
    let walks = visits.max((MIN_ROUNDS * count * EXAMPLES).div_ceil(starts.len().max(1)) as u64);
    let plan = &WalkPlan { starts, options: WalkOptions { walks, length: options.run(), ..options.walk } };
    let strengths = &running_strengths(walker.graph());
    let task = |task: usize| {
        let random = Random::new(options.walk.seed, Purpose::Negatives, task as u64);
        let walks = share(plan.count(), task, count);
        FoldIn { walker, plan, options, strengths, random, next: walks.start, walks }
    };
    let tasks = (0..count).map(task).filter(|task| !task.walks.is_empty()).collect();
    let loss = rounds::train(&mut vectors, tasks, options.optimiser(), watch)?;
    vectors.check_finite(watch)?;
    Ok(Trained { vectors: NodeVectors::Floats(vectors), loss })
}

/// The nodes' weighted degrees.
fn running_strengths(graph: &Graph) -> RunningTotal {
    let largest = graph.weights().map_or(1.0, |weights| weights.iter().copied().fold(0.0, f64::max));
    let strength = |node| {
        graph.weights().map_or(graph.degree(node) as f64, |weights| {
            weights[graph.arcs_of(node)].iter().map(|weight| weight / largest).sum()
        })
    };
    RunningTotal::new((0..graph.nodes() as u32).map(strength))
}

struct FoldIn<'a> {
    walker: &'a Walker,
    plan: &'a WalkPlan,
    options: &'a Options,
    strengths: &'a RunningTotal,
    random: Random,
    walks: std::ops::Range<u64>,
    next: u64,
}

impl Task for FoldIn<'_> {
    /// The rows of the walks, and then of the negatives.
    type Scratch = Matrix;

    fn scratch(&self) -> Result<Matrix> {
        Matrix::zeros(EXAMPLES * self.options.run() + NEGATIVES, self.options.dim)
    }

    fn capacity(&self) -> usize {
        EXAMPLES
    }

    fn compute(&mut self, rows: &mut Matrix, table: &Matrix, out: &mut Gradients) {
        let (run, width, shift) = (self.options.run(), table.width(), self.options.shift());
        let walks = self.next..self.walks.end.min(self.next + EXAMPLES as u64);
        self.next = walks.end;
        let mut nodes = self.plan.sample(self.walker, walks);
        debug_assert!(!nodes.contains(&NO_NODE), "an undirected walk never ends early");
        let count = nodes.len() / run;
        out.rows.extend(nodes.iter().step_by(run));
        nodes.extend((0..NEGATIVES).map(|_| self.strengths.draw(&mut self.random) as u32));
        rows.gather(table, &nodes);

        let (centres, negatives) = (rows.every(0, run, count), rows.span(count * run..nodes.len()));
        let mut slopes = vec![0.0; (count * NEGATIVES).max(run)];
        let weight = self.options.negatives as f32 / NEGATIVES as f32;
        pair_sums(Pairing::Product, centres, negatives, &mut slopes);
        out.add_loss(|| {
            (
                slopes[..count * NEGATIVES].iter().map(|dot| f64::from(weight * softplus(dot - shift))).sum(),
                count as f64,
            )
        });
        vectorized!(|_| slopes.iter_mut().for_each(|dot| *dot = weight * sigmoid(*dot - shift)));
        set_combinations(Weights::by_output(&slopes, count, NEGATIVES), negatives, out.values.values_mut(), width);

        // Nearer contexts count for more, as in a tile, and together for 1.
        let closeness = |at: usize| (2 * (run - 1 - at)) as f32 / (run * (run - 1)) as f32;
        for walk in 0..count {
            let (contexts, slopes) = (rows.span(walk * run + 1..(walk + 1) * run), &mut slopes[..run - 1]);
            pair_sums(Pairing::Product, rows.span(walk * run..walk * run + 1), contexts, slopes);
            out.add_loss(|| {
                (slopes.iter().enumerate().map(|(at, dot)| f64::from(closeness(at) * softplus(shift - dot))).sum(), 0.0)
            });
            slopes.iter_mut().enumerate().for_each(|(at, dot)| *dot = -closeness(at) * sigmoid(shift - *dot));
            add_combinations(Weights::by_output(slopes, 1, run), contexts, out.values.row_mut(walk), width);
            add_scaled(out.values.row_mut(walk), DECAY, rows.row(walk * run));
        }
    }

    fn progress(&self) -> f64 {
        (self.next - self.walks.start) as f64 / (self.walks.end - self.walks.start) as f64
    }
}
