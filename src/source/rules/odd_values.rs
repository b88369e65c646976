//! Values that are no ids: gaps, runs of lines, and whatever else stands among numbered ids.

use super::survey::Survey;
use crate::error::{Result, bail, quoted};
use crate::source::meaning::Content::{Id, IdOrLiteral, Name, Reference};

/// How R, pandas, spreadsheets and databases write a missing value.
const GAPS: [&str; 10] = [
    "NA", "N/A", "n/a", "#N/A", "<NA>", "\\N", "NULL", "null", "nan", "NaN",
];
/// More words than this among numbers are there on purpose.
const FEW: usize = 100;

pub fn no_key_is_a_gap_or_several_lines(survey: &Survey) -> Result<()> {
    for field in survey.fields_of(&[Id, IdOrLiteral, Name]) {
        let column = quoted(survey.name(field));
        for (key, id) in survey.texts(field) {
            if GAPS.contains(&id.trim()) {
                bail!(
                    "the column {column} holds {}, which stands for a missing value; make it NULL, as with nullif()",
                    survey.cited(field, key)
                );
            } else if id.trim().contains(['\n', '\r']) {
                bail!(
                    "the column {column} holds {}, which is several lines of a file; \
                     look for a quote that is not closed, and import it again",
                    survey
                        .cited(field, key)
                        .replace('\n', "\\n")
                        .replace('\r', "\\r")
                );
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Leading zeros are allowed.
    Integer,
    /// Such as `7.0` or `1e+05`.
    WholeReal,
    Fraction,
    Word,
}

fn shape(survey: &Survey, field: usize, key: usize) -> Shape {
    let Some(id) = survey.text(field, key).map(str::trim) else {
        return Shape::Integer;
    };
    let digits = id.strip_prefix(['-', '+']).unwrap_or(id);
    match id.parse::<f64>() {
        Ok(_) if digits.bytes().all(|digit| digit.is_ascii_digit()) => Shape::Integer,
        Ok(number) if number.fract() == 0.0 => Shape::WholeReal,
        Ok(number) if number.is_finite() => Shape::Fraction,
        _ => Shape::Word,
    }
}

/// A field's distinct keys, by their shape.
#[derive(Default)]
struct Shapes {
    all: usize,
    words: Vec<usize>,
    fractions: Vec<usize>,
    whole_reals: Vec<usize>,
}

impl Shapes {
    fn of(survey: &Survey, field: usize, keys: impl Iterator<Item = usize>) -> Self {
        let mut shapes = Self::default();
        for key in keys {
            shapes.all += 1;
            match shape(survey, field, key) {
                Shape::Integer => (),
                Shape::WholeReal => shapes.whole_reals.push(key),
                Shape::Fraction => shapes.fractions.push(key),
                Shape::Word => shapes.words.push(key),
            }
        }
        shapes
    }

    /// Whether all but a few are whole numbers.
    fn is_numbered(&self) -> bool {
        let others = self.words.len() + self.fractions.len();
        others <= FEW && 3 * others < self.all
    }
}

/// In a column of numbered ids, a word is a stray, and an id that is written as a real joins with nothing.
pub fn numbered_ids_are_all_integers(survey: &Survey) -> Result<()> {
    for field in survey.fields_of(&[Id, IdOrLiteral, Reference]) {
        if survey.texts(field).next().is_none() {
            continue;
        }
        let shapes = match survey.content(field) {
            IdOrLiteral => Shapes::of(survey, field, numbered_tails(survey, field).into_iter()),
            _ => Shapes::of(survey, field, survey.distinct(field)),
        };
        if !shapes.is_numbered() {
            continue;
        }
        let column = quoted(survey.name(field));
        // A stray reference is only an unknown key.
        let stray = shapes
            .words
            .iter()
            .chain(&shapes.fractions)
            .next()
            .filter(|_| survey.content(field) != Reference);
        if let Some(&stray) = stray {
            bail!(
                "the column {column} holds {} among integer ids, as a header, title, comment or footer would; \
                 delete such rows",
                survey.cited(field, stray)
            );
        } else if let Some(&real) = shapes.whole_reals.first() {
            bail!(
                "the column {column} holds {}, an integer written as a real, as with a final .0; cast the column to INTEGER",
                survey.cited(field, real)
            );
        }
    }
    Ok(())
}

/// The tails that should be numbered ids: where the heads are, those of the relations that have a
/// whole number for a tail and no fraction. Any others are literals.
fn numbered_tails(survey: &Survey, tail: usize) -> Vec<usize> {
    let head = survey.fields_of(&[Id])[0];
    let relation = survey.fields_of(&[Name])[0];
    if !Shapes::of(survey, head, survey.distinct(head)).is_numbered() {
        return Vec::new();
    }
    let shapes: Vec<Shape> = (0..survey.keys(tail).len())
        .map(|key| shape(survey, tail, key))
        .collect();
    let facts = || survey.column(relation).zip(survey.column(tail));
    let mut has_whole = vec![false; survey.keys(relation).len()];
    let mut has_fraction = has_whole.clone();
    for (relation, tail) in facts() {
        has_whole[relation] |= matches!(shapes[tail], Shape::Integer | Shape::WholeReal);
        has_fraction[relation] |= shapes[tail] == Shape::Fraction;
    }
    let mut is_chosen = vec![false; shapes.len()];
    facts().for_each(|(relation, tail)| {
        is_chosen[tail] |= has_whole[relation] && !has_fraction[relation]
    });
    (0..shapes.len()).filter(|&key| is_chosen[key]).collect()
}
