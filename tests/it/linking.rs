//! Links through random pipelines, and the rows that a run keeps.

use serde_json::{Map, Value, json};

use crate::support::{Cluster, Project, numbered};

const SEEDS: u64 = 10;
const STEPS: usize = 6;

/// Its rows carry where they came from as the ordinary columns `origin` and `middle`, beside their links.
struct Random {
    rng: fastrand::Rng,
    nodes: Map<String, Value>,
    /// What the next node reads.
    from: Value,
}

impl Random {
    fn pipeline(seed: u64) -> Value {
        let mut it = Self { rng: fastrand::Rng::with_seed(seed), nodes: Map::new(), from: Value::Null };
        it.nodes.insert("labels".into(), json!({ "type": "source", "rows": [{ "k": 0 }, { "k": 1 }, { "k": 1 }] }));
        it.named("start", json!({ "type": "source", "path": "rows.csv" }));
        it.add(json!({ "type": "variable", "mode": "row", "set": { "own": { "expr": "origin" } } }));
        it.add(json!({ "type": "transform", "columns": { "middle": 0 }, "drop": "name" }));
        let middle = it.rng.usize(..STEPS);
        for step in 0..STEPS {
            if step == middle {
                it.add(json!({ "type": "transform", "drop": "middle" }));
                let numbers = json!({ "middle": "row_number" });
                it.named(
                    "halfway",
                    json!({ "type": "compute", "mode": "window", "order_by": "k", "columns": numbers }),
                );
            }
            it.step(step >= middle);
        }
        let columns = json!({
            "name": "$('start').item.name",
            "linked_middle": "$('halfway').item.middle",
            "variable": "VAR('exec.own')",
        });
        it.add(json!({ "type": "transform", "columns": columns }));
        it.add(json!({ "type": "load", "path": "out.jsonl" }));
        json!({ "nodes": it.nodes })
    }

    fn step(&mut self, is_past_middle: bool) {
        let (divisor, unique) = (self.rng.u8(3..6), self.nodes.len());
        let condition = format!("(origin + k) % {divisor} > 0");
        match self.rng.u8(..9) {
            0 => drop(self.add(json!({ "type": "filter", "where": condition }))),
            1 => drop(self.add(json!({ "type": "compute", "sort": ["k desc", "middle desc"] }))),
            2 => {
                let filter = self.add(json!({ "type": "filter", "where": condition }));
                self.from = json!([format!("{filter}.rejected"), filter]);
            }
            3 => {
                let risky = self.add(json!({ "type": "filter", "where": format!("1 / (origin % {divisor}) > 0") }));
                self.from = json!([format!("{risky}.error"), risky]);
                self.add(json!({ "type": "transform", "select": "origin, middle, k" }));
            }
            4 => drop(self.add(json!({ "type": "lookup", "with": "labels", "on": "k", "matches": "all" }))),
            5 if is_past_middle => {
                self.add(json!({ "type": "compute", "mode": "group_by", "keys": "origin, middle", "aggregates": { "k": "COUNT(*) % 3" } }));
            }
            5 | 6 => {
                let own = json!({ "origin": "$('start').item.origin", "middle": "item.middle" });
                let body = json!({
                    format!("made{unique}"): { "type": "source", "rows": [{ "k": 2 }, { "k": 0 }] },
                    format!("own{unique}"): { "type": "transform", "from": format!("made{unique}"), "columns": own },
                });
                self.add(json!({ "type": "loop", "body": body }));
            }
            7 => {
                let target = format!("target{unique}");
                self.nodes.insert(target.clone(), json!({ "type": "transform", "columns": { "k": "(k + 1) % 3" } }));
                let cache = json!({ "key": "{{item.k}}", "merge": true });
                let call = json!({ "type": "node_call", "from": "item", "target": target, "cache": cache });
                self.add(json!({ "type": "loop", "body": { format!("call{unique}"): call } }));
            }
            _ => {
                self.add(json!({ "type": "transform", "columns": { "a": "k", "b": "2 - k" }, "drop": "k" }));
                self.add(json!({ "type": "reshape", "mode": "unpivot", "keys": "origin, middle", "columns": "a, b", "value_column": "k" }));
                self.add(json!({ "type": "transform", "drop": "name" }));
            }
        }
    }

