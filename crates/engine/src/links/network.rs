//! The known links, laid out for questions.

use std::cmp::Reverse;
use std::sync::Mutex;

use super::known::Links;
use super::tally::Paths;
use crate::graph::{Edges, Graph};
use crate::linear::Sparse;
use crate::memory::Buffer;
use crate::runtime::sort::{sort_by_key, sortable};
use crate::simd::Term;
use crate::{Result, Watch};

pub struct Network {
    /// Each node's neighbours in either direction, ascending, without itself.
    pub(super) adjacency: Sparse,
    /// Each node's total weight.
    pub(super) strengths: Buffer<f32>,
    /// The number of links that lead to each node.
    pub(super) popularity: Buffer<u32>,
    /// Present where a link has a direction, which in a two-sided graph adds nothing.
    pub(super) outgoing: Option<Graph>,
    /// Each node's own links, ascending, with their places in time.
    pub(super) times: Option<Sparse>,
    is_target: Option<Buffer<bool>>,
    /// The targets, which are all the nodes of a one-sided graph, and the others.
    sides: [Side; 2],
    /// Room for following paths, which costs as much to make as the graph has nodes.
    spare_paths: Mutex<Vec<Paths>>,
}

/// The nodes that can answer a question.
pub(super) struct Side {
    /// Ascending.
    pub nodes: Buffer<u32>,
    pub by_popularity: Buffer<u32>,
    pub strength: f32,
}

impl Network {
    pub fn new(links: Links, watch: &Watch) -> Result<Self> {
        let edges = links.edges;
        let undirected = edges
            .directed
            .then(|| edges.undirected(watch))
            .transpose()?;
        let adjacency = damped_adjacency(undirected.as_ref().unwrap_or(edges), watch)?;
        let strengths = Buffer::collect(adjacency.row_sums()?.iter().map(|&sum| sum as f32))?;
        let is_directed = edges.directed && links.is_target.is_none();

        let mut popularity =
            Buffer::collect((0..edges.nodes).map(|node| adjacency.row(node).len() as u32))?;
        if is_directed {
            popularity.fill(0);
            edges
                .ends
                .iter()
                .for_each(|&[src, dst]| popularity[dst as usize] += u32::from(src != dst));
        }
        let side = |wanted: bool| {
            let is_on_it = |&node: &u32| {
                links
                    .is_target
                    .is_none_or(|is_target| is_target[node as usize])
                    == wanted
            };
            let nodes = Buffer::collect((0..edges.nodes as u32).filter(is_on_it))?;
            let mut by_popularity = Buffer::collect(nodes.iter().copied())?;
            sort_by_key(
                &mut by_popularity,
                |&node| (Reverse(popularity[node as usize]), node),
                watch,
            )?;
            let strength: f64 = nodes
                .iter()
                .map(|&node| f64::from(strengths[node as usize]))
                .sum();
            Ok::<_, crate::Error>(Side {
                nodes,
                by_popularity,
                strength: strength.max(1.0) as f32,
            })
        };
        Ok(Self {
            sides: [side(true)?, side(false)?],
            outgoing: is_directed.then(|| Graph::new(edges, watch)).transpose()?,
            times: links
                .times
                .map(|times| places_in_time(edges, times, !is_directed, watch))
                .transpose()?,
            is_target: links
                .is_target
                .map(|flags| Buffer::collect(flags.iter().copied()))
                .transpose()?,
            spare_paths: Mutex::default(),
            adjacency,
            strengths,
            popularity,
        })
    }

    pub fn nodes(&self) -> usize {
        self.adjacency.rows()
    }

    pub fn has_two_sides(&self) -> bool {
        self.is_target.is_some()
    }

    /// In a one-sided graph, every node is.
    pub fn is_target(&self, node: u32) -> bool {
        self.is_target
            .as_ref()
            .is_none_or(|is_target| is_target[node as usize])
    }

    /// Whether the node's new links go to targets.
    pub fn wants_targets(&self, node: u32) -> bool {
        !self.has_two_sides() || !self.is_target(node)
    }

    pub(super) fn side(&self, of_targets: bool) -> &Side {
        &self.sides[usize::from(!of_targets)]
    }

    #[inline(always)]
    pub(super) fn neighbours(&self, node: u32) -> &[Term] {
        self.adjacency.row(node as usize)
    }

    pub(super) fn has_link(&self, from: u32, to: u32) -> bool {
        match &self.outgoing {
            Some(outgoing) => outgoing.has_arc(from, to),
            None => find(self.neighbours(from), to).is_some(),
        }
    }

    /// Lends `work` some room for following paths.
    pub(super) fn with_paths<T>(&self, work: impl FnOnce(&mut Paths) -> Result<T>) -> Result<T> {
        let spare = || {
            self.spare_paths
                .lock()
                .expect("nothing panics under this lock")
        };
        let lent = spare().pop();
        let mut paths = lent.map_or_else(|| Paths::new(self.nodes()), Ok)?;
        let result = work(&mut paths);
        spare().push(paths);
        result
    }
}

/// The value for `node` among ascending terms.
pub(super) fn find(terms: &[Term], node: u32) -> Option<f32> {
    terms
        .binary_search_by_key(&node, |term| term.column)
        .ok()
        .map(|at| terms[at].value)
}

/// The median weight counts as 1, and others by their logarithm: to buy a thing fifty times says less than to buy fifty things.
fn damped_adjacency(edges: &Edges, watch: &Watch) -> Result<Sparse> {
    /// A lighter link would vanish from sums.
    const LIGHTEST: f32 = 1e-3;
    let proper = || edges.both_ways().filter(|(src, dst, _)| src != dst);
    let mut adjacency = Sparse::new(edges.nodes, edges.nodes, proper, watch)?;
    if edges.weights.is_some() && !edges.ends.is_empty() {
        let mut weights = Buffer::collect(edges.relative().map(|(.., weight)| weight))?;
        let median = *weights
            .select_nth_unstable_by(edges.ends.len() / 2, f32::total_cmp)
            .1;
        adjacency.change_rows(watch, |_, terms| {
            terms
                .iter_mut()
                .for_each(|term| term.value = libm::log2f(1.0 + term.value / median).max(LIGHTEST));
        })?;
    }
    Ok(adjacency)
}

/// Times become ranks, which single precision tells apart where it would not the times.
fn places_in_time(edges: &Edges, times: &[f64], both_ways: bool, watch: &Watch) -> Result<Sparse> {
    let mut distinct = Buffer::collect(times.iter().map(|&time| sortable(time)))?;
    sort_by_key(&mut distinct, |&time| time, watch)?;
    distinct.dedup();
    let place = |&time: &f64| distinct.partition_point(|&other| other < sortable(time)) as f32;
    let places = Buffer::collect(
        times
            .iter()
            .take_while(|_| !watch.is_cancelled())
            .map(place),
    )?;
    let forward = || {
        edges
            .ends
            .iter()
            .zip(&places)
            .map(|(&[src, dst], &place)| (src, dst, place))
    };
    let backward = || {
        forward()
            .filter(|_| both_ways)
            .map(|(src, dst, place)| (dst, src, place))
    };
    Sparse::new(
        edges.nodes,
        edges.nodes,
        || backward().chain(forward()),
        watch,
    )
}
