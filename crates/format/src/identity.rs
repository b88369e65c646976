//! Content-hash ids. `docs/format.md` spells out the bytes that are hashed.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::error::proceed;
use crate::{Cancelled, Error, Key, KeyType, Keys, Result};

/// 64 lower-case hex digits, and so always safe as a file name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelId(String);

impl ModelId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ModelId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if text.len() == 64
            && text
                .bytes()
                .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        {
            Ok(Self(text))
        } else {
            Err(Error::Invalid(format!("{text:?} is not a model id")))
        }
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// Everything that decides a model's vectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub method: String,
    /// Raised whenever the method's output changes.
    pub revision: u32,
    /// The [`InputDigest`] of the training data.
    pub input: String,
    pub base: Option<ModelId>,
    /// The options that affect the result: booleans, numbers and text.
    pub options: BTreeMap<String, Value>,
}

impl Identity {
    pub fn id(&self) -> ModelId {
        let base = self.base.as_ref().map_or("none", ModelId::as_str);
        let mut text = format!(
            "walkvec model\nmethod {}\nrevision {}\ninput {}\nbase {base}\n",
            self.method, self.revision, self.input
        );
        for (name, value) in &self.options {
            text += &match value {
                Value::String(string) => format!("{name} text {}\n", hex::encode(string)),
                Value::Number(real) if real.is_f64() => {
                    format!(
                        "{name} real {:016x}\n",
                        real.as_f64().unwrap_or_default().to_bits()
                    )
                }
                other => format!("{name} {other}\n"),
            };
        }
        ModelId(sha256(text.as_bytes()))
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The SHA-256 of training data in canonical form, built from counted sections.
#[derive(Clone)]
pub struct InputDigest<'a> {
    hash: Sha256,
    cancelled: Cancelled<'a>,
}

impl<'a> InputDigest<'a> {
    pub fn new(cancelled: Cancelled<'a>) -> Self {
        Self {
            hash: Sha256::new(),
            cancelled,
        }
    }

    /// The number of items, then their bytes.
    pub fn array<T: bytemuck::Pod>(&mut self, items: &[T]) -> Result<&mut Self> {
        self.hash.update((items.len() as u64).to_le_bytes());
        for chunk in bytemuck::cast_slice::<T, u8>(items).chunks(1 << 22) {
            proceed(self.cancelled)?;
            self.hash.update(chunk);
        }
        Ok(self)
    }

    fn key_type(&mut self, key_type: KeyType) {
        self.hash.update([key_type as u8]);
    }

    /// The type, the integer keys as an array, the number of other keys, and each as an array.
    pub fn keys(&mut self, keys: &Keys) -> Result<&mut Self> {
        self.key_type(keys.key_type());
        let integers = keys.iter().map_while(|key| {
            if let Key::Integer(integer) = key {
                Some(integer)
            } else {
                None
            }
        });
        self.array(&integers.collect::<Vec<_>>())?;
        self.hash
            .update(((keys.len() - keys.integer_count()) as u64).to_le_bytes());
        for key in keys.iter() {
            if let Key::Text(bytes) | Key::Blob(bytes) = key {
                self.array(bytes)?;
            }
        }
        Ok(self)
    }

    /// Each prefix as an array, and the type of the ids behind it.
    pub fn prefixes(&mut self, prefixes: &BTreeMap<String, KeyType>) -> Result<&mut Self> {
        for (prefix, &key_type) in prefixes {
            self.array(prefix.as_bytes())?.key_type(key_type);
        }
        Ok(self)
    }

    pub fn finish(&self) -> String {
        hex::encode(self.hash.clone().finalize())
    }
}
