//! Reading a source of features. Its three forms are one: a key, and columns of several kinds.

use walkvec_engine::Watch;
use walkvec_engine::linear::Sparse;
use walkvec_engine::memory::Buffer;
use walkvec_format::Keys;

use super::cells::{Marks, Mixed, ReadMarks, number_of};
use super::encode::Encoder;
use crate::error::{Error, Result, bail, error, quoted};
use crate::runtime::Job;
use crate::source::meaning::{EMBEDDING, FEATURE, FEATURED_NODE, VALUE, same_name};
use crate::source::reading::ColumnChoices;
use crate::source::rules::with_way_through;
use crate::source::scan::{Source, in_source, is_blank, require_rows};
use crate::source::scanned::{Field, Scanned};
use crate::source::vectors::VectorRows;
use crate::sqlite::Query;
use crate::sqlite::value::describe;

/// A column that is being read.
enum Reader {
    /// The name of a feature, and perhaps the column with its value.
    Named(Marks, Option<usize>),
    Words(Marks),
    /// With the row of each.
    Vectors(VectorRows, Buffer<u32>),
    Mixed(Mixed),
}

enum Column {
    Marks(ReadMarks),
    Numbers(Buffer<(u32, f64)>),
    Vectors(VectorRows, Buffer<u32>),
}

pub struct FeatureTable {
    scanned: Scanned,
    /// With their names.
    columns: Vec<(String, Column)>,
}

impl FeatureTable {
    pub fn read(
        job: &Job,
        text: &str,
        choices: &ColumnChoices,
        with_words: &[String],
    ) -> Result<Self> {
        let (source, found) = Source::open(
            job,
            text,
            [&FEATURED_NODE],
            [&FEATURE, &VALUE, &EMBEDDING],
            choices,
        )?;
        let names = source.names.clone();
        let [node] = found.required;
        let mut readers = readers(&names, node, found.optional, with_words)
            .map_err(|cause| in_source(text, cause))?;

        let mut row = 0;
        let scanned = source.scan(&[Field::new(&FEATURED_NODE, node, 0)], |query: &Query| {
            for (column, reader) in &mut readers {
                reader
                    .add(job, row, query, *column)
                    .map_err(|cause| in_column(&names[*column], cause))?;
            }
            row += 1;
            Ok(true)
        })?;
        require_rows(text, &scanned)?;

        let finish = |(column, reader): (usize, Reader)| {
            let name = &names[column];
            let column = reader
                .finish(job, &scanned, choices.strict)
                .map_err(|cause| in_column(name, cause))?;
            Ok((name.clone(), column))
        };
        let columns = job.here(|| readers.into_iter().map(finish).collect());
        Ok(Self {
            columns: columns.map_err(|cause| in_source(text, cause))?,
            scanned,
        })
    }

    pub fn keys(&self) -> &Keys {
        &self.scanned.spaces[0].keys
    }

    /// `nodes` has the row of the result for each of [`Self::keys`].
    pub fn encode(self, nodes: &[u32], rows: usize, watch: &Watch) -> Result<Sparse> {
        let mut encoder = Encoder::new(&self.scanned, nodes, rows, watch);
        for (name, column) in self.columns {
            let added = match column {
                Column::Marks(marks) => encoder.add_marks(marks.numbered(watch)?),
                Column::Numbers(numbers) => encoder.add_numbers(&numbers),
                Column::Vectors(vectors, rows) => encoder.add_vectors(&vectors, &rows),
            };
            added.map_err(|cause| in_column(&name, cause))?;
        }
        encoder.finish()
    }
}

fn in_column(name: &str, cause: Error) -> Error {
    match cause {
        Error::Message(message) => error!("in the column {}: {message}", quoted(name)),
        other => other,
    }
}

/// A reader for each column that holds features, with its position.
fn readers(
    names: &[String],
    node: usize,
    [feature, value, embedding]: [Option<usize>; 3],
    with_words: &[String],
) -> Result<Vec<(usize, Reader)>> {
    let value = value.filter(|_| feature.is_some());
    let columns = (0..names.len()).filter(|&column| column != node && Some(column) != value);
    let is_column = |name: &str| {
        columns
            .clone()
            .any(|column| same_name(&names[column], name))
    };
    if let Some(unknown) = with_words.iter().find(|name| !is_column(name)) {
        let known: Vec<_> = columns.map(|column| quoted(&names[column])).collect();
        bail!(
            "the option `text` names the column {}, but the features are {}",
            quoted(unknown),
            known.join(", ")
        );
    }
    if names.len() == 1 {
        bail!("it has no column of features beside its key");
    }
    let reader = |column: usize| match Some(column) {
        _ if with_words
            .iter()
            .any(|name| same_name(name, &names[column])) =>
        {
            Reader::Words(Marks::default())
        }
        own if own == feature => Reader::Named(Marks::default(), value),
        own if own == embedding => Reader::Vectors(VectorRows::default(), Buffer::default()),
        _ => Reader::Mixed(Mixed::default()),
    };
    Ok(columns.map(|column| (column, reader(column))).collect())
}

impl Reader {
    fn add(&mut self, job: &Job, row: u32, query: &Query, column: usize) -> Result<()> {
        let cell = query.value(column);
        if is_blank(cell) {
            return Ok(());
        }
        match self {
            Self::Named(marks, None) => marks.add_value(job, row, cell, 1.0),
            Self::Named(marks, Some(column)) => {
                let value = query.value(*column);
                match number_of(value)? {
                    Some(amount) => marks.add_value(job, row, cell, amount),
                    None if is_blank(value) => Ok(()),
                    None => bail!(
                        "the value {} is not a number; make it NULL, or join it to the feature's name if it is a category",
                        describe(value)
                    ),
                }
            }
            Self::Words(marks) => marks.add_words(job, row, cell),
            Self::Vectors(vectors, rows) => vectors.add(cell).and_then(|_| Ok(rows.push(row)?)),
            Self::Mixed(mixed) => mixed.add(job, row, cell),
        }
    }

    fn finish(self, job: &Job, scanned: &Scanned, strict: bool) -> Result<Column> {
        match self {
            Self::Named(marks, _) | Self::Words(marks) => marks.finish().map(Column::Marks),
            Self::Vectors(vectors, rows) => vectors
                .check_are_floats(strict)
                .map(|()| Column::Vectors(vectors, rows)),
            Self::Mixed(mixed) if !mixed.has_words() => Ok(Column::Numbers(mixed.numbers)),
            Self::Mixed(mixed) => match mixed.stray_word().filter(|_| strict) {
                Some((row, word)) => Err(with_way_through(error!(
                    "row {} holds {word} among numbers; make it NULL, or write it with a decimal point and no other sign",
                    scanned.row_number(*row as usize)
                ))),
                None => mixed.into_categories(job)?.finish().map(Column::Marks),
            },
        }
    }
}
