//! Counting the triangles at each node.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Edges, Graph};
use crate::memory::Buffer;
use crate::{Result, Watch};

/// `graph` must be undirected. Each edge is followed towards its busier end alone, so a hub's list is never searched.
pub fn count_triangles(graph: &Graph, watch: &Watch) -> Result<Buffer<u64>> {
    let nodes = graph.nodes();
    let rank = |node: u32| (graph.degree(node), node);
    let upward_from = |node: u32| {
        let busier = graph
            .neighbours(node)
            .iter()
            .filter(move |&&other| rank(other) > rank(node));
        busier.map(move |&other| [node, other])
    };
    let ends = Buffer::collect(
        (0..nodes as u32)
            .take_while(|_| !watch.is_cancelled())
            .flat_map(upward_from),
    )?;
    let upward = Graph::new(
        &Edges {
            nodes,
            directed: true,
            ends,
            weights: None,
        },
        watch,
    )?;

    let counts = Buffer::collect((0..nodes).map(|_| AtomicU64::new(0)))?;
    let threads = rayon::current_num_threads();
    (0..threads).into_par_iter().try_for_each(|thread| {
        let mut places = Buffer::filled(nodes, 0)?;
        (thread..nodes).step_by(threads).try_for_each(|node| {
            count_from(node as u32, &upward, &mut places, &counts);
            watch.check()
        })
    })?;
    Buffer::collect(counts.iter().map(|count| count.load(Relaxed)))
}

/// Counts the triangles whose least busy corner is `node`. `places` is all zero, before and after.
fn count_from(node: u32, upward: &Graph, places: &mut [u32], counts: &[AtomicU64]) {
    let corners = upward.neighbours(node);
    (1..)
        .zip(corners)
        .for_each(|(place, &corner)| places[corner as usize] = place);
    // The first tally takes the nodes that are no corner, which spares a branch.
    let mut tallies = vec![0u64; corners.len() + 1];
    let mut total = 0;
    for (place, &corner) in (1..).zip(corners) {
        let mut closed = 0;
        for &third in upward.neighbours(corner) {
            let third_place = places[third as usize] as usize;
            tallies[third_place] += 1;
            closed += u64::from(third_place > 0);
        }
        tallies[place] += closed;
        total += closed;
    }
    counts[node as usize].fetch_add(total, Relaxed);
    for (&corner, &tally) in corners.iter().zip(&tallies[1..]) {
        places[corner as usize] = 0;
        counts[corner as usize].fetch_add(tally, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{adjacency, random_edges};

    #[test]
    fn counts_are_those_of_trying_every_pair() {
        let watch = &Watch::default();
        let edges = random_edges(40, 300, false, false, 1);
        let linked = adjacency(&edges);
        let counts = count_triangles(&Graph::new(&edges, watch).unwrap(), watch).unwrap();
        for (node, &count) in counts.iter().enumerate() {
            let neighbours = || (0..40).filter(|&other| other != node && linked[node][other] > 0.0);
            let pairs = neighbours().flat_map(|a| neighbours().map(move |b| (a, b)));
            assert_eq!(
                count,
                pairs.filter(|&(a, b)| a < b && linked[a][b] > 0.0).count() as u64
            );
        }
    }
}