    fn add(&mut self, node: Value) -> String {
        self.named(&format!("n{}", self.nodes.len()), node)
    }

    fn named(&mut self, name: &str, mut node: Value) -> String {
        node["from"] = std::mem::replace(&mut self.from, name.into());
        self.nodes.insert(name.into(), node);
        name.into()
    }
}

fn random_project(seed: u64) -> Project {
    let project = Project::new();
    project.write("p.json", Random::pipeline(seed).to_string());
    project.write("rows.csv", numbered("origin,k,name", 12, |row| format!("{row},{},row {row}", row % 3)));
    project
}

#[track_caller]
fn linked_rows(project: &Project, flags: &str) -> Vec<Value> {
    let (ended, pipeline) = (project.run(&format!("run p.json {flags}")), project.read("p.json"));
    assert_eq!(ended.exit, Some(0), "{}\n{pipeline}", ended.stderr);
    let rows: Vec<Value> = project.read("out.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    for row in &rows {
        let by_hand = [json!(format!("row {}", row["origin"])), row["middle"].clone(), row["origin"].clone()];
        assert_eq!(["name", "linked_middle", "variable"].map(|linked| row[linked].clone()), by_hand, "{pipeline}");
    }
    assert!(!rows.is_empty(), "{pipeline}");
    rows
}

#[test]
fn links_and_traces_agree_with_a_carried_column_at_any_chunk_size() {
    for seed in 0..SEEDS {
        let project = random_project(seed);
        let rows = linked_rows(&project, "");
        assert_eq!(linked_rows(&project, "--chunk-rows 1"), rows, "seed {seed}");
        assert_eq!(linked_rows(&project, "--chunk-rows 5 --keep-rows"), rows, "seed {seed}");

        let (load, row) = (Random::pipeline(seed)["nodes"].as_object().unwrap().len() - 1, rows.len().div_ceil(2));
        let trace = project.run(&format!("trace {} n{load} {row} --json", latest(&project))).exits(0).json();
        let traced = trace["rows"].as_array().unwrap();
        let starts: Vec<&Value> = traced.iter().filter(|it| it["node"] == "start").map(|it| &it["row"]).collect();
        assert_eq!(traced[0]["values"], rows[row - 1], "seed {seed}");
        assert!(!starts.is_empty() && starts.iter().all(|start| **start == rows[row - 1]["origin"]), "{trace}");
    }
}

#[test]
fn links_agree_with_a_carried_column_on_a_cluster() {
    for seed in SEEDS..SEEDS + 4 {
        let mut project = random_project(seed);
        let embedded = linked_rows(&project, "");
        Cluster::shared().take_on(&mut project);
        assert_eq!(linked_rows(&project, "--chunk-rows 3"), embedded, "seed {seed}");
    }
}

#[test]
fn links_come_back_from_a_spill_and_a_body_reads_a_stored_stream() {
    const ROWS: usize = 40_000;
    let mut project = Project::new();
    project.set("memory_limit", "1MiB");
    project.write("rows.csv", numbered("id,name", ROWS, |id| format!("{id},row {id}")));
    project.write(
        "p.yaml",
        r#"nodes:
  rows: { type: source, path: rows.csv }
  bare: { type: transform, from: rows, select: id }
  sorted: { type: compute, from: bare, sort: id desc }
  named: { type: message, from: sorted, template: "{{$('rows').item.name}}" }
  all: { type: load, from: named, path: all.csv }
  few: { type: filter, from: bare, where: id < 4 }
  each:
    type: loop
    from: few
    body:
      far: { type: transform, from: item, columns: { name: "$('rows').all()[id * 10000].name" } }
  some: { type: load, from: each, path: some.csv }
"#,
    );
    project.run("run p.yaml --chunk-rows 3000").exits(0);
    assert!(project.read("all.csv") == numbered("id,message", ROWS, |row| format!("{0},row {0}", ROWS + 1 - row)));
    assert_eq!(project.read("some.csv"), numbered("id,name", 3, |id| format!("{id},row {id}0001")));
}

fn latest(project: &Project) -> String {
    project.run("status --json").exits(0).json()["run_id"].as_str().unwrap().to_owned()
}

