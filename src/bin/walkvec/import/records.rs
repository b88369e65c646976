//! Lines of text as cells, each record with the number of its line.

use std::fmt::Display;
use std::io::BufRead;
use std::str::FromStr;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};

use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    /// Cells may be quoted.
    Byte(u8),
    /// Any run of spaces and tabs. A quote is a character like any other.
    Blanks,
}

impl Separator {
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "csv" => Some(Self::Byte(b',')),
            "tsv" | "tab" => Some(Self::Byte(b'\t')),
            "txt" | "edges" | "edgelist" => Some(Self::Blanks),
            _ => None,
        }
    }
}

impl FromStr for Separator {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self::Byte(b'\t')),
            b"blanks" | b" " => Ok(Self::Blanks),
            &[byte] => Ok(Self::Byte(byte)),
            _ => Err("it must be one ASCII character, `tab` or `blanks`"),
        }
    }
}

pub struct Record<'a> {
    /// Where it starts, from 1.
    pub line: usize,
    /// Without their outer spaces.
    pub cells: Vec<&'a str>,
}

pub fn at_line(line: usize, cause: impl Display) -> Error {
    format!("line {line}: {cause}").into()
}

impl Record<'_> {
    pub fn error(&self, cause: impl Display) -> Error {
        at_line(self.line, cause)
    }

    /// `what` says what the cell should have been.
    pub fn parse<T: FromStr>(&self, cell: usize, what: &str) -> Result<T> {
        self.cells[cell]
            .parse()
            .map_err(|_| self.error(format_args!("{:?} is not {what}", self.cells[cell])))
    }

    pub fn expect_cells(&self, wanted: usize) -> Result<()> {
        if self.cells.len() == wanted {
            return Ok(());
        }
        Err(self.error(format_args!(
            "it has {} cells where {wanted} are expected",
            self.cells.len()
        )))
    }
}

pub struct Records {
    input: Box<dyn BufRead>,
    separator: Separator,
    has_comments: bool,
    /// It is given one line at a time, so that comments and the lines' numbers are known.
    parser: Reader,
    lines_read: usize,
    records_read: usize,
    line: String,
    /// A record's cells end to end, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Records {
    pub fn new(input: Box<dyn BufRead>, separator: Separator) -> Self {
        let mut builder = ReaderBuilder::new();
        match separator {
            Separator::Byte(byte) => builder.delimiter(byte),
            Separator::Blanks => builder.delimiter(b' ').quoting(false),
        };
        Self {
            input,
            separator,
            has_comments: false,
            parser: builder.terminator(Terminator::Any(b'\n')).build(),
            lines_read: 0,
            records_read: 0,
            line: String::new(),
            bytes: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// Passes over the lines that start with `#` or `%`. Below the first record, the mark must not
    /// touch a word, since `#rust` may be data.
    pub fn without_comments(self) -> Self {
        Self {
            has_comments: true,
            ..self
        }
    }

    fn is_comment(&self) -> bool {
        let Some(rest) = self
            .line
            .strip_prefix(['#', '%'])
            .filter(|_| self.has_comments)
        else {
            return false;
        };
        self.records_read == 0 || !rest.starts_with(char::is_alphanumeric)
    }

    /// False at the end of the file.
    fn read_line(&mut self) -> Result<bool> {
        self.lines_read += 1;
        self.line.clear();
        if self
            .input
            .read_line(&mut self.line)
            .map_err(|cause| at_line(self.lines_read, cause))?
            == 0
        {
            return Ok(false);
        }
        if self.lines_read == 1 {
            self.line = self.line.trim_start_matches('\u{feff}').to_owned();
        }
        if self.separator == Separator::Blanks {
            self.line = self.line.replace('\t', " ");
        }
        self.line
            .truncate(self.line.trim_end_matches(['\r', '\n']).len());
        self.line.push('\n');
        Ok(true)
    }

    pub fn next(&mut self) -> Result<Option<Record<'_>>> {
        loop {
            if !self.read_line()? {
                return Ok(None);
            } else if !self.line.trim().is_empty() && !self.is_comment() {
                break;
            }
        }
        let line = self.lines_read;
        let count = self.parse_record(line)?;
        self.records_read += 1;
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let cell = |(start, &end)| {
            str::from_utf8(&self.bytes[start..end])
                .expect("text was cut at ASCII")
                .trim_ascii()
        };
        let cells = starts.zip(&self.ends[..count]).map(cell);
        Ok(Some(Record {
            line,
            cells: cells
                .filter(|cell| self.separator != Separator::Blanks || !cell.is_empty())
                .collect(),
        }))
    }

    /// Parses the current line, and more while a quote is open. Returns the number of cells.
    fn parse_record(&mut self, first_line: usize) -> Result<usize> {
        let mut bytes = 0;
        let mut cells = 0;
        loop {
            // A line gives no more bytes or cells than it has bytes.
            self.bytes.resize(bytes + self.line.len() + 1, 0);
            self.ends.resize(cells + self.line.len() + 1, 0);
            let (state, _, more_bytes, more_cells) = self.parser.read_record(
                self.line.as_bytes(),
                &mut self.bytes[bytes..],
                &mut self.ends[cells..],
            );
            bytes += more_bytes;
            cells += more_cells;
            if state == ReadRecordResult::Record {
                return Ok(cells);
            } else if !self.read_line()? {
                return Err(at_line(first_line, "a quote is never closed"));
            }
        }
    }
}
