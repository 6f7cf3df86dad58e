//! Tables and queries as sources, and lookups in tables.

use super::{Kind, Shop, on_each};
use crate::support::{Cluster, numbered};

#[test]
fn a_table_comes_in_the_order_of_its_key_and_an_empty_one_keeps_its_columns() {
    on_each(|shop| {
        let shop = shop.with_people();
        assert_eq!(shop.table("people"), "{\"id\":1,\"name\":\"Al\"}\n{\"id\":2,\"name\":\"Bo\"}");
        shop.project.run("preview p.yaml --rows 1 --json").exits(0).prints("Al");
        shop.sql("DELETE FROM people");
        shop.run("t: { type: source, connection: db, table: people }\nout: { type: load, from: t, path: out.csv }")
            .exits(0);
        assert_eq!(shop.project.read("out.csv"), "id,name\n");
    });
}

#[test]
fn a_long_read_is_whole_or_fails_and_a_preview_stops_before_its_failure() {
    let shop = Shop::new(Kind::Postgres);
    let note = "CASE WHEN id % 3 > 0 THEN repeat('x', CASE id WHEN 500 THEN 600000 ELSE id % 3 END) END";
    let source = |last: &str| {
        let query = format!("SELECT id, {note} AS note, 0 / ({last} - id) AS zero FROM generate_series(1, 40000) id");
        format!(
            "t: {{ type: source, connection: db, query: \"{query}\" }}\nout: {{ type: load, from: t, path: out.csv }}"
        )
    };
    shop.run(&source("39000")).exits(1).says("division by zero");
    assert!(!shop.project.path("out.csv").exists());
    shop.project.run("preview p.yaml --rows 3").exits(0).prints("xx");
    shop.run(&source("0")).exits(0);
    let line = |id: usize| format!("{id},{},0\n", "x".repeat(if id == 500 { 600_000 } else { id % 3 }));
    assert!(shop.project.read("out.csv") == format!("id,note,zero\n{}", (1..=40_000).map(line).collect::<String>()));
}

