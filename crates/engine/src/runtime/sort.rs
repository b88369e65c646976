//! A parallel sort that can be cancelled.

use crate::{Result, Watch};

/// Sorts by `key`. Equal keys end in no particular order.
pub fn sort_by_key<T: Send, K: Ord>(
    items: &mut [T],
    key: impl Fn(&T) -> K + Copy + Sync + Send,
    watch: &Watch,
) -> Result<()> {
    /// Sorting this many takes about a millisecond, which need not be cancelled or shared.
    const LEAF: usize = 1 << 16;
    watch.check()?;
    if items.len() <= LEAF {
        items.sort_unstable_by_key(key);
    } else if !items.is_sorted_by_key(key) {
        let (low, _, high) = items.select_nth_unstable_by_key(items.len() / 2, key);
        let (low, high) = rayon::join(
            || sort_by_key(low, key, watch),
            || sort_by_key(high, key, watch),
        );
        low.and(high)?;
    }
    Ok(())
}

/// An integer that sorts as the number does.
pub fn sortable(number: f64) -> i64 {
    let magnitude = number.abs().to_bits() as i64;
    if number < 0.0 { -magnitude } else { magnitude }
}
