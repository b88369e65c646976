//! Which column holds what: by option, else by its usual name, else by what the names suggest, else by position.

use super::meaning::{Meaning, bare, same_name};
use super::reading::{ColumnChoice, ColumnChoices};
use crate::error::{Result, bail, quoted};

pub struct Columns<const REQUIRED: usize, const OPTIONAL: usize> {
    pub required: [usize; REQUIRED],
    pub optional: [Option<usize>; OPTIONAL],
    pub by_position: bool,
}

pub fn find_columns<const R: usize, const O: usize>(
    names: &[String],
    required: [&Meaning; R],
    optional: [&Meaning; O],
    choices: &ColumnChoices,
) -> Result<Columns<R, O>> {
    let meanings = required.into_iter().chain(optional).collect();
    let mut search = Search {
        names,
        choices,
        meanings,
        required: R,
        found: vec![None; R + O],
    };
    search.by_option()?;
    search.by_usual_name()?;
    let by_position = search.among_the_rest()?;
    Ok(Columns {
        required: std::array::from_fn(|at| search.found[at].expect("every one was filled")),
        optional: std::array::from_fn(|at| search.found[R + at]),
        by_position,
    })
}

struct Search<'a> {
    names: &'a [String],
    choices: &'a ColumnChoices,
    /// The `required` ones come first.
    meanings: Vec<&'a Meaning>,
    required: usize,
    /// The column of each meaning.
    found: Vec<Option<usize>>,
}

impl Search<'_> {
    fn listed(&self) -> String {
        self.names
            .iter()
            .map(|name| quoted(name))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn option_names(&self, meanings: &[usize]) -> String {
        meanings
            .iter()
            .map(|&at| format!("`{}`", self.meanings[at].option.name))
            .collect::<Vec<_>>()
            .join(" and ")
    }

    fn free_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(|&column| !self.found.contains(&Some(column)))
    }

    /// Whether the meaning's option says that no column holds it.
    fn is_declined(&self, meaning: &Meaning) -> bool {
        self.choices.of(meaning.option) == Some(&ColumnChoice::Declined)
    }

    fn by_option(&mut self) -> Result<()> {
        for (at, Meaning { option, .. }) in self.meanings.iter().enumerate() {
            let Some(choice @ (ColumnChoice::Named(wanted) | ColumnChoice::Inherited(wanted))) =
                self.choices.of(option)
            else {
                continue;
            };
            let exact = self.names.iter().position(|name| name == wanted);
            let Some(column) =
                exact.or_else(|| self.names.iter().position(|name| same_name(name, wanted)))
            else {
                // A base's source may have had other names for the required columns.
                if matches!(choice, ColumnChoice::Inherited(_)) && at < self.required {
                    continue;
                }
                bail!(
                    "the option `{}` names the column {}, but the columns are {}",
                    option.name,
                    quoted(wanted),
                    self.listed()
                );
            };
            if let Some(other) = self.found.iter().position(|&other| other == Some(column)) {
                bail!(
                    "the options {} name the same column",
                    self.option_names(&[other, at])
                );
            }
            self.found[at] = Some(column);
        }
        Ok(())
    }

    fn by_usual_name(&mut self) -> Result<()> {
        for (at, meaning) in self.meanings.iter().enumerate() {
            if self.found[at].is_some() || self.is_declined(meaning) {
                continue;
            }
            let candidates: Vec<usize> = self
                .free_columns()
                .filter(|&column| meaning.has_usual_name(&self.names[column]))
                .collect();
            if let [first, second, ..] = candidates[..] {
                bail!(
                    "both {} and {} could be the {} column; choose with the option `{2}`",
                    quoted(&self.names[first]),
                    quoted(&self.names[second]),
                    meaning.option.name
                );
            }
            self.found[at] = candidates.first().copied();
        }
        Ok(())
    }

    /// Gives the required meanings that are left to the columns that are left. True if only their order decided.
    fn among_the_rest(&mut self) -> Result<bool> {
        let missing: Vec<usize> = (0..self.required)
            .filter(|&at| self.found[at].is_none())
            .collect();
        if missing.is_empty() {
            return Ok(false);
        }
        let spare = self.spare_columns(&missing)?;
        let suggested: Vec<Option<usize>> = spare
            .iter()
            .map(|&column| self.suggestion(column, &missing))
            .collect();
        let names_decide = missing.iter().all(|&at| suggested.contains(&Some(at)));
        for ((&column, suggested), by_position) in
            spare.iter().zip(suggested).zip(missing.iter().copied())
        {
            let name = &self.names[column];
            match suggested {
                Some(at) if names_decide => self.found[at] = Some(column),
                // A single letter alone says too little.
                Some(at) if at != by_position && bare(name).len() > 1 && self.choices.strict => {
                    bail!(
                        "the column {} would hold {} by its position, and {} by its name; name the columns with the options {}",
                        quoted(name),
                        self.option_names(&[by_position]),
                        self.option_names(&[at]),
                        self.option_names(&missing)
                    )
                }
                _ => self.found[by_position] = Some(column),
            }
        }
        Ok(!names_decide)
    }

    /// As many columns as there are `missing` meanings.
    fn spare_columns(&self, missing: &[usize]) -> Result<Vec<usize>> {
        let is_declined = |name: &str| {
            self.meanings
                .iter()
                .any(|meaning| self.is_declined(meaning) && meaning.has_usual_name(name))
        };
        let spare: Vec<usize> = self
            .free_columns()
            .filter(|&column| !is_declined(&self.names[column]))
            .collect();
        if spare.len() != missing.len() {
            let hint = match self.names {
                [only] if only.contains([';', '\t', '|', ',']) => "set the file's separator",
                _ => "check the separator, and that the file starts with a header and no title",
            };
            bail!(
                "cannot tell which columns hold {0} among {1}; name them with the options {0}; if this was imported, {hint}",
                self.option_names(missing),
                self.listed()
            );
        }
        Ok(spare)
    }

    /// The one of `meanings` that a column's name suggests, if there is just one.
    fn suggestion(&self, column: usize, meanings: &[usize]) -> Option<usize> {
        let mut suggested = meanings
            .iter()
            .copied()
            .filter(|&at| self.meanings[at].is_suggested_by(&self.names[column]));
        suggested.next().filter(|_| suggested.next().is_none())
    }
}
