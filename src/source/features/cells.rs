//! The cells of one column of features, as they are read. A `row` counts the source's usable rows.

use rusqlite::types::ValueRef;
use walkvec_engine::Watch;
use walkvec_engine::memory::Buffer;
use walkvec_format::{Key, KeyType};

use crate::error::{Result, bail};
use crate::runtime::Job;
use crate::source::codes::Codes;
use crate::source::collector::KeyCollector;
use crate::sqlite::value::{describe, key_of, vector_from_json};

/// The number that a value is, or that its text spells.
pub fn number_of(value: ValueRef) -> Result<Option<f64>> {
    Ok(match value {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) if !real.is_finite() => bail!("{real} is not finite; make it NULL"),
        // Adding zero turns -0 into 0.
        ValueRef::Real(real) => Some(real + 0.0),
        _ => spelled_number(value.as_str().unwrap_or_default()),
    })
}

fn spelled_number(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .map(|number| number + 0.0)
}

/// Names that a row has, such as its category or its words, each with an amount.
#[derive(Default)]
pub struct Marks {
    names: KeyCollector,
    rows: Buffer<(u32, f64)>,
}

impl Marks {
    pub fn add(&mut self, job: &Job, row: u32, name: &[u8], amount: f64) -> Result<()> {
        /// Names between two looks at the time and the memory.
        const STRIDE: usize = 1024;
        if self.rows.len().is_multiple_of(STRIDE) {
            job.check()?;
            self.names.catch_up(job, STRIDE)?;
        }
        self.names.push(Key::Blob(name));
        Ok(self.rows.push((row, amount))?)
    }

    /// A value has the same name in any type, as a key has.
    pub fn add_value(&mut self, job: &Job, row: u32, value: ValueRef, amount: f64) -> Result<()> {
        match key_of(value) {
            Some(Key::Text(name)) => self.add(job, row, name.trim_ascii(), amount),
            Some(Key::Blob(name)) => self.add(job, row, name, amount),
            Some(Key::Integer(name)) => self.add(
                job,
                row,
                itoa::Buffer::new().format(name).as_bytes(),
                amount,
            ),
            None => self.add(job, row, describe(value).as_bytes(), amount),
        }
    }

    /// A word is a run of letters and digits, in lower case.
    pub fn add_words(&mut self, job: &Job, row: u32, value: ValueRef) -> Result<()> {
        let ValueRef::Text(text) = value else {
            return self.add_value(job, row, value, 1.0);
        };
        let Ok(text) = str::from_utf8(text) else {
            bail!("its text is not UTF-8; convert the file to UTF-8 and import it again");
        };
        let text: String = unicode_normalization::UnicodeNormalization::nfc(text).collect();
        let text = text.to_lowercase();
        let mut words: Vec<&str> = text
            .split(|letter: char| !letter.is_alphanumeric())
            .collect();
        words.sort_unstable();
        words.dedup();
        words
            .iter()
            .filter(|word| !word.is_empty())
            .try_for_each(|word| self.add(job, row, word.as_bytes(), 1.0))
    }

    pub fn finish(self) -> Result<ReadMarks> {
        Ok(ReadMarks {
            names: self.names.finish()?,
            rows: self.rows,
        })
    }
}

pub struct ReadMarks {
    names: Codes,
    rows: Buffer<(u32, f64)>,
}

impl ReadMarks {
    /// Each as `(name, row, amount)`, where the names are numbered in their own order.
    pub fn numbered(self, watch: &Watch) -> Result<Buffer<(u32, u32, f64)>> {
        let names = self.names.sort(KeyType::Blob, watch)?.rows;
        let marks = names
            .iter()
            .zip(&self.rows)
            .map(|(&name, &(row, amount))| (name, row, amount));
        Ok(Buffer::collect(marks)?)
    }
}

/// A column that turns out to hold either numbers or categories.
#[derive(Default)]
pub struct Mixed {
    pub numbers: Buffer<(u32, f64)>,
    pub words: Marks,
    /// Words such as `1,5`, `$7` or `12%`.
    near_numbers: usize,
    first_word: Option<(u32, String)>,
}

impl Mixed {
    pub fn add(&mut self, job: &Job, row: u32, value: ValueRef) -> Result<()> {
        if let Some(number) = number_of(value)? {
            return Ok(self.numbers.push((row, number))?);
        }
        let text = value.as_str().unwrap_or_default();
        if matches!(value, ValueRef::Blob(_))
            || text.starts_with('[') && vector_from_json(value).is_ok()
        {
            bail!("it seems to hold vectors; name it with the option `embedding`, or leave it out");
        }
        let is_decoration = |letter: char| ",'%$€£ \u{a0}".contains(letter);
        let may_be_number = text.contains(|letter: char| letter.is_ascii_digit());
        self.near_numbers += usize::from(
            may_be_number && spelled_number(&text.replace(is_decoration, "")).is_some(),
        );
        self.first_word
            .get_or_insert_with(|| (row, describe(value)));
        self.words.add_value(job, row, value, 1.0)
    }

    pub fn has_words(&self) -> bool {
        self.first_word.is_some()
    }

    /// The first word and its row, if most cells are numbers or look like them.
    pub fn stray_word(&self) -> Option<&(u32, String)> {
        let other_words = self.words.rows.len() - self.near_numbers;
        self.first_word
            .as_ref()
            .filter(|_| self.numbers.len() + self.near_numbers > other_words)
    }

    pub fn into_categories(mut self, job: &Job) -> Result<Marks> {
        for &(row, number) in &self.numbers {
            self.words
                .add_value(job, row, ValueRef::Real(number), 1.0)?;
        }
        Ok(self.words)
    }
}
