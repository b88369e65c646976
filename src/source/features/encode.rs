//! From cells to one sparse matrix, in which each column of the source counts about equally,
//! whatever its unit. Nothing depends on the order of the source's rows.

use walkvec_engine::Watch;
use walkvec_engine::linear::Sparse;
use walkvec_engine::memory::Buffer;
use walkvec_engine::runtime::sort::{sort_by_key, sortable};
use walkvec_engine::simd::math::ln;

use crate::error::{Result, bail, quoted};
use crate::source::scanned::Scanned;
use crate::source::vectors::VectorRows;

pub struct Encoder<'a> {
    scanned: &'a Scanned,
    /// The node of each of the source's keys.
    nodes: &'a [u32],
    node_count: usize,
    watch: &'a Watch,
    /// `(node, column, value)`.
    entries: Buffer<(u32, u32, f32)>,
    columns: usize,
}

impl<'a> Encoder<'a> {
    pub fn new(
        scanned: &'a Scanned,
        nodes: &'a [u32],
        node_count: usize,
        watch: &'a Watch,
    ) -> Self {
        Self {
            scanned,
            nodes,
            node_count,
            watch,
            entries: Buffer::default(),
            columns: 0,
        }
    }

    pub fn finish(self) -> Result<Sparse> {
        let entries = || self.entries.iter().copied();
        Ok(Sparse::new(
            self.node_count,
            self.columns.max(1),
            entries,
            self.watch,
        )?)
    }

    fn node_of(&self, row: u32) -> u32 {
        self.nodes[self.scanned.spaces[0].rows[row as usize] as usize]
    }

    fn next_column(&mut self) -> u32 {
        self.columns += 1;
        self.columns as u32 - 1
    }

