//! Link prediction: a logistic model on the vectors of a pair, and its evaluation on held-out edges.

use rayon::prelude::*;

use super::classify::auc;
use super::logistic::Logistic;
use crate::graph::{Edges, Graph, for_each_common};
use crate::matrix::Matrix;
use crate::random::{Purpose, Random};
use crate::{Error, Result, Watch, skipgram};

/// More edges than this, and as many non-edges, do not improve a linear model.
const MAX_EXAMPLES: usize = 50_000;
const MAX_TESTS: usize = 1_000_000;
/// Pairs whose features are in memory at once.
const CHUNK: usize = 4096;

type Pair = [u32; 2];

/// How the two vectors of a pair become one (Grover and Leskovec 2016, table 1).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Hadamard,
    Concat,
    Average,
    L1,
    L2,
}

impl Operator {
    pub const ALL: [Self; 5] = [Self::Hadamard, Self::Concat, Self::Average, Self::L1, Self::L2];

    fn features(self, vectors: &Matrix, pairs: &[Pair], watch: &Watch) -> Result<Matrix> {
        let dim = vectors.dim();
        Matrix::build(pairs.len(), if self == Self::Concat { 2 * dim } else { dim }, watch, |at, features| {
            let [a, b] = pairs[at].map(|row| vectors.vector(row as usize));
            let each = features.iter_mut().zip(a.iter().zip(b));
            match self {
                Self::Hadamard => each.for_each(|(feature, (a, b))| *feature = a * b),
                Self::Average => each.for_each(|(feature, (a, b))| *feature = 0.5 * (a + b)),
                Self::L1 => each.for_each(|(feature, (a, b))| *feature = (a - b).abs()),
                Self::L2 => each.for_each(|(feature, (a, b))| *feature = (a - b) * (a - b)),
                Self::Concat => {
                    features.chunks_mut(dim).zip([a, b]).for_each(|(half, vector)| half.copy_from_slice(vector))
                }
            }
        })
    }
}

/// The pairs that could be edges, and those that are.
pub struct Pairs<'a> {
    pub edges: &'a Edges,
    /// In a two-sided graph, the nodes of each side. Two nodes of one side would be too easy a non-edge.
    pub sides: Option<[Vec<u32>; 2]>,
}

impl Pairs<'_> {
    /// An undirected pair reads the same both ways.
    fn canonical(&self, [a, b]: Pair) -> Pair {
        if self.edges.directed { [a, b] } else { [a.min(b), a.max(b)] }
    }

    /// Up to `count` uniform non-edges. The tries are bounded, since a dense graph has few.
    fn non_edges(&self, count: usize, random: &mut Random, watch: &Watch) -> Result<Vec<Pair>> {
        let draw = |_| {
            self.canonical([0, 1].map(|end| {
                self.sides
                    .as_ref()
                    .map_or(random.below(self.edges.nodes) as u32, |sides| sides[end][random.below(sides[end].len())])
            }))
        };
        let tries = (0..20 * count + 10_000).take_while(|_| !watch.is_cancelled()).map(draw);
        let found: Vec<Pair> = tries
            .filter(|pair| pair[0] != pair[1] && self.edges.ends.binary_search(pair).is_err())
            .take(count)
            .collect();
        watch.check()?;
        if found.is_empty() {
            Err(Error::Input("nearly every pair of nodes is an edge, so there are no non-edges to learn from".into()))
        } else {
            Ok(found)
        }
    }

    /// Some of `ends`, then as many non-edges, and how many are edges.
    fn examples(&self, ends: &[Pair], most: usize, random: &mut Random, watch: &Watch) -> Result<(Vec<Pair>, usize)> {
        let mut examples = match ends.len() > most {
            true => (0..most).map(|_| ends[random.below(ends.len())]).collect(),
            false => ends.to_vec(),
        };
        examples.retain(|pair| pair[0] != pair[1]);
        let edges = examples.len();
        if edges == 0 {
            return Err(Error::Input("there is no edge between two different nodes to learn from".into()));
        }
        examples.extend(self.non_edges(edges, random, watch)?);
        Ok((examples, edges))
    }

    /// The log-odds that each of `questions` is an edge, where edges and non-edges are equally common.
    pub fn predict(
        &self,
        vectors: &Matrix,
        operator: Operator,
        questions: &[Pair],
        seed: u64,
        watch: &Watch,
    ) -> Result<Vec<f32>> {
        let examples =
            self.examples(&self.edges.ends, MAX_EXAMPLES, &mut Random::new(seed, Purpose::Negatives, 0), watch)?;
        let questions: Vec<Pair> = questions.iter().map(|&pair| self.canonical(pair)).collect();
        fit_and_score(vectors, operator, &examples, &questions, watch)
    }

    /// Holds out a share of the edges and trains on the rest. Returns the AUC of each operator, and
    /// then that of counting common neighbours.
    pub fn evaluate(&self, share: f64, options: &skipgram::Options, watch: &Watch) -> Result<Vec<f64>> {
        let mut random = Random::new(options.walk.seed, Purpose::Split, 0);
        let is_held = hold_out(self.edges, share, &mut random, watch)?;
        let (kept, held) = (self.edges.filter(|edge| !is_held[edge]), self.edges.filter(|edge| is_held[edge]));
        if held.ends.is_empty() {
            return Err(Error::Input("no edge can be held out without cutting the graph apart".into()));
        }
        let examples = self.examples(&kept.ends, MAX_EXAMPLES, &mut random, watch)?;
        let (tests, positives) = self.examples(&held.ends, MAX_TESTS, &mut random, watch)?;
        let vectors = skipgram::train(&kept, options, None, watch)?.vectors.into_floats(watch)?;

        let graph = Graph::new(&kept.undirected(watch)?, watch)?;
        let common = |&[a, b]: &Pair| {
            let mut count = 0.0;
            for_each_common(graph.neighbours(a), graph.neighbours(b), |_| count += 1.0);
            watch.check().map(|()| count)
        };
        let scores = Operator::ALL
            .iter()
            .map(|&operator| fit_and_score(&vectors, operator, &examples, &tests, watch))
            .chain([tests.par_iter().map(common).collect()]);
        scores
            .map(|scores| {
                scores.map(|scores| {
                    auc(scores[..positives].to_vec(), scores[positives..].to_vec()).expect("both kinds were drawn")
                })
            })
            .collect()
    }
}

