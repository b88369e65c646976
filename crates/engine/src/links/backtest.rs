//! How many of some held-out links a ranking finds, beside two that need no model.

use rayon::prelude::*;

use super::basket::Basket;
use super::network::Network;
use super::paths::Reach;
use super::recommender::{Filter, Recommender};
use super::tally::{Paths, Tally};
use crate::graph::NO_NODE;
use crate::memory::Buffer;
use crate::search::Hit;
use crate::{Result, Watch};

#[derive(Clone, Copy, PartialEq)]
pub enum Ranker {
    Model,
    Popular,
    /// By common neighbours, or in a two-sided graph by co-occurrence: the paths of three links.
    Neighbours,
}

/// Means over the askers.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub recall: f64,
    pub ndcg: f64,
    pub precision: f64,
}

/// An asker, the answers that are nodes, ascending, and how many answers it has in all.
pub struct Question {
    asker: u32,
    answers: Buffer<u32>,
    count: usize,
}

/// The questions that `pairs` of `[asker, answer]` make. An answer from the number of nodes up is a node
/// that the network lacks, and so a miss. Links that it has already are no answers.
pub fn questions(network: &Network, mut pairs: Buffer<[u32; 2]>) -> Result<Vec<Question>> {
    let is_node = |node: u32| (node as usize) < network.nodes();
    if !network.has_two_sides() && network.outgoing.is_none() {
        let returned = Buffer::collect(pairs.iter().map(|&[a, b]| [b, a]))?;
        pairs.extend(returned.iter().copied())?;
    }
    pairs.retain(|&[asker, answer]| {
        is_node(asker) && asker != answer && !network.has_link(asker, answer)
    });
    pairs.sort_unstable();
    pairs.dedup();
    let question = |own: &[[u32; 2]]| {
        let answers =
            Buffer::collect(own.iter().map(|pair| pair[1]).filter(|&node| is_node(node)))?;
        Ok(Question {
            asker: own[0][0],
            answers,
            count: own.len(),
        })
    };
    pairs.chunk_by(|a, b| a[0] == b[0]).map(question).collect()
}

impl Question {
    fn judge(&self, ranked: impl Iterator<Item = u32>, k: usize) -> Figures {
        let gain = |place: usize| 1.0 / libm::log2(place as f64 + 2.0);
        let is_right = |(_, node): &(usize, u32)| self.answers.binary_search(node).is_ok();
        let places: Vec<usize> = ranked
            .enumerate()
            .filter(is_right)
            .map(|(place, _)| place)
            .collect();
        let ideal: f64 = (0..self.count.min(k)).map(gain).sum();
        Figures {
            recall: places.len() as f64 / self.count as f64,
            ndcg: places.iter().map(|&place| gain(place)).sum::<f64>() / ideal,
            precision: places.len() as f64 / k as f64,
        }
    }
}

/// The askers must all want the same side.
pub fn backtest(
    recommender: Recommender,
    ranker: Ranker,
    questions: &[Question],
    k: usize,
    watch: &Watch,
) -> Result<Figures> {
    let network = recommender.network;
    let filter = Filter::top(k);
    let basket = |at: usize| Basket::of(network, questions[at].asker);
    let by_baseline = |at: usize| {
        watch.check()?;
        let basket = basket(at);
        let ranked = if ranker == Ranker::Popular {
            filter.popular(network, &basket, k)
        } else {
            let accepts = |node| filter.accepts(&basket, node);
            let hits = network.with_paths(|paths| {
                Ok(count_paths(network, &basket, paths).best(k, |_, sums| sums.count, accepts))
            })?;
            hits.iter().map(|hit| hit.row).collect()
        };
        Ok(questions[at].judge(ranked.into_iter(), k))
    };

    let each: Vec<Figures> = if ranker == Ranker::Model {
        let judge =
            |at: usize, hits: Vec<Hit>| questions[at].judge(hits.iter().map(|hit| hit.row), k);
        recommender.suggest(questions.len(), basket, filter, judge, watch)?
    } else {
        (0..questions.len())
            .into_par_iter()
            .map(by_baseline)
            .collect::<Result<_>>()?
    };
    let mean = |figure: fn(&Figures) -> f64| {
        each.iter().map(figure).sum::<f64>() / each.len() as f64 + 0.0
    };
    Ok(Figures {
        recall: mean(|own| own.recall),
        ndcg: mean(|own| own.ndcg),
        precision: mean(|own| own.precision),
    })
}

/// The shortest paths that a new link would close.
pub(super) fn count_paths<'a>(
    network: &Network,
    basket: &Basket,
    paths: &'a mut Paths,
) -> &'a Tally {
    /// The count is exact unless one step has more links than this.
    const LINKS: usize = 2_000_000;
    let middles = if network.has_two_sides() {
        NO_NODE as usize
    } else {
        0
    };
    paths.follow(
        network,
        basket,
        Reach {
            links: LINKS,
            middles,
        },
    );
    if network.has_two_sides() {
        &paths.three
    } else {
        &paths.two
    }
}
