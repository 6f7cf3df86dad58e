use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[test]
fn words_are_columns_and_quotes_are_text() {
    expect(
        &one_row(),
        &[
            ("ID", "7"),
            ("\"id\"", "id"),
            ("'it''s'", "it's"),
            ("'a\\n'", "a\\n"),
            ("`Order Date`", "today"),
            ("Owner.Name", "Kim"),
            ("-- é\n id\n + 1", "8"),
            ("PARAM('api')", "http://x/${id}"),
            ("PARAM('page').size + 1", "6"),
            ("SYS('execution.id')", "run-1"),
            ("NULL", "~"),
            ("1.50", "1.50"),
            (".5", "0.5"),
            ("1e3 / 8", "125"),
        ],
    );
}

#[test]
fn keywords_of_sql_are_columns_where_a_value_stands() {
    let words = "value status order user date key end from select interval timestamp position left in all count cast values table";
    for word in words.split(' ') {
        let text = format!(
            "CASE WHEN {word} IN (1, {word}) AND {word} IS NOT NULL THEN {word} - 1 + ABS({word}) ELSE {word} END"
        );
        expect(
            &stream(&[(word, Type::Integer, "3")]),
            &[(&text, "5"), (&format!("TRIM({word}) || {word}::text"), "33")],
        );
    }
}

#[test]
fn a_number_in_quotes_is_a_number_beside_one() {
    let cases =
        [("id = '7'", "true"), ("'10' > id", "true"), ("price IN ('1', '19.9')", "true"), ("ratio < '-1'", "false")];
    expect(&one_row(), &cases);
}

