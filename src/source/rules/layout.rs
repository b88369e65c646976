//! Rows and columns that are not what their place says: headers, remarks, and columns out of order.

use walkvec_format::Key;

use super::survey::Survey;
use crate::error::{Error, Result, bail, error, quoted};
use crate::source::meaning::Content::Name;
use crate::source::meaning::bare;
use crate::source::scanned::Field;

/// The words that a header of this source could have.
pub struct HeaderWords<'a>(Vec<&'a str>);

impl<'a> HeaderWords<'a> {
    pub fn new(fields: &[Field], columns: &'a [String]) -> Self {
        let mut words: Vec<&str> = columns.iter().map(|name| bare(name)).collect();
        fields
            .iter()
            .flat_map(|field| field.meaning.words())
            .for_each(|word| words.push(word));
        // Columns named a and b may well hold the nodes a and b.
        words.retain(|word| word.len() > 1 && word.starts_with(char::is_alphabetic));
        Self(words)
    }

    pub fn contains(&self, text: &str) -> bool {
        /// Room for a byte-order mark, quotes and some spaces. It keeps the spellings of a word few.
        const PADDING: usize = 8;
        let word = bare(text);
        text.len() <= word.len() + PADDING
            && self.0.iter().any(|own| own.eq_ignore_ascii_case(word))
    }
}

/// Whether a row that starts so is a comment or a footer.
fn starts_remark(text: &str) -> bool {
    let word = bare(text).trim_end_matches(':');
    word.starts_with(['#', '%'])
        || ["total", "totals", "grand total", "sum"]
            .iter()
            .any(|sum| sum.eq_ignore_ascii_case(word))
}

pub fn stray_row(row: usize, values: impl Iterator<Item = String>) -> Error {
    error!(
        "row {row} ({}) looks like a header, comment or footer that was imported as data; \
         delete it, or import with `.import --skip 1`",
        values.collect::<Vec<_>>().join(", ")
    )
}

/// A node may be called "source" or "#rust", but then it has to do with other rows too.
pub fn no_row_is_a_header_or_remark(survey: &Survey, header_words: &HeaderWords) -> Result<()> {
    let fields = 0..survey.fields.len();
    let is_no_key = |name: &str| {
        fields
            .clone()
            .all(|field| survey.find(field, name).is_none())
    };
    if let Some((name, &row)) = survey
        .scanned
        .skipped_names
        .iter()
        .find(|(name, _)| is_no_key(name))
    {
        return Err(stray_row(
            row,
            [quoted(name), "an empty cell".into()].into_iter(),
        ));
    }
    let Some(mut is_suspect) = suspect_rows(survey, header_words) else {
        return Ok(());
    };
    let suspects = is_suspect.iter().filter(|&&suspect| suspect).count();
    if suspects == 0 || 2 * suspects > survey.scanned.usable {
        return Ok(());
    }
    clear_those_with_ordinary_keys(survey, &mut is_suspect);
    let Some(stray) = is_suspect.iter().position(|&suspect| suspect) else {
        return Ok(());
    };
    let values =
        fields.filter_map(|field| Some(survey.shown(field, survey.column(field).nth(stray)?)));
    Err(stray_row(survey.scanned.row_number(stray), values))
}

/// For each usable row, whether it is all header words or starts a remark; nothing, if none can be.
fn suspect_rows(survey: &Survey, header_words: &HeaderWords) -> Option<Vec<bool>> {
    let rows_where = |field: usize, test: &dyn Fn(&str) -> bool| {
        let keys: Vec<usize> = survey
            .texts(field)
            .filter(|(_, id)| test(id))
            .map(|(key, _)| key)
            .collect();
        (!keys.is_empty()).then(|| {
            survey
                .column(field)
                .map(|key| keys.binary_search(&key).is_ok())
                .collect::<Vec<_>>()
        })
    };
    let merge = |a: Vec<bool>, b: Vec<bool>, rule: fn(bool, bool) -> bool| {
        a.into_iter().zip(b).map(|(a, b)| rule(a, b)).collect()
    };
    // A lone column of keys has no rows to compare.
    let others = Some(1..survey.fields.len()).filter(|others| !others.is_empty())?;
    let named = |field: usize| rows_where(field, &|id| header_words.contains(id));
    let headers = named(0).and_then(|first| {
        others.into_iter().try_fold(first, |all, field| {
            Some(merge(all, named(field)?, |a, b| a && b))
        })
    });
    let remarks = rows_where(0, &starts_remark);
    headers
        .into_iter()
        .chain(remarks)
        .reduce(|a, b| merge(a, b, |a, b| a || b))
}

