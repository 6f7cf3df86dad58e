//! `db_script`.

use super::{Kind, Shop, on_each};

#[test]
fn a_script_runs_once_unless_it_has_an_input_with_no_rows() {
    on_each(|shop| {
        let shop = shop.with_people();
        let script =
            "INSERT INTO people SELECT max(id) + 1, 'a;b' FROM people; SELECT id FROM people WHERE id > 1 ORDER BY id";
        let last = |from| format!("last: {{ type: db_script, connection: db, {from} script: \"{script}\" }}");
        assert_eq!(shop.rows_once(&last("")), "{\"id\":2}\n{\"id\":3}");
        for (rows, people) in [("[{ n: 1 }, { n: 2 }, { n: 3 }]", "4"), ("[]", "4")] {
            shop.write(&format!("given: {{ type: source, rows: {rows} }}\n{}", last("from: given,")));
            shop.project.run("run p.yaml --chunk-rows 1").exits(0);
            assert_eq!(shop.sql("SELECT count(*) FROM people"), people);
        }
        shop.run(
            "given: { type: source, rows: [{ id: 1 }, { id: 2 }] }
             wipe: { type: db_script, from: given, connection: db, script: 'DELETE FROM people WHERE id = ${id}' }",
        )
        .exits(1)
        .says("per_row: true");
        assert_eq!(shop.sql("SELECT count(*) FROM people"), "4");
    });
}

#[test]
fn every_node_works_in_a_loop_and_an_item_is_only_ever_a_value() {
    on_each(|shop| {
        let shop = shop.with_people();
        shop.sql("CREATE TABLE seen (t TEXT)");
        let body = [
            "note: { type: db_script, connection: db, script: 'INSERT INTO seen VALUES ({{item.t}})' }",
            "read: { type: source, connection: db, query: 'SELECT id FROM people WHERE id = {{item.id}}' }",
            "named: { type: node_call, from: read, target: name }",
            "put: { type: load, from: named, connection: db, table: 't_{{item.t}}' }",
        ];
        let nodes = r#"given: { type: source, rows: [{ id: 1, t: "a.b" }, { id: 2, t: "\"`; --" }, { id: 1, t: "a.b" }] }
               name: { type: lookup, connection: db, table: people, on: id }
               last: { type: loop, from: given, output: named, body: { BODY } }"#;
        let rows = shop.rows_once(&nodes.replace("BODY", &body.join(", ")));
        assert_eq!(shop.sql("SELECT t FROM seen ORDER BY length(t)"), "a.b\na.b\n\"`; --");
        assert_eq!(rows.matches("Al").count() + rows.matches("Bo").count(), 3);
        assert_eq!(shop.table(r#"'"t_a.b"'"#), "{\"id\":1,\"name\":\"Al\"}\n{\"id\":1,\"name\":\"Al\"}");
    });
}

#[test]
fn a_rows_values_are_bound_with_their_types() {
    on_each(|shop| {
        let shop = shop.with_people();
        let rows = shop.rows(
            r#"given: { type: source, rows: [{ who: A, n: 9007199254740993 }, { who: "' OR 1=1 --\\", n: 1 }, { who: null, n: null }] }
               found: { type: db_script, from: given, connection: db, per_row: true, script: "SELECT count(*) AS hits, ${n} + 1 AS next, ${who} AS same FROM people WHERE name LIKE '${who}%' AND ${who} IS NOT NULL -- ${n}" }
               last: { type: transform, from: found, select: [hits, next, same] }"#,
        );
        let expected = [
            r#"{"hits":1,"next":9007199254740994,"same":"A"}"#,
            r#"{"hits":0,"next":2,"same":"' OR 1=1 --\\"}"#,
            r#"{"hits":0,"next":null,"same":null}"#,
        ];
        assert_eq!(rows, expected.join("\n"));
    });
}

#[test]
fn a_decimal_is_computed_with_as_a_decimal_and_a_list_is_an_array() {
    let per_row = |kind, script: &str| {
        Shop::new(kind).rows_once(&format!(
            "given: {{ type: source, rows: [{{ price: 12345678901234567.10, ids: [1, 3] }}] }}
             found: {{ type: db_script, from: given, connection: db, per_row: true, script: '{script}' }}
             last: {{ type: transform, from: found, select: x }}"
        ))
    };
    for kind in [Kind::Postgres, Kind::MariaDb] {
        assert_eq!(per_row(kind, "SELECT ${price} + 0.01 AS x"), r#"{"x":12345678901234567.11}"#);
    }
    assert_eq!(per_row(Kind::Postgres, "SELECT 3 = ANY(${ids}) AS x"), r#"{"x":true}"#);
}

#[test]
fn a_script_that_fails_is_undone_and_only_its_row_is_tried_again() {
    on_each(|shop| {
        let shop = shop.with_people();
        shop.run(
            "given: { type: source, rows: [{ id: 3, name: Cy }, { id: 1, name: Di }] }
             add: { type: db_script, from: given, connection: db, per_row: true, script: 'INSERT INTO people VALUES (${id} + 10, ${name}); INSERT INTO people VALUES (${id}, ${name})' }",
        )
        .exits(1)
        .says("constraint_violated")
        .says("row 2");
        assert_eq!(shop.people(), "1|Al 2|Bo 3|Cy 13|Cy");
        shop.sql("DELETE FROM people WHERE id = 1");
        shop.project.run("resume").exits(0);
        assert_eq!(shop.people(), "1|Di 2|Bo 3|Cy 11|Di 13|Cy");
    });
}

#[test]
fn a_row_with_no_result_keeps_its_place_and_a_misfit_fails_it() {
    on_each(|shop| {
        let shop = shop.with_people();
        let nodes = |settings| {
            format!(
                "given: {{ type: source, rows: [{{ id: 7 }}, {{ id: 0 }}] }}
                 last: {{ type: db_script, from: given, connection: db, per_row: true, {settings}, script: 'SELECT id, name FROM people WHERE id > ${{id}} ORDER BY id' }}"
            )
        };
        let rows = shop.rows(&nodes("prefix: p_"));
        assert_eq!(rows, "{\"id\":7,\"p_id\":null,\"p_name\":null}\n{\"id\":0,\"p_id\":1,\"p_name\":\"Al\"}");
        shop.run(&nodes("columns: { name: integer }")).exits(1).says("invalid_value").says("row 2");
    });
}

#[test]
fn a_safe_script_runs_in_a_preview_and_cannot_write() {
    on_each(|shop| {
        let shop = shop.with_people();
        shop.write("s: { type: db_script, connection: db, safe: true, script: SELECT name FROM people }");
        shop.project.run("preview p.yaml").exits(0).prints("Bo");
        for script in ["DELETE FROM people", "DROP TABLE people"] {
            shop.run(&format!("s: {{ type: db_script, connection: db, safe: true, script: {script} }}"))
                .exits(1)
                .says("database_error");
        }
        assert_eq!(shop.people(), "1|Al 2|Bo");
    });
}

#[test]
fn a_script_that_mysql_has_committed_in_part_is_not_run_again() {
    let shop = Shop::new(Kind::MariaDb).with_people();
    let script = "UPDATE people SET id = id + 10; CREATE TABLE t (id INTEGER); SELECT nothing FROM t";
    shop.run(&format!("s: {{ type: db_script, connection: db, script: '{script}' }}")).exits(1).says("outcome_unknown");
    shop.project.run("resume").exits(1).says("outcome_unknown");
    assert_eq!(shop.people(), "11|Al 12|Bo");
}
