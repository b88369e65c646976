//! The one pass over a source's rows.

use rusqlite::types::ValueRef;
use walkvec_engine::graph::MAX_EDGES;
use walkvec_format::{Key, KeyType};

use super::collector::KeyCollector;
use super::columns::{Columns, find_columns};
use super::meaning::Meaning;
use super::reading::ColumnChoices;
use super::rules::{self, HeaderWords, Survey};
use super::scanned::{Field, Scanned};
use super::table::{NamedTable, find_table, select_from_query};
use crate::error::{Error, Result, bail, error, quoted};
use crate::runtime::Job;

use crate::sqlite::value::{describe, has_lost_digits, key_of, prefixed};
use crate::sqlite::{Origin, Query};

/// Rows between two looks at the time and the memory.
const STRIDE: usize = 1024;
const MAX_KEY_BYTES: usize = 1 << 16;

/// A source whose query is ready to run.
pub struct Source<'a> {
    job: &'a Job<'a>,
    text: &'a str,
    query: Query<'a>,
    table: Option<NamedTable>,
    pub names: Vec<String>,
    by_position: bool,
    /// Whether to refuse what looks like a bad import.
    strict: bool,
}

/// Says which source a message is about.
pub fn in_source(text: &str, cause: Error) -> Error {
    match cause {
        Error::Message(message) => error!("in the source {}: {message}", quoted(text)),
        other => other,
    }
}

/// The types that a field has held so far, a bit for each.
#[derive(Clone, Copy, Default)]
struct Seen(u8);

impl Seen {
    const NUMBER: u8 = 1;
    const TEXT: u8 = 2;
    const BLOB: u8 = 4;

    fn key_type(self) -> KeyType {
        match self.0 {
            Self::BLOB.. => KeyType::Blob,
            Self::TEXT.. => KeyType::Text,
            _ => KeyType::Integer,
        }
    }

    fn mixes_blobs(self) -> bool {
        self.0 > Self::BLOB
    }

    #[inline]
    fn add(&mut self, value: ValueRef) {
        self.0 |= match value {
            ValueRef::Text(_) => Self::TEXT,
            ValueRef::Blob(_) => Self::BLOB,
            _ => Self::NUMBER,
        };
    }
}

#[inline]
pub fn is_blank(value: ValueRef) -> bool {
    match value {
        ValueRef::Null | ValueRef::Blob([]) => true,
        ValueRef::Text(text) => text.trim_ascii_start().is_empty(),
        _ => false,
    }
}

impl<'a> Source<'a> {
    pub fn open<const R: usize, const O: usize>(
        job: &'a Job,
        text: &'a str,
        required: [&Meaning; R],
        optional: [&Meaning; O],
        choices: &ColumnChoices,
    ) -> Result<(Self, Columns<R, O>)> {
        let host = job.host;
        let table = find_table(host, text)?;
        let sql = table
            .as_ref()
            .map_or_else(|| select_from_query(text), |table| Ok(table.select()))?;
        let query = Query::prepare(host, &sql).map_err(|cause| in_source(text, cause))?;
        let names = query.column_names();
        let columns = find_columns(&names, required, optional, choices)
            .map_err(|cause| in_source(text, cause))?;
        let strict = choices.strict;
        Ok((
            Self {
                job,
                text,
                query,
                table,
                names,
                by_position: columns.by_position,
                strict,
            },
            columns,
        ))
    }

    /// The table's column that one of the source's repeats, as far as that is known.
    pub fn origin(&self, column: usize) -> Option<Origin> {
        let own = |table: &NamedTable| Origin {
            schema: table.schema.clone(),
            table: table.name.clone(),
            column: self.names[column].clone(),
        };
        self.query
            .origin(column)
            .or_else(|| self.table.as_ref().map(own))
    }

