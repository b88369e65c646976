//! Learning new nodes beside frozen ones, at a cost that follows their number.
//!
//! Each example is a new node and a walk of one window from it. The negatives are drawn from the
//! whole graph: those of a tile would all lie near the new nodes.

use super::settings::{DECAY, SkipGram, task_count};
use super::start::first_vector;
use crate::graph::{Edges, Graph, NO_NODE};
use crate::matrix::Matrix;
use crate::memory::{Buffer, Claim};
use crate::methods::nodes::NodeVectors;
use crate::runtime::random::{Purpose, Random, RunningTotal};
use crate::runtime::share::share;
use crate::simd::math::{sigmoid, softplus};
use crate::simd::{
    Pairing, Weights, add_combinations, add_scaled, pair_sums, set_combinations, vectorized,
};
use crate::training::gradients::Gradients;
use crate::training::rounds::{self, Task};
use crate::walk::{WalkOptions, WalkPlan, Walker};
use crate::{Base, Result, Trained, Watch};

/// The examples of a batch, and the negatives that they share.
const EXAMPLES: usize = 16;
pub(super) const NEGATIVES: usize = 32;
/// With its neighbours in place, a node needs only one in this many of the visits of a full training.
const FEWER_VISITS: u64 = 8;
/// A batch moves few rows, so a round can have this many times the usual tasks before it goes stale.
const MORE_TASKS: usize = 4;
/// A lone new node still gets this many steps.
const MIN_ROUNDS: usize = 100;

pub fn train(
    edges: &Edges,
    options: &SkipGram,
    base: Base,
    watch: &Watch,
) -> Result<Trained<NodeVectors>> {
    // A node's context is what comes before it too, and a sink has nothing else.
    let undirected = edges
        .directed
        .then(|| edges.undirected(watch))
        .transpose()?;
    let walker = &Walker::new(
        undirected.as_ref().unwrap_or(edges),
        options.walk.p,
        options.walk.q,
        watch,
    )?;
    let mut vectors = Matrix::build(edges.nodes, options.dim, watch, |node, vector| {
        first_vector(walker, options, Some(base), node, vector)
    })?;
    let mut starts = Buffer::collect(
        (0..edges.nodes as u32).filter(|&node| base.rows[node as usize].is_none()),
    )?;
    Random::new(options.walk.seed, Purpose::Order, 0).shuffle(&mut starts);

    let count = task_count(starts.len() * MORE_TASKS);
    let visits = options.walk.walks * options.epochs * options.walk.length as u64 / FEWER_VISITS;
    let walks = visits.max((MIN_ROUNDS * count * EXAMPLES).div_ceil(starts.len().max(1)) as u64);
    let plan = &WalkPlan {
        starts,
        options: WalkOptions {
            walks,
            length: options.run(),
            ..options.walk
        },
    };
    let _strengths = Claim::new(edges.nodes * size_of::<f64>())?;
    let strengths = &running_strengths(walker.graph());
    let task = |task: usize| {
        let random = Random::new(options.walk.seed, Purpose::Negatives, task as u64);
        let walks = share(plan.count(), task, count);
        FoldIn {
            walker,
            plan,
            options,
            strengths,
            random,
            next: walks.start,
            walks,
        }
    };
    let tasks = (0..count)
        .map(task)
        .filter(|task| !task.walks.is_empty())
        .collect();
    let loss = rounds::train(&mut vectors, tasks, options.optimiser(), watch)?;
    vectors.check_finite(watch)?;
    Ok(Trained {
        vectors: NodeVectors::Floats(vectors),
        loss,
    })
}

/// The nodes' weighted degrees.
fn running_strengths(graph: &Graph) -> RunningTotal {
    let largest = graph
        .weights()
        .map_or(1.0, |weights| weights.iter().copied().fold(0.0, f64::max));
    let strength = |node| {
        graph
            .weights()
            .map_or(graph.degree(node) as f64, |weights| {
                weights[graph.arcs_of(node)]
                    .iter()
                    .map(|weight| weight / largest)
                    .sum()
            })
    };
    RunningTotal::new((0..graph.nodes() as u32).map(strength))
}

struct FoldIn<'a> {
    walker: &'a Walker,
    plan: &'a WalkPlan,
    options: &'a SkipGram,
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
        let walks = self.next..self.walks.end.min(self.next + EXAMPLES as u64);
        self.next = walks.end;
        let mut nodes = self.plan.sample(self.walker, walks);
        debug_assert!(
            !nodes.contains(&NO_NODE),
            "an undirected walk never ends early"
        );
        nodes.extend((0..NEGATIVES).map(|_| self.strengths.draw(&mut self.random) as u32));
        gradients(self.options, table, &nodes, rows, out);
    }

    fn progress(&self) -> f64 {
        (self.next - self.walks.start) as f64 / (self.walks.end - self.walks.start) as f64
    }
}

/// The gradient for the first node of each walk. `nodes` holds the walks, and then the negatives.
pub(super) fn gradients(
    options: &SkipGram,
    table: &Matrix,
    nodes: &[u32],
    rows: &mut Matrix,
    out: &mut Gradients,
) {
    out.rows.extend(
        nodes[..nodes.len() - NEGATIVES]
            .iter()
            .step_by(options.run()),
    );
    rows.gather(table, nodes);
    push_from_negatives(options, rows, out);
    (0..out.rows.len()).for_each(|walk| pull_to_contexts(options, rows, walk, out));
}

fn push_from_negatives(options: &SkipGram, rows: &Matrix, out: &mut Gradients) {
    let count = out.rows.len();
    let shift = options.shift();
    let centres = rows.every(0, options.run(), count);
    let negatives = rows.every(count * options.run(), 1, NEGATIVES);
    let weight = options.negatives as f32 / NEGATIVES as f32;

    let mut slopes = vec![0.0; count * NEGATIVES];
    pair_sums(Pairing::Product, centres, negatives, &mut slopes);
    out.add_loss(|| {
        (
            slopes
                .iter()
                .map(|dot| f64::from(weight * softplus(dot - shift)))
                .sum(),
            count as f64,
        )
    });
    vectorized!(|_| slopes
        .iter_mut()
        .for_each(|dot| *dot = weight * sigmoid(*dot - shift)));
    set_combinations(
        Weights::by_output(&slopes, count, NEGATIVES),
        negatives,
        out.values.values_mut(),
        rows.width(),
    );
}

fn pull_to_contexts(options: &SkipGram, rows: &Matrix, walk: usize, out: &mut Gradients) {
    let run = options.run();
    let shift = options.shift();
    let centre = walk * run;
    let contexts = rows.span(centre + 1..centre + run);
    // Nearer contexts count for more, as in a tile, and together for 1.
    let closeness = |at: usize| (2 * (run - 1 - at)) as f32 / (run * (run - 1)) as f32;

    let mut slopes = vec![0.0; run - 1];
    pair_sums(
        Pairing::Product,
        rows.span(centre..centre + 1),
        contexts,
        &mut slopes,
    );
    out.add_loss(|| {
        (
            slopes
                .iter()
                .enumerate()
                .map(|(at, dot)| f64::from(closeness(at) * softplus(shift - dot)))
                .sum(),
            0.0,
        )
    });
    slopes
        .iter_mut()
        .enumerate()
        .for_each(|(at, dot)| *dot = -closeness(at) * sigmoid(shift - *dot));
    add_combinations(
        Weights::by_output(&slopes, 1, run),
        contexts,
        out.values.row_mut(walk),
        rows.width(),
    );
    add_scaled(out.values.row_mut(walk), DECAY, rows.row(centre));
}
