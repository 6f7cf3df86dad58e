//! The row-wise nodes, configured from YAML and applied to a few rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use rowcrew_backend::{LocalFolder, LocalSecrets};
use rowcrew_connectors::connections::Connections;
use rowcrew_contract::ids::{Project, RunKey};
use rowcrew_contract::{Error, Limits};
use rowcrew_pipeline::Pipeline;
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Column, Parameters, Schema, Type};

use crate::filter::Filter;
use crate::fork::Fork;
use crate::router::Router;
use crate::transform::Transform;
use crate::{BindContext, Bound, Knowledge, NodeType, Output, RunContext, Work};

fn input() -> Chunk {
    let schema = Schema::new([Column::new("n", Type::Integer), Column::new("t", Type::Text)]);
    let numbers = Int64Array::from(vec![Some(2), Some(0), None, Some(8)]);
    let columns: Vec<ArrayRef> = vec![Arc::new(numbers), Arc::new(StringArray::from(vec!["a", "b", "c", "d"]))];
    Chunk::numbered(schema, columns, 4)
}

fn bind<T: NodeType>(settings: &str, input: &Schema) -> Result<(Vec<String>, Bound), Vec<Error>> {
    let (pipeline, _) = Pipeline::parse(&format!("nodes:\n  it: {settings}"), &Limits::default()).unwrap();
    let node = match pipeline.nodes["it"].read::<T::Settings>(&[]) {
        (Some(settings), problems) if problems.is_empty() => T::new(settings),
        (_, problems) => return Err(problems),
    };
    let mut context = BindContext {
        side: None,
        node: "it",
        input,
        parameters: &Parameters::default(),
        connections: &Connections::default(),
        limits: &Limits::default(),
        glance: None,
        knowledge: Knowledge::Nothing,
        problems: Vec::new(),
        warnings: Vec::new(),
    };
    node.bind(&mut context).map(|bound| (node.ports(), bound)).ok_or(context.problems)
}

/// A line for each port, with its columns' names and values, and then one for each failed row.
fn run_on<T: NodeType>(settings: &str, input: &Chunk) -> Vec<String> {
    let (names, Bound { outputs, work: Work::RowWise(work), .. }) = bind::<T>(settings, &input.schema).unwrap() else {
        panic!("the node is not row-wise");
    };
    let folder = tempfile::tempdir().unwrap();
    let context = RunContext {
        run: RunKey::fresh(Project { account: "default".into(), name: "default".into() }),
        node: "it".into(),
        parameters: Parameters::default(),
        limits: Limits::default(),
        folder: Arc::new(LocalFolder::new(folder.path())),
        secrets: Arc::new(LocalSecrets::new(None)),
        shelves: None,
        tokens: None,
    };
    let Output { ports, failures, .. } = work.apply(&context, input).unwrap();
    let ports = names.iter().zip(outputs).zip(ports).map(|((name, schema), emitted)| {
        let columns = schema.columns.iter().zip(&emitted.columns).map(|(column, values)| {
            let writer = TextWriter::new(column.ty, values);
            let values: Vec<String> = (0..values.len()).map(|row| writer.get(row).unwrap_or("~".into())).collect();
            format!(" {}={}", column.name, values.join(","))
        });
        format!("{name}:{}", columns.collect::<String>())
    });
    ports.chain(failures.iter().map(|failure| format!("row {}: {}", failure.row, described(&failure.error)))).collect()
}

fn run<T: NodeType>(settings: &str) -> Vec<String> {
    run_on::<T>(settings, &input())
}

fn problems<T: NodeType>(settings: &str) -> Vec<String> {
    bind::<T>(settings, &input().schema).err().unwrap_or_default().iter().map(described).collect()
}

fn described(error: &Error) -> String {
    format!("{} at {}", error.code, error.setting.join("."))
}

