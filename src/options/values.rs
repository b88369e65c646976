//! The options of one call.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::types::ValueRef;
use serde_json::Value;
use walkvec_format::{Manifest, Recipe};

use super::declaration::{Choice, Opt, Role};
use super::{catalog, json};
use crate::error::{Result, bail, error, quoted};
use crate::sqlite::value::describe;

pub struct Options {
    declared: Vec<&'static Opt>,
    /// What was given, inherited or derived. Fixed defaults are not here.
    values: BTreeMap<&'static str, Value>,
    inherited: BTreeSet<&'static str>,
    derived: BTreeSet<&'static str>,
}

fn entries(argument: ValueRef) -> Result<Vec<(String, Value)>> {
    match argument.as_str_or_null() {
        Ok(None) => Ok(Vec::new()),
        Ok(Some(text)) => json::object(text).map_err(|cause| {
            error!("the options must be one JSON5 object, such as '{{seed: 1}}', and {} is not: {cause}", quoted(text))
        }),
        Err(_) => bail!("the options must be one JSON5 object, as text, not {}", describe(argument)),
    }
}

impl Options {
    /// With nothing given. An option may be in several of the groups.
    fn declare(groups: &[&[&'static Opt]]) -> Self {
        let mut declared = Vec::<&Opt>::new();
        for &option in groups.iter().copied().flatten() {
            if declared.iter().all(|earlier| earlier.name != option.name) {
                declared.push(option);
            }
        }
        Self {
            declared,
            values: BTreeMap::new(),
            inherited: BTreeSet::new(),
            derived: BTreeSet::new(),
        }
    }

    pub fn parse(groups: &[&[&'static Opt]], argument: ValueRef) -> Result<Self> {
        let mut options = Self::declare(groups);
        entries(argument)?
            .into_iter()
            .try_for_each(|(name, value)| options.give(&name, &value))?;
        Ok(options)
    }

    fn give(&mut self, name: &str, value: &Value) -> Result<()> {
        let valid = || {
            self.declared
                .iter()
                .map(|option| option.name)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let Some(option) = self.declared.iter().find(|option| option.name == name) else {
            bail!(
                "unknown option {}; the valid options are {}",
                quoted(name),
                valid()
            );
        };
        if self.values.contains_key(option.name) {
            bail!(
                "the option `{name}` is given twice; the valid options are {}",
                valid()
            );
        }
        let Some(accepted) = option.kind.accept(value) else {
            let shown = quoted(&value.to_string());
            bail!(
                "the option `{name}` must be {}, not {}",
                option.kind.expectation(),
                shown.trim_matches('\'')
            );
        };
        self.values.insert(option.name, accepted);
        Ok(())
    }

    /// Some of the options that a model was trained with.
    pub fn of_model(declared: &[&'static Opt], manifest: &Manifest) -> Result<Self> {
        let mut options = Self::declare(&[declared]);
        options.inherit(manifest, &Recipe::default())?;
        Ok(options)
    }

    /// Takes the options that were not given from a model, but for those that its recipe derived.
    pub fn inherit(&mut self, manifest: &Manifest, recipe: &Recipe) -> Result<()> {
        for option in &self.declared {
            let stored = match option.role {
                _ if self.values.contains_key(option.name)
                    || recipe.derived_options.contains(option.name) =>
                {
                    None
                }
                Role::Result if option.name != catalog::FREEZE.name => {
                    manifest.identity.options.get(option.name)
                }
                Role::Column => recipe.columns.get(option.name),
                _ => None,
            };
            let Some(stored) = stored else { continue };
            let Some(value) = option.kind.accept(stored) else {
                bail!(
                    "the model's option `{}` is not {}",
                    option.name,
                    option.kind.expectation()
                );
            };
            self.values.insert(option.name, value);
            self.inherited.insert(option.name);
        }
        Ok(())
    }

    pub fn is_inherited(&self, option: &Opt) -> bool {
        self.inherited.contains(option.name)
    }

    /// Sets a default that follows from the input. A refresh derives it again, and does not inherit it.
    pub fn derive(&mut self, option: &Opt, value: Value) {
        let is_declared = self
            .declared
            .iter()
            .any(|declared| declared.name == option.name);
        if is_declared && self.given(option).is_none() {
            self.values.insert(option.name, value);
            self.derived.insert(option.name);
        }
    }

    /// Sets a default that differs between functions, or follows from other options.
    pub fn default_to(&mut self, option: &Opt, value: impl Into<Value>) {
        self.values
            .entry(option.name)
            .or_insert_with(|| value.into());
    }

    /// Takes options that do not apply out of the id, and refuses them if they were given.
    pub fn exclude(&mut self, options: &[&Opt], reason: &str) -> Result<()> {
        if let Some(given) = options
            .iter()
            .find(|option| self.values.contains_key(option.name) && !self.is_inherited(option))
        {
            bail!("the option `{}` does not apply {reason}", given.name);
        }
        options.iter().for_each(|option| self.leave_out(option));
        Ok(())
    }

    /// The value of every option that affects the result, and so the id.
    pub fn affecting_result(&self) -> BTreeMap<String, Value> {
        let options = self
            .declared
            .iter()
            .filter(|option| option.role == Role::Result);
        // Empty text, as a prefix, is the same as none.
        options
            .filter_map(|option| {
                Some((
                    option.name.to_owned(),
                    self.value(option).filter(|value| value != "")?,
                ))
            })
            .collect()
    }

    /// Those that were given or inherited to say how the source is read.
    pub fn about_columns(&self) -> impl Iterator<Item = (&'static Opt, &Value)> {
        let options = self
            .declared
            .iter()
            .filter(|option| option.role == Role::Column);
        options.filter_map(|&option| Some((option, self.given(option)?)))
    }

    pub fn recipe(&self) -> Recipe {
        Recipe {
            columns: self
                .about_columns()
                .map(|(option, value)| (option.name.to_owned(), value.clone()))
                .collect(),
            derived_options: self.derived.iter().map(|&name| name.to_owned()).collect(),
        }
    }

    pub fn given_integer(&self, option: &Opt) -> Option<u64> {
        self.given(option).and_then(Value::as_u64)
    }

    pub fn given_real(&self, option: &Opt) -> Option<f64> {
        self.given(option).and_then(Value::as_f64)
    }

    pub fn given(&self, option: &Opt) -> Option<&Value> {
        self.values.get(option.name)
    }

    fn value(&self, option: &Opt) -> Option<Value> {
        self.given(option)
            .cloned()
            .or_else(|| option.kind.default())
    }

    pub fn integer(&self, option: &Opt) -> u64 {
        self.value(option)
            .and_then(|value| value.as_u64())
            .expect("the option has a default")
    }

    pub fn size(&self, option: &Opt) -> usize {
        self.integer(option) as usize
    }

    pub fn real(&self, option: &Opt) -> f64 {
        self.value(option)
            .and_then(|value| value.as_f64())
            .expect("the option has a default")
    }

    pub fn flag(&self, option: &Opt) -> bool {
        self.value(option).is_some_and(|value| value == true)
    }

    /// A flag that means something else when it is not given.
    pub fn given_flag(&self, option: &Opt) -> Option<bool> {
        self.given(option).and_then(Value::as_bool)
    }

    pub fn text(&self, option: &Opt) -> Option<&str> {
        self.given(option).and_then(Value::as_str)
    }

    pub fn names(&self, option: &Opt) -> Vec<String> {
        let names = self
            .given(option)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        names.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// Takes an option out of the id.
    pub fn leave_out(&mut self, option: &Opt) {
        self.declared
            .retain(|declared| declared.name != option.name);
    }

    pub fn choice<T: Copy>(&self, choice: &Choice<T>) -> T {
        let chosen = choice
            .meanings
            .iter()
            .find(|&&(word, _)| Some(word) == self.text(&choice.option));
        chosen.unwrap_or(&choice.meanings[0]).1
    }
}
