//! Nodes that gather, on whole files: beside PostgreSQL's answers, and with a group that is larger than memory.

use fastrand::Rng;
use rowcrew_servers::Postgres;

use crate::support::{Project, numbered};

/// A node's settings, and the query that must give the same rows.
const QUERIES: &[(&str, &str)] = &[
    (
        "type: compute, mode: group_by, keys: shop, aggregates: { a: COUNT(*), b: COUNT(amount), c: SUM(amount), \
         d: AVG(amount), e: MIN(day), f: MAX(note), g: COUNT(DISTINCT units), h: SUM(amount * units) }",
        "SELECT shop, count(*), count(amount), sum(amount), trim_scale(round(sum(amount)::numeric(60, 30) / \
         count(amount), 12)), min(day), max(note), count(DISTINCT units), sum(amount * units) \
         FROM sales GROUP BY shop ORDER BY min(id)",
    ),
    (
        "type: compute, mode: group_by, keys: [day, units], aggregates: { a: FIRST(amount), b: LAST(note), \
         c: \"STRING_AGG(note, '+')\", d: SUM(DISTINCT amount) }",
        "SELECT day, units, (array_agg(amount ORDER BY id))[1], (array_agg(note ORDER BY id DESC))[1], \
         string_agg(note, '+' ORDER BY id), sum(DISTINCT amount) FROM sales GROUP BY day, units ORDER BY min(id)",
    ),
    (
        "type: compute, mode: group_by, keys: units, aggregates: { a: MEDIAN(amount) }",
        "SELECT units, trim_scale((percentile_disc(0.5) WITHIN GROUP (ORDER BY amount) \
         + percentile_disc(0.5) WITHIN GROUP (ORDER BY amount DESC)) * 0.5) FROM sales GROUP BY units ORDER BY min(id)",
    ),
    (
        "type: compute, mode: group_by, aggregates: { a: COUNT(DISTINCT note), b: MAX(amount) - MIN(amount), \
         c: \"SUM(IF(units > 1, amount, 0))\" }",
        "SELECT count(DISTINCT note), max(amount) - min(amount), sum(CASE WHEN units > 1 THEN amount ELSE 0 END) \
         FROM sales",
    ),
    (
        "type: reshape, mode: pivot, keys: shop, pivot_column: units, value_column: amount, aggregate: sum",
        "SELECT shop, sum(amount) FILTER (WHERE units = 0), sum(amount) FILTER (WHERE units = 1), \
         sum(amount) FILTER (WHERE units = 2), sum(amount) FILTER (WHERE units IS NULL) \
         FROM sales GROUP BY shop ORDER BY min(id)",
    ),
    (
        "type: compute, sort: [units desc, note, day desc]",
        "SELECT * FROM sales ORDER BY units DESC NULLS LAST, note, day DESC NULLS LAST, id",
    ),
    (
        "type: compute, mode: window, partition_by: shop, order_by: day, \
         columns: { a: row_number, b: rank, c: dense_rank }",
        "SELECT *, row_number() OVER (PARTITION BY shop ORDER BY day, id), rank() OVER days, dense_rank() OVER days \
         FROM sales WINDOW days AS (PARTITION BY shop ORDER BY day) ORDER BY id",
    ),
    (
        "type: lookup, with: sales, on: [day, note], columns: amount, prefix: their_, matches: all",
        "SELECT own.*, theirs.amount FROM sales own LEFT JOIN sales theirs USING (day, note) ORDER BY own.id, theirs.id",
    ),
];

/// Half of the rows are one shop's, and a tenth of the values are null.
fn sales(rows: usize) -> String {
    numbered("id,shop,day,units,amount,note", rows, |id| {
        let mut rng = Rng::with_seed(id as u64);
        let values = [
            format!("shop {}", if rng.bool() { 0 } else { rng.usize(..rows / 10) }),
            format!("2024-{:02}-{:02}", rng.u8(1..=12), rng.u8(1..=28)),
            rng.u8(..3).to_string(),
            format!("{}.{:02}", rng.i64(-1_000_000_000_000_000..1_000_000_000_000_000), rng.u8(..100)),
            format!("{}{}", rng.alphabetic(), rng.u8(..50)),
        ];
        format!("{id},{}", values.map(|value| if rng.u8(..10) == 0 { String::new() } else { value }).join(","))
    })
}

#[test]
fn answers_are_postgresqls_at_any_chunk_size_and_memory_limit() {
    let (postgres, sales) = (Postgres::shared(), sales(12_000));
    let database = postgres.new_database();
    let table = "CREATE TABLE sales (id int, shop text, day date, units int, amount numeric(30, 2), note text)";
    postgres.sql(&database, &format!("{table};\nCOPY sales FROM STDIN (FORMAT csv, HEADER);\n{sales}\\.\n"));
    let as_csv = |query: &str| postgres.sql(&database, query).replace('|', ",").replace("NULL", "");
    let wanted: Vec<String> = QUERIES.iter().map(|(_, query)| as_csv(query)).collect();

    let nodes = QUERIES.iter().enumerate().map(|(n, (settings, _))| {
        format!("  q{n}: {{ from: sales, {settings} }}\n  out{n}: {{ type: load, from: q{n}, path: {n}.csv }}\n")
    });
    let pipeline = format!("nodes:\n  sales: {{ type: source, path: sales.csv }}\n{}", nodes.collect::<String>());
    for (chunk_rows, memory) in [(100_000, "512MiB"), (700, "2MiB")] {
        let mut project = Project::new();
        project.set("MEMORY_LIMIT", memory);
        project.write("sales.csv", &sales);
        project.write("p.yaml", &pipeline);
        project.run(&format!("run p.yaml --chunk-rows {chunk_rows}")).exits(0);
        for (n, wanted) in wanted.iter().enumerate() {
            let found = project.read(&format!("{n}.csv"));
            assert_eq!(found.lines().count() - 1, wanted.lines().count(), "query {n} in {memory}");
            for (found, wanted) in found.lines().skip(1).zip(wanted.lines()) {
                assert_eq!(found, wanted, "query {n} in {memory}");
            }
        }
    }
}

#[test]
fn one_group_may_be_larger_than_memory() {
    const ROWS: usize = 200_000;
    let mut project = Project::new();
    project.set("MEMORY_LIMIT", "8MiB");
    // Each number below half of `ROWS` comes twice, in a scattered order.
    project.write("in.csv", numbered("n,text", ROWS, |row| format!("{0},t{0:060}", row * 7_919 % (ROWS / 2))));
    project.write(
        "p.yaml",
        "nodes:
           rows: { type: source, path: in.csv }
           all: { type: compute, from: rows, mode: group_by, aggregates: { a: MEDIAN(n), b: COUNT(DISTINCT text) } }
           out: { type: load, from: all, path: out.csv }",
    );
    project.run("run p.yaml").exits(0);
    assert_eq!(project.read("out.csv"), "a,b\n49999.5,100000\n");
}