    /// One cell for each node, as `(node, cell)` in order. A node may have several rows, if they agree.
    fn one_for_each_node(
        &self,
        rows: impl Iterator<Item = u32>,
        agree: impl Fn(usize, usize) -> bool,
    ) -> Result<Buffer<(u32, usize)>> {
        let rows = Buffer::collect(rows)?;
        let mut cells = Buffer::collect(rows.iter().map(|&row| self.node_of(row)).zip(0..))?;
        sort_by_key(&mut cells, |&cell| cell, self.watch)?;
        for pair in cells.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let [first, second] = [pair[0].1, pair[1].1];
            if !agree(first, second) {
                let space = &self.scanned.spaces[0];
                bail!(
                    "the node {} has different values in rows {} and {}; keep one, or if the column lists \
                     features or their values, name it with the option `feature` or `value`",
                    quoted(
                        &space
                            .keys
                            .get(space.rows[rows[first] as usize] as usize)
                            .to_string()
                    ),
                    self.scanned.row_number(rows[first] as usize),
                    self.scanned.row_number(rows[second] as usize)
                );
            }
        }
        Ok(Buffer::collect(
            cells.chunk_by(|a, b| a.0 == b.0).map(|run| run[0]),
        )?)
    }

    /// `numbers` holds `(row, number)`.
    pub fn add_numbers(&mut self, numbers: &[(u32, f64)]) -> Result<()> {
        let rows = numbers.iter().map(|number| number.0);
        let cells = self.one_for_each_node(rows, |a, b| numbers[a].1 == numbers[b].1)?;
        self.add_ranks(Buffer::collect(
            cells.iter().map(|&(node, cell)| (node, numbers[cell].1)),
        )?)
    }

    /// A number counts by its rank among the nodes' numbers, so that no outlier flattens the rest.
    fn add_ranks(&mut self, mut numbers: Buffer<(u32, f64)>) -> Result<()> {
        sort_by_key(
            &mut numbers,
            |&(node, number)| (sortable(number), node),
            self.watch,
        )?;
        let middle = numbers.len() as f64 / 2.0;
        let mut below = 0.0;
        for ties in numbers.chunk_by_mut(|a, b| a.1 == b.1) {
            let count = ties.len() as f64;
            ties.iter_mut()
                .for_each(|tie| tie.1 = below + count / 2.0 - middle);
            below += count;
        }
        let variance =
            numbers.iter().map(|(_, rank)| rank * rank).sum::<f64>() / numbers.len() as f64;
        if variance > 0.0 {
            let column = self.next_column();
            self.entries.extend(
                numbers
                    .iter()
                    .map(|&(node, rank)| (node, column, (rank / variance.sqrt()) as f32)),
            )?;
        }
        Ok(())
    }

    /// The vectors are centred, and brought to a mean square length of 1.
    pub fn add_vectors(&mut self, vectors: &VectorRows, rows: &[u32]) -> Result<()> {
        let cells = self.one_for_each_node(rows.iter().copied(), |a, b| {
            vectors.vector(a) == vectors.vector(b)
        })?;
        let count = cells.len() as f64;
        let mut mean = vec![0.0; vectors.dim];
        for &(_, cell) in &cells {
            mean.iter_mut()
                .zip(vectors.vector(cell))
                .for_each(|(mean, &value)| *mean += f64::from(value) / count);
        }
        let centred = |cell: usize| {
            vectors
                .vector(cell)
                .iter()
                .zip(&mean)
                .map(|(&value, mean)| f64::from(value) - mean)
        };
        let squares: f64 = cells
            .iter()
            .flat_map(|&(_, cell)| centred(cell))
            .map(|value| value * value)
            .sum();
        let length = (squares / count).sqrt().max(f64::MIN_POSITIVE);
        for &(node, cell) in &cells {
            self.watch.check()?;
            let values = centred(cell).zip(self.columns as u32..);
            self.entries
                .extend(values.map(|(value, column)| (node, column, (value / length) as f32)))?;
        }
        self.columns += vectors.dim;
        Ok(())
    }

    /// `marks` holds `(name, row, amount)`. Rare names count for more (TF-IDF), but one that a single node has says nothing.
    pub fn add_marks(&mut self, mut marks: Buffer<(u32, u32, f64)>) -> Result<()> {
        marks
            .iter_mut()
            .for_each(|mark| mark.1 = self.node_of(mark.1));
        sort_by_key(
            &mut marks,
            |&(name, node, amount)| (name, node, sortable(amount)),
            self.watch,
        )?;
        let mut weighted = Buffer::default();
        for same_name in marks.chunk_by(|a, b| a.0 == b.0) {
            self.watch.check()?;
            // Of a name's repeats at one node, the largest amount stands.
            let largest = same_name
                .chunk_by(|a, b| a.1 == b.1)
                .map(|repeats| repeats[repeats.len() - 1]);
            let amounts = Buffer::collect(largest.map(|(_, node, amount)| (node, amount)))?;
            let is_measure = 2 * amounts.len() > self.nodes.len()
                && amounts.iter().any(|other| other.1 != amounts[0].1);
            if is_measure {
                self.add_ranks(amounts)?;
            } else {
                self.weigh_by_rarity(amounts, &mut weighted)?;
            }
        }
        self.add_at_unit_length(&weighted)
    }

    fn weigh_by_rarity(
        &mut self,
        mut amounts: Buffer<(u32, f64)>,
        out: &mut Buffer<(u32, u32, f32)>,
    ) -> Result<()> {
        amounts.retain(|&(_, amount)| amount.is_normal());
        if amounts.len() < 2 {
            return Ok(());
        }
        let count = amounts.len() as f64;
        let usual: f64 = amounts.iter().map(|(_, amount)| amount.abs() / count).sum();
        let rarity = 1.0 + ln((1.0 + self.nodes.len() as f32) / (1.0 + count as f32));
        let column = self.next_column();
        Ok(out.extend(
            amounts
                .iter()
                .map(|&(node, amount)| (node, column, (amount / usual) as f32 * rarity)),
        )?)
    }

    fn add_at_unit_length(&mut self, entries: &[(u32, u32, f32)]) -> Result<()> {
        let mut squares = Buffer::filled(self.node_count, f32::MIN_POSITIVE)?;
        entries
            .iter()
            .for_each(|&(node, _, value)| squares[node as usize] += value * value);
        let scaled = |&(node, column, value): &(u32, u32, f32)| {
            (node, column, value / squares[node as usize].sqrt())
        };
        Ok(self.entries.extend(entries.iter().map(scaled))?)
    }
}
