//! Arrow's many types as Rowcrew's few. What has no type of its own becomes text, and what is nested becomes JSON.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringBuilder, StructArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int64Type, TimeUnit, TimestampMicrosecondType};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::json::{self, JsonWriter};
use rowcrew_rows::text::{TextWriter, write_timestamp};
use rowcrew_rows::{Cell, Type, append_text, build_texts};

const NANOS_A_SECOND: i64 = 1_000_000_000;

pub struct Values {
    pub ty: Type,
    pub array: ArrayRef,
}

pub fn convert(array: &ArrayRef) -> Result<Values> {
    use DataType as Arrow;
    let to = |ty: Type| Ok(Values { ty, array: cast(array, &ty.arrow())? });
    match array.data_type() {
        Arrow::Null => to(Type::Null),
        Arrow::Boolean => to(Type::Boolean),
        Arrow::UInt64 => to(Type::Decimal { scale: 0, fixed: true }),
        whole if whole.is_integer() => to(Type::Integer),
        Arrow::Float16 | Arrow::Float64 => to(Type::Float),
        Arrow::Float32 => {
            // By its digits, so that 0.1 stays 0.1.
            let widen = |narrow: f32| narrow.to_string().parse().unwrap_or(f64::NAN);
            let array = Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float64Type>(widen));
            Ok(Values { ty: Type::Float, array })
        }
        Arrow::Decimal32(digits, scale)
        | Arrow::Decimal64(digits, scale)
        | Arrow::Decimal128(digits, scale)
        | Arrow::Decimal256(digits, scale) => match u8::try_from(*scale) {
            Ok(scale) if *digits <= Type::DECIMAL_DIGITS => to(Type::Decimal { scale, fixed: true }),
            _ => displayed(array),
        },
        Arrow::Date32 | Arrow::Date64 => to(Type::Date),
        Arrow::Timestamp(unit, zone) => timestamps(array, *unit, zone.is_none()),
        Arrow::Time32(_) | Arrow::Time64(_) | Arrow::Duration(_) => displayed(array),
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => to(Type::Text),
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => {
            let bytes = cast(array, &Arrow::Binary)?;
            let bytes = bytes.as_binary::<i32>();
            written(Type::Text, array, |row, out| BASE64_STANDARD.encode_string(bytes.value(row), out))
        }
        Arrow::Dictionary(_, values) => convert(&cast(array, values)?),
        Arrow::List(item)
        | Arrow::LargeList(item)
        | Arrow::ListView(item)
        | Arrow::LargeListView(item)
        | Arrow::FixedSizeList(item, _) => lists(&cast(array, &Arrow::List(item.clone()))?),
        Arrow::Struct(_) => objects(array.as_struct()),
        Arrow::Map(..) => maps(array),
        other => Err(unfit(format!("is of the type {other}, which Rowcrew cannot read exactly"))
            .mend("write the file with that column as text")),
    }
}

/// Text that the file marks as JSON.
pub fn documents(array: &ArrayRef, limits: &Limits) -> Result<Values> {
    let (mut documents, mut compact) = (StringBuilder::new(), String::new());
    for text in cast(array, &DataType::Utf8)?.as_string::<i32>() {
        let document = json::validate(text.unwrap_or("null"), limits)
            .map_err(|error| unfit(format!("is marked as JSON, and has a value that is not: {}", error.cause)))?;
        compact.clear();
        json::compact(document, &mut compact);
        if compact == "null" { documents.append_null() } else { append_text(&mut documents, &compact)? }
    }
    Ok(Values { ty: Type::Json, array: Arc::new(documents.finish()) })
}

pub fn uuids(array: &ArrayRef) -> Result<Values> {
    let Some(bytes) = array.as_fixed_size_binary_opt().filter(|bytes| bytes.value_length() == 16) else {
        return convert(array);
    };
    written(Type::Text, array, |row, out| {
        out.push_str(&uuid::Uuid::from_slice(bytes.value(row)).unwrap_or_default().to_string());
    })
}

/// An INT96 timestamp has more range than 64 bits of nanoseconds and more digits than microseconds, so it is read
/// as both. This gives the one that has lost nothing.
pub fn exact_int96(micros: &ArrayRef, nanos: &ArrayRef) -> Result<ArrayRef> {
    if !matches!(micros.data_type(), DataType::Timestamp(..)) || micros.data_type() == nanos.data_type() {
        return Ok(micros.clone());
    }
    let (coarse, fine) = (cast(micros, &DataType::Int64)?, cast(nanos, &DataType::Int64)?);
    let (coarse, fine) = (coarse.as_primitive::<Int64Type>(), fine.as_primitive::<Int64Type>());
    if coarse.iter().map(|micros| micros.map(|micros| micros.wrapping_mul(1000))).eq(fine) {
        Ok(micros.clone())
    } else if coarse.iter().flatten().all(|micros| micros.checked_mul(1000).is_some()) {
        Ok(nanos.clone())
    } else {
        Err(unfit("has both nanoseconds and years outside 1678 to 2261").mend("write the file with microseconds"))
    }
}

