//! What a call's options say about how to read a source.

use std::collections::BTreeMap;

use crate::error::{Result, bail};
use crate::options::catalog::{DIRECTED, DST_PREFIX, SIDES, SRC_PREFIX, STRICT};
use crate::options::{Opt, Options};

#[derive(Clone, PartialEq)]
pub enum ColumnChoice {
    Named(String),
    /// Named when a base was trained, whose source may have had other columns.
    Inherited(String),
    /// No column holds it.
    Declined,
}

#[derive(Clone, PartialEq)]
pub struct ColumnChoices {
    by_option: BTreeMap<&'static str, ColumnChoice>,
    /// Whether to refuse what looks like a bad import.
    pub strict: bool,
}

impl ColumnChoices {
    pub fn new(options: &Options) -> Self {
        let choice = |option: &Opt| match options.text(option) {
            Some(name) if options.is_inherited(option) => {
                Some(ColumnChoice::Inherited(name.to_owned()))
            }
            Some(name) => Some(ColumnChoice::Named(name.to_owned())),
            None => (options.given_flag(option) == Some(false)).then_some(ColumnChoice::Declined),
        };
        let by_option = options
            .about_columns()
            .filter_map(|(option, _)| Some((option.name, choice(option)?)));
        Self {
            by_option: by_option.collect(),
            strict: options.flag(&STRICT),
        }
    }

    pub(super) fn of(&self, option: &Opt) -> Option<&ColumnChoice> {
        self.by_option.get(option.name)
    }
}

#[derive(Clone, PartialEq)]
pub struct EdgeReading {
    pub columns: ColumnChoices,
    pub directed: bool,
    /// Of `src`, and of `dst`.
    pub prefixes: [String; 2],
    /// Whether the options say that the two ends are one kind of id, or two.
    pub(super) sides_are_known: bool,
}

impl EdgeReading {
    /// Gives two sides their default prefixes, and refuses prefixes that contradict `sides`.
    pub fn new(options: &mut Options) -> Result<Self> {
        let sides = options.given_integer(&SIDES);
        if sides == Some(2) {
            options.default_to(&SRC_PREFIX, "src:");
            options.default_to(&DST_PREFIX, "dst:");
        }
        let prefixes = [&SRC_PREFIX, &DST_PREFIX]
            .map(|option| options.text(option).unwrap_or_default().to_owned());
        let differ = prefixes[0] != prefixes[1];
        match sides {
            Some(1) if differ => {
                bail!("`sides: 1` needs `src_prefix` and `dst_prefix` to be the same")
            }
            Some(2) if !differ => bail!("`sides: 2` needs `src_prefix` and `dst_prefix` to differ"),
            _ => Ok(Self {
                columns: ColumnChoices::new(options),
                directed: options.flag(&DIRECTED),
                prefixes,
                sides_are_known: differ || sides.is_some(),
            }),
        }
    }
}
