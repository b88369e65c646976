//! Link prediction as the node2vec paper has it: a logistic model on the vectors of a pair, and its evaluation on held-out edges.

use rayon::prelude::*;

use super::backtest::count_paths;
use super::basket::Basket;
use super::known::Links;
use super::network::Network;
use crate::analysis::classify::auc;
use crate::analysis::logistic::Logistic;
use crate::graph::Edges;
use crate::matrix::Matrix;
use crate::memory::{Buffer, check_room};
use crate::methods::nodes::NodeTrainer;
use crate::runtime::random::{Purpose, Random};
use crate::{Error, Result, Watch};

/// More edges than this, and as many non-edges, do not improve a linear model.
const MAX_EXAMPLES: usize = 50_000;
/// More held-out edges than this do not change an AUC's first three digits.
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
    fn features(self, vectors: &Matrix, pairs: &[Pair], watch: &Watch) -> Result<Matrix> {
        let dim = vectors.dim();
        Matrix::build(
            pairs.len(),
            if self == Self::Concat { 2 * dim } else { dim },
            watch,
            |at, features| {
                let [a, b] = pairs[at].map(|row| vectors.vector(row as usize));
                let each = features.iter_mut().zip(a.iter().zip(b));
                match self {
                    Self::Hadamard => each.for_each(|(feature, (a, b))| *feature = a * b),
                    Self::Average => each.for_each(|(feature, (a, b))| *feature = 0.5 * (a + b)),
                    Self::L1 => each.for_each(|(feature, (a, b))| *feature = (a - b).abs()),
                    Self::L2 => each.for_each(|(feature, (a, b))| *feature = (a - b) * (a - b)),
                    Self::Concat => features
                        .chunks_mut(dim)
                        .zip([a, b])
                        .for_each(|(half, vector)| half.copy_from_slice(vector)),
                }
            },
        )
    }
}

/// The pairs that could be edges, and those that are.
pub struct Pairs<'a> {
    edges: &'a Edges,
    is_target: Option<&'a [bool]>,
    /// In a two-sided graph, the nodes of each side. Two nodes of one side would be too easy a non-edge.
    sides: Option<[Buffer<u32>; 2]>,
}

impl<'a> Pairs<'a> {
    pub fn new(
        Links {
            edges, is_target, ..
        }: Links<'a>,
    ) -> Result<Self> {
        let sides = |is_target: &[bool]| {
            let side = |wanted| {
                Buffer::collect(
                    (0..edges.nodes as u32).filter(|&node| is_target[node as usize] == wanted),
                )
            };
            Ok::<_, Error>([side(false)?, side(true)?])
        };
        Ok(Self {
            edges,
            is_target,
            sides: is_target.map(sides).transpose()?,
        })
    }

    /// An undirected pair reads the same both ways.
    fn canonical(&self, [a, b]: Pair) -> Pair {
        if self.edges.directed {
            [a, b]
        } else {
            [a.min(b), a.max(b)]
        }
    }

    /// Up to `count` uniform non-edges. The tries are bounded, since a dense graph has few.
    pub(super) fn non_edges(
        &self,
        count: usize,
        random: &mut Random,
        watch: &Watch,
    ) -> Result<Buffer<Pair>> {
        const TRIES_FOR_EACH: usize = 20;
        const SPARE_TRIES: usize = 10_000;
        let draw = |_| {
            self.canonical([0, 1].map(|end| {
                self.sides
                    .as_ref()
                    .map_or(random.below(self.edges.nodes) as u32, |sides| {
                        sides[end][random.below(sides[end].len())]
                    })
            }))
        };
        let tries = (0..TRIES_FOR_EACH * count + SPARE_TRIES)
            .take_while(|_| !watch.is_cancelled())
            .map(draw);
        let found = Buffer::collect(
            tries
                .filter(|pair| pair[0] != pair[1] && self.edges.ends.binary_search(pair).is_err())
                .take(count),
        )?;
        watch.check().map(|()| found)
    }

