//! Holding out triples without leaking them.

use super::{Shape, Triple};
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};
use crate::runtime::sort::sort_by_key;
use crate::{Result, Watch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Train,
    Valid,
    Test,
}

const HELD_OUT: [Part; 2] = [Part::Valid, Part::Test];

/// The part of each triple, with the shares `[valid, test]` of each relation held out. All triples
/// between one pair of entities go together, because one is often the inverse of another, and every
/// entity and relation keeps a triple in `Train`. Those rules may leave a relation short of its shares.
pub fn split(
    shape: Shape,
    triples: &[Triple],
    shares: [f64; 2],
    seed: u64,
    watch: &Watch,
) -> Result<Buffer<Part>> {
    let mut random = Random::new(seed, Purpose::Split, 0);
    let mut uses = Uses::count(shape, triples);
    let sizes = uses.relations.clone();
    let mut quotas = Quota::for_relations(&sizes, shares, &mut random);

    let pair = |&at: &u32| {
        let [head, _, tail] = triples[at as usize];
        (head.min(tail), head.max(tail))
    };
    let mut order = Buffer::collect(0..triples.len() as u32)?;
    sort_by_key(&mut order, pair, watch)?;
    let mut groups = Buffer::collect(order.chunk_by(|a, b| pair(a) == pair(b)))?;
    random.shuffle(&mut groups);
    // A pair's rarest relation decides for it. Rare ones choose first, and common ones make up the difference.
    let relation = |at: &u32| triples[*at as usize][1] as usize;
    let rarest = |group: &[u32]| {
        group
            .iter()
            .map(|at| (sizes[relation(at)], relation(at)))
            .min()
            .expect("it has a triple")
    };
    let mut turns = Buffer::collect(
        groups
            .iter()
            .zip(0u32..)
            .map(|(group, shuffled)| (rarest(group).0, shuffled)),
    )?;
    sort_by_key(&mut turns, |&turn| turn, watch)?;

    let mut parts = Buffer::filled(triples.len(), Part::Train)?;
    for group in turns.iter().map(|&(_, shuffled)| groups[shuffled as usize]) {
        watch.check()?;
        let Some(part) = quotas[rarest(group).1].emptier_part() else {
            continue;
        };
        if uses.try_hold_out(group.iter().map(|&at| triples[at as usize])) {
            for at in group {
                quotas[relation(at)].held[part] += 1.0;
                parts[*at as usize] = HELD_OUT[part];
            }
        }
    }
    Ok(parts)
}

/// How many of one relation's triples each held-out part is to have, and has.
struct Quota {
    wanted: [f64; 2],
    held: [f64; 2],
}

impl Quota {
    /// What one relation's share loses to rounding is carried to the next, so many tiny ones still fill theirs.
    fn for_relations(sizes: &[u32], shares: [f64; 2], random: &mut Random) -> Vec<Self> {
        let mut carried = [random.unit(), random.unit()];
        let quota = |&size: &u32| {
            let due = [0, 1].map(|part| carried[part] + shares[part] * f64::from(size));
            carried = due.map(f64::fract);
            Self {
                wanted: due.map(f64::floor),
                held: [0.0; 2],
            }
        };
        sizes.iter().map(quota).collect()
    }

    /// Filling the emptier part first shares out any shortfall.
    fn emptier_part(&self) -> Option<usize> {
        let fullness = |part: usize| self.held[part] / self.wanted[part];
        let open = (0..2).filter(|&part| self.held[part] < self.wanted[part]);
        open.min_by(|&a, &b| fullness(a).total_cmp(&fullness(b)))
    }
}

/// How often the training triples use each name.
struct Uses {
    entities: Vec<u32>,
    relations: Vec<u32>,
}

impl Uses {
    fn count(shape: Shape, triples: &[Triple]) -> Self {
        let mut uses = Self {
            entities: vec![0; shape.entities],
            relations: vec![0; shape.relations],
        };
        triples.iter().for_each(|&triple| uses.add(triple, 1));
        uses
    }

    fn add(&mut self, [head, relation, tail]: Triple, change: i32) {
        let add = |count: &mut u32| *count = count.strict_add_signed(change);
        add(&mut self.entities[head as usize]);
        add(&mut self.relations[relation as usize]);
        add(&mut self.entities[tail as usize]);
    }

    fn has_all(&self, [head, relation, tail]: Triple) -> bool {
        self.entities[head as usize] > 0
            && self.relations[relation as usize] > 0
            && self.entities[tail as usize] > 0
    }

    /// Takes `group` out of training, unless a name would go with it.
    fn try_hold_out(&mut self, group: impl Iterator<Item = Triple> + Clone) -> bool {
        group.clone().for_each(|triple| self.add(triple, -1));
        let keeps_names = group.clone().all(|triple| self.has_all(triple));
        if !keeps_names {
            group.for_each(|triple| self.add(triple, 1));
        }
        keeps_names
    }
}
