//! The marks of an import that went wrong, which would otherwise give a quietly different graph.
//!
//! Each rule looks at the whole source, so the order of its rows changes no verdict. Each is a guess, so
//! `strict: false` turns them all off. `docs/sources.md` lists them.

mod layout;
mod odd_values;
mod survey;
mod twins;

pub use layout::{HeaderWords, stray_row};
pub use survey::Survey;

use crate::error::{Error, Result, error};

/// `doubts_header` says that the columns' names may have been a row of data.
pub fn check(
    survey: &Survey,
    header_words: &HeaderWords,
    doubts_header: bool,
    strict: bool,
) -> Result<()> {
    twins::prefixes_keep_ids_apart(survey)?;
    if !strict || survey.scanned.usable == 0 {
        return Ok(());
    }
    let guess = || {
        layout::no_row_is_a_header_or_remark(survey, header_words)?;
        if doubts_header {
            layout::the_header_is_no_row(survey)?;
        }
        layout::most_rows_are_whole(survey)?;
        odd_values::no_key_is_a_gap_or_several_lines(survey)?;
        twins::no_key_is_spelled_twice(survey)?;
        odd_values::numbered_ids_are_all_integers(survey)?;
        twins::columns_meet_in_their_own_case(survey)?;
        layout::relations_are_not_entities(survey)
    };
    guess().map_err(with_way_through)
}

/// Adds to a guess's message how to overrule it.
pub fn with_way_through(guess: Error) -> Error {
    error!("{guess}; if the data is right as it is, give `strict: false`")
}
