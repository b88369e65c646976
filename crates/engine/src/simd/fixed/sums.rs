//! Groups of rows, and exact sums of their products.

use fearless_simd::{Simd, prelude::*};

/// No coordinate is further from zero. So a [`SPAN`] of products fits 32 bits, and so does a
/// combination whose weights' sizes add up to 16 times 2¹⁵.
pub const LIMIT: i16 = 4000;
pub const SPAN: usize = 128;

pub const GROUP: usize = 4;
/// Padded rows of one width.
pub type Group<'a> = [&'a [i16]; GROUP];
/// The weight of each row of a group of sources in each row of a group of outputs, in units of 2⁻¹⁶.
pub type Weights = [[i16; GROUP]; GROUP];

/// Sums of products, a lane for each two neighbouring coordinates.
#[derive(Clone, Copy)]
pub struct Sums<S: Simd>([S::i32s; 2]);

impl<S: Simd> Sums<S> {
    /// x86 adds two products to one lane at a stroke. NEON is faster if it adds the two only at the end.
    const APART: bool = cfg!(target_arch = "aarch64");

    /// `start` is even.
    #[inline(always)]
    pub fn new(simd: S, start: i32) -> Self {
        Self([S::i32s::splat(simd, if Self::APART { start / 2 } else { start }); 2])
    }

    #[inline(always)]
    pub fn add(&mut self, left: S::i16s, right: S::i16s) {
        if Self::APART {
            let (low, high) = left.widening_mul(right);
            self.0 = [self.0[0] + low, self.0[1] + high];
        } else {
            self.0[0] += left.pairwise_dot_product(right);
        }
    }

    #[inline(always)]
    pub fn finish(self) -> S::i32s {
        let [low, high] = self.0;
        if Self::APART {
            low.unzip_low(high) + low.unzip_high(high)
        } else {
            low
        }
    }
}

#[inline(always)]
pub fn width_of(groups: &[Group]) -> usize {
    let width = groups[0][0].len();
    assert!(groups.as_flattened().iter().all(|row| row.len() == width));
    width
}
