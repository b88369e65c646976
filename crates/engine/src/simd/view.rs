//! Rows as the kernels take them.

/// The floats in a cache line, and in the widest SIMD vector.
pub const BLOCK: usize = 16;

/// Whether `count` rows of `width`, which start `step` apart, lie within `len`. Unchecked indexing
/// rests on this, so its arithmetic must not wrap.
#[inline(always)]
pub fn rows_fit(count: usize, step: usize, width: usize, len: usize) -> bool {
    let end = |last: usize| last.checked_mul(step)?.checked_add(width);
    count == 0 || end(count - 1).is_some_and(|end| end <= len)
}

/// Evenly spaced rows of a matrix, as the kernels take them.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    rows: usize,
    width: usize,
    step: usize,
}

impl<'a> View<'a> {
    #[inline(always)]
    pub fn new(values: &'a [f32], rows: usize, width: usize, step: usize) -> Self {
        assert!(width.is_multiple_of(BLOCK) && rows_fit(rows, step, width, values.len()));
        Self {
            values,
            rows,
            width,
            step,
        }
    }

    /// One padded row.
    #[inline(always)]
    pub fn single(row: &'a [f32]) -> Self {
        Self::new(row, 1, row.len(), row.len())
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The same rows, cut to whole blocks of their columns.
    pub fn within(self, columns: std::ops::Range<usize>) -> Self {
        assert!(columns.end <= self.width);
        Self::new(
            &self.values[columns.start..],
            self.rows,
            columns.len(),
            self.step,
        )
    }

    /// Row `row`, or the last row where `row` is past it: a kernel's partial tile repeats that one.
    #[inline(always)]
    pub fn row_or_last(&self, row: usize) -> &'a [f32] {
        assert!(self.rows > 0);
        let start = row.min(self.rows - 1) * self.step;
        // SAFETY: `new` checked that the last row ends inside `values`.
        unsafe { self.values.get_unchecked(start..start + self.width) }
    }

    /// `N` floats from `offset` in each row, in order.
    #[inline(always)]
    pub fn columns<const N: usize>(&self, offset: usize) -> impl Iterator<Item = &'a [f32]> {
        assert!(offset.checked_add(N).is_some_and(|end| end <= self.width));
        let Self { values, step, .. } = *self;
        // SAFETY: `new` checked that every row lies inside `values`, and the range is within a row.
        (0..self.rows).map(move |row| unsafe {
            values.get_unchecked(row * step + offset..row * step + offset + N)
        })
    }
}
