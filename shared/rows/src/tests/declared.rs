use rowcrew_contract::Code;

use super::*;

const BERLIN: &str = r#"{"type": "timestamp", "timezone": "Europe/Berlin"}"#;
const DAY_FIRST: &str = r#"{"type": "date", "format": "%d/%m/%Y"}"#;
const GERMAN: &str = r#"{"type": "decimal", "format": "1.234,50"}"#;

fn read(declared: &str, values: &[&str]) -> Result<Read> {
    Read::of(&texts(values), Some(&declare(declared)), PLAIN)
}

#[test]
fn what_fits_exactly_is_accepted() {
    let cases = [
        ("integer", "007", "7"),
        ("integer", " +12.0 ", "12"),
        ("integer", "1e3", "1000"),
        ("integer", "1,234,567", "1234567"),
        (r#"{"type": "integer", "format": "1,234.50"}"#, "1,234", "1234"),
        ("decimal(2)", "1.5", "1.50"),
        ("decimal(2)", "-1.2300", "-1.23"),
        ("decimal", "1,234.50", "1234.50"),
        (GERMAN, "-1.234,50", "-1234.50"),
        (r#"{"type": "decimal", "scale": 1}"#, ".5", "0.5"),
        ("float", "0.10000000000000001", "0.1"),
        ("float", "1e300", "1e300"),
        ("boolean", "Yes", "true"),
        ("text", " 007", " 007"),
        ("json", r#" {"a": [1.50, "b c"]} "#, r#"{"a":[1.50,"b c"]}"#),
        ("date", "2024-01-31T00:00:00Z", "2024-01-31"),
        (DAY_FIRST, "1/2/2024", "2024-02-01"),
        ("timestamp", "2024-01-31 10:00", "2024-01-31T10:00:00Z"),
        ("timestamp", "2024-01-31T10:00:00.500000000-0130", "2024-01-31T11:30:00.500Z"),
        (BERLIN, "2024-07-01 10:00:00", "2024-07-01T08:00:00Z"),
        (BERLIN, "2024-10-27T02:30:00+01:00", "2024-10-27T01:30:00Z"),
        (r#"{"type": "timestamp", "format": "%d.%m.%Y %T.%f"}"#, "31.01.2024 10:00:00.25", "2024-01-31T10:00:00.250Z"),
        (r#"{"type": "timestamp", "format": "%s", "timezone": "Asia/Tokyo"}"#, "86400", "1970-01-02T00:00:00Z"),
    ];
    for (declared, value, expected) in cases {
        let read = read(declared, &[value]).unwrap();
        assert_eq!((read.texts(), read.failures), (vec![expected.into()], vec![]), "{declared}");
    }
}

#[test]
fn what_does_not_fit_is_a_null_and_an_error_that_names_it() {
    let cases = [
        ("integer", "1.9", "integer without losing digits"),
        ("integer", "9223372036854775808", "integer"),
        ("integer", "1,234", "format"),
        ("decimal(2)", "1.234", "decimal(2)"),
        ("decimal(2)", "1e37", "decimal(2)"),
        ("decimal", "1,5", "decimal: \",\""),
        (GERMAN, "19.90", "decimal point"),
        ("float", "9007199254740993", "float"),
        ("float", "1e999", "float"),
        ("boolean", "2", "boolean"),
        ("json", "{a}", "json"),
        ("date", "2024-01-31 10:00", "`timestamp`"),
        (DAY_FIRST, "31/01/24", "%d/%m/%Y"),
        (DAY_FIRST, "01/31/2024", "%m/%d/%Y"),
        ("timestamp", "2024-01-31T10:00:00.0000001Z", "timestamp"),
        (BERLIN, "2024-03-31 02:30:00", "skipped"),
        (BERLIN, "2024-10-27 02:30:00", "twice"),
    ];
    for (declared, value, said) in cases {
        let read = read(declared, &[value]).unwrap();
        assert_eq!((read.values.null_count(), read.failures[0].code), (1, Code::InvalidValue), "{value}");
        let message = read.failures[0].to_string();
        assert!([value, "`v`", said].iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn json_values_convert_where_nothing_is_lost() {
    let read = |declared, values| Read::of(&jsons(values), Some(&declare(declared)), PLAIN).unwrap().jsons();
    assert_eq!(read("integer", &[r#""12""#, "12.0", "1.9", "true", "[1]"]), ["12", "12", "null", "null", "null"]);
    assert_eq!(read("text", &["1.50", "[1, 2]", r#""\ud800""#]), [r#""1.50""#, r#""[1,2]""#, "null"]);
    assert_eq!(read(GERMAN, &["1.234", r#""1.234""#]), ["1.234", "1234"]);
}

#[test]
fn a_decimal_takes_its_scale_from_the_values_that_fit() {
    let read = read("decimal", &["19.90", "1.2345x", "5.00"]).unwrap();
    assert_eq!((read.column.ty, read.failures.len()), (decimal(2, true), 1));
    assert_eq!(read.texts(), ["19.90", "", "5.00"]);
}

#[test]
fn dates_are_read_in_the_one_spelling_that_fits_all() {
    let cases: &[(&[&str], &[&str])] = &[
        (&["01/02/2024", "31/01/2024"], &["2024-02-01", "2024-01-31"]),
        (&["01/02/2024", "1/31/2024"], &["2024-01-02", "2024-01-31"]),
        (&["31.01.2024", "soon", "30.02.2024"], &["2024-01-31", "", ""]),
        (&["03/03/2024"], &["2024-03-03"]),
        (&["20240131"], &["2024-01-31"]),
        (&["31-Jan-2024"], &["2024-01-31"]),
        (&["September 30, 2024"], &["2024-09-30"]),
    ];
    for (values, expected) in cases {
        assert_eq!(read("date", values).unwrap().texts(), *expected);
    }
}

#[test]
fn dates_that_fit_several_spellings_or_none_ask_for_a_format() {
    for values in
        [["03/03/2024", "01/02/2024"], ["31/01/2024", "01/31/2024"], ["2024-01-31", "31.01.2024"], ["", "31/01/24"]]
    {
        let error = read("date", &values).unwrap_err();
        let message = error.to_string();
        assert_eq!(error.code, Code::AmbiguousFile);
        assert!([values[1], "row 2", "`format`"].iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn a_wrong_declaration_names_its_setting() {
    let cases = [
        ("int", "", "`integer`"),
        ("decimal(10,2)", "", "decimal(2)"),
        ("decimal(39)", "", "0 to 38"),
        (r#"{"type": "decimal(2)", "scale": 3}"#, "scale", "contradicts"),
        (r#"{"type": "text", "scale": 3}"#, "scale", "a decimal"),
        (r#"{"type": "text", "format": "%Y"}"#, "format", "applies to"),
        (r#"{"type": "date", "format": "DD/MM/YYYY"}"#, "format", "%d/%m/%Y"),
        (r#"{"type": "date", "format": "%d/%m"}"#, "format", "whole date"),
        (r#"{"type": "date", "format": "%Q"}"#, "format", "unknown"),
        (r#"{"type": "timestamp", "format": "%F %T %Z"}"#, "format", "%z"),
        (r#"{"type": "decimal", "format": "1,234"}"#, "format", "1.234,50"),
        (r#"{"type": "date", "timezone": "UTC"}"#, "timezone", "a timestamp"),
        (r#"{"type": "timestamp", "timezone": "Europe/Berlinn"}"#, "timezone", "`Europe/Berlin`"),
        (r#"{"type": "text", "path": "a..b"}"#, "path", "data.items"),
    ];
    for (declared, setting, said) in cases {
        let error = declare(declared).check().unwrap_err();
        assert_eq!((error.code, error.setting.join(".").as_str()), (Code::InvalidSetting, setting), "{declared}");
        assert!(error.to_string().contains(said), "{error}");
    }
}
