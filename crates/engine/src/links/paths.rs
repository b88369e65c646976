//! Following the paths of two and three links from a basket.

use super::basket::{Basket, Link};
use super::network::Network;
use super::tally::{Paths, Sums};

/// How much of the graph a question may visit. The paths that carry the most are followed first, so
/// it is a hub's that are left out.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// Links at each step.
    pub links: usize,
    /// Nodes from which the third step starts.
    pub middles: usize,
}

impl Paths {
    pub fn follow(&mut self, network: &Network, basket: &Basket, reach: Reach) {
        self.take_second_step(network, basket, reach);
        self.take_third_step(network, basket, reach);
    }

    fn take_second_step(&mut self, network: &Network, basket: &Basket, reach: Reach) {
        self.two.clear();
        let mut links: Vec<_> = basket.links.iter().collect();
        let carried =
            |link: &Link| (link.share + link.recent_share) / network.strengths[link.node as usize];
        links.sort_by(|a, b| carried(b).total_cmp(&carried(a)));
        let mut room = reach.links;
        for link in links {
            let onward = network.neighbours(link.node);
            let Some(rest) = room.checked_sub(onward.len()) else {
                continue;
            };
            room = rest;
            let strength = network.strengths[link.node as usize];
            let brought = Sums {
                chance: link.share / strength,
                recent: link.recent_share / strength,
                likeness: link.share * basket.strength / strength.sqrt().sqrt(),
                count: 1.0,
            };
            self.two.add(onward, brought);
        }
    }

    fn take_third_step(&mut self, network: &Network, basket: &Basket, reach: Reach) {
        self.three.clear();
        self.followed = 0.0;
        self.best_likeness = 0.0;
        let closeness = |node: u32, sums: &Sums| {
            (sums.chance + sums.recent) / network.strengths[node as usize].sqrt()
        };
        let mut room = reach.links;
        for middle in self
            .two
            .best(reach.middles, closeness, |node| node != basket.owner)
        {
            let onward = network.neighbours(middle.row);
            let Some(rest) = room.checked_sub(onward.len()) else {
                continue;
            };
            room = rest;
            let sums = self.two.at(middle.row);
            let strength = network.strengths[middle.row as usize];
            let likeness = sums.likeness / (strength * basket.strength).sqrt();
            let brought = Sums {
                chance: sums.chance / strength,
                recent: sums.recent / strength,
                likeness: likeness * likeness * likeness,
                count: sums.count,
            };
            self.three.add(onward, brought);
            self.followed += sums.chance;
            self.best_likeness = self.best_likeness.max(likeness);
        }
    }
}
