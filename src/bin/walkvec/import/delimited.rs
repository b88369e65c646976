//! Delimited text. A first pass finds each column's type, so that integer ids join as integers and `007` stays text.

use rusqlite::types::Value;
use walkvec_format::Key;

use super::input::Input;
use super::records::{Record, Records, Separator};
use super::table::{NewTable, Type};
use crate::Result;

#[derive(Clone, Copy)]
pub enum Header<'a> {
    Present,
    /// With the names to use.
    Absent(&'a [String]),
    /// A first row of words is one, and a first row of numbers is not.
    UnlessNumbers,
}

pub fn read(
    input: &Input,
    separator: Separator,
    header: Header,
    table: &mut NewTable,
) -> Result<()> {
    let open = || Ok::<_, crate::Error>(Records::new(input.open()?, separator).without_comments());
    let (names, has_header) = column_names(&open()?.next()?.ok_or("it has no rows")?, header)?;
    let for_each_row = |visit: &mut dyn FnMut(&[&str]) -> Result<()>| {
        let mut records = open()?;
        if has_header {
            records.next()?;
        }
        while let Some(record) = records.next()? {
            if record.cells.iter().any(|cell| !cell.is_empty()) {
                record
                    .expect_cells(names.len())
                    .map_err(|cause| format!("{cause}; check --separator and --format"))?;
                visit(&record.cells)?;
            }
        }
        Ok::<_, crate::Error>(())
    };

    let mut types = vec![Type::Integer; names.len()];
    for_each_row(&mut |cells| {
        types
            .iter_mut()
            .zip(cells)
            .for_each(|(kind, cell)| *kind = narrowest_type(cell).max(*kind));
        Ok(())
    })?;
    table.create(&names.iter().zip(types.iter().copied()).collect::<Vec<_>>())?;
    for_each_row(&mut |cells| {
        table.insert(
            cells
                .iter()
                .zip(&types)
                .map(|(cell, &kind)| value(cell, kind)),
        )
    })
}

/// The names, and whether the first row gave them.
fn column_names(first: &Record, header: Header) -> Result<(Vec<String>, bool)> {
    if let [only] = first.cells[..]
        && only.contains([',', ';', '\t', '|'])
    {
        return Err(first.error(format_args!("{only:?} is a single cell; give --separator")));
    }
    if first.cells.iter().any(|cell| cell.contains('\r')) {
        return Err(
            first.error("its lines end with a carriage return alone; convert them to line feeds")
        );
    }
    let numbers = first
        .cells
        .iter()
        .filter(|cell| cell.parse().is_ok_and(f64::is_finite))
        .count();
    let has_header = match header {
        Header::Absent(names) => return Ok((names.to_vec(), false)),
        Header::Present => true,
        Header::UnlessNumbers if numbers == 0 || numbers == first.cells.len() => numbers == 0,
        Header::UnlessNumbers => {
            return Err(
                first.error("it holds numbers and words; give --header if it is one, or else name the --columns")
            );
        }
    };
    let name = |(cell, number): (&&str, usize)| {
        if has_header && !cell.is_empty() {
            (*cell).to_owned()
        } else {
            format!("column{number}")
        }
    };
    Ok((first.cells.iter().zip(1..).map(name).collect(), has_header))
}

/// The first type that holds a cell without losing an id's leading zeros or last digits.
fn narrowest_type(cell: &str) -> Type {
    let is_digits = cell
        .trim_start_matches(['-', '+'])
        .bytes()
        .all(|digit| digit.is_ascii_digit());
    match Key::text(cell.as_bytes()) {
        _ if cell.is_empty() => Type::Integer,
        Key::Integer(_) => Type::Integer,
        _ if !is_digits && cell.parse().is_ok_and(f64::is_finite) => Type::Real,
        _ => Type::Text,
    }
}

fn value(cell: &str, kind: Type) -> Value {
    match kind {
        _ if cell.is_empty() => Value::Null,
        Type::Integer => cell
            .parse()
            .map_or_else(|_| cell.to_owned().into(), Value::Integer),
        Type::Real => cell
            .parse()
            .map_or_else(|_| cell.to_owned().into(), Value::Real),
        _ => cell.to_owned().into(),
    }
}
