use std::sync::Arc;

use arrow::array::Float64Array;
use rowcrew_contract::{Code, Literal};

use super::*;
use crate::{Scalar, parse, text};

#[test]
fn a_decimal_keeps_the_places_that_it_is_written_with() {
    let padded = format!("1.{}", "0".repeat(60));
    let cases = [
        ("19.90", Some((1990, 2))),
        ("-.5", Some((-5, 1))),
        ("1.50e1", Some((150, 1))),
        ("1E3", Some((1000, 0))),
        ("1e-38", Some((1, 38))),
        ("0e999", Some((0, 0))),
        (&padded, Some((10_i128.pow(37), 37))),
    ];
    for (text, expected) in cases {
        assert_eq!(parse::decimal(text), expected, "{text}");
    }
    for text in ["", ".", "-", "--1", "e5", "1e", "1.2.3", "1e38", "1e-39", "1e-2147483648", "1e2147483647", "1_0"] {
        assert_eq!(parse::decimal(text), None, "{text}");
    }
}

#[test]
fn floats_are_short_and_always_valid_json() {
    let numbers = vec![0.1, 3.0, -0.0, 1e21, 5e-324, f64::NAN, f64::NEG_INFINITY];
    let floats: ArrayRef = Arc::new(Float64Array::from(numbers));
    assert_eq!(as_json(Type::Float, &floats), ["0.1", "3", "-0", "1e21", "5e-324", "\"NaN\"", "\"-Infinity\""]);
}

#[test]
fn the_farthest_dates_are_written() {
    assert_eq!(written(|out| text::write_date(i32::MAX, out)), "+5881580-07-11");
    assert_eq!(written(|out| text::write_timestamp(i64::MIN, out)), "-290308-12-21T19:59:05.224192Z");
}

#[test]
fn a_literal_has_its_own_type_or_the_one_given() {
    let (number, text) = (|digits: &str| Literal::Number(digits.into()), |text: &str| Literal::Text(text.into()));
    let cases = [
        (number("19.90"), None, decimal(2, true), "19.90"),
        (text("2024-01-31"), None, Type::Text, "\"2024-01-31\""),
        (Literal::List(vec![number("1")]), None, Type::Json, "[1]"),
        (Literal::Null, None, Type::Null, "null"),
        (Literal::Null, Some(Type::Date), Type::Date, "null"),
        (number("1.10"), Some(Type::Text), Type::Text, "\"1.10\""),
        (text("0.125"), Some(decimal(0, false)), decimal(3, true), "0.125"),
    ];
    for (literal, wanted, ty, json) in cases {
        let scalar = Scalar::from_literal(&literal, wanted).unwrap();
        assert_eq!(scalar.ty, ty);
        assert_eq!(as_json(ty, &scalar.repeat(2).unwrap()), [json; 2]);
    }
}

#[test]
fn a_param_fits_its_type_or_is_refused() {
    assert_eq!(Scalar::parse("1.234", decimal(2, true)).unwrap().ty, decimal(3, true));
    assert_eq!(as_json(Type::Text, &Scalar::parse("", Type::Text).unwrap().value), ["\"\""]);
    for (text, ty) in [("1.5", Type::Integer), ("", Type::Integer), ("01/02/2024", Type::Date), ("{", Type::Json)] {
        assert_eq!(Scalar::parse(text, ty).unwrap_err().code, Code::InvalidParam, "{text}");
    }
}