    /// Reads the keys of `fields`. `rest` reads the other columns of each row that has all its keys,
    /// and says whether to use the row.
    pub fn scan<const FIELDS: usize>(
        mut self,
        fields: &[Field; FIELDS],

        mut rest: impl FnMut(&Query) -> Result<bool>,
    ) -> Result<Scanned> {
        let Self {
            job, text, strict, ..
        } = self;
        let header_words = &HeaderWords::new(fields, &self.names);
        let mut pass = Pass::new(fields, &self.names, header_words, strict);
        let read_rows = || {
            while self.query.step()? {
                pass.take_row(&self.query, &mut rest)?;
                if pass.rows.is_multiple_of(STRIDE) {
                    pass.catch_up(job)?;
                }
            }
            Ok(())
        };
        job.read(read_rows)
            .map_err(|cause| in_source(text, cause))?;
        let scanned = pass.finish(job)?;

        let names = &self.names;
        // A table whose columns were taken by position may lack a header, and so have lost a row to one.
        let doubts_header = self.table.is_some() && self.by_position;
        let check = |_: &_| {
            rules::check(
                &Survey::new(fields, names, &scanned),
                header_words,
                doubts_header,
                strict,
            )
        };
        job.run(check).map_err(|cause| in_source(text, cause))?;
        Ok(scanned)
    }
}

/// A scan under way.
struct Pass<'a, const FIELDS: usize> {
    fields: &'a [Field<'a>; FIELDS],
    names: &'a [String],
    header_words: &'a HeaderWords<'a>,
    strict: bool,
    rows: usize,
    /// One for each space.
    collectors: Vec<KeyCollector>,
    by_field: [Seen; FIELDS],
    by_space: [Seen; FIELDS],
    buffer: Vec<u8>,
    scanned: Scanned,
}

impl<'a, const FIELDS: usize> Pass<'a, FIELDS> {
    fn new(
        fields: &'a [Field; FIELDS],
        names: &'a [String],
        header_words: &'a HeaderWords,
        strict: bool,
    ) -> Self {
        let spaces = fields
            .iter()
            .map(|field| field.space + 1)
            .max()
            .unwrap_or(0);
        Self {
            fields,
            names,
            header_words,
            strict,
            rows: 0,
            collectors: (0..spaces).map(|_| KeyCollector::default()).collect(),
            by_field: [Seen::default(); FIELDS],
            by_space: [Seen::default(); FIELDS],
            buffer: Vec::new(),
            scanned: Scanned::default(),
        }
    }

    #[inline(always)]
    fn take_row(&mut self, query: &Query, rest: impl FnOnce(&Query) -> Result<bool>) -> Result<()> {
        self.rows += 1;
        let mut values = [ValueRef::Null; FIELDS];
        for (value, field) in values.iter_mut().zip(self.fields) {
            *value = query.value(field.column);
        }
        if values.iter().any(|&value| is_blank(value)) {
            self.skip_incomplete(&values)?;
        } else if rest(query).map_err(|cause| self.in_row(&values, cause))? {
            for (at, &value) in values.iter().enumerate() {
                self.add_key(at, value)
                    .map_err(|problem| self.in_column(at, value, problem))?;
            }
            self.scanned.usable += 1;
        } else {
            self.scanned.unused.push(self.scanned.usable as u32)?;
        }
        Ok(())
    }

    #[cold]
    fn skip_incomplete(&mut self, values: &[ValueRef]) -> Result<()> {
        let mut present = values.iter().filter(|&&value| !is_blank(value));
        match present.next() {
            None => self.scanned.blank += 1,
            Some(first) => {
                self.scanned.incomplete += 1;
                if self.is_header_word(first) && present.all(|value| self.is_header_word(value)) {
                    self.scanned
                        .skipped_names
                        .entry(first.as_str().unwrap_or_default().to_owned())
                        .or_insert(self.rows);
                }
            }
        }
        Ok(self.scanned.unused.push(self.scanned.usable as u32)?)
    }

    fn is_header_word(&self, value: &ValueRef) -> bool {
        value
            .as_str()
            .is_ok_and(|text| self.header_words.contains(text))
    }

