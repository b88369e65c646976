//! The patterns of one length, numbered in dictionary order.

/// There are 4,213,597 patterns of this length, and each thread keeps a tally of them all.
pub const MAX_LENGTH: usize = 12;

#[derive(Clone)]
pub struct Patterns {
    length: usize,
    /// `endings[step][used]`: the ways to finish a pattern after `step`, with `used` states so far.
    endings: [[u32; 16]; MAX_LENGTH],
}

impl Patterns {
    pub fn new(length: usize) -> Self {
        assert!((1..=MAX_LENGTH).contains(&length));
        let mut endings = [[1; 16]; MAX_LENGTH];
        for step in (0..length - 1).rev() {
            for used in 1..=step + 1 {
                endings[step][used] =
                    used as u32 * endings[step + 1][used] + endings[step + 1][used + 1];
            }
        }
        Self { length, endings }
    }

    #[inline(always)]
    pub fn length(&self) -> usize {
        self.length
    }

    /// The Bell number of the length.
    pub fn count(&self) -> usize {
        self.endings[0][1] as usize
    }

    /// What a pattern's number gains from having `state`, counted from 0, at `step`.
    #[inline(always)]
    pub(super) fn offset(&self, step: usize, used: u32, state: u32) -> u32 {
        state * self.endings[step][used as usize % 16]
    }

    /// Pattern `number`, as in `1-2-3-2`.
    pub fn text(&self, mut number: u32) -> String {
        let mut text = String::from("1");
        let mut used = 1;
        for step in 1..self.length {
            let state = (number / self.offset(step, used, 1)).min(used);
            number -= self.offset(step, used, state);
            used = used.max(state + 1);
            text += &format!("-{}", state + 1);
        }
        text
    }
}
