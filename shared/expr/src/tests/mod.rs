//! Expressions, conditions and templates, tried as they are written on a few small streams.

mod conditions;
mod failures;
mod templates;
mod values;

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use rowcrew_contract::{Error, Limits, Result};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Column, Lookalike, Parameters, Scalar, Schema, Type};

use crate::{Evaluated, Expression, Scope};

const MONEY: Type = Type::Decimal { scale: 2, fixed: true };

/// Each column's values are written with `|` between them, and `~` for null.
fn stream(columns: &[(&str, Type, &str)]) -> Chunk {
    let array = |ty: Type, values: &str| -> ArrayRef {
        let texts: StringArray = values.split('|').map(|value| Some(value).filter(|value| *value != "~")).collect();
        if ty.arrow().is_null() {
            ty.nulls(values.split('|').count())
        } else {
            arrow::compute::cast(&texts, &ty.arrow()).unwrap()
        }
    };
    let arrays: Vec<ArrayRef> = columns.iter().map(|(_, ty, values)| array(*ty, values)).collect();
    let lookalike = Arc::new(Lookalike { cause: "`german` holds dates".into(), mend: "declare it".into() });
    let columns = columns.iter().map(|(name, ty, _)| Column {
        lookalike: (*name == "german").then(|| lookalike.clone()),
        ..Column::new(*name, *ty)
    });
    Chunk::numbered(Schema::new(columns), arrays.clone(), arrays[0].len())
}

fn one_row() -> Chunk {
    stream(&[
        ("id", Type::Integer, "7"),
        ("zero", Type::Integer, "0"),
        ("gap", Type::Null, "~"),
        ("none", Type::Integer, "~"),
        ("name", Type::Text, "Zoë Ann"),
        ("price", MONEY, "19.90"),
        ("ratio", Type::Float, "2.5"),
        ("on", Type::Boolean, "true"),
        ("day", Type::Date, "2024-01-31"),
        ("at", Type::Timestamp, "2024-01-31T09:30:00"),
        ("iso", Type::Text, "2024-03-01"),
        ("german", Type::Text, "31.01.2024"),
        ("Order Date", Type::Text, "today"),
        ("Owner.Name", Type::Text, "Kim"),
        ("tags", Type::Json, r#"["a","b"]"#),
        (
            "body",
            Type::Json,
            r#"{"city":"Oslo","n":12,"lat":59.913868123456789,"x-a":"3","error":null,"ok":true,"at":"2024-02-01T10:00:00Z","order":{"lines":[{"end":1}]}}"#,
        ),
    ])
}

fn parameters() -> Parameters {
    let json = Scalar { ty: Type::Json, ..Scalar::text(r#"{"size":5}"#) };
    Parameters {
        params: std::sync::Arc::new(
            [("api".to_owned(), Scalar::text("http://x/${id}")), ("page".to_owned(), json)].into(),
        ),
        sys: std::sync::Arc::new([("execution.id".to_owned(), Scalar::text("run-1"))].into()),
        now: 1_706_693_400_000_000,
        ..Parameters::default()
    }
}

fn in_scope<T>(schema: &Schema, bind: impl FnOnce(&Scope) -> T) -> T {
    bind(&Scope { schema, parameters: &parameters(), limits: &Limits::default() })
}

fn bind(text: &str, chunk: &Chunk) -> Result<Expression> {
    in_scope(&chunk.schema, |scope| Expression::bind(text, scope))
}

/// The values as `stream` takes them, with `!code` for a failed row. Each row must give the same on its own.
fn evaluate(text: &str, chunk: &Chunk) -> String {
    let expression = match bind(text, chunk) {
        Ok(expression) => expression,
        Err(error) => return format!("refused: {error}"),
    };
    let shown = |chunk: &Chunk| -> Vec<(String, Option<Error>)> {
        let Evaluated { values, failures } = expression.evaluate(chunk, &parameters()).unwrap();
        assert_eq!((values.data_type(), values.len()), (&expression.ty().arrow(), chunk.len()), "{text}");
        let writer = TextWriter::new(expression.ty(), &values);
        let each = (0..chunk.len()).map(|row| {
            let error = failures.iter().find(|failure| failure.row == row).map(|failure| failure.error.clone());
            assert!(error.is_none() || writer.is_null(row), "{text}");
            (error.as_ref().map(|error| format!("!{}", error.code)).or(writer.get(row)).unwrap_or("~".into()), error)
        });
        each.collect()
    };
    let whole = shown(chunk);
    assert_eq!(whole, (0..chunk.len()).flat_map(|row| shown(&chunk.slice(row, 1))).collect::<Vec<_>>(), "{text}");
    assert_eq!(shown(&chunk.slice(0, 0)), []);
    whole.into_iter().map(|(value, _)| value).collect::<Vec<_>>().join("|")
}

#[track_caller]
fn expect(chunk: &Chunk, cases: &[(&str, &str)]) {
    let results = cases.iter().map(|(text, wanted)| (text, wanted, evaluate(text, chunk)));
    let wrong = results.filter(|(_, wanted, got)| **wanted != got);
    let wrong: Vec<String> = wrong.map(|(text, wanted, got)| format!("{text} gave {got}, not {wanted}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
