//! Dividing work by its count alone.

/// Part `part` of `0..count` cut into `parts` nearly equal ranges.
pub fn share(count: u64, part: usize, parts: usize) -> std::ops::Range<u64> {
    let bound = |part: usize| (u128::from(count) * part as u128 / parts as u128) as u64;
    bound(part)..bound(part + 1)
}
