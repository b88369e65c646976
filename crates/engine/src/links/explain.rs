//! The paths that carry a suggestion.

use super::network::{Network, find};
use crate::simd::Term;
use crate::{Result, Watch};

/// One of the asker's links, and what it does for a candidate.
pub struct Reason {
    /// The likeliest path that starts with the link.
    pub path: Vec<u32>,
    /// Of all the walks of two or three links from the asker to the candidate, the share that start with it.
    pub share: f64,
}

/// The `k` links of `src` that lead to `dst` the most. A walk visits no node twice.
pub fn explain(
    network: &Network,
    [src, dst]: [u32; 2],
    k: usize,
    watch: &Watch,
) -> Result<Vec<Reason>> {
    let strength = |node: u32| f64::from(network.strengths[node as usize]);
    let mut reasons = Vec::new();
    for first in network
        .neighbours(src)
        .iter()
        .filter(|first| first.column != dst && src != dst)
    {
        watch.check()?;
        let start = f64::from(first.value) / strength(first.column);
        let onward = network.neighbours(first.column);
        let direct = find(onward, dst).map(|weight| (None, f64::from(weight)));
        let through = common(onward, network.neighbours(dst)).filter(|&(middle, _)| middle != src);
        let walks = direct
            .into_iter()
            .chain(through.map(|(middle, weights)| (Some(middle), weights / strength(middle))));

        let mut total = 0.0;
        let mut best = (None, 0.0);
        for walk in walks {
            total += walk.1;
            best = if walk.1 > best.1 { walk } else { best };
        }
        if total > 0.0 {
            let path = [src, first.column]
                .into_iter()
                .chain(best.0)
                .chain([dst])
                .collect();
            reasons.push(Reason {
                path,
                share: start * total,
            });
        }
    }
    let all: f64 = reasons.iter().map(|reason| reason.share).sum();
    reasons.iter_mut().for_each(|reason| reason.share /= all);
    reasons.sort_by(|a, b| b.share.total_cmp(&a.share));
    reasons.truncate(k);
    Ok(reasons)
}

/// Each node of both lists, with the product of its weights. The cost follows the shorter.
fn common<'a>(a: &'a [Term], b: &'a [Term]) -> impl Iterator<Item = (u32, f64)> + 'a {
    let [short, long] = if a.len() <= b.len() { [a, b] } else { [b, a] };
    short.iter().filter_map(move |term| {
        Some((
            term.column,
            f64::from(term.value * find(long, term.column)?),
        ))
    })
}
