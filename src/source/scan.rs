//! The one pass over a source's rows.

use rusqlite::types::ValueRef;
use walkvec_engine::graph::MAX_EDGES;
use walkvec_format::{Key, KeyType, Keys};

use super::collector::KeyCollector;
use super::columns::Meaning;
use super::mistakes::{self, Headers};
use super::{Source, in_source};
use crate::error::{Result, bail, error, quoted};
use crate::sqlite::Query;
use crate::value::{describe, key_of, prefixed};

/// Rows between two looks at the time and the memory.
const STRIDE: usize = 1024;
const MAX_KEY_BYTES: usize = 1 << 16;

/// A column of keys.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub meaning: &'a Meaning,
    pub column: usize,
    /// Fields of one space share their keys, as an edge's two ends do.
    pub space: usize,
    pub prefix: &'a str,
}

impl<'a> Field<'a> {
    pub fn new(meaning: &'a Meaning, column: usize, space: usize) -> Self {
        Self { meaning, column, space, prefix: "" }
    }
}

/// The keys of a space, and for each usable row, the key of each of the space's fields.
pub struct Space {
    pub keys: Keys,
    pub rows: Vec<u32>,
}

pub struct Scanned {
    pub spaces: Vec<Space>,
    /// The type of each field's own values, before any prefix.
    pub field_types: Vec<KeyType>,
    pub usable: usize,
    /// Rows with a key that is NULL or empty.
    pub skipped: u64,
    /// For each row that was not used, how many usable ones came before it.
    unused: Vec<u32>,
}

impl Scanned {
    /// The number, from 1, that a usable row has in the source.
    pub fn row_number(&self, usable: usize) -> usize {
        usable + 1 + self.unused.partition_point(|&before| before as usize <= usable)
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
fn is_blank(value: ValueRef) -> bool {
    match value {
        ValueRef::Null | ValueRef::Blob([]) => true,
        ValueRef::Text(text) => text.trim_ascii_start().is_empty(),
        _ => false,
    }
}

impl Source<'_> {
    /// Reads the keys of `fields`. `rest` reads the other columns of each row that has all its keys,
    /// and says whether to use the row; it and the later steps keep `row_bytes` for each row.
    pub fn scan<const FIELDS: usize>(
        mut self,
        fields: &[Field; FIELDS],
        row_bytes: impl Fn() -> u64,
        mut rest: impl FnMut(&Query) -> Result<bool>,
    ) -> Result<Scanned> {
        let (job, text) = (self.job, self.text);
        let spaces = fields.iter().map(|field| field.space + 1).max().unwrap_or(0);
        let mut collectors: Vec<KeyCollector> = (0..spaces).map(|_| KeyCollector::default()).collect();
        let (mut by_field, mut by_space) = ([Seen::default(); FIELDS], [Seen::default(); FIELDS]);
        let mut scanned =
            Scanned { spaces: Vec::new(), field_types: Vec::new(), usable: 0, skipped: 0, unused: Vec::new() };
        let mut headers = Headers::new(fields, &self.names);
        let mut buffer = Vec::new();

        let read_rows = || {
            let mut row = 0;
            while self.query.step()? {
                row += 1;
                if row % STRIDE == 0 {
                    job.check()?;
                    collectors.iter_mut().try_for_each(|collector| collector.number_ahead(job))?;
                    // Growing a list can briefly take twice its size.
                    let keys: usize = collectors.iter().map(KeyCollector::bytes).sum();
                    job.need(
                        2 * (keys + 4 * scanned.unused.len()) as u64 + row as u64 * row_bytes(),
                        &format!("going on from row {row}"),
                    )?;
                    if row >= MAX_EDGES {
                        bail!("it has more than {MAX_EDGES} rows, which is the limit");
                    }
                }
                let mut values = [ValueRef::Null; FIELDS];
                fields.iter().zip(&mut values).for_each(|(field, value)| *value = self.query.value(field.column));
                let values = &values;
                let is_complete = !values.iter().any(|&value| is_blank(value));
                scanned.skipped += u64::from(!is_complete);
                let in_row = |cause| match headers.is_header(values) {
                    true => mistakes::header_as_row(row, values.iter().map(|&value| describe(value))),
                    false => error!("row {row}: {cause}"),
                };
                if !is_complete || !rest(&self.query).map_err(in_row)? {
                    scanned.unused.push(scanned.usable as u32);
                    continue;
                }
                for ((field, &value), seen) in fields.iter().zip(values).zip(&mut by_field) {
                    seen.add(value);
                    by_space[field.space].add(value);
                    let name = &self.names[field.column];
                    add_key(&mut collectors[field.space], by_space[field.space], value, field.prefix, &mut buffer)
                        .map_err(|problem| {
                            error!("row {row}: the column {} holds {}, {problem}", quoted(name), describe(value))
                        })?;
                }
                headers.observe(scanned.usable, values);
                scanned.usable += 1;
            }
            Ok(())
        };
        job.read(read_rows).map_err(|cause| in_source(text, cause))?;

        for field in fields.iter().filter(|field| !field.prefix.is_empty()) {
            by_space[field.space].0 |= Seen::TEXT;
        }
        scanned.field_types = by_field.iter().map(|seen| seen.key_type()).collect();
        let (names, doubtful_header) = (&self.names, self.doubtful_header);
        let codes: Vec<_> = collectors.into_iter().map(KeyCollector::finish).collect();
        job.run(|watch| {
            for (codes, seen) in codes.into_iter().zip(by_space) {
                let (keys, rows) = codes.sort(seen.key_type(), watch)?;
                scanned.spaces.push(Space { keys, rows });
            }
            headers
                .check(&scanned)
                .and_then(|()| mistakes::check_keys(fields, &scanned))
                .map_err(|cause| in_source(text, cause))?;
            if doubtful_header {
                mistakes::check_header_is_no_row(fields, names, &scanned).map_err(|cause| in_source(text, cause))?;
            }
            Ok(scanned)
        })
    }
}

/// Adds a value that is not blank, or says what is wrong with it.
#[inline(always)]
fn add_key(
    collector: &mut KeyCollector,
    seen: Seen,
    value: ValueRef,
    prefix: &str,
    buffer: &mut Vec<u8>,
) -> std::result::Result<(), &'static str> {
    let key =
        key_of(value).ok_or("which is not a whole number, so it cannot be a key; round it, or cast it to TEXT")?;
    match key {
        _ if seen.mixes_blobs() => Err("and the keys mix BLOBs with other types; cast them all to one type"),
        Key::Blob(_) if !prefix.is_empty() => Err("which cannot take a prefix; use hex() on the column"),
        Key::Text(bytes) | Key::Blob(bytes) if bytes.len() > MAX_KEY_BYTES => {
            Err("which is longer than a key's limit of 65536 bytes")
        }
        Key::Text(text) if !text.is_ascii() && str::from_utf8(text).is_err() => {
            Err("which is not UTF-8; convert the file to UTF-8 and import it again")
        }
        _ => {
            collector.push(prefixed(prefix, key, buffer));
            Ok(())
        }
    }
}

/// Refuses a source that gave nothing to work with.
pub fn require_rows(text: &str, scanned: &Scanned) -> Result<()> {
    let reason = match (scanned.usable, scanned.unused.len()) {
        (1.., _) => return Ok(()),
        (0, 0) => "it is empty".to_owned(),
        (0, rows) => format!(
            "of its {rows} rows, {} have a NULL or empty key and {} have a zero weight or no vector",
            scanned.skipped,
            rows as u64 - scanned.skipped
        ),
    };
    Err(in_source(text, error!("there is no usable row: {reason}")))
}
