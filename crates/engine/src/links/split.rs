//! Choosing edges to hold out.

use std::cmp::Reverse;

use super::known::Links;
use crate::memory::Buffer;
use crate::runtime::random::{Purpose, Random};
use crate::runtime::sort::{sort_by_key, sortable};
use crate::{Result, Watch};

/// Whether each edge is held out. With times, the latest are: each asker's own in a two-sided graph.
/// Without, they are drawn at random, and each node keeps an edge.
pub fn hold_out(links: Links, share: f64, seed: u64, watch: &Watch) -> Result<Buffer<bool>> {
    let ends = &links.edges.ends;
    let mut order = Buffer::collect(
        (0..ends.len() as u32).filter(|&edge| ends[edge as usize][0] != ends[edge as usize][1]),
    )?;
    Random::new(seed, Purpose::Split, 0).shuffle(&mut order);
    let mut is_held = Buffer::filled(ends.len(), false)?;
    let mut hold = |edge: u32| is_held[edge as usize] = true;
    let wanted =
        |count: usize| ((share * count as f64).round() as usize).min(count.saturating_sub(1));
    let Some(times) = links.times else {
        spare_edges(links, &order, watch)?
            .take(wanted(order.len()))
            .for_each(hold);
        return watch.check().map(|()| is_held);
    };

    let asker = |edge: u32| {
        if links.is_target.is_some() {
            links.oriented(ends[edge as usize])[0]
        } else {
            0
        }
    };
    // Edges of one time stay in their random order.
    let keyed = |(place, &edge): (u32, &u32)| {
        (
            asker(edge),
            Reverse(sortable(times[edge as usize])),
            place,
            edge,
        )
    };
    let mut latest_first = Buffer::collect((0..).zip(&order).map(keyed))?;
    sort_by_key(&mut latest_first, |&key| key, watch)?;
    for own in latest_first.chunk_by(|a, b| a.0 == b.0) {
        own[..wanted(own.len())]
            .iter()
            .for_each(|&(.., edge)| hold(edge));
    }
    Ok(is_held)
}

/// Those of `order` that can go, one after another, without leaving a node bare.
fn spare_edges<'a>(
    links: Links<'a>,
    order: &'a [u32],
    watch: &'a Watch,
) -> Result<impl Iterator<Item = u32> + 'a> {
    let ends = move |edge: u32| links.edges.ends[edge as usize].map(|node| node as usize);
    let mut degrees = Buffer::filled(links.edges.nodes, 0u32)?;
    for [a, b] in links.edges.ends.iter().filter(|[a, b]| a != b) {
        degrees[*a as usize] += 1;
        degrees[*b as usize] += 1;
    }
    let order = order.iter().copied().take_while(|_| !watch.is_cancelled());
    Ok(order.filter(move |&edge| {
        let can_go = ends(edge).iter().all(|&node| degrees[node] > 1);
        ends(edge)
            .iter()
            .for_each(|&node| degrees[node] -= u32::from(can_go));
        can_go
    }))
}

/// A fold for each edge. The end with fewer edges deals them out in turn, so that no fold takes most of a small node's.
pub fn deal_folds(nodes: usize, ends: &[[u32; 2]], folds: usize, seed: u64) -> Result<Buffer<u8>> {
    let mut random = Random::new(seed, Purpose::Split, 0);
    let mut degrees = Buffer::filled(nodes, 0u32)?;
    ends.as_flattened()
        .iter()
        .for_each(|&node| degrees[node as usize] += 1);
    let mut turns = Buffer::collect((0..nodes).map(|_| random.below(folds) as u8))?;
    let mut fold_of = Buffer::filled(ends.len(), 0)?;
    for &edge in &Buffer::from(random.permutation(ends.len())) {
        let [a, b] = ends[edge as usize].map(|node| node as usize);
        let turn = &mut turns[if degrees[a] <= degrees[b] { a } else { b }];
        *turn = (*turn + 1) % folds as u8;
        fold_of[edge as usize] = *turn;
    }
    Ok(fold_of)
}
