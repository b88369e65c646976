//! Which column holds what: by option, else by its usual name, else by position.

use crate::error::{Result, bail, quoted};
use crate::options::{Opt, Options};

/// Something that a column of a source can hold.
pub struct Meaning {
    pub option: &'static Opt,
    pub usual_names: &'static [&'static str],
}

/// Letter case, outer spaces and a byte-order mark do not count.
pub fn same_name(a: &str, b: &str) -> bool {
    let plain = |name: &str| {
        name.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}' || letter == '"').to_lowercase()
    };
    plain(a) == plain(b)
}

pub struct Columns<const REQUIRED: usize, const OPTIONAL: usize> {
    pub required: [usize; REQUIRED],
    pub optional: [Option<usize>; OPTIONAL],
    pub by_position: bool,
}

pub fn find_columns<const R: usize, const O: usize>(
    names: &[String],
    required: [&Meaning; R],
    optional: [&Meaning; O],
    options: &Options,
) -> Result<Columns<R, O>> {
    let listed = || names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
    let meanings: Vec<&Meaning> = required.iter().chain(&optional).copied().collect();
    let mut found = vec![None; meanings.len()];

    for (at, Meaning { option, .. }) in meanings.iter().enumerate() {
        let Some(wanted) = options.text(option) else { continue };
        let column = names
            .iter()
            .position(|name| name == wanted)
            .or_else(|| names.iter().position(|name| same_name(name, wanted)));
        // A base's source may have had other names for the required columns.
        if column.is_none() && !(options.is_inherited(option) && at < R) {
            bail!("the option `{}` names the column {}, but the columns are {}", option.name, quoted(wanted), listed());
        }
        if let Some(other) = found.iter().position(|&other| other == column && column.is_some()) {
            bail!("the options `{}` and `{}` name the same column", meanings[other].option.name, option.name);
        }
        found[at] = column;
    }

    for (at, Meaning { option, usual_names }) in meanings.iter().enumerate() {
        if found[at].is_some() || options.given(option).is_some_and(|value| *value == false) {
            continue;
        }
        let is_usual = |&column: &usize| {
            !found.contains(&Some(column)) && usual_names.iter().any(|usual| same_name(&names[column], usual))
        };
        found[at] = match (0..names.len()).filter(is_usual).collect::<Vec<_>>()[..] {
            [] => None,
            [column] => Some(column),
            [first, second, ..] => bail!(
                "both {} and {} could be the {} column; choose with the option `{2}`",
                quoted(&names[first]),
                quoted(&names[second]),
                option.name
            ),
        };
    }

    let is_declined = |name: &str| {
        optional.iter().any(|meaning| {
            options.given(meaning.option).is_some_and(|value| *value == false)
                && meaning.usual_names.iter().any(|usual| same_name(name, usual))
        })
    };
    let spare: Vec<usize> =
        (0..names.len()).filter(|&column| !found.contains(&Some(column)) && !is_declined(&names[column])).collect();
    let missing: Vec<usize> = (0..R).filter(|&at| found[at].is_none()).collect();
    if !missing.is_empty() && missing.len() != spare.len() {
        let wanted: Vec<_> = missing.iter().map(|&at| format!("`{}`", meanings[at].option.name)).collect();
        let hint = match names {
            [only] if only.contains([';', '\t', '|', ',']) => "; if this was imported, set the file's separator",
            _ => "; if this was imported, check the separator, and that the file starts with a header and no title",
        };
        bail!(
            "cannot tell which columns hold {0} among {1}; name them with the options {0}{hint}",
            wanted.join(" and "),
            listed()
        );
    }
    missing.iter().zip(spare).for_each(|(&at, column)| found[at] = Some(column));
    Ok(Columns {
        required: std::array::from_fn(|at| found[at].expect("every one was filled")),
        optional: std::array::from_fn(|at| found[R + at]),
        by_position: !missing.is_empty(),
    })
}