fn clear_those_with_ordinary_keys(survey: &Survey, is_suspect: &mut [bool]) {
    let mut is_ordinary: Vec<Vec<bool>> = survey
        .scanned
        .spaces
        .iter()
        .map(|space| vec![false; space.keys.len()])
        .collect();
    for (field, about) in survey.fields.iter().enumerate() {
        survey
            .column(field)
            .zip(&*is_suspect)
            .for_each(|(key, suspect)| is_ordinary[about.space][key] |= !suspect);
    }
    for (field, about) in survey.fields.iter().enumerate() {
        survey
            .column(field)
            .zip(&mut *is_suspect)
            .for_each(|(key, suspect)| *suspect &= !is_ordinary[about.space][key]);
    }
}

/// A file without a header gives its first row to the column names, and so does a title, with a blank beside it.
pub fn the_header_is_no_row(survey: &Survey) -> Result<()> {
    let fields = || 0..survey.fields.len();
    let is_number = |field: usize| {
        matches!(
            Key::text(bare(survey.name(field)).as_bytes()),
            Key::Integer(_)
        )
    };
    let is_key = |&field: &usize| {
        survey.name(field).len() > 1 && survey.find(field, survey.name(field)).is_some()
    };
    // The shell and pandas make these of an empty cell.
    let is_blank = |field: usize| {
        matches!(
            bare(survey.name(field)).split(['_', ':']).next(),
            Some("?" | "Unnamed")
        ) || bare(survey.name(field)).is_empty()
    };
    if fields().all(is_number)
        || fields().any(is_blank)
        || 2 * fields().filter(is_key).count() >= fields().len()
    {
        let names: Vec<_> = fields().map(|field| quoted(survey.name(field))).collect();
        let options: Vec<_> = survey
            .fields
            .iter()
            .map(|field| format!("`{}`", field.meaning.option.name))
            .collect();
        bail!(
            "the column names {} look like a row of data or a title, as if a file without a header was imported; \
             create the table first and import into it, or confirm the columns with the options {}",
            names.join(", "),
            options.join(", ")
        );
    }
    Ok(())
}

/// A NULL label or vector means "not known", so this is for edges and triples alone.
pub fn most_rows_are_whole(survey: &Survey) -> Result<()> {
    let incomplete = survey.scanned.incomplete;
    let usable = survey.scanned.usable;
    if survey.ends().is_some() && incomplete > usable {
        bail!(
            "{incomplete} rows have a NULL or empty key, and only {usable} are whole; \
             check the file's separator, or leave those rows out with WHERE"
        );
    }
    Ok(())
}

/// Relations are few, and seldom entities. If an end is more like that than the relations are, the two are swapped.
pub fn relations_are_not_entities(survey: &Survey) -> Result<()> {
    /// Among fewer, any overlap can be chance.
    const ENOUGH: usize = 4;
    let (Some([head, tail]), &[relation]) = (survey.ends(), &survey.fields_of(&[Name])[..]) else {
        return Ok(());
    };
    let relations = survey.keys(relation);
    let as_entities: Vec<usize> = relations
        .iter()
        .filter_map(|name| survey.keys(head).search(name))
        .collect();
    if as_entities.len() < ENOUGH {
        return Ok(());
    }
    for [end, other] in [[tail, head], [head, tail]] {
        let met_by_relations = as_entities
            .iter()
            .filter(|&&key| survey.holds(other)[key])
            .count();
        let met_by_end = survey
            .distinct(end)
            .filter(|&key| survey.holds(other)[key])
            .count();
        if relations.len() > survey.distinct(end).count() && met_by_relations > met_by_end {
            bail!(
                "the relations in the column {} are entities, and {} looks like the relations; \
                 name the columns with the options `head`, `relation` and `tail`",
                quoted(survey.name(relation)),
                quoted(survey.name(end))
            );
        }
    }
    Ok(())
}
