//! Each command's output and exit status, and where settings come from.

use serde_json::json;

use crate::support::{Job, Project, Reply};

const TINY: &str = "nodes: { one: { type: source, rows: [{ n: 1 }] }, out: { type: load, from: one, path: out.csv } }";

#[test]
fn the_demo_scores_every_customer() {
    let project = Project::new();
    project.run("demo here").exits(0);
    let (customers, scored) = (project.read("here/customers.csv"), project.read("here/scored.csv"));
    assert_eq!((customers.lines().count(), scored.lines().count()), (40_001, 40_001));
    for (customer, scored) in customers.lines().zip(scored.lines()) {
        let added = scored.strip_prefix(customer).unwrap_or_else(|| panic!("{customer} became {scored}"));
        assert_eq!(added.split(',').filter(|field| !field.is_empty()).count(), 3, "{scored}");
    }
    project.run("demo here").exits(2);
}

#[test]
fn check_shows_columns_and_calls_nothing() {
    let job = Job::new(2, "columns: { twice: integer }", Job::answer);
    job.project.run("check job.yaml").exits(0).prints("twice");
    let report = job.project.run("check job.yaml --json").exits(0).json();
    let columns = json!([{ "name": "id", "type": null }, { "name": "twice", "type": "integer" }]);
    assert_eq!(report["nodes"]["call"]["ports"]["out"]["columns"], columns);
    assert!(job.api.calls() == 0 && !job.project.path("out.csv").exists());
}

#[test]
fn a_mistake_is_underlined_in_its_place() {
    let project = Project::new();
    project.write("p.yaml", "nodes:\n  a: { type: source, rows: [{ total: 1 }] }\n  b:\n    type: filter\n    from: a\n    where: 1 < totl\n");
    for command in ["check", "run", "preview"] {
        let ended = project.run(&format!("{command} p.yaml")).exits(2);
        assert_eq!(ended.says("unknown_column").says("p.yaml:6:16").says(" ^^^^").says("`total`").stdout, "");
    }
    let error = &project.run("check p.yaml --json").exits(2).json()["errors"][0];
    assert_eq!((&error["node"], &error["line"], &error["column"]), (&json!("b"), &json!(6), &json!(16)));
    assert_eq!(project.run("runs --json").exits(0).json(), json!([]));
}

#[test]
fn preview_reads_the_first_rows_and_leaves_nothing_behind() {
    let job = Job::new(50, "", Job::answer);
    let rows = job.project.run("preview job.yaml --rows 2 --json").exits(0).says("out").json();
    assert_eq!((rows, job.api.calls()), (json!([{ "id": 1, "twice": 2 }, { "id": 2, "twice": 4 }]), 2));
    assert_eq!(job.project.run("preview job.yaml --node ids --json").exits(0).json().as_array().unwrap().len(), 20);
    assert_eq!(job.api.calls(), 2);
    job.project.run("preview job.yaml").exits(0).prints("twice").prints("40");
    job.project.run("preview job.yaml --node cal").exits(2).says("`call`");
    assert!(!job.project.path("out.csv").exists());
    assert_eq!(job.project.run("runs --json").json(), json!([]));
}

#[test]
fn preview_skips_a_write_unless_it_is_safe() {
    let job = Job::new(3, "method: PUT", Job::answer);
    job.project.run("preview job.yaml").exits(0).says("PUT");
    assert_eq!(job.api.calls(), 0);
    job.project.edit("job.yaml", "method: PUT", "method: POST, safe: true");
    job.project.run("preview job.yaml").exits(0).prints("twice");
    assert_eq!(job.api.calls(), 3);
}

