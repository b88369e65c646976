//! Parquet. A list of floats becomes a vector; dates, times and other nested values become text.

use std::fs::File;

use parquet::basic::{ConvertedType, Type as Physical};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type as Schema;
use rusqlite::types::Value;

use super::input::Input;
use super::table::{NewTable, Type, vector};
use crate::Result;

pub fn read(input: &Input, table: &mut NewTable) -> Result<()> {
    let file = SerializedFileReader::new(File::open(input.path)?)?;
    let columns = file.metadata().file_metadata().schema().get_fields();
    table.create(
        &columns
            .iter()
            .map(|column| (column.name(), type_of(column)))
            .collect::<Vec<_>>(),
    )?;
    for (row, number) in file.get_row_iter(None)?.zip(1..) {
        let in_row = |cause: &dyn std::fmt::Display| format!("row {number}: {cause}");
        let fields = row.map_err(|cause| in_row(&cause))?.into_columns();
        let values: Result<Vec<Value>> =
            fields.into_iter().map(|(_, field)| value(field)).collect();
        table.insert(values.map_err(|cause| in_row(&cause))?)?;
    }
    Ok(())
}

fn type_of(column: &Schema) -> Type {
    use ConvertedType::{
        DATE, DECIMAL, ENUM, JSON, TIME_MICROS, TIME_MILLIS, TIMESTAMP_MICROS, TIMESTAMP_MILLIS,
        UTF8,
    };
    if column.is_group() {
        return Type::Blob;
    }
    match (
        column.get_basic_info().converted_type(),
        column.get_physical_type(),
    ) {
        (DECIMAL, _) => Type::Numeric,
        (
            UTF8 | ENUM | JSON | DATE | TIME_MILLIS | TIME_MICROS | TIMESTAMP_MILLIS
            | TIMESTAMP_MICROS,
            _,
        ) => Type::Text,
        (_, Physical::INT96) => Type::Text,
        (_, Physical::BOOLEAN | Physical::INT32 | Physical::INT64) => Type::Integer,
        (_, Physical::FLOAT | Physical::DOUBLE) => Type::Real,
        (_, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Type::Blob,
    }
}

fn value(field: Field) -> Result<Value> {
    if let Some(real) = real_of(&field) {
        return Ok(real.into());
    }
    Ok(match field {
        Field::Null => Value::Null,
        Field::Bool(flag) => flag.into(),
        Field::Byte(integer) => integer.into(),
        Field::Short(integer) => integer.into(),
        Field::Int(integer) => integer.into(),
        Field::Long(integer) => integer.into(),
        Field::UByte(integer) => integer.into(),
        Field::UShort(integer) => integer.into(),
        Field::UInt(integer) => integer.into(),
        Field::ULong(integer) => i64::try_from(integer)
            .map_err(|_| format!("{integer} is too large for an INTEGER"))?
            .into(),
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => bytes.data().to_vec().into(),
        Field::ListInternal(ref list) => {
            let floats: Option<Vec<f32>> = list
                .elements()
                .iter()
                .map(|element| Some(real_of(element)? as f32))
                .collect();
            floats.map_or_else(|| field.to_string().into(), |floats| vector(&floats))
        }
        other => other.to_string().into(),
    })
}

fn real_of(field: &Field) -> Option<f64> {
    match *field {
        Field::Float16(real) => Some(real.into()),
        Field::Float(real) => Some(real.into()),
        Field::Double(real) => Some(real),
        _ => None,
    }
}