fn orders(rows: usize) -> Project {
    let project = Project::new();
    project.write("orders.csv", numbered("id,shop", rows, |id| format!("{id},{}", ["b", "a"][id % 2])));
    project.write(
        "p.yaml",
        "nodes:
  orders: { type: source, path: orders.csv }
  later: { type: filter, from: orders, where: id > 1 }
  shops: { type: compute, from: later, mode: group_by, keys: shop, aggregates: { n: COUNT(*) } }
  shares: { type: transform, from: shops, columns: { share: 10 / n } }
",
    );
    project
}

#[test]
fn a_trace_is_drawn_as_a_tree_embedded_and_on_a_cluster() {
    let tree = r#"shops, row 1: {"shop":"b","n":2}
├─ later, row 1: {"id":2,"shop":"b"}
│  └─ orders, row 2: {"id":2,"shop":"b"}
└─ later, row 3: {"id":4,"shop":"b"}
   └─ orders, row 4: {"id":4,"shop":"b"}
"#;
    for cluster in [None, Some(Cluster::shared())] {
        let mut project = orders(4);
        cluster.iter().for_each(|cluster| cluster.take_on(&mut project));
        project.run("run p.yaml --keep-rows --chunk-rows 2").exits(0);
        let kept = latest(&project);
        project.run("run p.yaml").exits(0);
        assert_eq!(project.run(&format!("trace {kept} shops 1")).exits(0).stdout, tree);
        project.run(&format!("trace {kept} later.rejected 1")).exits(0).prints("└─ orders, row 1");
        project.run(&format!("trace {kept} shops 3")).exits(2).says("row_not_found").says("from 1 to 2");
        project.run(&format!("trace {kept} shop 1")).exits(2).says("did you mean `shops`");
        project.run(&format!("trace {} shops 1", latest(&project))).exits(2).says("rows_not_kept");
    }
}

#[test]
fn a_large_group_shows_its_first_parents_and_says_that_there_are_more() {
    let project = orders(600);
    project.run("run p.yaml --keep-rows --chunk-rows 70").exits(0);
    let tree = project.run(&format!("trace {} shops 1", latest(&project))).exits(0).stdout;
    assert!(tree.ends_with("│  └─ orders, row 40: {\"id\":40,\"shop\":\"b\"}\n└─ … and more rows\n"), "{tree}");
}

#[test]
fn kept_rows_last_through_a_resume_and_go_with_the_retention() {
    let mut project = orders(4);
    project.edit("p.yaml", "10 / n", "10 / (n - 1)");
    project.run("run p.yaml --keep-rows").exits(1);
    let run = latest(&project);
    project.run(&format!("trace {run} later 3")).exits(0).prints("orders, row 4");
    project.edit("p.yaml", "(n - 1)", "n");
    project.run("resume").exits(0);
    project.run(&format!("trace {run} shares 2")).exits(0).prints("orders, row 3");
    project.set("retention", "0s");
    project.run("run p.yaml").exits(0);
    project.run(&format!("trace {run} shares 2")).exits(2).says("its retention has ended");
}

#[test]
fn the_api_pages_through_kept_rows_on_a_cluster() {
    let (mut project, cluster) = (orders(50), Cluster::shared());
    cluster.take_on(&mut project);
    project.run("run p.yaml --keep-rows --chunk-rows 7").exits(0);
    let run = format!("/api/v1/projects/{}/runs/{}", project.variables["ROWCREW_PROJECT"], latest(&project));
    let get = |tail: &str| -> Value {
        cluster.coordinators[0].get(&format!("{run}/{tail}")).split_once("\r\n\r\n").unwrap().1.parse().unwrap()
    };
    assert_eq!(get("ports")[2], json!({ "node": "later", "port": "rejected", "rows": 1 }));
    let page = [(13, 14, "b"), (14, 15, "a")]
        .map(|(row, id, shop)| json!({ "row": row, "values": { "id": id, "shop": shop } }));
    let types = json!({ "id": "integer", "shop": "text" });
    let expected = json!({ "node": "later", "port": "out", "rows": 49, "types": types, "page": page });
    assert_eq!(get("rows?node=later&skip=12&limit=2"), expected);
    assert_eq!(get("rows?node=later&skip=49")["page"], json!([]));
}
