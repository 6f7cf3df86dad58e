use rowcrew_contract::Code;

use super::*;
use crate::json::RowWriter;
use crate::union::{common_type, conform, unite};
use crate::{Chunk, Schema};

fn row(cells: &[(&str, &str)]) -> Chunk {
    let reads = cells.iter().map(|(name, value)| (name, Read::learned(&texts(&[value]))));
    let (columns, arrays): (Vec<_>, _) =
        reads.map(|(name, read)| (Column { name: (*name).into(), ..read.column }, read.values)).unzip();
    Chunk::numbered(Schema::new(columns), arrays, 1)
}

fn united(chunks: &[Chunk]) -> Result<(Vec<String>, Vec<Code>)> {
    let (schema, warnings) = unite(&chunks.iter().map(|chunk| chunk.schema.clone()).collect::<Vec<_>>())?;
    let rows = chunks.iter().map(|chunk| {
        let chunk = Chunk::decode(conform(chunk, &schema)?.encode()?, &schema)?;
        Ok(written(|out| RowWriter::new(&schema, &chunk.columns).write(0, out)))
    });
    Ok((rows.collect::<Result<_>>()?, warnings.iter().map(|warning| warning.code).collect()))
}

#[test]
fn a_common_type_is_exact() {
    let cases = [
        (Type::Integer, decimal(2, true), Some(decimal(2, false))),
        (decimal(1, true), decimal(2, true), Some(decimal(2, false))),
        (decimal(2, false), decimal(2, true), Some(decimal(2, false))),
        (Type::Null, Type::Date, Some(Type::Date)),
        (Type::Pending, Type::Null, Some(Type::Pending)),
        (Type::Json, Type::Text, Some(Type::Json)),
        (Type::Integer, Type::Float, None),
        (Type::Integer, Type::Text, None),
        (Type::Date, Type::Timestamp, None),
    ];
    for (one, other, common) in cases {
        assert_eq!([common_type(one, other), common_type(other, one)], [common; 2], "{one} and {other}");
    }
}

#[test]
fn columns_meet_by_name_and_keep_their_values() {
    let first = row(&[("id", "1"), ("total", "5"), ("day", "")]);
    let second = row(&[("new", "x"), ("Total ", "0.25"), ("id", "007"), ("day", "2024-01-31")]);
    let rows = [
        r#"{"id":1,"total":5,"day":null,"new":null}"#.into(),
        r#"{"id":"007","total":0.25,"day":"2024-01-31","new":"x"}"#.into(),
    ];
    assert_eq!(united(&[first, second]), Ok((rows.into(), vec![Code::MixedTypes])));
}

#[test]
fn names_that_one_stream_tells_apart_stay_apart() {
    let (rows, _) = united(&[row(&[("ID", "1")]), row(&[("id", "2"), ("ID", "3")]), row(&[("Id", "4")])]).unwrap();
    let expected =
        [r#"{"ID":1,"id":null,"Id":null}"#, r#"{"ID":3,"id":2,"Id":null}"#, r#"{"ID":null,"id":null,"Id":4}"#];
    assert_eq!(rows, expected);
}

#[test]
fn a_number_with_no_room_for_the_common_scale_is_an_error() {
    let error = united(&[row(&[("n", &"9".repeat(38))]), row(&[("n", "0.5")])]).unwrap_err();
    assert_eq!(error.code, Code::Overflow);
}

#[test]
fn what_is_not_known_yet_stays_so() {
    let known = row(&[("a", "1"), ("b", "31.01.2024")]).schema;
    let (schema, _) =
        unite(&[known.clone(), Schema { absent: Some(Type::Pending), ..row(&[("a", "2")]).schema }]).unwrap();
    assert_eq!(*schema.columns, [Column::new("a", Type::Integer), Column::new("b", Type::Pending)]);
    assert_eq!(schema.absent, Some(Type::Pending));
    let (schema, _) = unite(&[Schema { absent: Some(Type::Null), ..Schema::default() }, known.clone()]).unwrap();
    assert_eq!(schema, Schema { absent: Some(Type::Null), ..known });
}
