//! Matrix Market's coordinate format: a banner, a line of sizes, and an entry on each line.
//!
//! Rows and columns keep the file's numbers, from 1, and a symmetric matrix gives each edge once.

use rusqlite::types::Value;

use super::input::Input;
use super::records::{Record, Records, Separator};
use super::table::{NewTable, Type};
use crate::Result;

pub fn read(input: &Input, table: &mut NewTable) -> Result<()> {
    let has_values = read_banner(input)?;
    let mut records = Records::new(input.open()?, Separator::Blanks).without_comments();
    let sizes = records.next()?.ok_or("it has no line of sizes")?;
    sizes.expect_cells(3)?;
    let bounds: [i64; 2] = [sizes.parse(0, "a count")?, sizes.parse(1, "a count")?];
    let promised: usize = sizes.parse(2, "a count")?;
    let sizes_line = sizes.line;

    // The two sides of a matrix that is not square are two kinds of thing, and their names should say so.
    let [src, dst] = if bounds[0] == bounds[1] {
        ["src", "dst"]
    } else {
        ["row", "col"]
    };
    let columns = [
        (src, Type::Integer),
        (dst, Type::Integer),
        ("weight", Type::Real),
    ];
    let columns = &columns[..2 + usize::from(has_values)];
    table.create(columns)?;
    let mut entries = 0;
    while let Some(entry) = records.next()? {
        entry.expect_cells(columns.len())?;
        let ends = [index(&entry, 0, bounds[0])?, index(&entry, 1, bounds[1])?];
        let weight = has_values
            .then(|| entry.parse(2, "a number").map(Value::Real))
            .transpose()?;
        table.insert(ends.into_iter().chain(weight))?;
        entries += 1;
    }
    if entries != promised {
        return Err(format!(
            "line {sizes_line}: it promises {promised} entries, and the file has {entries}"
        )
        .into());
    }
    Ok(())
}

/// Whether the entries have values.
fn read_banner(input: &Input) -> Result<bool> {
    let mut records = Records::new(input.open()?, Separator::Blanks);
    let banner = records.next()?.ok_or("it is empty")?;
    let words: Vec<String> = banner
        .cells
        .iter()
        .map(|word| word.trim_start_matches('%').to_lowercase())
        .collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["matrixmarket", "matrix", "coordinate", field @ ("pattern" | "real" | "integer"), "general" | "symmetric"] => {
            Ok(field != "pattern")
        }
        _ => Err(banner.error(
            "the banner must be `%%MatrixMarket matrix coordinate`, then pattern, real or integer, then general or symmetric",
        )),
    }
}

fn index(entry: &Record, cell: usize, bound: i64) -> Result<Value> {
    let index = entry.parse(cell, "an index")?;
    if !(1..=bound).contains(&index) {
        return Err(entry.error(format_args!("the index {index} is not from 1 to {bound}")));
    }
    Ok(Value::Integer(index))
}