/// `array` is a `json` column.
pub fn json_cell(array: &ArrayRef, row: usize) -> Cell<'_> {
    serde_json::from_str(array.as_string::<i32>().value(row)).map_or(Cell::Null, Cell::Json)
}

fn timestamps(array: &ArrayRef, unit: TimeUnit, is_local: bool) -> Result<Values> {
    let ticks = cast(array, &DataType::Int64)?;
    let ticks = ticks.as_primitive::<Int64Type>();
    if unit == TimeUnit::Nanosecond && ticks.iter().flatten().any(|nanos| nanos % 1000 != 0) {
        return written(Type::Text, array, |row, out| write_nanos(ticks.value(row), is_local, out));
    }
    let micros = ticks.try_unary::<_, TimestampMicrosecondType, _>(|ticks| {
        let micros = match unit {
            TimeUnit::Second => ticks.checked_mul(1_000_000),
            TimeUnit::Millisecond => ticks.checked_mul(1000),
            TimeUnit::Microsecond => Some(ticks),
            TimeUnit::Nanosecond => Some(ticks / 1000),
        };
        micros.ok_or_else(|| unfit("has a timestamp that is more than 290,000 years away"))
    });
    Ok(Values { ty: Type::Timestamp, array: Arc::new(micros?) })
}

fn write_nanos(nanos: i64, is_local: bool, out: &mut String) {
    if nanos % 1000 == 0 {
        write_timestamp(nanos / 1000, out);
        out.pop();
    } else {
        write_timestamp(nanos.div_euclid(NANOS_A_SECOND) * 1_000_000, out);
        out.pop();
        out.push_str(&format!(".{:09}", nanos.rem_euclid(NANOS_A_SECOND)));
    }
    out.extend((!is_local).then_some('Z'));
}

fn displayed(array: &ArrayRef) -> Result<Values> {
    let options = FormatOptions::new().with_display_error(false);
    let formatter = ArrayFormatter::try_new(array, &options).map_err(unreadable)?;
    let mut outcome = Ok(());
    let values = written(Type::Text, array, |row, out| outcome = outcome.and(write!(out, "{}", formatter.value(row))));
    outcome.map_err(|_| unfit("has a value that is out of its type's range")).and(values)
}

fn lists(array: &ArrayRef) -> Result<Values> {
    let lists = array.as_list::<i32>();
    let items = convert(lists.values())?;
    let items = JsonWriter::new(items.ty, &items.array);
    written(Type::Json, array, |row, out| {
        enclose(['[', ']'], span(lists.value_offsets(), row), out, |item, out| items.write(item, out));
    })
}

fn objects(array: &StructArray) -> Result<Values> {
    let fields: Vec<Values> = array.columns().iter().map(convert).collect::<Result<_>>()?;
    let writers: Vec<_> = fields.iter().map(|field| JsonWriter::new(field.ty, &field.array)).collect();
    written(Type::Json, array, |row, out| {
        enclose(['{', '}'], 0..writers.len(), out, |field, out| {
            json::write_string(array.fields()[field].name(), out);
            out.push(':');
            writers[field].write(row, out);
        });
    })
}

fn maps(array: &ArrayRef) -> Result<Values> {
    let maps = array.as_map();
    let (keys, values) = (convert(maps.keys())?, convert(maps.values())?);
    let (keys, values) = (TextWriter::new(keys.ty, &keys.array), JsonWriter::new(values.ty, &values.array));
    written(Type::Json, array, |row, out| {
        enclose(['{', '}'], span(maps.value_offsets(), row), out, |entry, out| {
            json::write_string(&keys.get(entry).unwrap_or_default(), out);
            out.push(':');
            values.write(entry, out);
        });
    })
}

fn span(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

fn enclose([open, close]: [char; 2], parts: Range<usize>, out: &mut String, write: impl Fn(usize, &mut String)) {
    out.push(open);
    for part in parts.clone() {
        out.extend((part > parts.start).then_some(','));
        write(part, out);
    }
    out.push(close);
}

/// What `write` makes of each row of `array` that is not null.
fn written(ty: Type, array: &dyn Array, mut write: impl FnMut(usize, &mut String)) -> Result<Values> {
    let array = build_texts(array.len(), |row, text| array.is_valid(row).then(|| write(row, text)).is_some())?;
    Ok(Values { ty, array })
}

fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(unreadable)
}

fn unreadable(error: arrow::error::ArrowError) -> Error {
    unfit(format!("cannot be read: {error}"))
}

/// `fault` follows the column's name.
fn unfit(fault: impl Into<String>) -> Error {
    Error::new(Code::MalformedFile, fault)
}
