//! Whether an edge list's two columns number one kind of thing, or two kinds whose numbers happen to overlap.
//!
//! If user 7 and film 7 have nothing to do with each other, then they meet in an edge about as often as
//! chance predicts, and so do the patterns that pass through a 7 from one column to the other. In a graph
//! of one kind, self-loops, returned edges or triangles are far commoner or far rarer than chance.

use crate::graph::{Edges, Graph};
use crate::runtime::random::{Purpose, Random};
use crate::{Result, Watch};

/// Edges that the patterns are counted among.
const SAMPLE: usize = 20_000;
/// How far from chance two kinds of id may be. Both are often numbered as they first appear, which relates them a little.
const LOOPS_FACTOR: f64 = 1.5;
const PATTERNS_FACTOR: f64 = 2.0;

/// `edges` must be directed. A graph without self-loops gives no evidence of two kinds.
pub fn look_unrelated(edges: &Edges, watch: &Watch) -> Result<bool> {
    let loops = edges.ends.iter().filter(|[src, dst]| src == dst).count() as f64;
    if loops == 0.0 {
        return Ok(false);
    }
    let graph = Graph::new(edges, watch)?;
    let by_chance = edges
        .ends
        .iter()
        .map(|&[_, dst]| graph.degree(dst) as f64)
        .sum::<f64>()
        / edges.ends.len() as f64;
    if differ(loops, by_chance, LOOPS_FACTOR) {
        return Ok(false);
    }

    let mut random = Random::new(0, Purpose::Sample, 0);
    let stride = edges.ends.len().div_ceil(SAMPLE);
    let mut sample: Vec<[u32; 2]> = edges
        .ends
        .iter()
        .copied()
        .step_by(stride)
        .filter(|[src, dst]| src != dst)
        .collect();
    random.shuffle(&mut sample);
    let returns: Vec<_> = sample.iter().map(|&[src, dst]| [dst, src]).collect();
    let mut shortcut = |&[src, dst]: &[u32; 2]| {
        let onward = graph.neighbours(dst);
        Some([src, *onward.get(random.below(onward.len()))?])
    };
    let shortcuts: Vec<_> = sample.iter().filter_map(&mut shortcut).collect();
    Ok(are_edges_by_chance(&graph, &returns) && are_edges_by_chance(&graph, &shortcuts))
}

/// Whether shuffled `pairs` are edges about as often as they are with each second node moved to the next pair.
fn are_edges_by_chance(graph: &Graph, pairs: &[[u32; 2]]) -> bool {
    let edges_when_moved = |by: usize| {
        let moved = pairs.iter().zip(pairs.iter().cycle().skip(by));
        moved
            .filter(|&(&[from, _], &[_, to])| from != to && graph.has_arc(from, to))
            .count() as f64
    };
    !differ(edges_when_moved(0), edges_when_moved(1), PATTERNS_FACTOR)
}

/// Whether one count is over `factor` times the other, by more than two standard deviations of such counts.
fn differ(a: f64, b: f64, factor: f64) -> bool {
    a.max(b) > factor * a.min(b) + 2.0 * (a + b).sqrt()
}
