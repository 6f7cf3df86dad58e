//! Loads into tables.

use super::{Kind, Shop, on_each};
use crate::support::{Cluster, numbered};

#[test]
fn each_mode_does_what_it_says() {
    on_each(|shop| {
        let shop = shop.with_people();
        shop.load("[{ Name: Cy, id: 3 }]", "table: people").exits(0);
        assert_eq!(shop.people(), "1|Al 2|Bo 3|Cy");
        let twice = "[{ id: 2, name: x }, { id: 4, name: y }, { id: 2, name: Bea }, { id: 4, name: Di }]";
        shop.load(twice, "table: people, mode: upsert, keys: id").exits(0);
        assert_eq!(shop.people(), "1|Al 2|Bea 3|Cy 4|Di");
        shop.load("[{ id: 9, name: Al }]", "table: people, mode: upsert, keys: name").exits(0);
        shop.load("[{ id: 2 }]", "table: people, mode: upsert, keys: id").exits(0);
        assert_eq!(shop.people(), "2|Bea 3|Cy 4|Di 9|Al");
        shop.load("[{ id: 5, name: Ed }]", "table: people, mode: replace").exits(0);
        assert_eq!(shop.people(), "5|Ed");
        shop.load("[{ id: 5, name: Ed }]", "table: people").exits(1).says("constraint_violated");
        shop.load("[]", "table: people, mode: upsert, keys: id").exits(0);
        assert_eq!(shop.people(), "5|Ed");
        shop.load("[]", "table: people, mode: replace").exits(0);
        assert_eq!(shop.people(), "");
    });
}

#[test]
fn a_load_that_fails_leaves_the_table_as_it_was() {
    on_each(|shop| {
        let shop = shop.with_people();
        shop.project.write(
            "in.csv",
            numbered("id,name", 6000, |id| format!("{},{}", id + 2, if id < 6000 { "x" } else { "" })),
        );
        for mode in ["append", "replace", "upsert, keys: id"] {
            let put = format!("put: {{ type: load, from: given, connection: db, table: people, mode: {mode} }}");
            shop.run(&format!("given: {{ type: source, path: in.csv }}\n{put}"))
                .exits(1)
                .says("constraint_violated")
                .says("connection `db`");
        }
        shop.load("[{ id: 3, nme: x }]", "table: people, mode: replace").exits(1).says("has no column `nme`");
        shop.load("[{ id: 1, name: x }, { name: y }]", "table: people, mode: upsert, keys: id")
            .exits(1)
            .says("row 2")
            .says("is null");
        assert_eq!(shop.people(), "1|Al 2|Bo");

        shop.load("[{ id: 1 }, { id: null }]", "table: fresh, mode: upsert, keys: id").exits(1);
        shop.run("t: { type: source, connection: db, table: fresh }").exits(1).says("table_not_found");
    });
}

#[test]
fn a_resume_that_computes_the_rows_again_does_not_append_them_again() {
    on_each(|shop| {
        let shop = shop.with_people();
        shop.run(
            "given: { type: source, rows: [{ id: 3 }] }
             named: { type: transform, from: given, columns: { name: \"'Cy'\" } }
             put: { type: load, from: named, connection: db, table: people }
             late: { type: transform, from: given, after: [put], columns: { x: id / 0 } }",
        )
        .exits(1);
        shop.project.edit("p.yaml", "'Cy'", "'Di'");
        shop.project.run("resume").exits(1).says("source_changed");
        shop.project.edit("p.yaml", "'Di'", "CONCAT('C', 'y')");
        shop.project.edit("p.yaml", "id / 0", "id");
        shop.project.run("resume").exits(0);
        assert_eq!(shop.people(), "1|Al 2|Bo 3|Cy");
    });
}

#[test]
fn a_resume_appends_only_the_failed_rows_that_are_new() {
    on_each(|shop| resume_with_other_failed_rows(&shop));
    let mut shop = Shop::new(Kind::Postgres);
    Cluster::shared().take_on(&mut shop.project);
    resume_with_other_failed_rows(&shop);
}

fn resume_with_other_failed_rows(shop: &Shop) {
    shop.project.write("in.csv", numbered("id", 6000, |id| id.to_string()));
    shop.run(
        "given: { type: source, path: in.csv }
         calc: { type: transform, from: given, on_error: fail, columns: { x: 'IF(id <= 5000, id / 0, 1)' } }
         why: { type: transform, from: calc.error, select: id }
         put: { type: load, from: why, connection: db, table: rejects }",
    )
    .exits(1);
    for (old, new) in [("id <= 5000", "id BETWEEN 100 AND 5500"), ("id BETWEEN 100 AND 5500", "id <= 5600")] {
        shop.project.edit("p.yaml", old, new);
        shop.project.run("resume").exits(1).says("division_by_zero");
    }
    let query = "SELECT COUNT(*) AS n, COUNT(DISTINCT id) AS ids, MAX(id) AS top FROM rejects";
    let counted = shop.rows(&format!("last: {{ type: source, connection: db, query: '{query}' }}"));
    assert_eq!(counted.trim(), r#"{"n":5600,"ids":5600,"top":5600}"#);
}

#[test]
fn loads_of_one_missing_table_take_turns() {
    on_each(|shop| {
        let put = |at| format!("\nput{at}: {{ type: load, from: given, connection: db, table: Fresh }}");
        shop.run(&format!("given: {{ type: source, rows: [{{ id: 1 }}] }}{}", (0..4).map(put).collect::<String>()))
            .exits(0);
        assert_eq!(shop.table("Fresh").lines().count(), 4);
    });
}

#[test]
fn a_preview_touches_no_table() {
    on_each(|shop| {
        let shop = shop.with_people();
        shop.write(
            "given: { type: source, rows: [{ id: 3, name: Cy }] }
             wipe: { type: db_script, connection: db, script: DELETE FROM people }
             put: { type: load, from: given, connection: db, table: people }",
        );
        shop.project.run("preview p.yaml").exits(0).says("wipe").says("put");
        assert_eq!(shop.people(), "1|Al 2|Bo");
    });
}

#[test]
fn a_table_that_cannot_roll_back_is_refused() {
    let shop = Shop::new(Kind::MariaDb);
    shop.sql("CREATE TABLE t (id INTEGER) ENGINE=MyISAM");
    shop.load("[{ id: 1 }]", "table: t").exits(1).says("no transactions");
}

#[test]
fn a_locked_database_is_waited_for_only_so_long() {
    let shop = Shop::new(Kind::Sqlite).with_people();
    let holder = rusqlite::Connection::open(shop.project.path("shop.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let nodes = "given: { type: source, rows: [{ id: 3, name: Cy }] }\nput: { type: load, from: given, connection: db, table: people }";
    shop.write_with("url: 'sqlite:shop.db', lock_timeout: 100ms", nodes);
    shop.project.run("run p.yaml").exits(1).says("raise `lock_timeout`");
    drop(holder);
    shop.project.run("resume").exits(0);
    assert_eq!(shop.people(), "1|Al 2|Bo 3|Cy");
}
