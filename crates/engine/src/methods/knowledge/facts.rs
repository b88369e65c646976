//! The known answers to each question about a knowledge graph.

use super::{Side, Triple};
use crate::memory::{Array, Buffer, prefetch_item, zeroed};
use crate::runtime::sort::sort_by_key;
use crate::{Result, Watch};

/// For one side: each anchor's `[relation, answer]` pairs, in order.
struct Answers {
    offsets: Array<u32>,
    pairs: Array<[u32; 2]>,
}

pub struct Facts([Answers; 2]);

/// Under which relations an entity may be the answer to a question about itself.
pub struct SelfAnswers(Vec<bool>);

impl SelfAnswers {
    pub fn always(relations: usize, allowed: bool) -> Self {
        Self(vec![allowed; relations])
    }

    /// Under those that have such a fact.
    pub fn as_in(relations: usize, triples: &[Triple]) -> Self {
        let mut allowed = vec![false; relations];
        for &[head, relation, tail] in triples {
            allowed[relation as usize] |= head == tail;
        }
        Self(allowed)
    }

    /// The triple may be read from either end.
    pub fn rules_out(&self, [head, relation, tail]: Triple) -> bool {
        head == tail && !self.0[relation as usize]
    }
}

impl Facts {
    /// The triples may repeat, and be in any order.
    pub fn new(entities: usize, triples: &[Triple], watch: &Watch) -> Result<Self> {
        let index = |side: Side| -> Result<Answers> {
            let mut oriented = Buffer::collect(triples.iter().map(|&triple| side.orient(triple)))?;
            sort_by_key(
                &mut oriented,
                |&[anchor, relation, answer]| (crate::graph::pack([anchor, relation]), answer),
                watch,
            )?;
            oriented.dedup();
            let mut offsets: Array<u32> = zeroed(entities + 1)?;
            oriented
                .iter()
                .for_each(|fact| offsets[fact[0] as usize + 1] += 1);
            (0..entities).for_each(|entity| offsets[entity + 1] += offsets[entity]);
            let mut pairs: Array<[u32; 2]> = zeroed(oriented.len())?;
            pairs
                .iter_mut()
                .zip(&oriented)
                .for_each(|(pair, &[_, relation, answer])| *pair = [relation, answer]);
            Ok(Answers { offsets, pairs })
        };
        Ok(Self([index(Side::Tail)?, index(Side::Head)?]))
    }

    /// The `[relation, answer]` pairs of one question, by ascending answer.
    #[inline]
    pub fn answers(&self, side: Side, anchor: u32, relation: u32) -> &[[u32; 2]] {
        let pairs = self.all_answers(side, anchor);
        &pairs[pairs.partition_point(|pair| pair[0] < relation)
            ..pairs.partition_point(|pair| pair[0] <= relation)]
    }

    /// The `[relation, answer]` pairs of all of an anchor's questions on one side, in order.
    #[inline]
    pub fn all_answers(&self, side: Side, anchor: u32) -> &[[u32; 2]] {
        let Answers { offsets, pairs } = &self.0[side as usize];
        &pairs[offsets[anchor as usize] as usize..offsets[anchor as usize + 1] as usize]
    }

    pub fn entities(&self) -> usize {
        self.0[0].offsets.len() - 1
    }

    /// Starts loading the places where [`Self::answers`] will look first for a triple's two questions.
    #[inline]
    pub fn prefetch(&self, triple: Triple) {
        for (Answers { offsets, pairs }, side) in self.0.iter().zip(Side::BOTH) {
            let anchor = side.orient(triple)[0] as usize;
            let first = offsets[anchor] as usize;
            let count = (offsets[anchor + 1] - offsets[anchor]) as usize;
            (0..8).for_each(|eighth| prefetch_item(pairs, first + count * eighth / 8));
        }
    }

    pub fn contains(&self, [head, relation, tail]: Triple) -> bool {
        self.answers(Side::Tail, head, relation)
            .binary_search(&[relation, tail])
            .is_ok()
    }
}
