//! Triples, and the two questions that each answers.

/// The rows of a head, a relation and a tail.
pub type Triple = [u32; 3];

/// The size of a knowledge graph.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub entities: usize,
    pub relations: usize,
    pub triples: usize,
}

/// The end of a triple that is asked for. The other is the *anchor*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Tail,
    Head,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Tail, Self::Head];

    /// `[anchor, relation, answer]` for a triple, and the other way round.
    #[inline(always)]
    pub fn orient<T>(self, [head, relation, tail]: [T; 3]) -> [T; 3] {
        match self {
            Self::Tail => [head, relation, tail],
            Self::Head => [tail, relation, head],
        }
    }

    /// A head is found by undoing the relation: subtracting it, or multiplying by its conjugate.
    #[inline(always)]
    pub(super) fn sign(self) -> f32 {
        if self == Self::Tail { 1.0 } else { -1.0 }
    }
}
