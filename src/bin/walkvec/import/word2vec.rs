//! word2vec's files: a line with the count and the length, then each word and its vector, as text or as floats.

use std::io::{BufRead, Read};

use super::input::Input;
use super::records::{Records, Separator, at_line};
use super::table::{NewTable, Type, vector};
use crate::Result;

const COLUMNS: [(&str, Type); 2] = [("key", Type::Text), ("embedding", Type::Blob)];

struct Sizes {
    count: usize,
    dim: usize,
}

impl Sizes {
    fn of(cells: &[&str]) -> Option<Self> {
        let [count, dim] = cells else { return None };
        Some(Self {
            count: count.parse().ok()?,
            dim: dim.parse().ok().filter(|&dim| dim > 0)?,
        })
    }
}

/// GloVe's files, which lack the first line, are read too.
pub fn read_text(input: &Input, table: &mut NewTable) -> Result<()> {
    table.create(&COLUMNS)?;
    let mut records = Records::new(input.open()?, Separator::Blanks);
    let mut promised = None;
    let mut cells = None;
    let mut words = 0;
    while let Some(record) = records.next()? {
        if let Some(sizes) = Sizes::of(&record.cells).filter(|_| cells.is_none()) {
            promised = Some(sizes.count);
            cells = Some(sizes.dim.saturating_add(1));
            continue;
        }
        record.expect_cells(*cells.get_or_insert(record.cells.len().max(2)))?;
        let values: Vec<f32> = (1..record.cells.len())
            .map(|cell| record.parse(cell, "a number"))
            .collect::<Result<_>>()?;
        table.insert([record.cells[0].to_owned().into(), vector(&values)])?;
        words += 1;
    }
    match promised {
        Some(promised) if promised != words => Err(at_line(
            1,
            format_args!("it promises {promised} words, and the file has {words}"),
        )),
        _ => Ok(()),
    }
}

pub fn read_binary(input: &Input, table: &mut NewTable) -> Result<()> {
    table.create(&COLUMNS)?;
    let mut file = input.open()?;
    let mut first = String::new();
    file.read_line(&mut first)
        .map_err(|cause| at_line(1, cause))?;
    let sizes = Sizes::of(&first.split_whitespace().collect::<Vec<_>>());
    let Sizes { count, dim } = sizes.ok_or_else(|| {
        at_line(
            1,
            "it must hold the number of words and their vectors' length",
        )
    })?;
    let bytes = dim.saturating_mul(size_of::<f32>());
    for number in 1..=count {
        let mut word = Vec::new();
        let mut floats = Vec::new();
        file.read_until(b' ', &mut word)?;
        if file.by_ref().take(bytes as u64).read_to_end(&mut floats)? < bytes {
            return Err(format!("word {number} of {count}: the file ends").into());
        }
        let word = str::from_utf8(word.trim_ascii())
            .map_err(|_| format!("word {number}: it is not UTF-8"))?;
        table.insert([word.to_owned().into(), floats.into()])?;
    }
    Ok(())
}