#[test]
fn sample_prints_a_block_that_declares_the_answer() {
    let job = Job::new(50, "prefix: p_", |_| Reply::ok(r#"{"score": 7, "limit": 1.50, "odd: name": {"a": 1}}"#));
    let block =
        job.project.run("sample job.yaml call").exits(0).prints("score: integer").prints("limit: decimal\n").stdout;
    let indented: String = block.lines().map(|line| format!("    {line}\n")).collect();
    let pipeline = job.project.read("job.yaml");
    let start = pipeline.split_once("  call:").unwrap().0;
    let call = "  call:\n    type: api_lookup\n    from: ids\n    connection: api\n    path: n\n    prefix: p_\n";
    job.project.write("job.yaml", format!("{start}{call}{indented}"));
    let rows = job.project.run("preview job.yaml --rows 1 --json").exits(0).json();
    assert_eq!(rows, json!([{ "id": 1, "p_score": 7, "p_limit": 1.5, "p_odd: name": { "a": 1 } }]));
}

#[test]
fn sample_sends_a_write_only_when_told_and_only_one() {
    let job = Job::new(50, "method: POST", Job::answer);
    job.project.run("sample job.yaml call").exits(2).says("--send");
    assert_eq!(job.api.calls(), 0);
    job.project.run("sample job.yaml call --send").exits(0).prints("twice: integer");
    assert_eq!(job.api.calls(), 1);
}

#[test]
fn sample_sends_a_batch_that_writes_with_one_row() {
    let job = Job::new(50, "batch_size: 20", |_| Reply::ok(r#"[{"score": 7}]"#));
    job.project.edit("job.yaml", "api_lookup", "api_batch_lookup");
    job.project.edit("job.yaml", "${id}", "all");
    job.project.run("sample job.yaml call --send").exits(0).prints("score: integer");
    assert_eq!(job.api.requests().iter().map(|request| &*request.body).collect::<Vec<_>>(), [r#"[{"id":1}]"#]);
}

#[test]
fn sample_reaches_a_node_that_a_loop_runs() {
    let job = Job::new(50, "method: POST", Job::answer);
    job.project.edit("job.yaml", "api_lookup, from: ids,", "api_lookup,");
    let each = "each: { type: loop, from: ids, body: { ask: { type: node_call, from: item, target: call } } }";
    job.project.edit("job.yaml", "out: { type: load, from: call, path: out.csv }", each);
    job.project.run("sample job.yaml ask").exits(2).says("sample its target, `call`");
    job.project.run("sample job.yaml call").exits(2).says("--send");
    job.project.run("sample job.yaml call --send").exits(0).prints("twice: integer");
    assert_eq!(job.api.calls(), 1);
}

#[test]
fn runs_status_and_logs_tell_what_happened() {
    let job = Job::new(1, "", |request| if request.number == 1 { Reply::status(418) } else { Job::answer(request) });
    let failed = job.project.run("run job.yaml --json").exits(1).json();
    job.project.run("run job.yaml").exits(0).prints("call");
    let id = failed["run_id"].as_str().unwrap();

    let runs = job.project.run("runs --json").exits(0).json();
    assert_eq!(
        json!([runs[0]["status"], runs[1]["status"], runs[1]["run_id"], runs[2]]),
        json!(["succeeded", "failed", id, null])
    );
    job.project.run("runs").exits(0).prints(id);
    job.project.run(&format!("status {id}")).exits(0).prints("failed");
    assert_eq!(job.project.run(&format!("status {id} --json")).json()["error"]["message"], failed["error"]["message"]);
    job.project.run(&format!("logs {id}")).exits(0).prints("418");
    assert_eq!(job.project.run("runs --json --project other").exits(0).json(), json!([]));
    job.project.run(&format!("status {id} --project other")).exits(2).says("run_not_found");

    let resumed = job.project.run(&format!("resume {id} --json")).exits(0).json();
    assert_eq!(json!([resumed["run_id"], resumed["status"], resumed["error"]]), json!([id, "succeeded", null]));
}

#[test]
fn the_schema_is_json_and_knows_the_nodes() {
    let schema = Project::new().run("schema").exits(0).prints("api_lookup").prints("records_path").json();
    assert!(schema["properties"]["nodes"].is_object(), "{schema}");
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let mut project = Project::new();
    project.write("p.yaml", TINY);
    let project_of = |project: &Project, flags: &str| {
        project.run(&format!("run p.yaml {flags}")).exits(0);
        project.run(&format!("status --json {flags}")).exits(0).json()["project"].clone()
    };
    assert_eq!(project_of(&project, ""), "default");
    project.write("rowcrew.toml", "project = 'filed'\nstate_dir = 'kept'");
    assert_eq!(project_of(&project, ""), "filed");
    assert!(project.path("kept").is_dir());
    project.set("project", "007");
    assert_eq!(project_of(&project, ""), "007");
    assert_eq!(project_of(&project, "--project flagged"), "flagged");
}

#[test]
fn paths_start_at_the_pipeline_file() {
    let project = Project::new();
    project.write("jobs/p.yaml", TINY.replace("rows: [{ n: 1 }]", "path: ../in.csv"));
    project.write("in.csv", "n\n5\n");
    project.run("run jobs/p.yaml").exits(0);
    assert_eq!(project.read("jobs/out.csv"), "n\n5\n");
}

#[test]
fn wrong_use_exits_with_2_and_names_the_cause() {
    let project = Project::new();
    project.write("p.yaml", TINY);
    project.write("broken.yaml", "nodes: [");
    for (line, words) in [
        ("runn", "runn"),
        ("run", "FILE"),
        ("run absent.yaml", "absent.yaml"),
        ("run broken.yaml", "invalid_yaml"),
        ("run p.yaml --chunk-rows 0", "chunk-rows"),
        ("run p.yaml --param x", "="),
        ("run p.yaml --memory-limit much", "much"),
        ("resume", "run_not_found"),
        ("resume --unknown guess", "resend"),
        ("status nope", "run_not_found"),
        ("logs nope", "run_not_found"),
        ("cancel nope", "run_not_found"),
        ("sample p.yaml one", "one"),
    ] {
        assert_eq!(project.run(line).exits(2).says(words).stdout, "", "{line}");
    }
    assert!(!project.path("out.csv").exists());
}

#[test]
fn completions_and_the_manual_know_the_commands_and_flags() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        project.run(&format!("completions {shell}")).exits(0).prints("resume").prints("estimate");
    }
    project.run("completions csh").exits(2).says("bash");
    project.run("manual").exits(0).prints(".TH rowcrew 1").prints("resume");
    project.run("manual man/man1").exits(0);
    assert!(project.read("man/man1/rowcrew-check.1").contains("estimate"));
    project.run("manual man/man1/rowcrew.1").exits(2);
}
