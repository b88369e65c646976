//! The links that are known.

use crate::Result;
use crate::graph::Edges;
use crate::memory::Buffer;

#[derive(Clone, Copy)]
pub struct Links<'a> {
    pub edges: &'a Edges,
    /// In a two-sided graph, whether each node is on the side that is suggested, as products are.
    pub is_target: Option<&'a [bool]>,
    /// When each edge was last seen.
    pub times: Option<&'a [f64]>,
}

/// Some of the edges, over the same nodes.
pub struct Subset<'a> {
    edges: Edges,
    is_target: Option<&'a [bool]>,
    times: Option<Buffer<f64>>,
}

impl<'a> Links<'a> {
    /// The edges whose position `keep` accepts.
    pub(super) fn subset(&self, keep: impl Fn(usize) -> bool) -> Result<Subset<'a>> {
        let kept_times = |times: &[f64]| {
            Buffer::collect(
                (0..times.len())
                    .filter(|&edge| keep(edge))
                    .map(|edge| times[edge]),
            )
        };
        Ok(Subset {
            edges: self.edges.filter(&keep)?,
            is_target: self.is_target,
            times: self.times.map(kept_times).transpose()?,
        })
    }

    /// A pair with the end that asks first.
    pub fn oriented(&self, [a, b]: [u32; 2]) -> [u32; 2] {
        if self
            .is_target
            .is_some_and(|is_target| is_target[a as usize])
        {
            [b, a]
        } else {
            [a, b]
        }
    }

    /// Whether a link is as much news to one end as to the other.
    pub(super) fn is_mutual(&self) -> bool {
        self.is_target.is_none() && !self.edges.directed
    }

    /// Each `[asker, answer]` that `pairs` hold, once and in order.
    pub(super) fn questions(
        &self,
        pairs: impl Iterator<Item = [u32; 2]>,
    ) -> Result<Buffer<[u32; 2]>> {
        let mut questions = Buffer::default();
        for [asker, answer] in pairs
            .filter(|[a, b]| a != b)
            .map(|pair| self.oriented(pair))
        {
            questions.push([asker, answer])?;
            questions.extend(self.is_mutual().then_some([answer, asker]))?;
        }
        questions.sort_unstable();
        questions.dedup();
        Ok(questions)
    }
}

impl Subset<'_> {
    pub fn links(&self) -> Links<'_> {
        Links {
            edges: &self.edges,
            is_target: self.is_target,
            times: self.times.as_deref(),
        }
    }
}
