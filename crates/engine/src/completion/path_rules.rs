//! Rules of the form: if these steps lead from X to Y, then the relation holds between X and Y.

use std::ops::ControlFlow;

use super::step::Step;
use crate::methods::knowledge::Facts;

pub const MAX_STEPS: usize = 3;

/// Each step's number and one more, and zero past the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Body([u32; MAX_STEPS]);

/// As a model stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PathRule {
    pub relation: u32,
    pub body: Body,
    /// Of the `cases`, those that the relation joins too.
    pub support: u32,
    /// The pairs of entities that the body joins.
    pub cases: u32,
}

/// A rule's share of right cases, with some wrong ones added, so that few cases give little confidence.
pub fn confidence(support: u32, cases: u32) -> f32 {
    const DOUBT: f32 = 5.0;
    support as f32 / (cases as f32 + DOUBT)
}

impl Body {
    pub(super) fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut body = [0; MAX_STEPS];
        body.iter_mut()
            .zip(steps)
            .for_each(|(place, step)| *place = step.0 + 1);
        Self(body)
    }

    pub(super) fn steps(&self) -> impl DoubleEndedIterator<Item = Step> {
        self.0
            .iter()
            .filter(|&&number| number > 0)
            .map(|number| Step(number - 1))
    }

    pub(super) fn reversed(self) -> Self {
        Self::new(self.steps().rev().map(Step::reversed))
    }

    /// Calls `visit` with the entities of each path from `start` that has none twice. It breaks off when
    /// `visit` does, or when the `work` runs out.
    pub(super) fn follow(
        self,
        facts: &Facts,
        start: u32,
        work: &mut usize,
        visit: &mut impl FnMut(&[u32]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.extend(facts, &mut [start; MAX_STEPS + 1], 1, work, visit)
    }

    fn extend(
        self,
        facts: &Facts,
        path: &mut [u32; MAX_STEPS + 1],
        length: usize,
        work: &mut usize,
        visit: &mut impl FnMut(&[u32]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        /// A search among an entity's facts costs about as much as this many of its results.
        const SEARCH: usize = 4;
        let onward = Step(self.0[length - 1].saturating_sub(1)).from(facts, path[length - 1]);
        let Some(rest) = work.checked_sub(SEARCH + onward.len()) else {
            return ControlFlow::Break(());
        };
        *work = rest;
        let is_last = self.0.get(length).is_none_or(|&next| next == 0);
        for next in onward {
            if !path[..length].contains(&next) {
                path[length] = next;
                if is_last {
                    visit(&path[..=length])?
                } else {
                    self.extend(facts, path, length + 1, work, visit)?
                }
            }
        }
        ControlFlow::Continue(())
    }
}
