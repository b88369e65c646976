//! Holding out triples without leaking them.

use super::{Shape, Triple};
use crate::random::{Purpose, Random};
use crate::sort::sort_by_key;
use crate::{Result, Watch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Train,
    Valid,
    Test,
}

/// The part of each triple. All triples between one pair of entities go together, because one is
/// often the inverse of another, and every entity and relation keeps a triple in `Train`. Those
/// rules may leave the held-out parts short of their shares.
pub fn split(shape: Shape, triples: &[Triple], [valid, test]: [f64; 2], seed: u64, watch: &Watch) -> Result<Vec<Part>> {
    let pair = |&at: &u32| {
        let [head, _, tail] = triples[at as usize];
        (head.min(tail), head.max(tail))
    };
    let mut order: Vec<u32> = (0..triples.len() as u32).collect();
    sort_by_key(&mut order, pair, watch)?;
    let mut groups: Vec<&[u32]> = order.chunk_by(|a, b| pair(a) == pair(b)).collect();
    Random::new(seed, Purpose::Split, 0).shuffle(&mut groups);

    let names = |at: &u32| {
        let [head, relation, tail] = triples[*at as usize].map(|row| row as usize);
        [head, shape.entities + relation, tail]
    };
    let mut uses = vec![0u32; shape.entities + shape.relations];
    order.iter().flat_map(names).for_each(|name| uses[name] += 1);

    let wanted = [valid, test].map(|share| (share * triples.len() as f64).round());
    let mut held = [0.0; 2];
    let mut parts = vec![Part::Train; triples.len()];
    for group in groups {
        watch.check()?;
        // Filling the emptier part first shares out any shortfall.
        let open = (0..2).filter(|&part| held[part] < wanted[part]);
        let Some(part) = open.min_by(|&a, &b| (held[a] / wanted[a]).total_cmp(&(held[b] / wanted[b]))) else { break };
        group.iter().flat_map(names).for_each(|name| uses[name] -= 1);
        if group.iter().flat_map(names).any(|name| uses[name] == 0) {
            group.iter().flat_map(names).for_each(|name| uses[name] += 1);
        } else {
            held[part] += group.len() as f64;
            group.iter().for_each(|&at| parts[at as usize] = [Part::Valid, Part::Test][part]);
        }
    }
    Ok(parts)
}
