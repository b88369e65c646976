//! The types in which a table can hold its coordinates.

use fearless_simd::{Simd, f32x16, i16x16, i32x8, i32x16, prelude::*};

use super::fixed::LIMIT;
use super::math::ROUND;
use super::view::BLOCK;

pub trait Coordinate: bytemuck::Pod + Send + Sync {
    /// The most that [`Self::add`] may be given.
    const MAX_STEP: f32;

    /// The block's values, in an order of the type's choosing.
    fn load<S: Simd>(simd: S, block: &[Self; BLOCK]) -> f32x16<S>;

    /// Adds values in the order of [`Self::load`], as nearly as the type allows.
    fn add<S: Simd>(simd: S, block: &mut [Self; BLOCK], values: f32x16<S>);

    /// What to add to values before [`Self::add`] rounds them, so that on average it adds even the
    /// smallest. Each `seed` gives another draw.
    fn dither<S: Simd>(simd: S, seed: u32) -> f32x16<S>;
}

impl Coordinate for f32 {
    const MAX_STEP: f32 = f32::INFINITY;

    #[inline(always)]
    fn load<S: Simd>(simd: S, block: &[Self; BLOCK]) -> f32x16<S> {
        f32x16::from_slice(simd, block)
    }

    #[inline(always)]
    fn add<S: Simd>(simd: S, block: &mut [Self; BLOCK], values: f32x16<S>) {
        (Self::load(simd, block) + values).store_slice(block);
    }

    /// Adding -0 changes no float, not even a zero's sign.
    #[inline(always)]
    fn dither<S: Simd>(simd: S, _: u32) -> f32x16<S> {
        f32x16::splat(simd, -0.0)
    }
}

/// Powers of one odd number: the steps of a multiplicative generator, which give each lane its own draw.
const LANE_MULTIPLIERS: [i32; BLOCK] = {
    const MULTIPLIER: i32 = 0x2C92_77B5;
    let mut powers = [MULTIPLIER; BLOCK];
    let mut lane = 1;
    while lane < BLOCK {
        powers[lane] = powers[lane - 1].wrapping_mul(MULTIPLIER);
        lane += 1;
    }
    powers
};

/// The even coordinates come before the odd ones, so that no value has to leave its lane.
impl Coordinate for i16 {
    const MAX_STEP: f32 = (i16::MAX - 2 * LIMIT) as f32;

    #[inline(always)]
    fn load<S: Simd>(simd: S, block: &[Self; BLOCK]) -> f32x16<S> {
        let pairs: i32x8<S> = i16x16::from_slice(simd, block).bitcast();
        (pairs << 16 >> 16).combine(pairs >> 16).to_float()
    }

    #[inline(always)]
    fn add<S: Simd>(simd: S, block: &mut [Self; BLOCK], values: f32x16<S>) {
        let (even, odd) = (values + ROUND).bitcast::<i32x16<S>>().split();
        let steps: i16x16<S> = ((even & 0xFFFF) | odd << 16).bitcast();
        (i16x16::from_slice(simd, block) + steps)
            .max(-LIMIT)
            .min(LIMIT)
            .store_slice(block);
    }

    /// Uniform between -1/2 and 1/2.
    #[inline(always)]
    fn dither<S: Simd>(simd: S, seed: u32) -> f32x16<S> {
        let bits = i32x16::splat(simd, seed as i32) * i32x16::from_slice(simd, &LANE_MULTIPLIERS);
        bits.to_float::<f32x16<S>>() * (1.0 / (1u64 << 32) as f32)
    }
}