    #[cold]
    fn in_row(&self, values: &[ValueRef], cause: Error) -> Error {
        if values.iter().all(|value| self.is_header_word(value)) {
            return rules::stray_row(self.rows, values.iter().map(|&value| describe(value)));
        }
        if cause.is_lack_of_memory() {
            cause
        } else {
            error!("row {}: {cause}", self.rows)
        }
    }

    #[cold]
    fn in_column(&self, at: usize, value: ValueRef, problem: &str) -> Error {
        let name = quoted(&self.names[self.fields[at].column]);
        error!(
            "row {}: the column {name} holds {}, {problem}",
            self.rows,
            describe(value)
        )
    }

    /// Adds a value that is not blank, or says what is wrong with it.
    #[inline(always)]
    fn add_key(&mut self, at: usize, value: ValueRef) -> std::result::Result<(), &'static str> {
        let Field { space, prefix, .. } = self.fields[at];
        self.by_field[at].add(value);
        self.by_space[space].add(value);
        if has_lost_digits(value) && self.strict {
            return Err(
                "a REAL above 2^53, which has lost its last digits; store the ids as INTEGER or TEXT \
                        (in pandas, with the dtype Int64), or give `strict: false`",
            );
        }
        let key = key_of(value).ok_or(
            "which is not a whole number, so it cannot be a key; round it, or cast it to TEXT",
        )?;
        match key {
            _ if self.by_space[space].mixes_blobs() => {
                Err("and the keys mix BLOBs with other types; cast them all to one type")
            }
            Key::Blob(_) if !prefix.is_empty() => {
                Err("which cannot take a prefix; use hex() on the column")
            }
            Key::Text(bytes) | Key::Blob(bytes) if bytes.len() > MAX_KEY_BYTES => {
                Err("which is longer than a key's limit of 65536 bytes")
            }
            Key::Text(text) if !text.is_ascii() && str::from_utf8(text).is_err() => {
                Err("which is not UTF-8; convert the file to UTF-8 and import it again")
            }
            _ => {
                self.collectors[space].push(prefixed(prefix, key, &mut self.buffer));
                Ok(())
            }
        }
    }

    /// What is done between rows, now and then.
    fn catch_up(&mut self, job: &Job) -> Result<()> {
        job.check()?;
        self.collectors
            .iter_mut()
            .try_for_each(|collector| collector.catch_up(job, STRIDE * FIELDS))?;
        if self.rows >= MAX_EDGES {
            bail!("it has more than {MAX_EDGES} rows, which is the limit");
        }
        Ok(())
    }

    /// Sorts each space's keys.
    fn finish(self, job: &Job) -> Result<Scanned> {
        let Self {
            fields,
            collectors,
            by_field,
            mut by_space,
            mut scanned,
            ..
        } = self;
        for field in fields.iter().filter(|field| !field.prefix.is_empty()) {
            by_space[field.space].0 |= Seen::TEXT;
        }
        scanned.field_types = by_field.iter().map(|seen| seen.key_type()).collect();
        let codes: Vec<_> =
            job.here(|| collectors.into_iter().map(KeyCollector::finish).collect())?;
        job.run(|watch| {
            for (codes, seen) in codes.into_iter().zip(by_space) {
                scanned.spaces.push(codes.sort(seen.key_type(), watch)?);
            }
            Ok(scanned)
        })
    }
}

/// Refuses a source that gave nothing to work with.
pub fn require_rows(text: &str, scanned: &Scanned) -> Result<()> {
    let without_key = scanned.incomplete + scanned.blank;
    let reason = match (scanned.usable, scanned.skipped()) {
        (1.., _) => return Ok(()),
        (0, 0) => "it is empty".to_owned(),
        (0, rows) => format!(
            "of its {rows} rows, {without_key} have a NULL or empty key and {} have a zero weight or no vector",
            rows - without_key
        ),
    };
    Err(in_source(text, error!("there is no usable row: {reason}")))
}
