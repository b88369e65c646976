//! Two keys that are most likely one, and one key that is two.

use std::borrow::Cow;

use hashbrown::HashMap;
use unicode_normalization::{UnicodeNormalization, is_nfkc};
use walkvec_format::Key;

use super::survey::Survey;
use crate::error::{Result, bail, quoted};
use crate::source::meaning::Content;

/// No guess: the prefixes `u` and `u1` give the ids 11 and 1 one key.
pub fn prefixes_keep_ids_apart(survey: &Survey) -> Result<()> {
    let Some([src, dst]) = survey.ends() else {
        return Ok(());
    };
    let [a, b] = [src, dst].map(|field| survey.fields[field].prefix);
    let could_collide = a != b && (a.starts_with(b) || b.starts_with(a));
    if let Some(key) = could_collide
        .then(|| survey.distinct(src).find(|&key| survey.holds(dst)[key]))
        .flatten()
    {
        bail!(
            "with the prefixes, {} is the key of two different ids; give each side a prefix that the other does not start with",
            quoted(&survey.keys(src).get(key).to_string())
        );
    }
    Ok(())
}

fn trimmed(id: &str) -> &str {
    id.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
}

/// An id without its outer spaces, in its standard Unicode form, and without the `.0` that pandas gives an integer.
fn plain_form(id: &str, is_literal: bool) -> Cow<'_, str> {
    let id = trimmed(id);
    match id.strip_suffix(".0") {
        Some(whole) if !is_literal && matches!(Key::text(whole.as_bytes()), Key::Integer(_)) => {
            whole.into()
        }
        _ if id.is_ascii() || is_nfkc(id) => id.into(),
        _ => id.nfkc().collect(),
    }
}

/// What two spellings differ by, and the mend.
fn difference(a: &str, b: &str) -> &'static str {
    if trimmed(a) == trimmed(b) {
        "outer spaces; use trim() on the columns"
    } else if a.is_ascii() && b.is_ascii() {
        "a final .0; cast the columns to INTEGER"
    } else {
        "their Unicode form; normalise the text to NFKC"
    }
}

pub fn no_key_is_spelled_twice(survey: &Survey) -> Result<()> {
    let mut untidy = HashMap::new();
    for (field, about) in survey.fields.iter().enumerate() {
        let is_literal = matches!(survey.content(field), Content::IdOrLiteral | Content::Other);
        for (key, id) in survey.texts(field) {
            let plain = plain_form(id, is_literal);
            if plain == id {
                continue;
            }
            let twin = survey.find(field, &plain).unwrap_or_else(|| {
                *untidy
                    .entry((about.space, about.prefix, plain.clone()))
                    .or_insert(key)
            });
            if twin != key {
                bail!(
                    "the keys {} and {} differ only by {}",
                    survey.cited(field, key),
                    survey.cited(field, twin),
                    difference(id, survey.text(field, twin).unwrap_or(&plain))
                );
            }
        }
    }
    Ok(())
}

/// Within a column, letter case may well tell keys apart. But not if it is most of what keeps two columns apart.
pub fn columns_meet_in_their_own_case(survey: &Survey) -> Result<()> {
    let Some([src, dst]) = survey
        .ends()
        .filter(|&[src, dst]| survey.fields[src].prefix == survey.fields[dst].prefix)
    else {
        return Ok(());
    };
    let only_in = |field: usize, other: usize| {
        survey
            .texts(field)
            .filter(move |&(key, _)| !survey.holds(other)[key])
    };
    let shared = survey
        .texts(src)
        .filter(|&(key, _)| survey.holds(dst)[key])
        .count();
    let apart = only_in(src, dst).count().min(only_in(dst, src).count());
    if apart <= shared {
        return Ok(());
    }
    let folded: HashMap<String, usize> = only_in(src, dst)
        .map(|(key, id)| (id.to_lowercase(), key))
        .collect();
    let twins: Vec<[usize; 2]> = only_in(dst, src)
        .filter_map(|(key, id)| Some([*folded.get(&id.to_lowercase())?, key]))
        .collect();
    // A few chance pairs among many names are no sign.
    if twins.len() > shared && 10 * twins.len() > apart {
        bail!(
            "the columns {} and {} meet only when letter case is ignored, as in {} and {}; use lower() on both",
            quoted(survey.name(src)),
            quoted(survey.name(dst)),
            survey.cited(src, twins[0][0]),
            survey.cited(dst, twins[0][1])
        );
    }
    Ok(())
}
