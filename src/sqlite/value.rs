//! Keys and vectors as SQL values.

use rusqlite::types::{Value, ValueRef};
use walkvec_format::{Key, KeyType, Keys};

use crate::error::{Result, bail, quoted};

/// The key that a value stands for. NULL and a fractional REAL stand for none.
#[inline]
pub fn key_of(value: ValueRef<'_>) -> Option<Key<'_>> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(integer) => Some(Key::Integer(integer)),
        ValueRef::Real(real) => Key::real(real),
        ValueRef::Text(text) => Some(Key::text(text)),
        ValueRef::Blob(blob) => Some(Key::Blob(blob)),
    }
}

/// Whether a value is a REAL too large to hold every integer, as a 64-bit id becomes in pandas.
#[inline]
pub fn has_lost_digits(value: ValueRef) -> bool {
    matches!(value, ValueRef::Real(real) if real.abs() > (1u64 << f64::MANTISSA_DIGITS) as f64)
}

/// The key that a value asks for among keys of this type. One that must be a mistake is an error, not unknown.
#[inline]
pub fn asked_key(value: ValueRef<'_>, key_type: KeyType) -> Result<Option<Key<'_>>> {
    if matches!(value, ValueRef::Blob(_)) {
        check_key_type(KeyType::Blob, key_type)?;
    } else if has_lost_digits(value) {
        bail!(
            "the key {} is a REAL above 2^53, which has lost its last digits; give it as INTEGER or TEXT",
            describe(value)
        );
    }
    Ok(key_of(value))
}

pub fn check_key_type(asked: KeyType, held: KeyType) -> Result<()> {
    if asked == KeyType::Blob && held != KeyType::Blob {
        bail!(
            "a key is a BLOB, and none of the model's is; a NumPy integer arrives as one, so convert it with int()"
        );
    }
    Ok(())
}

/// A key in the type that its source had, so that it joins.
#[inline]
pub fn typed_key(key: Key, key_type: KeyType) -> Value {
    match (key, key_type) {
        (Key::Integer(integer), KeyType::Integer) => Value::Integer(integer),
        (Key::Blob(blob), _) => Value::Blob(blob.to_vec()),
        _ => Value::Text(key.to_string()),
    }
}

#[inline]
pub fn key_value(keys: &Keys, row: usize) -> Value {
    typed_key(keys.get(row), keys.key_type())
}

/// A key's value in JSON, where a BLOB is written as in SQL.
pub fn json_of(key: Value) -> serde_json::Value {
    match key {
        Value::Integer(integer) => integer.into(),
        other => key_of((&other).into()).map(|key| key.to_string()).into(),
    }
}

/// `prefix` and `key` as one key, which is built in `buffer`.
#[inline(always)]
pub fn prefixed<'a>(prefix: &str, key: Key<'a>, buffer: &'a mut Vec<u8>) -> Key<'a> {
    if prefix.is_empty() {
        return key;
    }
    buffer.clear();
    buffer.extend_from_slice(prefix.as_bytes());
    match key {
        Key::Integer(integer) => {
            buffer.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes())
        }
        Key::Text(text) => buffer.extend_from_slice(text),
        Key::Blob(_) => return key,
    }
    Key::text(buffer)
}

pub fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(blob) => Value::Blob(blob.to_vec()),
    }
}

pub fn count(count: usize) -> Value {
    Value::Integer(count as i64)
}

pub fn real(real: impl Into<f64>) -> Value {
    Value::Real(real.into())
}

pub fn vector_value(vector: &[f32]) -> Value {
    Value::Blob(bytemuck::cast_slice(vector).to_vec())
}

/// The floats of a vector BLOB, or nothing for NULL.
pub fn vector_of(value: ValueRef) -> Result<Option<Vec<f32>>> {
    let vector: Vec<f32> = match value {
        ValueRef::Null => return Ok(None),
        ValueRef::Blob(blob) if !blob.is_empty() && blob.len().is_multiple_of(4) => {
            bytemuck::allocation::pod_collect_to_vec(blob)
        }
        ValueRef::Blob(blob) => bail!(
            "a vector is a BLOB of 4-byte floats, and this one has {} bytes",
            blob.len()
        ),
        other => bail!(
            "a vector is a BLOB of 4-byte floats, not {}; emb_from_json makes one from a JSON array",
            describe(other)
        ),
    };
    if !vector
        .iter()
        .fold(true, |all, value| all & value.is_finite())
    {
        bail!("a vector holds NaN or infinity");
    }
    Ok(Some(vector))
}

/// Refuses a vector for a model or a search, if the sums of its squares could overflow.
pub fn check_magnitude(vector: &[f32]) -> Result<()> {
    const LARGEST: f32 = 1e12;
    match vector.iter().find(|value| value.abs() > LARGEST) {
        Some(value) => {
            bail!("a vector holds {value:e}, and the limit is {LARGEST:e}; scale it down")
        }
        None => Ok(()),
    }
}

/// The floats of a JSON array, or nothing for NULL.
pub fn vector_from_json(value: ValueRef) -> Result<Option<Vec<f32>>> {
    if value == ValueRef::Null {
        return Ok(None);
    }
    match value
        .as_str()
        .ok()
        .and_then(|text| serde_json::from_str::<Vec<f32>>(text).ok())
    {
        Some(vector) if !vector.is_empty() && vector.iter().all(|value| value.is_finite()) => {
            Ok(Some(vector))
        }
        _ => bail!(
            "{} is not a JSON array of numbers that fit 4-byte floats",
            describe(value)
        ),
    }
}

/// A value as a message shows it.
pub fn describe(value: ValueRef) -> String {
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => format!("{real:?}"),
        ValueRef::Text(text) => quoted(&String::from_utf8_lossy(text)),
        ValueRef::Blob(blob) => format!("a BLOB of {} bytes", blob.len()),
    }
}
