//! The links from which a question starts.

use super::network::{Network, find};
use crate::graph::NO_NODE;
use crate::simd::Term;

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub node: u32,
    /// Its share of the basket's weight.
    pub share: f32,
    /// The same, where the latest links count the most, and incoming ones not at all.
    pub recent_share: f32,
    /// False if it only leads to the asker.
    pub is_outgoing: bool,
}

#[derive(Clone)]
pub struct Basket {
    /// [`NO_NODE`] for a newcomer.
    pub(super) owner: u32,
    /// Ascending.
    pub(super) links: Vec<Link>,
    pub(super) strength: f32,
    pub wants_targets: bool,
}

impl Basket {
    pub fn of(network: &Network, owner: u32) -> Self {
        let strength = network.strengths[owner as usize];
        let link = |term: &Term| {
            let is_outgoing = network
                .outgoing
                .as_ref()
                .is_none_or(|graph| graph.has_arc(owner, term.column));
            let share = term.value / strength;
            Link {
                node: term.column,
                share,
                recent_share: if is_outgoing { share } else { 0.0 },
                is_outgoing,
            }
        };
        let mut links: Vec<Link> = network.neighbours(owner).iter().map(link).collect();
        if let Some(times) = &network.times {
            fade(&mut links, times.row(owner as usize));
        }
        let total = links
            .iter()
            .map(|link| link.recent_share)
            .sum::<f32>()
            .max(f32::MIN_POSITIVE);
        links.iter_mut().for_each(|link| link.recent_share /= total);
        Self {
            owner,
            links,
            strength,
            wants_targets: network.wants_targets(owner),
        }
    }

    /// `nodes` ascend, and are all on one side.
    pub fn of_newcomer(network: &Network, nodes: &[u32]) -> Self {
        let share = 1.0 / nodes.len() as f32;
        let link = |&node: &u32| Link {
            node,
            share,
            recent_share: share,
            is_outgoing: true,
        };
        Self {
            owner: NO_NODE,
            links: nodes.iter().map(link).collect(),
            strength: nodes.len() as f32,
            wants_targets: nodes.first().is_none_or(|&node| network.is_target(node)),
        }
    }

    pub(super) fn link_with(&self, node: u32) -> Option<&Link> {
        self.links
            .binary_search_by_key(&node, |link| link.node)
            .ok()
            .map(|at| &self.links[at])
    }

    pub(super) fn has(&self, node: u32) -> bool {
        self.link_with(node).is_some_and(|link| link.is_outgoing)
    }
}

/// Lowers each link's recent share by the number of links that came after it.
fn fade(links: &mut [Link], times: &[Term]) {
    /// With this many later links, one counts for a quarter.
    const SPAN: f32 = 5.0;
    let mut ordered: Vec<f32> = times.iter().map(|term| term.value).collect();
    ordered.sort_unstable_by(f32::total_cmp);
    for link in links {
        let time = find(times, link.node).unwrap_or_default();
        let later = ordered.len() - ordered.partition_point(|&other| other <= time);
        let age = 1.0 + later as f32 / SPAN;
        link.recent_share /= age * age;
    }
}
