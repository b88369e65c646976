//! The `opts` argument. One declaration of each option, in [`catalog`], drives its validation, the
//! model's id and the manifest.

pub mod catalog;
pub mod json;

use std::collections::BTreeMap;
use std::time::Duration;

use catalog::{MAX_MEMORY, PROGRESS, THREADS, TIMEOUT};
use rusqlite::types::ValueRef;
use serde_json::Value;

use crate::error::{Result, bail, error, quoted};
use crate::job::Limits;
use crate::value::describe;

pub struct Opt {
    pub name: &'static str,
    pub kind: Kind,
    pub role: Role,
}

impl Opt {
    pub fn choices(&self) -> &'static [&'static str] {
        if let Kind::Choice(choices) = self.kind { choices } else { &[] }
    }
}

/// The values that an option takes, and its default where that is fixed.
#[derive(Clone, Copy)]
pub enum Kind {
    Integer {
        min: u64,
        max: u64,
        default: Option<u64>,
    },
    Real {
        min: f64,
        max: f64,
        default: Option<f64>,
    },
    Flag {
        default: Option<bool>,
    },
    Text,
    /// The first is the default.
    Choice(&'static [&'static str]),
    /// A column's name, or false for none.
    OptionalColumn,
    /// An array of keys, or a table's name.
    KeySet,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Affects a model's vectors, and so its id.
    Result,
    /// Says how the source is read. A model records those that were given, apart from its id.
    Column,
    Other,
}

impl Kind {
    /// The value in its one canonical form, if it is valid.
    fn accept(self, value: &Value) -> Option<Value> {
        match (self, value) {
            (Self::Integer { min, max, .. }, Value::Number(number)) => {
                let whole = number.as_u64().or_else(|| {
                    number.as_f64().filter(|real| real.fract() == 0.0 && *real >= 0.0).map(|real| real as u64)
                });
                whole.filter(|whole| (min..=max).contains(whole)).map(Value::from)
            }
            // Adding zero turns -0 into 0.
            (Self::Real { min, max, .. }, Value::Number(number)) => {
                number.as_f64().filter(|real| (min..=max).contains(real)).map(|real| Value::from(real + 0.0))
            }
            (Self::Flag { .. }, Value::Bool(_)) => Some(value.clone()),
            (Self::Flag { .. }, Value::Number(number)) => {
                number.as_u64().filter(|&bit| bit <= 1).map(|bit| Value::Bool(bit == 1))
            }
            (Self::Choice(choices), Value::String(text)) => {
                choices.iter().find(|choice| choice.eq_ignore_ascii_case(text)).map(|&choice| choice.into())
            }
            (Self::OptionalColumn, _) if *value == false || *value == 0 => Some(false.into()),
            (Self::Text | Self::OptionalColumn | Self::KeySet, Value::String(_)) | (Self::KeySet, Value::Array(_)) => {
                Some(value.clone())
            }
            _ => None,
        }
    }

    fn default(self) -> Option<Value> {
        match self {
            Self::Integer { default, .. } => default.map(Value::from),
            Self::Real { default, .. } => default.map(Value::from),
            Self::Flag { default } => default.map(Value::from),
            Self::Choice(choices) => Some(choices[0].into()),
            Self::Text | Self::OptionalColumn | Self::KeySet => None,
        }
    }

    fn expectation(self) -> String {
        match self {
            Self::Integer { min, max, .. } => format!("a whole number from {min} to {max}"),
            Self::Real { min, max, .. } => format!("a number from {min} to {max}"),
            Self::Flag { .. } => "true or false".into(),
            Self::Text => "text".into(),
            Self::Choice(choices) => format!("one of {}", choices.join(", ")),
            Self::OptionalColumn => "a column's name, or false".into(),
            Self::KeySet => "a JSON array of keys, or the name of a table or view".into(),
        }
    }
}

pub struct Options {
    declared: Vec<&'static Opt>,
    /// What was given, inherited or derived. Fixed defaults are not here.
    values: BTreeMap<&'static str, Value>,
    inherited: Vec<&'static str>,
}