    /// At most `most` of `ends`, and as many non-edges.
    fn examples(
        &self,
        ends: &[Pair],
        most: usize,
        random: &mut Random,
        watch: &Watch,
    ) -> Result<Examples> {
        let mut pairs = match ends.len() > most {
            true => Buffer::collect((0..most).map(|_| ends[random.below(ends.len())]))?,
            false => Buffer::collect(ends.iter().copied())?,
        };
        pairs.retain(|pair| pair[0] != pair[1]);
        let edges = pairs.len();
        if edges == 0 {
            return Err(Error::Input(
                "there is no edge between two different nodes to learn from".into(),
            ));
        }
        pairs.extend(self.non_edges(edges, random, watch)?.iter().copied())?;
        if pairs.len() == edges {
            return Err(Error::Input(
                "nearly every pair of nodes is an edge, so there are no non-edges to learn from"
                    .into(),
            ));
        }
        Ok(Examples { pairs, edges })
    }

    /// The log-odds that each of `questions` is an edge, where edges and non-edges are equally common.
    pub fn predict(
        &self,
        vectors: &Matrix,
        operator: Operator,
        questions: &[Pair],
        seed: u64,
        watch: &Watch,
    ) -> Result<Buffer<f32>> {
        let examples = self.examples(
            &self.edges.ends,
            MAX_EXAMPLES,
            &mut Random::new(seed, Purpose::Negatives, 0),
            watch,
        )?;
        let questions = Buffer::collect(questions.iter().map(|&pair| self.canonical(pair)))?;
        examples.fit_and_score(vectors, operator, &questions, watch)
    }

    /// Holds out a share of the edges, and trains on the rest.
    pub fn hold_out(
        &self,
        share: f64,
        seed: u64,
        trainer: &dyn NodeTrainer,
        watch: &Watch,
    ) -> Result<Trial> {
        let mut random = Random::new(seed, Purpose::Split, 0);
        let is_held = hold_out(self.edges, share, &mut random, watch)?;
        let kept = self.edges.filter(|edge| !is_held[edge])?;
        let held = self.edges.filter(|edge| is_held[edge])?;
        if held.ends.is_empty() {
            return Err(Error::Input(
                "no edge can be held out without cutting the graph apart".into(),
            ));
        }
        let examples = self.examples(&kept.ends, MAX_EXAMPLES, &mut random, watch)?;
        let tests = self.examples(&held.ends, MAX_TESTS, &mut random, watch)?;
        let network = Network::new(
            Links {
                edges: &kept,
                is_target: self.is_target,
                times: None,
            },
            watch,
        )?;
        // After the training come its vectors as floats, and features of up to two vectors for each example.
        check_room(Matrix::<f32>::bytes(
            kept.nodes + 2 * examples.pairs.len(),
            trainer.dim(),
        ))?;
        let vectors = trainer
            .train(&kept, None, watch)?
            .vectors
            .into_floats(watch)?;
        Ok(Trial {
            network,
            vectors,
            examples,
            tests,
        })
    }
}

/// Some edges, and after them some non-edges.
struct Examples {
    pairs: Buffer<Pair>,
    edges: usize,
}

impl Examples {
    fn fit_and_score(
        &self,
        vectors: &Matrix,
        operator: Operator,
        questions: &[Pair],
        watch: &Watch,
    ) -> Result<Buffer<f32>> {
        let classes_of = |row: usize| if row < self.edges { &[0][..] } else { &[] };
        let model = Logistic::fit(
            operator.features(vectors, &self.pairs, watch)?,
            1,
            classes_of,
            true,
            watch,
        )?;
        let mut logits = Buffer::with_capacity(questions.len())?;
        for chunk in questions.chunks(CHUNK) {
            logits.extend(
                model
                    .logits(&operator.features(vectors, chunk, watch)?, watch)?
                    .iter()
                    .copied(),
            )?;
        }
        Ok(logits)
    }

    fn auc(&self, scores: &[f32]) -> f64 {
        let (edges, non_edges) = scores.split_at(self.edges);
        auc(edges.to_vec(), non_edges.to_vec()).expect("both kinds were drawn")
    }
}

