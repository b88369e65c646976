//! ```sql
//! SELECT emb_cosine(model_vector('people', 1), model_vector('people', 2));
//! SELECT team, emb_avg(model_vector('people', id)) FROM users GROUP BY team;
//! ```
//!
//! NULL in gives NULL out. Sums are taken in double precision.

use rusqlite::types::{Value, ValueRef};

use crate::adapter::{Access, Body, Call, Fold, Function, Totals};
use crate::error::{Result, bail};
use crate::sqlite::value::{real, vector_from_json, vector_of, vector_value};

const fn pure(
    name: &'static str,
    arguments: &'static [&'static str],
    body: fn(&Call) -> Result<Value>,
) -> Function {
    Function {
        name,
        arguments,
        options: &[],
        access: Access::Pure,
        body: Body::Scalar(body),
    }
}

const fn aggregate(name: &'static str, finish: fn(Totals) -> Result<Value>) -> Function {
    Function {
        name,
        arguments: &["vector"],
        options: &[],
        access: Access::Pure,
        body: Body::Aggregate(Fold {
            step: add_to_totals,
            finish,
        }),
    }
}

const TWO: &[&str] = &["a", "b"];

pub const FUNCTIONS: &[Function] =
    &[
        pure("emb_dot", TWO, |call| {
            matched(call, |a, b| Ok(real(dot(a, b))))
        }),
        pure("emb_cosine", TWO, |call| {
            matched(call, |a, b| {
                Ok(real(
                    (dot(a, b) * inverse_length(a) * inverse_length(b)).clamp(-1.0, 1.0),
                ))
            })
        }),
        pure("emb_l2", TWO, |call| {
            matched(call, |a, b| {
                Ok(real(sum(a, b, |a, b| (a - b) * (a - b)).sqrt()))
            })
        }),
        pure("emb_add", TWO, |call| elementwise(call, |a, b| a + b)),
        pure("emb_sub", TWO, |call| elementwise(call, |a, b| a - b)),
        pure("emb_hadamard", TWO, |call| elementwise(call, |a, b| a * b)),
        pure("emb_concat", TWO, |call| {
            both(call, |a, b| Ok(vector_value(&[a, b].concat())))
        }),
        pure("emb_scale", &["vector", "factor"], |call| {
            match call.arguments[1] {
                ValueRef::Null => Ok(Value::Null),
                _ => one(call, |vector| scaled(vector, call.number(1)?)),
            }
        }),
        pure("emb_normalize", &["vector"], |call| {
            one(call, |vector| scaled(vector, inverse_length(vector)))
        }),
        pure("emb_json", &["vector"], |call| {
            one(call, |vector| {
                Ok(Value::Text(
                    serde_json::to_string(vector).expect("numbers are JSON"),
                ))
            })
        }),
        pure("emb_from_json", &["json"], |call| {
            Ok(vector_from_json(call.arguments[0])?
                .map_or(Value::Null, |vector| vector_value(&vector)))
        }),
        aggregate("emb_sum", |totals| finite(totals.sums.into_iter())),
        aggregate("emb_avg", |Totals { sums, count }| {
            finite(sums.into_iter().map(|sum| sum / count as f64))
        }),
    ];

fn one(call: &Call, compute: impl FnOnce(&[f32]) -> Result<Value>) -> Result<Value> {
    vector_of(call.arguments[0])?.map_or(Ok(Value::Null), |vector| compute(&vector))
}

fn both(call: &Call, compute: impl FnOnce(&[f32], &[f32]) -> Result<Value>) -> Result<Value> {
    vector_of(call.arguments[0])?
        .zip(vector_of(call.arguments[1])?)
        .map_or(Ok(Value::Null), |(a, b)| compute(&a, &b))
}

fn check_lengths(a: usize, b: usize) -> Result<()> {
    if a != b {
        bail!("the vectors have different lengths, {a} and {b}");
    }
    Ok(())
}

fn matched(call: &Call, compute: impl FnOnce(&[f32], &[f32]) -> Result<Value>) -> Result<Value> {
    both(call, |a, b| {
        check_lengths(a.len(), b.len()).and_then(|()| compute(a, b))
    })
}

fn elementwise(call: &Call, combine: impl Fn(f64, f64) -> f64) -> Result<Value> {
    matched(call, |a, b| {
        finite(a.iter().zip(b).map(|(&a, &b)| combine(a.into(), b.into())))
    })
}

/// Eight running sums do not wait on each other.
fn sum(a: &[f32], b: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<8>();
    let (b_chunks, b_rest) = b.as_chunks::<8>();
    let lanes = a_chunks
        .iter()
        .zip(b_chunks)
        .fold([0.0; 8], |sums, (a, b)| {
            std::array::from_fn(|lane| sums[lane] + term(a[lane].into(), b[lane].into()))
        });
    a_rest
        .iter()
        .zip(b_rest)
        .map(|(&a, &b)| term(a.into(), b.into()))
        .chain(lanes)
        .sum()
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    sum(a, b, |a, b| a * b)
}

/// Zero for a zero vector, as in top-k.
fn inverse_length(vector: &[f32]) -> f64 {
    Some(dot(vector, vector).sqrt())
        .filter(|&length| length > 0.0)
        .map_or(0.0, f64::recip)
}

fn scaled(vector: &[f32], factor: f64) -> Result<Value> {
    finite(vector.iter().map(|&value| f64::from(value) * factor))
}

/// The vector of these values; NULL if there are none.
fn finite(values: impl Iterator<Item = f64>) -> Result<Value> {
    let vector: Vec<f32> = values.map(|value| value as f32).collect();
    if vector.iter().any(|value| !value.is_finite()) {
        bail!("the result does not fit 4-byte floats");
    }
    Ok(if vector.is_empty() {
        Value::Null
    } else {
        vector_value(&vector)
    })
}

fn add_to_totals(
    Totals {
        sums: totals,
        count,
    }: &mut Totals,
    value: ValueRef,
) -> Result<()> {
    let Some(vector) = vector_of(value)? else {
        return Ok(());
    };
    if *count == 0 {
        totals.resize(vector.len(), 0.0);
    }
    check_lengths(totals.len(), vector.len())?;
    totals
        .iter_mut()
        .zip(vector)
        .for_each(|(total, value)| *total += f64::from(value));
    *count += 1;
    Ok(())
}
