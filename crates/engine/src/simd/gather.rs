//! Weighted sums of scattered rows: one row of a sparse matrix times a dense one.

use fearless_simd::{Simd, f32x16, prelude::*};

use super::view::{BLOCK, View};
use crate::memory::prefetch;

/// Terms that are added while a later one's row arrives.
const AHEAD: usize = 8;

/// A row of the dense matrix, and its weight.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Term {
    pub column: u32,
    pub value: f32,
}

/// Adds the first `count` of `terms` to the padded row `out`. The terms after them are those that come next.
#[inline(always)]
pub fn add_terms<S: Simd>(simd: S, terms: &[Term], count: usize, sources: View, out: &mut [f32]) {
    let mut offset = 0;
    while offset < out.len() {
        let rest = &mut out[offset..];
        // A strip's sums must stay in registers.
        offset += match rest.len() / BLOCK {
            8.. if S::f32s::LEN == BLOCK => {
                strip::<S, 8>(simd, terms, count, sources, offset, rest)
            }
            4.. => strip::<S, 4>(simd, terms, count, sources, offset, rest),
            _ => strip::<S, 1>(simd, terms, count, sources, offset, rest),
        };
    }
}

/// Returns how many coordinates it has covered.
#[inline(always)]
fn strip<S: Simd, const BLOCKS: usize>(
    simd: S,
    terms: &[Term],
    count: usize,
    sources: View,
    offset: usize,
    out: &mut [f32],
) -> usize {
    let out = &mut out.as_chunks_mut::<BLOCK>().0[..BLOCKS];
    let mut sums = [f32x16::splat(simd, 0.0); BLOCKS];
    for (sum, start) in sums.iter_mut().zip(&*out) {
        *sum = f32x16::from_slice(simd, start);
    }
    for (at, term) in terms[..count].iter().enumerate() {
        if let Some(later) = terms.get(at + AHEAD) {
            prefetch(&sources.row_or_last(later.column as usize)[offset..][..BLOCKS * BLOCK]);
        }
        let source = &sources.row_or_last(term.column as usize)[offset..];
        for (sum, block) in sums
            .iter_mut()
            .zip(&source.as_chunks::<BLOCK>().0[..BLOCKS])
        {
            *sum = f32x16::from_slice(simd, block).mul_add_precise(term.value, *sum);
        }
    }
    for (sum, target) in sums.iter().zip(out) {
        sum.store_slice(target);
    }
    BLOCKS * BLOCK
}