#[test]
fn lists_are_counted_searched_and_joined() {
    let lists = stream(&[("l", Type::Json, r#"["a",null,1.50]|[]|~|{"a":1}"#), ("v", Type::Text, "a|a|a|a")]);
    expect(
        &lists,
        &[
            ("ARRAY_LENGTH(l)", "3|0|~|!cast_failed"),
            ("ARRAY_HAS(l, v)", "true|false|~|!cast_failed"),
            ("ARRAY_CONTAINS(l, 1.5)", "true|false|~|!cast_failed"),
            ("ARRAY_HAS(l, '1.50')", "false|false|~|!cast_failed"),
            ("ARRAY_TO_STRING(l, '; ')", "a; 1.50||~|!cast_failed"),
            ("ARRAY_JOIN(MAKE_ARRAY(1, 2), v)", "1a2|1a2|1a2|1a2"),
            ("ARRAY_LENGTH(NULL)", "~|~|~|~"),
        ],
    );
}

#[test]
fn integers_and_decimals_are_exact() {
    expect(
        &one_row(),
        &[
            ("7 / 2", "3.5"),
            ("8 / 2", "4"),
            ("-2 / 3", "-0.666666666667"),
            ("0.1 + 0.2", "0.3"),
            ("0.1 + 0.2 = 0.3", "true"),
            ("price * 2", "39.80"),
            ("price * 1.19", "23.6810"),
            ("-price", "-19.90"),
            ("price % 3", "1.90"),
            ("MOD(-7, 2)", "-1"),
            ("9007199254740993 + 0", "9007199254740993"),
            ("-9223372036854775808 % -1", "0"),
            ("9223372036854775807 / 1", "9223372036854775807"),
            ("9223372036854775808 + 1", "9223372036854775809"),
            ("99999999999999999999999999999999999999 / 99999999999999999999999999999999999999", "1"),
            ("99999999999999999999999999999999999999 > 0.00000000000000000001", "true"),
            ("(100 / 2) * (100 / 2) * (100 / 2) * (100 / 2)", "6250000"),
            ("ROUND((1 / 3) * (1 / 3) * (1000 / 3), 4)", "37.0370"),
            ("ROUND(2.675, 2)", "2.68"),
            ("ROUND(-2.5)", "-3"),
            ("ROUND(7 / 2, 2)", "3.50"),
            ("ROUND(1250, -2)", "1300"),
            ("ROUND(9007199254740993)", "9007199254740993"),
            ("ROUND(price, zero)", "20"),
            ("ROUND(price, -999)", "0"),
            ("FLOOR(-1.5)", "-2"),
            ("CEIL(price)", "20"),
            ("CEILING(-1.5)", "-1"),
            ("TRUNC(-1.99, 1)", "-1.9"),
            ("ABS(-price)", "19.90"),
            ("GREATEST(9007199254740993, 0.5, none)", "9007199254740993.0"),
            ("LEAST(id, 3, gap)", "3"),
            ("GREATEST('a', 'b')", "b"),
            ("ratio * 2", "5"),
            ("ROUND(ratio)", "3"),
            ("ROUND(ratio / 3, 2)", "0.83"),
            ("FLOOR(ratio)", "2"),
            ("ABS(-ratio)", "2.5"),
            ("ratio > id", "false"),
            ("ratio * 0 * -1 = 0", "true"),
            ("id + gap", "~"),
            ("none + 1", "~"),
            ("SQRT(16)", "4"),
            ("POWER(2, 10)", "1024"),
            ("POWER(price, 0)", "1"),
            ("SIGN(-price)", "-1"),
            ("GCD(12, 18)", "6"),
            ("LOG(10, 100)", "2"),
            ("FACTORIAL(5)", "120"),
            ("ROUND(PI(), 2)", "3.14"),
        ],
    );
}

/// Each row is also evaluated alone, where only the last is too large for the short way.
#[test]
fn small_and_large_decimals_are_worked_alike() {
    let amounts = ("amount", MONEY, "-0.05|~|92233720368547758.07|2.00|92233720368547758.08");
    let chunk = stream(&[amounts, ("count", Type::Integer, "-9223372036854775808|1|~|2|2")]);
    let cases = [
        ("amount * count", "461168601842738790.40|~|~|4.00|184467440737095516.16"),
        ("count - amount", "-9223372036854775807.95|~|~|0.00|-92233720368547756.08"),
        ("amount + 0.001", "-0.049|~|92233720368547758.071|2.001|92233720368547758.081"),
        ("amount + CAST(NULL AS integer)", "~|~|~|~|~"),
        ("amount > count", "true|~|~|false|true"),
        ("amount IS DISTINCT FROM count", "true|true|true|false|true"),
        ("amount < 0.0000000000000000000001", "true|~|false|false|false"),
    ];
    expect(&chunk, &cases);
    let but_last = cases.map(|(text, wanted)| (text, wanted.rsplit_once('|').unwrap().0));
    expect(&chunk.slice(0, 4), &but_last);
}

#[test]
fn logic_has_three_values() {
    expect(
        &one_row(),
        &[
            ("none = 1", "~"),
            ("none = 1 OR on", "true"),
            ("none = 1 AND on", "~"),
            ("NOT on", "false"),
            ("gap = gap", "~"),
            ("id IN (1, 7.0)", "true"),
            ("id NOT IN (1, NULL)", "~"),
            ("id + 1 BETWEEN 8 AND price", "true"),
            ("id NOT BETWEEN 1 AND 3", "true"),
            ("none IS DISTINCT FROM 1.5", "true"),
            ("none IS NOT DISTINCT FROM gap AND on", "true"),
            ("gap IS NULL", "true"),
            ("(none = 1) IS NOT TRUE", "true"),
            ("on IS FALSE", "false"),
            ("on = 'true'", "true"),
            ("id <> 7", "false"),
            ("id == 7", "true"),
            ("CASE id + 1 WHEN 7 THEN 'a' WHEN 8 THEN 'b' END", "b"),
            ("CASE WHEN gap THEN 1 END", "~"),
            ("IF(on, NULL, NULL)", "~"),
            ("COALESCE(gap, none, price)", "19.90"),
            ("COALESCE(gap, gap)", "~"),
            ("IFNULL(none, 0)", "0"),
            ("NVL2(none, 1, 2)", "2"),
            ("NULLIF(id, 7)", "~"),
            ("NULLIF(id + 1, 7)", "8"),
            ("NULLIF(gap, 7)", "~"),
            ("NULLIF(name, '')", "Zoë Ann"),
        ],
    );
}

#[test]
fn text_functions_take_any_value_as_it_is_written() {
    expect(
        &one_row(),
        &[
            ("CONCAT('x-', id, gap, price)", "x-719.90"),
            ("'a' || id + 1", "a8"),
            ("'a' || gap", "~"),
            ("CONCAT_WS('-', gap, 'a', none, day)", "a-2024-01-31"),
            ("UPPER(name)", "ZOË ANN"),
            ("UPPER(7)", "7"),
            ("LENGTH(price)", "5"),
            ("LENGTH(7 / 2)", "3"),
            ("LEFT(day, 4)", "2024"),
            ("UPPER(gap)", "~"),
            ("LPAD(id, 4, 0)", "0007"),
            ("LEFT(name, 6 / 2)", "Zoë"),
            ("REPLACE(price, '.', ',')", "19,90"),
            ("SPLIT_PART(name, ' ', 2)", "Ann"),
            ("SUBSTRING(name FROM 2 FOR 2)", "oë"),
            ("SUBSTRING(name FOR 2)", "Zo"),
            ("SUBSTR(12345, 2, 2)", "23"),
            ("SUBSTRING(name, 5)", "Ann"),
            ("TRIM('  a ')", "a"),
            ("TRIM(LEADING '0' FROM '007')", "7"),
            ("TRIM('xax', 'x')", "a"),
            ("POSITION('A' IN name)", "5"),
            ("OVERLAY(name PLACING 'x' FROM 1 FOR 3)", "x Ann"),
            ("INITCAP('ab cd')", "Ab Cd"),
            ("STARTS_WITH(name, 'Z')", "true"),
            ("name LIKE 'Zo_ %'", "true"),
            ("name NOT ILIKE 'zo%'", "false"),
            ("'5%' LIKE '5!%' ESCAPE '!'", "true"),
            ("id LIKE '7%'", "true"),
            ("name ~* '^zo'", "true"),
            ("REGEXP_REPLACE(name, '[A-Z]', '_', 'g')", "_oë _nn"),
            ("REGEXP_MATCH(name, '(\\w+) (\\w+)')[1]", "Ann"),
            ("MD5(id)", "8f14e45fceea167a5a36dedd4bea2543"),
            ("LEFT(SHA256('a'), 8)", "ca978112"),
            ("LEFT(ENCODE(SHA256('a'), 'hex'), 8)", "ca978112"),
            ("ENCODE('ab', 'hex')", "6162"),
            ("DECODE('6162', 'hex')", "ab"),
            ("TO_HEX(255)", "ff"),
            ("CHR(65)", "A"),
            ("CACHE_KEY('a', id)", "a\u{1}7"),
            ("CACHE_KEY('a', gap) = CACHE_KEY('a', '')", "false"),
            ("CACHE_KEY('a' || CHR(1) || 'b') = CACHE_KEY('a', 'b')", "false"),
            ("CACHE_KEY(CHR(2) || '0') = CACHE_KEY(gap)", "false"),
        ],
    );
}

#[test]
fn json_is_converted_to_what_is_needed() {
    expect(
        &one_row(),
        &[
            ("body.city", "Oslo"),
            ("tags[1]", "b"),
            ("tags[zero]", "a"),
            ("tags[9]", "~"),
            ("body.order.lines[0].end", "1"),
            ("`body`.`x-a`", "3"),
            ("body['x-a'] = 3", "true"),
            ("body.error IS NOT NULL", "false"),
            ("body.missing.deeper IS NULL", "true"),
            ("gap.a[0]", "~"),
            ("body.city = 'Oslo'", "true"),
            ("UPPER(body.city)", "OSLO"),
            ("body.n * 2 + 0.5", "24.5"),
            ("body.lat + 1", "60.913868123456789"),
            ("ROUND(body.lat * body.lat, 3)", "3589.672"),
            ("body.n > body.order.lines[0].end", "true"),
            ("body.n = '12'", "true"),
            ("body.ok AND on", "true"),
            ("body.at > day", "true"),
            ("EXTRACT(hour FROM body.at)", "10"),
            ("LEFT(name, body['x-a'])", "Zoë"),
            ("SQRT(body.n + 4)", "4"),
            ("COALESCE(body.error, 'none')", "none"),
            ("COALESCE(body.error, 1) + 1", "2"),
            ("GREATEST(body.n, 9)", "12"),
            ("body.n IN (1, 12)", "true"),
            ("PARSE_JSON('{\"a\": [1, 2.50]}').a[1]", "2.50"),
            ("PARSE_JSON('null')", "~"),
            ("STRING_TO_ARRAY(name, ' ')[1]", "Ann"),
            ("TO_JSON(STRING_TO_ARRAY('a;;\"', ';'))", r#"["a","","\""]"#),
            ("TO_JSON(STRING_TO_ARRAY('', ';'))", "[]"),
            ("TO_JSON(STRING_TO_ARRAY('aë', NULL))", r#"["a","ë"]"#),
            ("TO_JSON(name)", "\"Zoë Ann\""),
            ("TO_JSON(tags)", "[\"a\",\"b\"]"),
            ("[id, name, gap]", "[7,\"Zoë Ann\",null]"),
            ("[]", "[]"),
            ("NAMED_STRUCT('p', price, 't', tags)", "{\"p\":19.90,\"t\":[\"a\",\"b\"]}"),
        ],
    );
}

#[test]
fn casts_keep_the_value() {
    expect(
        &one_row(),
        &[
            ("CAST(' 007 ' AS integer)", "7"),
            ("'1.5'::decimal", "1.5"),
            ("CAST(id AS decimal(10, 2))", "7.00"),
            ("CAST(8 / 2 AS int)", "4"),
            ("CAST(ratio AS decimal(3, 1))", "2.5"),
            ("CAST(price AS double precision)", "19.9"),
            ("CAST(price AS varchar)", "19.90"),
            ("CAST(on AS int)", "1"),
            ("CAST(id AS boolean)", "true"),
            ("CAST(at AS date)", "2024-01-31"),
            ("CAST(day AS timestamp)", "2024-01-31T00:00:00Z"),
            ("CAST(body.at AS date)", "2024-02-01"),
            ("CAST(gap AS date)", "~"),
            ("CAST(gap AS int)", "~"),
            ("CAST('[1]' AS json)[0]", "1"),
            ("TRY_CAST(name AS integer)", "~"),
            ("TRY_CAST(price AS integer)", "~"),
            ("TRY_CAST(name AS json)", "~"),
        ],
    );
}

#[test]
fn dates_and_timestamps() {
    expect(
        &one_row(),
        &[
            ("day + 1", "2024-02-01"),
            ("day - id", "2024-01-24"),
            ("day - DATE '2023-12-31'", "31"),
            ("iso - day", "30"),
            ("day - '2024-01-01'", "30"),
            ("day + INTERVAL '1 month'", "2024-02-29"),
            ("day - id * INTERVAL 1 DAY", "2024-01-24"),
            ("day + INTERVAL '90' MINUTE", "2024-01-31T01:30:00Z"),
            ("at - INTERVAL '1 year 2 hours'", "2023-01-31T07:30:00Z"),
            ("day = '2024-01-31'", "true"),
            ("day < '2024-01-31 00:00:01'", "true"),
            ("at > day", "true"),
            ("iso > day", "true"),
            ("day IN ('2024-01-31')", "true"),
            ("COALESCE(day, '2020-01-01')", "2024-01-31"),
            ("NOW()", "2024-01-31T09:30:00Z"),
            ("CURRENT_DATE", "2024-01-31"),
            ("CURRENT_TIMESTAMP = at", "true"),
            ("EXTRACT(year FROM day)", "2024"),
            ("DATE_PART('month', iso)", "3"),
            ("EXTRACT(dow FROM at)", "3"),
            ("EXTRACT(epoch FROM at)", "1706693400"),
            ("DATE_TRUNC('month', at)", "2024-01-01T00:00:00Z"),
            ("CAST(DATE_TRUNC('month', day) AS date)", "2024-01-01"),
            ("DATE_BIN(INTERVAL '1 hour', at)", "2024-01-31T09:00:00Z"),
            ("DATE_BIN('1 hour', at)", "2024-01-31T09:00:00Z"),
            ("TO_CHAR(day, '%d.%m.%Y')", "31.01.2024"),
            ("TO_CHAR(at, '%H:%M')", "09:30"),
            ("TO_DATE(german, '%d.%m.%Y')", "2024-01-31"),
            ("TO_DATE(20240131, '%Y%m%d')", "2024-01-31"),
            ("TO_DATE('01.02.24', '%d.%m.%Y')", "!expression_failed"),
            ("TO_DATE('01.02.24', '%d.%m.%y')", "2024-02-01"),
            ("TO_DATE('01.02.0024', '%d.%m.%Y')", "0024-02-01"),
            ("TO_TIMESTAMP_SECONDS('01.02.24 10:30', '%d.%m.%Y %H:%M')", "!expression_failed"),
            ("TO_TIMESTAMP('01.02.2024 10:30', '%d.%m.%Y %H:%M')", "2024-02-01T10:30:00Z"),
            ("TO_DATE(iso)", "2024-03-01"),
            ("TO_TIMESTAMP('2024-01-01T00:00:00+01:00')", "2023-12-31T23:00:00Z"),
            ("TO_DATE(20240131)", "!expression_failed"),
            ("DATE '9999-12-30' + 1", "9999-12-31"),
            ("DATE '9999-12-31' + 1", "!overflow"),
            ("FROM_UNIXTIME(1706693400000)", "!expression_failed"),
            ("TO_TIMESTAMP(id)", "1970-01-01T00:00:07Z"),
            ("TO_UNIXTIME(at)", "1706693400"),
            ("FROM_UNIXTIME(body.n)", "1970-01-01T00:00:12Z"),
            ("MAKE_DATE(2024, 2, id)", "2024-02-07"),
        ],
    );
}

#[test]
fn time_functions_reach_from_the_year_0_to_9999() {
    let texts = "9999-12-31T23:59:59.999999|1600-02-29T12:30:45.5|~";
    let rows = stream(&[
        ("at", Type::Timestamp, texts),
        ("iso", Type::Text, texts),
        ("day", Type::Date, "9999-12-31|1600-02-29|~"),
        ("written", Type::Text, "31.12.9999|29.02.1600|~"),
        ("seconds", Type::Integer, "253402300799|-11670953355|~"),
    ]);
    let (whole, midnight) =
        ("9999-12-31T23:59:59Z|1600-02-29T12:30:45Z|~", "9999-12-31T00:00:00Z|1600-02-29T00:00:00Z|~");
    expect(
        &rows,
        &[
            ("TO_TIMESTAMP(iso) = at", "true|true|~"),
            ("TO_TIMESTAMP(at) = at", "true|true|~"),
            ("TO_TIMESTAMP_MICROS(iso) = at", "true|true|~"),
            ("TO_TIMESTAMP_MILLIS(iso) = DATE_TRUNC('millisecond', at)", "true|true|~"),
            ("TO_TIMESTAMP_SECONDS(iso)", whole),
            ("TO_TIMESTAMP_SECONDS(at)", whole),
            ("TO_TIMESTAMP_SECONDS(seconds)", whole),
            ("TO_TIMESTAMP_MILLIS(seconds * 1000)", whole),
            ("TO_TIMESTAMP(seconds)", whole),
            ("TO_TIMESTAMP(CAST(seconds AS float))", whole),
            ("TO_TIMESTAMP(seconds + 0.999999) = at", "true|false|~"),
            ("TO_TIMESTAMP(seconds + 1)", "!expression_failed|1600-02-29T12:30:46Z|~"),
            ("FROM_UNIXTIME(seconds)", whole),
            ("TO_TIMESTAMP(day)", midnight),
            ("TO_TIMESTAMP(written, '%Y-%m-%d', '%d.%m.%Y')", midnight),
            ("TO_UNIXTIME(at) = seconds", "true|true|~"),
            ("TO_UNIXTIME(iso) = seconds", "true|true|~"),
            ("TO_UNIXTIME(written, '%d.%m.%Y') = TO_UNIXTIME(day)", "true|true|~"),
            ("TO_DATE(written, '%d.%m.%Y') = day", "true|true|~"),
            ("TO_DATE(at) = day", "true|true|~"),
            ("TO_DATE(iso) = day", "true|true|~"),
            ("TO_CHAR(at, '%d.%m.%Y') = written", "true|true|~"),
            ("TO_CHAR(day, '%Y %H:%M')", "9999 00:00|1600 00:00|~"),
            ("MAKE_DATE(EXTRACT(year FROM at), EXTRACT(month FROM iso), EXTRACT(day FROM day)) = day", "true|true|~"),
            ("EXTRACT(epoch FROM day)", "253402214400|-11670998400|~"),
            ("EXTRACT(microsecond FROM at)", "59999999|45500000|~"),
            ("DATE_TRUNC('year', day)", "9999-01-01T00:00:00Z|1600-01-01T00:00:00Z|~"),
            ("DATE_TRUNC('QUARTER', iso)", "9999-10-01T00:00:00Z|1600-01-01T00:00:00Z|~"),
            ("DATE_TRUNC('month', at)", "9999-12-01T00:00:00Z|1600-02-01T00:00:00Z|~"),
            ("DATE_TRUNC('week', at)", "9999-12-27T00:00:00Z|1600-02-28T00:00:00Z|~"),
            ("DATE_TRUNC('day', at)", midnight),
            ("DATE_TRUNC('hour', at)", "9999-12-31T23:00:00Z|1600-02-29T12:00:00Z|~"),
            ("DATE_TRUNC('minute', at)", "9999-12-31T23:59:00Z|1600-02-29T12:30:00Z|~"),
            ("DATE_TRUNC('second', at)", whole),
            ("DATE_BIN(INTERVAL '1 day', at)", midnight),
            ("DATE_BIN(INTERVAL '6 months', day)", "9999-07-01T00:00:00Z|1600-01-01T00:00:00Z|~"),
            ("DATE_BIN(INTERVAL '1 week', at, '0001-01-01') = DATE_TRUNC('week', at)", "true|true|~"),
            ("DATE_BIN(INTERVAL '1 year', at, '1500-04-06')", "9999-04-06T00:00:00Z|1599-04-06T00:00:00Z|~"),
        ],
    );
    expect(
        &one_row(),
        &[
            ("TO_TIMESTAMP('31.12.9999 10:30 +0100', '%d.%m.%Y %H:%M %z')", "9999-12-31T09:30:00Z"),
            ("TO_TIMESTAMP('01.07.2024 10 Europe/Oslo', '%d.%m.%Y %H %Z')", "2024-07-01T08:00:00Z"),
            ("TO_TIMESTAMP('01.07.2024 10:30 Mars', '%d.%m.%Y %H:%M %Z')", "!expression_failed"),
            ("TO_TIMESTAMP('01.07.2024 10:30', '%d.%m.%Y %I:%M')", "!expression_failed"),
            ("TO_TIMESTAMP('253402300799', '%s')", "9999-12-31T23:59:59Z"),
            ("TO_TIMESTAMP(1e30)", "!expression_failed"),
            ("TO_TIMESTAMP(name)", "!expression_failed"),
            ("TO_TIMESTAMP(on)", "!expression_failed"),
            ("TO_TIMESTAMP(gap)", "~"),
            ("TO_UNIXTIME('01.02.24', '%d.%m.%Y')", "!expression_failed"),
            ("DATE_TRUNC('week', DATE '0000-01-01')", "!expression_failed"),
            ("DATE_TRUNC('fortnight', at)", "!expression_failed"),
            ("DATE_TRUNC('year', gap)", "~"),
            ("DATE_BIN(INTERVAL '0 days', at)", "!expression_failed"),
            ("DATE_BIN('often', at)", "!expression_failed"),
            ("TO_TIMESTAMP('2024', 4)", "!expression_failed"),
            ("DATE_BIN(INTERVAL '1 month 1 day', at)", "!expression_failed"),
        ],
    );
}

#[test]
fn random_values_follow_the_seed_the_place_and_the_position() {
    let rows = stream(&[("n", Type::Integer, "1|1|1")]);
    let ids = evaluate("UUID()", &rows);
    assert_eq!(ids.split('|').filter(|id| id.len() == 36).collect::<std::collections::HashSet<_>>().len(), 3);
    expect(&rows, &[("RANDOM() = RANDOM()", "false|false|false"), ("RANDOM() BETWEEN 0 AND 1", "true|true|true")]);
    let drawn = |place: &str, seed: u128| {
        let parameters = Parameters { seed: rowcrew_contract::ids::Digest(seed), ..parameters() };
        bind("RANDOM()", &rows).unwrap().at(place).evaluate(&rows, &parameters).unwrap().values.to_data()
    };
    assert_eq!(drawn("a", 1), drawn("a", 1));
    assert_ne!(drawn("a", 1), drawn("b", 1));
    assert_ne!(drawn("a", 1), drawn("a", 2));
}

#[test]
fn what_is_still_to_be_learned_fits_anywhere() {
    for text in [
        "a + 1",
        "UPPER(a.b[0])",
        "a > 'x' AND b",
        "IF(a, 1, 2)",
        "COALESCE(a, 1, 'x')",
        "a + INTERVAL '1 day'",
        "ROUND(a, b)",
        "item.id",
    ] {
        let bound = in_scope(&Schema::pending(), |scope| Expression::bind(text, scope));
        assert_eq!(bound.map(|bound| bound.ty()), Ok(Type::Pending), "{text}");
    }
    let mut unlearned = one_row();
    unlearned.schema.absent = Some(Type::Null);
    expect(
        &unlearned,
        &[("score * 2", "~"), ("COALESCE(score, id)", "7"), ("score > 1", "~"), ("ROUND(score, 1)", "~")],
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 128, ..Config::default() })]

    #[test]
    fn decimal_arithmetic_agrees_with_whole_cents(one in any::<i64>(), other in any::<i32>()) {
        let written = |units: i128, scale, fixed| {
            let mut text = String::new();
            rowcrew_rows::text::write_decimal(units, scale, fixed, &mut text);
            text
        };
        let (one, other) = (i128::from(one), i128::from(other | 1));
        let rows = stream(&[("a", MONEY, &written(one, 2, true)), ("b", MONEY, &written(other, 2, true))]);
        let thirteen_places = one * 10_i128.pow(13) / other;
        expect(&rows, &[
            ("a - b", &written(one - other, 2, true)),
            ("a * b", &written(one * other, 4, true)),
            ("a / b", &written((thirteen_places + 5 * thirteen_places.signum()) / 10, 12, false)),
            ("FLOOR(a)", &one.div_euclid(100).to_string()),
        ]);
    }
}
