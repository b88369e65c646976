//! JSON5 that is no deeper than options are: an object of plain values and flat arrays. A general
//! parser would hide a repeated name, and would recurse as deep as its input.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// An object's entries in order, repeats included.
pub fn object(text: &str) -> Result<Vec<(String, Value)>, json5::Error> {
    json5::from_str::<Entries>(text).map(|entries| entries.0)
}

pub fn array(text: &str) -> Result<Vec<Value>, json5::Error> {
    json5::from_str::<Vec<Plain>>(text).map(|items| items.into_iter().map(|item| item.0).collect())
}

struct Entries(Vec<(String, Value)>);

impl<'de> de::Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            let value = map
                .next_value_seed(Shallow {
                    array_allowed: true,
                })
                .map_err(|error| de::Error::custom(format!("option `{name}`: {error}")))?;
            self.0.push((name, value));
        }
        Ok(self)
    }
}

struct Plain(Value);

impl<'de> de::Deserialize<'de> for Plain {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Shallow {
            array_allowed: false,
        }
        .deserialize(deserializer)
        .map(Self)
    }
}

struct Shallow {
    array_allowed: bool,
}

impl<'de> DeserializeSeed<'de> for Shallow {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_plain {
    ($($method:ident($plain:ty)),*) => {
        $(fn $method<E>(self, value: $plain) -> Result<Value, E> { Ok(value.into()) })*
    };
}

impl<'de> Visitor<'de> for Shallow {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a number, text or a boolean")
    }

    visit_plain!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_str(&str)
    );

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        if value.is_finite() {
            Ok(value.into())
        } else {
            Err(E::custom(format!("{value} is not a finite number")))
        }
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        if !self.array_allowed {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        std::iter::from_fn(|| items.next_element::<Plain>().transpose())
            .map(|item| item.map(|plain| plain.0))
            .collect()
    }
}
