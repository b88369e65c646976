//! What an option is: its name, the values that it takes, and what it affects.

use serde_json::Value;

pub struct Opt {
    pub name: &'static str,
    pub kind: Kind,
    pub role: Role,
}

/// An option that takes one of some words, each of which stands for a `T`. Declare it with [`choice`].
pub struct Choice<T: 'static> {
    pub option: Opt,
    pub meanings: &'static [(&'static str, T)],
}

/// `choice!("metric", Role::Other, ["cosine" => Metric::Cosine, ...])`. The first is the default.
macro_rules! choice {
    ($name:literal, $role:expr, [$($word:literal => $meaning:expr),+ $(,)?]) => {
        $crate::options::Choice {
            option: $crate::options::Opt { name: $name, kind: $crate::options::Kind::Choice(&[$($word),+]), role: $role },
            meanings: &[$(($word, $meaning)),+],
        }
    };
}
pub(crate) use choice;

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
    /// Text, which is what this describes, or false for none.
    TextOrFalse(&'static str),
    /// A column's name, or an array of them.
    Names,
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
    pub(super) fn accept(self, value: &Value) -> Option<Value> {
        match (self, value) {
            (Self::Integer { min, max, .. }, Value::Number(number)) => {
                let whole = number.as_u64().or_else(|| {
                    number
                        .as_f64()
                        .filter(|real| real.fract() == 0.0 && *real >= 0.0)
                        .map(|real| real as u64)
                });
                whole
                    .filter(|whole| (min..=max).contains(whole))
                    .map(Value::from)
            }
            // Adding zero turns -0 into 0.
            (Self::Real { min, max, .. }, Value::Number(number)) => number
                .as_f64()
                .filter(|real| (min..=max).contains(real))
                .map(|real| Value::from(real + 0.0)),
            (Self::Flag { .. }, Value::Bool(_)) => Some(value.clone()),
            (Self::Flag { .. }, Value::Number(number)) => number
                .as_u64()
                .filter(|&bit| bit <= 1)
                .map(|bit| Value::Bool(bit == 1)),
            (Self::Choice(choices), Value::String(text)) => choices
                .iter()
                .find(|choice| choice.eq_ignore_ascii_case(text))
                .map(|&choice| choice.into()),
            (Self::TextOrFalse(_), _) if *value == false || *value == 0 => Some(false.into()),
            (Self::Text | Self::TextOrFalse(_) | Self::KeySet, Value::String(_))
            | (Self::KeySet, Value::Array(_)) => Some(value.clone()),
            (Self::Names, Value::String(text)) => match super::json::array(text) {
                Ok(names) => self.accept(&names.into()),
                Err(_) => Some(vec![value.clone()].into()),
            },
            (Self::Names, Value::Array(names)) => {
                names.iter().all(Value::is_string).then(|| value.clone())
            }
            _ => None,
        }
    }

    pub(super) fn default(self) -> Option<Value> {
        match self {
            Self::Integer { default, .. } => default.map(Value::from),
            Self::Real { default, .. } => default.map(Value::from),
            Self::Flag { default } => default.map(Value::from),
            Self::Choice(choices) => Some(choices[0].into()),
            Self::Text | Self::TextOrFalse(_) | Self::Names | Self::KeySet => None,
        }
    }

    pub(super) fn expectation(self) -> String {
        match self {
            Self::Integer { min, max, .. } => format!("a whole number from {min} to {max}"),
            Self::Real { min, max, .. } => format!("a number from {min} to {max}"),
            Self::Flag { .. } => "true or false".into(),
            Self::Text => "text".into(),
            Self::Choice(choices) => format!("one of {}", choices.join(", ")),
            Self::TextOrFalse(what) => format!("{what}, or false"),
            Self::Names => "a column's name, or an array of them".into(),
            Self::KeySet => "a JSON array of keys, or the name of a table or view".into(),
        }
    }
}