/// The memory of fitting, beyond the vectors.
pub fn bytes(edges: usize, dim: usize) -> u64 {
    Logistic::bytes(2 * edges.min(MAX_EXAMPLES) + CHUNK, 1, 2 * dim)
}

fn fit_and_score(
    vectors: &Matrix,
    operator: Operator,
    (examples, edges): &(Vec<Pair>, usize),
    questions: &[Pair],
    watch: &Watch,
) -> Result<Vec<f32>> {
    let model = Logistic::fit(
        operator.features(vectors, examples, watch)?,
        1,
        |row| if row < *edges { &[0] } else { &[] },
        true,
        watch,
    )?;
    let mut logits = Vec::with_capacity(questions.len());
    for chunk in questions.chunks(CHUNK) {
        logits.extend(model.logits(&operator.features(vectors, chunk, watch)?, watch, |_, logits| logits[0])?);
    }
    Ok(logits)
}

/// Which edges to hold out. A random spanning forest stays, so nothing is cut off, and the two
/// directions between a pair of nodes go together, so that neither gives the other away.
pub(super) fn hold_out(edges: &Edges, share: f64, random: &mut Random, watch: &Watch) -> Result<Vec<bool>> {
    let mut parents: Vec<u32> = (0..edges.nodes as u32).collect();
    let reverse = |edge: usize| {
        let [src, dst] = edges.ends[edge];
        edges.directed.then(|| edges.ends.binary_search(&[dst, src]).ok()).flatten()
    };
    let mut spare = Vec::new();
    for edge in random
        .permutation(edges.ends.len())
        .into_iter()
        .map(|edge| edge as usize)
        .filter(|&edge| reverse(edge).is_none_or(|other| other > edge))
    {
        watch.check()?;
        let [a, b] = edges.ends[edge].map(|mut node| {
            while parents[node as usize] != node {
                parents[node as usize] = parents[parents[node as usize] as usize];
                node = parents[node as usize];
            }
            node
        });
        if a != b {
            parents[a.max(b) as usize] = a.min(b);
        } else if edges.ends[edge][0] != edges.ends[edge][1] {
            spare.push(edge);
        }
    }
    random.shuffle(&mut spare);
    let (mut is_held, mut wanted) = (vec![false; edges.ends.len()], (share * edges.ends.len() as f64).round().max(1.0));
    for edge in spare {
        if wanted <= 0.0 {
            break;
        }
        for edge in [edge].into_iter().chain(reverse(edge)) {
            is_held[edge] = true;
            wanted -= 1.0;
        }
    }
    Ok(is_held)
}
