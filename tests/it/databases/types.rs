//! Values stay exact on their way out of a table and into one.

use super::{Kind, Shop, on_each};

const COPY: &str =
    "old: { type: source, connection: db, table: a }\nnew: { type: load, from: old, connection: db, table: b }";

/// A column's type, a value in SQL, and that value in JSON.
type Sample<'a> = (&'a str, &'a str, &'a str);

/// A copy by Rowcrew must equal the table.
fn assert_round_trip(kind: Kind, before: &str, columns: &[Sample]) {
    let shop = Shop::new(kind);
    let list = |spell: &dyn Fn(usize, &Sample) -> String| {
        columns.iter().enumerate().map(|(at, column)| spell(at, column)).collect::<Vec<_>>().join(",")
    };
    let (types, values) = (list(&|at, (ty, ..)| format!("c{at} {ty}")), list(&|_, (_, value, _)| value.to_string()));
    shop.sql(&format!(
        "{before} CREATE TABLE a (id INTEGER PRIMARY KEY, {types}); CREATE TABLE b (id INTEGER PRIMARY KEY, {types});
         INSERT INTO a VALUES (1, {values}); INSERT INTO a (id) VALUES (2)"
    ));
    let (full, empty) =
        (list(&|at, (.., json)| format!(r#""c{at}":{json}"#)), list(&|at, _| format!(r#""c{at}":null"#)));
    let expected = format!("{{\"id\":1,{full}}}\n{{\"id\":2,{empty}}}");
    assert_eq!(shop.table("a"), expected);
    assert_eq!(
        shop.rows_once("last: { type: db_script, connection: db, script: SELECT * FROM a ORDER BY id }"),
        expected
    );
    shop.run(COPY).exits(0);
    assert_eq!(shop.sql("SELECT * FROM b ORDER BY id"), shop.sql("SELECT * FROM a ORDER BY id"));
}

#[test]
fn postgres_types_come_and_go_exactly() {
    let long = "123456789012345678901234567890123456789012.5";
    let before =
        "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN cents AS numeric(8, 2); CREATE TYPE pair AS (a int, b text);";
    assert_round_trip(
        Kind::Postgres,
        before,
        &[
            ("smallint", "-32768", "-32768"),
            ("bigint", "9223372036854775807", "9223372036854775807"),
            ("numeric(38, 10)", "-1234567890123456789012345678.0000000010", "-1234567890123456789012345678.0000000010"),
            ("numeric", "0.000050", "0.000050"),
            ("numeric", "100000000", "100000000"),
            ("numeric", long, long),
            ("numeric", "'NaN'", r#""NaN""#),
            ("numeric(5, -2)", "1200", "1200"),
            ("cents", "19.9", "19.90"),
            ("money", "12.34", "12.34"),
            ("real", "0.1", "0.1"),
            ("float8", "0.30000000000000004", "0.30000000000000004"),
            ("boolean", "false", "false"),
            ("date", "'0001-01-01'", r#""0001-01-01""#),
            ("timestamptz", "'2024-03-31 02:30:00.000001+02'", r#""2024-03-31T00:30:00.000001Z""#),
            ("timestamp(3)", "'1969-12-31 23:59:59.5'", r#""1969-12-31T23:59:59.500Z""#),
            ("time", "'10:00:00.25'", r#""10:00:00.25""#),
            ("interval", "'1 mon 2 days 03:04:05'", r#""1 mon 2 days 03:04:05""#),
            ("text", "''", r#""""#),
            ("text", r"E'00123\t\\N\r\n\\.\n😀'", r#""00123\t\\N\r\n\\.\n😀""#),
            ("char(3)", "'a'", r#""a  ""#),
            ("uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", r#""a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11""#),
            ("json", r#"'{"b":1.10,"a":[12345678901234567890]}'"#, r#"{"b":1.10,"a":[12345678901234567890]}"#),
            ("jsonb", r#"'"7"'"#, r#""7""#),
            ("bytea", r"'\x00ff5c'", r#""\\x00ff5c""#),
            ("numeric[]", "'{{1.50,NULL},{3,4}}'", "[[1.50,null],[3,4]]"),
            ("text[]", r#"ARRAY['NULL', 'a"\,b', NULL]"#, r#"["NULL","a\"\\,b",null]"#),
            ("inet[]", "'{10.0.0.0/8}'", r#"["10.0.0.0/8"]"#),
            ("mood", "'ok'", r#""ok""#),
            ("pair", "(1, 'x y')", r#""(1,\"x y\")""#),
        ],
    );
}

#[test]
fn mariadb_types_come_and_go_exactly() {
    let long = "123456789012345678901234567890123456789012.5";
    assert_round_trip(
        Kind::MariaDb,
        "",
        &[
            ("BIGINT", "-9223372036854775808", "-9223372036854775808"),
            ("BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615"),
            ("INT UNSIGNED", "4294967295", "4294967295"),
            ("BOOLEAN", "TRUE", "true"),
            ("TINYINT(1)", "5", "5"),
            ("BIT(9)", "257", "257"),
            ("DECIMAL(38, 10)", "-1234567890123456789012345678.0000000010", "-1234567890123456789012345678.0000000010"),
            ("DECIMAL(65, 1)", long, long),
            ("DECIMAL(6, 2) ZEROFILL", "0.5", "0.50"),
            ("FLOAT", "0.1", "0.1"),
            ("DOUBLE", "0.30000000000000004", "0.30000000000000004"),
            ("DATE", "'2024-02-29'", r#""2024-02-29""#),
            ("DATETIME(6)", "'9999-12-31 23:59:59.999999'", r#""9999-12-31T23:59:59.999999Z""#),
            ("TIMESTAMP NULL", "from_unixtime(86400)", r#""1970-01-02T00:00:00Z""#),
            ("TIME(2)", "'-838:00:01.25'", r#""-838:00:01.250000""#),
            ("YEAR", "2024", "2024"),
            ("VARCHAR(9)", "''", r#""""#),
            ("TEXT", r"'00123''\\😀'", r#""00123'\\😀""#),
            ("VARCHAR(9) CHARACTER SET latin1", "'é'", r#""é""#),
            ("ENUM('a', 'it''s')", "'it''s'", r#""it's""#),
            ("VARBINARY(9)", "x'01415c'", r#""\\x01415c""#),
            ("UUID", "'123e4567-e89b-12d3-a456-426655440000'", r#""123e4567-e89b-12d3-a456-426655440000""#),
        ],
    );
}

#[test]
fn sqlite_types_come_and_go_exactly() {
    assert_round_trip(
        Kind::Sqlite,
        "",
        &[
            ("INTEGER", "9223372036854775807", "9223372036854775807"),
            ("REAL", "0.30000000000000004", "0.30000000000000004"),
            ("DECIMAL(10, 2)", "19.9", "19.90"),
            ("TEXT", "'00123'", r#""00123""#),
            ("TEXT", "''", r#""""#),
            ("BOOLEAN", "1", "true"),
            ("DATE", "'2024-02-29'", r#""2024-02-29""#),
            ("TIMESTAMP", "'2024-02-29T10:00:00Z'", r#""2024-02-29T10:00:00Z""#),
            ("JSON", r#"'{"a":1.10}'"#, r#"{"a":1.10}"#),
            ("BLOB", "x'0141'", r#""\\x0141""#),
            ("", "'7'", r#""7""#),
        ],
    );
}

#[test]
fn a_column_of_sqlite_that_breaks_its_claim_keeps_every_value() {
    let shop = Shop::new(Kind::Sqlite);
    shop.sql(
        "CREATE TABLE t (n INTEGER, d DATE, b BOOLEAN); INSERT INTO t VALUES (1, '2024-01-31', 1), ('', 'soon', 2)",
    );
    assert_eq!(shop.table("t"), "{\"n\":1,\"d\":\"2024-01-31\",\"b\":1}\n{\"n\":\"\",\"d\":\"soon\",\"b\":2}");
}

#[test]
fn a_table_that_is_made_gives_back_what_it_was_given() {
    on_each(|shop| {
        let row = r#"{"id":-9223372036854775808,"zip":"00123","price":19.90,"long":12345678901234567890.123456789012,"ratio":0.1,"ok":true,"day":"2024-01-31","at":"2024-01-31T10:00:00.000001Z","doc":{"b":1.10,"a":["x"]},"we\"i`rd; name":"","none":null}"#;
        shop.project.write("in.jsonl", row);
        shop.run(
            "given: { type: source, path: in.jsonl, columns: { ratio: float, day: date, at: timestamp } }
             put: { type: load, from: given, connection: db, table: made }",
        )
        .exits(0);
        assert_eq!(shop.table("made"), row);
    });
}

#[test]
fn a_value_that_its_column_would_change_is_refused() {
    on_each(|shop| {
        shop.sql("CREATE TABLE t (n INTEGER, cents DECIMAL(6, 2), ratio DOUBLE PRECISION, day DATE, code VARCHAR(2), at TIMESTAMP(0) NULL)");
        let mut misfits =
            vec!["n: 1.5", "n: x", "cents: 1.005", "ratio: 9007199254740993", "day: '2024-01-31T10:00:00Z'"];
        if shop.kind != Kind::Sqlite {
            misfits.extend(["n: 2147483648", "cents: 10000", "code: 'ab '", "at: '2024-01-31T10:00:00.5Z'"]);
        }
        for misfit in misfits {
            shop.load(&format!("[{{}}, {{ {misfit} }}]"), "table: t")
                .exits(1)
                .says("invalid_value")
                .says("row 2")
                .says("connection `db`");
        }
        assert_eq!(shop.sql("SELECT count(*) FROM t"), "0");
    });
}

#[test]
fn a_date_that_is_none_fails_its_row_unless_it_is_declared_text() {
    for (kind, odd) in [(Kind::Postgres, "infinity"), (Kind::MariaDb, "0000-00-00")] {
        let shop = Shop::new(kind);
        shop.sql(&format!("CREATE TABLE t (day DATE, at TIMESTAMP NULL); INSERT INTO t VALUES ('{odd}', NULL)"));
        let failed = shop.rows("t: { type: source, connection: db, table: t }\nlast: { type: transform, from: t.error, select: [day, error_code] }");
        assert_eq!(failed, format!(r#"{{"day":"{odd}","error_code":"invalid_value"}}"#));
        let declared =
            shop.rows_once("last: { type: source, connection: db, query: SELECT day FROM t, columns: { day: text } }");
        assert_eq!(declared, format!(r#"{{"day":"{odd}"}}"#));
    }
}

#[test]
fn a_time_with_no_zone_is_read_in_the_declared_one() {
    on_each(|shop| {
        let ty = if shop.kind == Kind::Postgres { "timestamp" } else { "DATETIME" };
        shop.sql(&format!("CREATE TABLE t (at {ty}); INSERT INTO t VALUES ('2024-07-01 12:00:00')"));
        let source =
            "last: { type: source, connection: db, table: t, columns: { at: timestamp }, timezone: Europe/Berlin }";
        assert_eq!(shop.rows_once(source), r#"{"at":"2024-07-01T10:00:00Z"}"#);
    });
}