#[test]
fn a_transform_computes_in_order_and_then_renames_drops_and_selects() {
    for (settings, wanted) in [
        ("{ columns: { n: n + 1, m: n * 2 } }", "out: n=3,1,~,9 t=a,b,c,d m=6,2,~,18"),
        (
            "{ columns: { a: 1.50, b: true, c: null }, drop: n; t }",
            "out: a=1.50,1.50,1.50,1.50 b=true,true,true,true c=~,~,~,~",
        ),
        ("{ columns: { T: UPPER(t) } }", "out: n=2,0,~,8 T=A,B,C,D"),
        ("{ rename: { n: t, t: n }, select: [n, t] }", "out: n=a,b,c,d t=2,0,~,8"),
        ("{ columns: { a: RANDOM(), b: RANDOM(), same: a = b }, select: same }", "out: same=false,false,false,false"),
    ] {
        assert_eq!(run::<Transform>(settings), [wanted]);
    }
}

#[test]
fn a_row_that_fails_a_transform_has_all_computed_columns_null() {
    assert_eq!(
        run::<Transform>("{ columns: { a: 1, b: 8 / n, c: 8 % n } }"),
        ["out: n=2,0,~,8 t=a,b,c,d a=1,~,1,1 b=4,~,~,1 c=0,~,~,0", "row 1: division_by_zero at columns.b"]
    );
}

#[test]
fn a_transform_reports_each_of_its_problems_once() {
    assert_eq!(
        problems::<Transform>(
            "{ columns: { a: nope, b: a + 1 }, rename: { n: b, x: y }, drop: [z], select: [t, y, T] }"
        ),
        [
            "unknown_column at columns.a",
            "unknown_column at rename.x",
            "duplicate_column at rename.n",
            "unknown_column at drop.0",
            "duplicate_column at select.2",
        ]
    );
    assert_eq!(problems::<Transform>("{ drop: [n, t] }"), ["invalid_setting at drop"]);
}

#[test]
fn a_transform_reads_columns_that_were_never_learned_as_null() {
    let settings = "{ columns: { a: score + 1 }, rename: { rank: r }, drop: [other], select: [t, a, r, score] }";
    assert!(bind::<Transform>(settings, &Schema::pending()).unwrap().1.outputs[0].is_pending());
    let mut unlearned = input().slice(0, 1);
    unlearned.schema.absent = Some(Type::Null);
    assert_eq!(run_on::<Transform>(settings, &unlearned), ["out: t=a a=~ r=~ score=~"]);
}

#[test]
fn a_filter_rejects_null_and_puts_a_failed_row_on_no_port() {
    assert_eq!(
        run::<Filter>("{ where: 8 / n > 1 }"),
        ["out: n=2 t=a", "rejected: n=~,8 t=c,d", "row 1: division_by_zero at where"]
    );
    let rules =
        "{ where: { match: any, rules: [{ column: n, op: in, value: [0, 8.0] }, { column: t, op: =, value: a }] } }";
    assert_eq!(run::<Filter>(rules), ["out: n=2,0,8 t=a,b,d", "rejected: n=~ t=c"]);
    assert_eq!(
        problems::<Filter>("{ where: { mach: any, rules: [{ column: n, op: is_empty, valu: 1 }] } }"),
        ["unknown_key at where.mach", "unknown_key at where.rules.0.valu"]
    );
}

#[test]
fn a_router_tries_a_later_route_only_on_rows_that_may_take_it() {
    let routes = "routes: { small: n < 5, even: 8 % n = 0 }";
    assert_eq!(run::<Router>(&format!("{{ {routes} }}")), ["small: n=2,0 t=a,b", "even: n=8 t=d", "default: n=~ t=c"]);
    assert_eq!(
        run::<Router>(&format!("{{ {routes}, mode: all }}")),
        ["small: n=2 t=a", "even: n=2,8 t=a,d", "default: n=0,~ t=b,c", "row 1: division_by_zero at routes.even"]
    );
}

#[test]
fn a_route_needs_a_name_of_its_own() {
    assert_eq!(
        problems::<Router>("{ routes: { error: true, a.b: true, fine: nope } }"),
        ["invalid_setting at routes.error", "invalid_setting at routes.a.b", "unknown_column at routes.fine"]
    );
    assert_eq!(problems::<Router>("{ routes: {} }"), ["invalid_setting at routes"]);
}

#[test]
fn a_fork_passes_every_row_on() {
    assert_eq!(run::<Fork>("{ mode: streaming }"), ["out: n=2,0,~,8 t=a,b,c,d"]);
    assert_eq!(problems::<Fork>("{ mode: sideways }"), ["invalid_setting at mode"]);
}
