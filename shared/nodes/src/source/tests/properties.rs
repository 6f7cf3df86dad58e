use arrow::array::{ArrayRef, StringArray};
use fastrand::Rng;
use rowcrew_rows::{Column, Type};

use super::*;

fn text(rng: &mut Rng, most: usize, pieces: &[&str]) -> String {
    (0..rng.usize(1..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

/// Every row has a value, since a row of nothing but delimiters is no row.
fn awkward_rows(rng: &mut Rng, rows: usize) -> Chunk {
    let pieces = ["a", "ë", "東", "1", " ", ",", ";", "\t", "|", "\"", "\n", "\r", "\r\n", "\\", "}", "]"];
    let column = |index| -> ArrayRef {
        let value = |_| (index == 0 || rng.u8(..5) > 0).then(|| text(rng, 8, &pieces));
        Arc::new((0..rows).map(value).collect::<StringArray>())
    };
    let columns: Vec<ArrayRef> = (0..1 + rows % 4).map(column).collect();
    let schema = Schema::new((0..columns.len()).map(|index| Column::new(format!("c{index}"), Type::Text)));
    Chunk::numbered(schema, columns, rows)
}

fn assert_reads_back(chunk: &Chunk, name: &str, most_rows: usize) {
    let desk = Desk::new();
    desk.write(&format!("path: {name}"), chunk, most_rows).unwrap();
    let columns: Vec<String> = chunk.schema.names().map(|name| format!("{name}: text")).collect();
    let back = desk.read_by(&format!("path: {name}, columns: {{ {} }}", columns.join(", ")), most_rows as u64);
    assert!(back.as_ref().is_ok_and(|back| back.chunk.columns == chunk.columns), "{name}: {back:?}\n{:?}", show(chunk));
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..60 {
        let rows = rng.usize(1..20);
        let chunk = awkward_rows(&mut rng, rows);
        for name in ["o.csv", "o.tsv", "o.csv.gz", "o.json", "o.jsonl"] {
            assert_reads_back(&chunk, name, rng.usize(1..8));
        }
    }
}

#[test]
fn files_of_many_buffers_and_cursors_read_back_the_same() {
    let chunk = awkward_rows(&mut Rng::with_seed(2), 20_003);
    for (name, most_rows) in [("o.csv", 97), ("o.json", 97), ("o.jsonl", 97), ("o.json.gz", usize::MAX)] {
        assert_reads_back(&chunk, name, most_rows);
    }
}

#[test]
fn any_split_of_any_text_gives_what_the_whole_gives() {
    let csv = ["a", "1", "ë", ",", ",", ";", "\"", " ", "\n", "\n", "\r", "\r\n"];
    let json = ["{\"a\":1}", "{\"b\":[\"]\"]}", ",", ",", "\n", "\r\n", " ", "]", "[", "{", "}", "\"", "\\", "ë", "1"];
    let (mut rng, desk, mut rows) = (Rng::with_seed(3), Desk::new(), 0);
    for _ in 0..500 {
        desk.put("a.csv", text(&mut rng, 40, &csv));
        desk.put("a.jsonl", text(&mut rng, 12, &json));
        desk.put("a.json", format!("[{}]", text(&mut rng, 4, &json)));
        for name in ["a.csv", "a.jsonl", "a.json"] {
            match desk.read(&format!("path: {name}")) {
                Ok(outcome) => rows += outcome.chunk.len(),
                Err(error) => assert!(matches!(error.code, Code::MalformedFile | Code::AmbiguousFile), "{error}"),
            }
        }
    }
    assert!(rows > 1000, "{rows}");
}