impl Options {
    pub fn parse(groups: &[&[&'static Opt]], argument: ValueRef) -> Result<Self> {
        let mut declared = Vec::<&Opt>::new();
        for option in groups.concat() {
            if declared.iter().all(|earlier| earlier.name != option.name) {
                declared.push(option);
            }
        }
        let mut options = Self { declared, values: BTreeMap::new(), inherited: Vec::new() };
        let entries = match argument.as_str_or_null() {
            Ok(None) => Vec::new(),
            Ok(Some(text)) => json::object(text).map_err(|cause| {
                error!(
                    "the options must be one JSON5 object, such as '{{seed: 1}}', and {} is not: {cause}",
                    quoted(text)
                )
            })?,
            Err(_) => bail!("the options must be one JSON5 object, as text, not {}", describe(argument)),
        };
        for (name, value) in entries {
            let valid = || options.declared.iter().map(|option| option.name).collect::<Vec<_>>().join(", ");
            let Some(option) = options.declared.iter().find(|option| option.name == name) else {
                bail!("unknown option {}; the valid options are {}", quoted(&name), valid());
            };
            if options.values.contains_key(option.name) {
                bail!("the option `{name}` is given twice; the valid options are {}", valid());
            }
            let Some(accepted) = option.kind.accept(&value) else {
                bail!(
                    "the option `{name}` must be {}, not {}",
                    option.kind.expectation(),
                    quoted(&value.to_string()).trim_matches('\'')
                );
            };
            options.values.insert(option.name, accepted);
        }
        Ok(options)
    }

    /// Takes the options that were not given from a model's manifest.
    pub fn inherit(&mut self, stored: &BTreeMap<String, Value>) -> Result<()> {
        for option in
            self.declared.iter().filter(|option| option.role != Role::Other && option.name != catalog::FREEZE.name)
        {
            if let Some(value) = stored.get(option.name).filter(|_| !self.values.contains_key(option.name)) {
                let value = option.kind.accept(value).ok_or_else(|| {
                    error!("the model's option `{}` is not {}", option.name, option.kind.expectation())
                })?;
                self.values.insert(option.name, value);
                self.inherited.push(option.name);
            }
        }
        Ok(())
    }

    pub fn is_inherited(&self, option: &Opt) -> bool {
        self.inherited.contains(&option.name)
    }

    /// Sets a default that follows from the input or from other options.
    pub fn default_to(&mut self, option: &Opt, value: impl Into<Value>) {
        self.values.entry(option.name).or_insert_with(|| value.into());
    }

    /// Takes options that do not apply out of the id, and refuses them if they were given.
    pub fn exclude(&mut self, options: &[&Opt], reason: &str) -> Result<()> {
        if let Some(given) =
            options.iter().find(|option| self.values.contains_key(option.name) && !self.is_inherited(option))
        {
            bail!("the option `{}` does not apply {reason}", given.name);
        }
        self.declared.retain(|declared| options.iter().all(|option| option.name != declared.name));
        Ok(())
    }

    /// The value of every option of one role that has a value.
    pub fn with_role(&self, role: Role) -> BTreeMap<String, Value> {
        let options = self
            .declared
            .iter()
            .filter(|option| option.role == role && (role == Role::Result || self.given(option).is_some()));
        // Empty text, as a prefix, is the same as none.
        options
            .filter_map(|option| Some((option.name.to_owned(), self.value(option).filter(|value| value != "")?)))
            .collect()
    }

    pub fn given(&self, option: &Opt) -> Option<&Value> {
        self.values.get(option.name)
    }

    fn value(&self, option: &Opt) -> Option<Value> {
        self.given(option).cloned().or_else(|| option.kind.default())
    }

    pub fn integer(&self, option: &Opt) -> u64 {
        self.value(option).and_then(|value| value.as_u64()).expect("the option has a default")
    }

    pub fn size(&self, option: &Opt) -> usize {
        self.integer(option) as usize
    }

    pub fn real(&self, option: &Opt) -> f64 {
        self.value(option).and_then(|value| value.as_f64()).expect("the option has a default")
    }

    pub fn flag(&self, option: &Opt) -> bool {
        self.value(option).is_some_and(|value| value == true)
    }

    /// A flag that means something else when it is not given.
    pub fn given_flag(&self, option: &Opt) -> Option<bool> {
        self.given(option).and_then(Value::as_bool)
    }

    /// A flag whose default differs between functions.
    pub fn flag_or(&self, option: &Opt, default: bool) -> bool {
        self.given(option).map_or(default, |value| *value == true)
    }

    pub fn text(&self, option: &Opt) -> Option<&str> {
        self.given(option).and_then(Value::as_str)
    }

    /// The item of `items` at the place of the choice that was made.
    pub fn choice<T: Copy>(&self, option: &Opt, items: &[T]) -> T {
        items[option.choices().iter().position(|&choice| Some(choice) == self.text(option)).unwrap_or(0)]
    }

    pub fn limits(&self) -> Limits {
        Limits {
            threads: self.given(&THREADS).map(|_| self.size(&THREADS)),
            timeout: self.given(&TIMEOUT).and_then(Value::as_f64).map(Duration::from_secs_f64),
            max_memory: self.given(&MAX_MEMORY).and_then(Value::as_u64),
            progress: self.given(&PROGRESS).and_then(Value::as_bool),
            pool: Default::default(),
        }
    }
}
