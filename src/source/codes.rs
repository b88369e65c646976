//! From a code for each key that was read to [`Keys`] and the row of each, whatever order they came in.

use hashbrown::HashMap;
use rayon::prelude::*;
use walkvec_engine::Watch;
use walkvec_engine::memory::{Buffer, Claim, check_room};
use walkvec_engine::runtime::sort::sort_by_key;
use walkvec_format::{Key, KeyType, Keys, Strings};

use super::scanned::Space;
use crate::error::Result;
use crate::runtime::CountedKeys;

/// Integers below this are their own code, which spares most sources any hashing. Any other key's
/// code is this plus its number among them.
pub const SMALL: u32 = 1 << 31;

pub struct Codes {
    pub codes: Buffer<u32>,
    pub largest_small: u32,
    /// Each other key's bytes, and then whether those are an integer's.
    pub others: Strings,
    pub _others_claim: Claim,
}

impl Codes {
    /// The distinct keys, and the row of each key that was pushed. Text must have been UTF-8, blobs
    /// must not have been mixed with other keys, and `key_type` must be able to hold them all.
    pub fn sort(self, key_type: KeyType, watch: &Watch) -> Result<Space> {
        let Self {
            mut codes,
            largest_small,
            others,
            _others_claim,
        } = self;
        let others_in_order = sorted_others(&others, key_type, watch)?;
        let small = SmallKeys::new(&codes, largest_small, watch)?;
        // In key order, the small integers come between the negative ones and all the rest.
        let negatives = others_in_order.partition_point(|(key, _)| *key < Key::Integer(0));
        let (before, after) = others_in_order.split_at(negatives);

        check_room(others.bytes() + small.sorted.len() * size_of::<i64>())?;
        let mut keys = Keys::new(key_type);
        let small_keys = small.sorted.iter().map(|&code| Key::Integer(code.into()));
        let mut in_order = before
            .iter()
            .map(|other| other.0)
            .chain(small_keys)
            .chain(after.iter().map(|other| other.0));
        assert!(
            in_order.all(|key| watch.is_cancelled() || keys.push(key)),
            "the type holds every key"
        );
        let keys = CountedKeys::new(keys)?;

        let mut other_rows = Buffer::filled(others.len(), 0)?;
        let rows = (0..negatives).chain(negatives + small.sorted.len()..);
        for (row, &(_, other)) in rows.zip(&others_in_order) {
            other_rows[other as usize] = row as u32;
        }
        let row_of = |code: u32| match code.checked_sub(SMALL) {
            Some(other) => other_rows[other as usize],
            None => negatives as u32 + small.rank(code),
        };
        codes.par_chunks_mut(CHUNK).try_for_each(|chunk| {
            chunk.iter_mut().for_each(|code| *code = row_of(*code));
            watch.check()
        })?;
        Ok(Space { keys, rows: codes })
    }
}

/// Each of [`Codes::others`] with its number, in key order.
fn sorted_others<'a>(
    others: &'a Strings,
    key_type: KeyType,
    watch: &Watch,
) -> Result<Buffer<(Key<'a>, u32)>> {
    let key = |other: u32| {
        let (is_integer, bytes) = others
            .get(other as usize)
            .split_last()
            .expect("it ends with a flag");
        match bytes.try_into() {
            Ok(bytes) if *is_integer == 1 => Key::Integer(i64::from_le_bytes(bytes)),
            _ if key_type == KeyType::Blob => Key::Blob(bytes),
            _ => Key::Text(bytes),
        }
    };
    let mut sorted = Buffer::collect((0..others.len() as u32).map(|other| (key(other), other)))?;
    sort_by_key(&mut sorted, |other| other.0, watch)?;
    Ok(sorted)
}

/// Codes between two looks at whether the work is cancelled.
const CHUNK: usize = 1 << 16;

/// The distinct small integers, and the rank of each.
struct SmallKeys {
    sorted: Buffer<u32>,
    /// Where they are dense: for each 32 integers, which are present, and how many come before.
    bitmap: Buffer<(u32, u32)>,
    sparse: HashMap<u32, u32>,
    _sparse_claim: Claim,
}

impl SmallKeys {
    fn new(codes: &[u32], largest: u32, watch: &Watch) -> Result<Self> {
        let words = largest as usize / 32 + 1;
        let mut bitmap =
            Buffer::filled(if words <= codes.len() { words } else { 0 }, (0u32, 0u32))?;
        let mut sparse = HashMap::new();
        let mut sparse_claim = Claim::default();
        for chunk in codes.chunks(CHUNK) {
            watch.check()?;
            // The map may double within the chunk, and is then there at both sizes.
            let may_grow = sparse.len() + CHUNK > sparse.capacity();
            sparse_claim.resize(sparse.allocation_size() * if may_grow { 3 } else { 1 })?;
            for &code in chunk.iter().filter(|&&code| code < SMALL) {
                match bitmap.get_mut(code as usize / 32) {
                    Some(word) => word.0 |= 1 << (code % 32),
                    None => _ = sparse.insert(code, 0),
                }
            }
        }
        let mut sorted = Buffer::collect(sparse.keys().copied())?;
        sort_by_key(&mut sorted, |&code| code, watch)?;
        sparse.extend(sorted.iter().copied().zip(0..));
        for (word, (present, before)) in
            (0..).zip(bitmap.iter_mut()).filter(|(_, word)| word.0 != 0)
        {
            *before = sorted.len() as u32;
            sorted.extend(
                (0..32)
                    .filter(|bit| *present >> bit & 1 == 1)
                    .map(|bit| word * 32 + bit),
            )?;
        }
        Ok(Self {
            sorted,
            bitmap,
            sparse,
            _sparse_claim: sparse_claim,
        })
    }

    #[inline]
    fn rank(&self, code: u32) -> u32 {
        match self.bitmap.get(code as usize / 32) {
            Some(&(present, before)) => before + (present & ((1 << (code % 32)) - 1)).count_ones(),
            None => self.sparse[&code],
        }
    }
}