#[test]
fn a_primary_key_reaches_a_reshape() {
    on_each(|shop| {
        let nodes = "t: { type: source, connection: db, table: people }
                     last: { type: reshape, from: t, mode: unpivot, primary_key: true, name_column: what }";
        assert!(shop.with_people().rows_once(nodes).starts_with(r#"{"id":1,"what":"name","value":"Al"}"#));
    });
}

#[test]
fn a_query_only_reads_and_says_what_is_wrong_with_it() {
    on_each(|shop| {
        let shop = shop.with_people();
        let source = |settings: &str| shop.run(&format!("t: {{ type: source, connection: db, {settings} }}"));
        source("table: nobody").exits(1).says("table_not_found").says("connection `db`");
        source("table: 'people; DROP TABLE people'").exits(1).says("table_not_found");
        source("query: SELECT nme FROM people").exits(1).says("database_error").says("nme");
        source("query: 'SELECT id, id FROM people'").exits(1).says("duplicate_column");
        source("query: DELETE FROM people RETURNING id").exits(1).says("database_error");
        source("query: DROP TABLE people").exits(1).says("gives no columns");
        source("table: people, columns: { nme: text }").exits(1).says("did you mean `name`?");
        assert_eq!(shop.people(), "1|Al 2|Bo");
    });
}

#[test]
fn an_incremental_source_goes_on_from_the_last_success() {
    for origin in ["table: people", "query: SELECT * FROM people ORDER BY name"] {
        on_each(|shop| {
            let shop = shop.with_people();
            let nodes = format!(
                "t: {{ type: source, connection: db, {origin}, incremental: {{ column: id }} }}
                 last: {{ type: transform, from: t, columns: {{ x: 1 / (id - 10) }}, select: id }}"
            );
            assert_eq!(shop.rows_once(&nodes), "{\"id\":1}\n{\"id\":2}");
            assert_eq!(shop.rows_once(&nodes), "");
            shop.sql("INSERT INTO people VALUES (0, 'Old'), (9, 'Cy')");
            shop.project.run("preview p.yaml").exits(0);
            shop.sql("INSERT INTO people VALUES (10, 'Di')");
            shop.project.run("run p.yaml").exits(1).says("division_by_zero");
            shop.sql("UPDATE people SET id = 11 WHERE id = 10");
            assert_eq!(shop.rows_once(&nodes), "{\"id\":9}\n{\"id\":11}");
            assert_eq!(shop.rows_once(&nodes.replace("column: id", "column: id, version: 2")).lines().count(), 5);
        });
    }
}

#[test]
fn a_watermark_keeps_every_microsecond() {
    on_each(|shop| {
        shop.sql("CREATE TABLE t (at TIMESTAMP(6) NULL); INSERT INTO t VALUES ('2024-01-31 10:00:00.000001')");
        let nodes = "last: { type: source, connection: db, table: t, incremental: { column: at } }";
        assert_eq!(shop.rows_once(nodes), r#"{"at":"2024-01-31T10:00:00.000001Z"}"#);
        shop.sql("INSERT INTO t VALUES ('2024-01-31 10:00:00.000002')");
        assert_eq!(shop.rows_once(nodes), r#"{"at":"2024-01-31T10:00:00.000002Z"}"#);
    });
}

#[test]
fn an_incremental_file_is_sifted_embedded_and_on_a_cluster() {
    for cluster in [None, Some(Cluster::shared())] {
        let mut shop = Shop::new(Kind::Sqlite);
        cluster.inspect(|cluster| cluster.take_on(&mut shop.project));
        shop.write(
            "t: { type: source, path: in.csv, columns: { n: integer }, incremental: { column: at } }
             out: { type: load, from: t, path: out.csv }",
        );
        let read = |rows: &str| {
            shop.project.write("in.csv", format!("at,n\n{rows}"));
            let ended = shop.project.run("run p.yaml --chunk-rows 2");
            (ended, shop.project.read("out.csv"))
        };
        assert_eq!(read("2024-01-02,1\n,2\n2024-01-01,3\n").1, "at,n\n2024-01-02,1\n,2\n2024-01-01,3\n");
        let (ended, rows) = read("2024-01-02T00:00:00Z,old\n,2\n2024-01-02T00:00:01Z,4\n");
        ended.exits(0).says("values_left_out");
        assert_eq!(rows, "at,n\n2024-01-02T00:00:01Z,4\n");
        read("7,5\n").0.exits(1).says("type_mismatch");
    }
}

#[test]
fn a_lookup_matches_exact_values_whatever_the_collation() {
    on_each(|shop| {
        shop.sql(
            "CREATE TABLE prices (id INTEGER PRIMARY KEY, sku VARCHAR(9), size INTEGER, price DECIMAL(6, 2));
             INSERT INTO prices VALUES (3, 'a', 1, 3), (2, 'a', 1, 2.5), (1, 'A', 1, 1), (4, 'b', 2, 4), (5, NULL, 1, 5)",
        );
        let given = r#"given: { type: source, rows: [{ s: a, n: 1.0 }, { s: "x' OR ''='", n: 1 }, { s: null, n: 1 }, { s: b, n: 2.4 }, { s: b, n: 2 }] }"#;
        let prices = |settings: &str| {
            let rows = shop.rows(&format!(
                "{given}\nfound: {{ type: lookup, from: given, connection: db, table: prices, on: {{ s: sku, n: size }}, {settings} }}
                 last: {{ type: transform, from: found, select: price }}"
            ));
            rows.replace("{\"price\":", "").replace('}', "").replace('\n', " ")
        };
        assert_eq!(prices("columns: price"), "2.50 null null null 4.00");
        assert_eq!(prices("matches: all, join: inner"), "2.50 3.00 4.00");
        assert_eq!(prices("matches: error, on_error: continue"), "null null null null 4.00");
        let lookup = |settings: &str| {
            shop.run(&format!("{given}\nfound: {{ type: lookup, from: given, connection: db, {settings} }}"))
        };
        lookup("table: prices, on: { s: size }").exits(1).says("type_mismatch");
        lookup("table: prices, on: { s: sku }, columns: prise").exits(1).says("did you mean `price`?");
        lookup("table: prizes, on: { s: sku }").exits(1).says("table_not_found");
    });
}

#[test]
fn a_lookup_asks_for_a_thousand_keys_at_once() {
    let shop = Shop::new(Kind::Postgres);
    shop.sql("CREATE VIEW stamped AS SELECT id, statement_timestamp() AS asked FROM generate_series(1, 5000) AS id");
    shop.project.write("ids.csv", numbered("id", 2500, |id| id.to_string()));
    let nodes = "ids: { type: source, path: ids.csv }
                 found: { type: lookup, from: ids, connection: db, table: stamped, on: id }
                 last: { type: compute, from: found, mode: group_by, aggregates: { rows: COUNT(asked), queries: COUNT(DISTINCT asked) } }";
    assert_eq!(shop.rows_once(nodes), r#"{"rows":2500,"queries":3}"#);
}

#[test]
fn on_a_cluster_an_sqlite_file_is_uploaded_with_its_log_and_is_read_only() {
    let mut shop = Shop::new(Kind::Sqlite).with_people();
    Cluster::shared().take_on(&mut shop.project);
    let open = rusqlite::Connection::open(shop.project.path("shop.db")).unwrap();
    open.execute_batch("PRAGMA journal_mode = WAL; INSERT INTO people VALUES (3, 'Cy')").unwrap();
    let count = "last: { type: db_script, connection: db, script: SELECT count(*) AS n FROM people }";
    assert_eq!(shop.rows_once(count), r#"{"n":3}"#);
    shop.load("[{ id: 4 }]", "table: people").exits(2).says("read_only_database");
    shop.run("s: { type: db_script, connection: db, script: DELETE FROM people }").exits(2).says("read_only_database");

    let other = shop.project.path("other.db");
    let attach =
        format!("s: {{ type: db_script, connection: db, safe: true, script: ATTACH '{}' AS other }}", other.display());
    shop.run(&attach).exits(1).says("file_refused");
    shop.write_with(&format!("url: 'sqlite:{}'", shop.project.path("shop.db").display()), count);
    shop.project.run("run p.yaml").exits(1).says("file_refused");
}