/// A graph less some of its edges, its vectors, and pairs to test predictions on.
pub struct Trial {
    network: Network,
    vectors: Matrix,
    examples: Examples,
    tests: Examples,
}

impl Trial {
    pub fn operator_auc(&self, operator: Operator, watch: &Watch) -> Result<f64> {
        Ok(self.tests.auc(&self.examples.fit_and_score(
            &self.vectors,
            operator,
            &self.tests.pairs,
            watch,
        )?))
    }

    /// By the product of the two degrees.
    pub fn popular_auc(&self) -> f64 {
        let degree = |node: u32| self.network.neighbours(node).len() as f32;
        let products: Vec<f32> = self
            .tests
            .pairs
            .iter()
            .map(|&[a, b]| degree(a) * degree(b))
            .collect();
        self.tests.auc(&products)
    }

    /// By common neighbours, or in a two-sided graph by the paths of three links.
    pub fn neighbours_auc(&self, watch: &Watch) -> Result<f64> {
        let network = &self.network;
        let oriented = |&[a, b]: &Pair| {
            if network.wants_targets(a) {
                [a, b]
            } else {
                [b, a]
            }
        };
        let mut questions = Buffer::collect(self.tests.pairs.iter().map(oriented).zip(0..))?;
        questions.par_sort_unstable();
        let count_for_asker = |own: &[(Pair, usize)]| {
            watch.check()?;
            network.with_paths(|paths| {
                let tally = count_paths(network, &Basket::of(network, own[0].0[0]), paths);
                Buffer::collect(
                    own.iter()
                        .map(|&([_, answer], place)| (place, tally.at(answer).count)),
                )
            })
        };
        let found: Vec<_> = questions
            .par_chunk_by(|a, b| a.0[0] == b.0[0])
            .map(count_for_asker)
            .collect::<Result<_>>()?;
        let mut counts = Buffer::filled(questions.len(), 0.0)?;
        found
            .iter()
            .flatten()
            .for_each(|&(place, count)| counts[place] = count);
        Ok(self.tests.auc(&counts))
    }
}

/// Which edges to hold out. A random spanning forest stays, so nothing is cut off, and the two
/// directions between a pair of nodes go together, so that neither gives the other away.
pub(crate) fn hold_out(
    edges: &Edges,
    share: f64,
    random: &mut Random,
    watch: &Watch,
) -> Result<Buffer<bool>> {
    let reverse = |edge: usize| {
        let [src, dst] = edges.ends[edge];
        edges
            .directed
            .then(|| edges.ends.binary_search(&[dst, src]).ok())
            .flatten()
    };
    let mut spare = Buffer::from(random.permutation(edges.ends.len()));
    let mut forest = Forest(Buffer::collect(0..edges.nodes as u32)?);
    spare.retain(|&edge| {
        let [src, dst] = edges.ends[edge as usize];
        let stands_for_its_pair = !watch.is_cancelled()
            && reverse(edge as usize).is_none_or(|other| other > edge as usize);
        stands_for_its_pair && !forest.join(src, dst) && src != dst
    });
    watch.check()?;
    random.shuffle(&mut spare);

    let wanted = (share * edges.ends.len() as f64).round().max(1.0) as usize;
    let mut is_held = Buffer::filled(edges.ends.len(), false)?;
    let mut held = 0;
    for edge in spare.iter().map(|&edge| edge as usize) {
        if held >= wanted {
            break;
        }
        for edge in [edge].into_iter().chain(reverse(edge)) {
            is_held[edge] = true;
            held += 1;
        }
    }
    Ok(is_held)
}

/// Union-find: each node's parent, up to a root that is its own.
struct Forest(Buffer<u32>);

impl Forest {
    fn root(&mut self, mut node: u32) -> u32 {
        let parents = &mut self.0;
        while parents[node as usize] != node {
            parents[node as usize] = parents[parents[node as usize] as usize];
            node = parents[node as usize];
        }
        node
    }

    /// False if the two were in one tree already.
    fn join(&mut self, a: u32, b: u32) -> bool {
        let [a, b] = [a, b].map(|node| self.root(node));
        self.0[a.max(b) as usize] = a.min(b);
        a != b
    }
}
