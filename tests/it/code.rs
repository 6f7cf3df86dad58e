//! The Code node where a pipeline case cannot say it: places in the file, the log, signals and the environment.

use crate::support::{Project, numbered, wait_until};

/// The code starts on line 7 of the file.
fn running(mode: &str, code: &str) -> Project {
    let project = Project::new();
    project.write("ids.csv", numbered("id", 20, |id| id.to_string()));
    let script = format!("  it:\n    type: code\n    from: ids\n    code: |\n      {}", code.replace('\n', "\n      "));
    let rest = "  out: { type: load, from: it, path: out.csv }\n  copy: { type: load, from: ids, path: copy.csv }";
    project.write(
        "job.yaml",
        format!("nodes:\n  ids: {{ type: source, path: ids.csv }}\n{script}\n    mode: {mode}\n{rest}\n"),
    );
    project
}

fn log_of(project: &Project, status: i32) -> String {
    let summary = project.run("run job.yaml --json --chunk-rows 7").exits(status).json();
    project.run(&format!("logs {}", summary["run_id"].as_str().unwrap())).exits(0).stdout
}

#[test]
fn a_syntax_error_has_its_line_in_the_pipeline_file() {
    running("all_items", "const a = 1;\n\nconst b = a +* 2;").run("check job.yaml").exits(2).says("job.yaml:9:20");
}

#[test]
fn preflight_runs_none_of_the_code() {
    running("all_items", "})(); }); for (;;); (function () { (function () {").run("check job.yaml").exits(0);
}

#[test]
fn the_log_has_each_line_once_and_those_before_a_throw() {
    let log = log_of(&running("each_item", "Math.seen = true;\nconsole.log('row', $json);\nreturn $json;"), 0);
    let mut lines: Vec<&str> = log.lines().filter_map(|line| Some(line.split_once("[it] row ")?.1)).collect();
    lines.sort_by_key(|line| (line.len(), *line));
    assert_eq!(lines, (1..=20).map(|id| format!("{{\"id\":{id}}}")).collect::<Vec<_>>());

    let log =
        log_of(&running("all_items", "for (n = 0; n < 5000; n++) console.warn('try', n);\nthrow new Error();"), 1);
    assert_eq!(log.matches("[it] try ").count(), 1000);
}

#[test]
fn an_interrupt_ends_an_endless_loop() {
    let project = running("all_items", "for (;;);");
    let run = project.start("run job.yaml --max-code-time 1h");
    wait_until("the other branch has ended", || project.path("copy.csv").exists());
    run.signal("INT");
    run.wait().exits(130);
}

#[test]
fn code_that_the_engine_cannot_stop_in_time_is_left_behind() {
    for code in ["for (;;) 'x'.repeat(2e7).toUpperCase();", "for (;;) new Promise(() => { for (;;); });"] {
        running("each_item", code)
            .run("run job.yaml --max-code-time 200ms")
            .exits(1)
            .says("code_timeout")
            .says("row 1");
    }
}

#[test]
fn a_whole_stream_names_its_cap_where_rows_one_by_one_fit() {
    let text = "x".repeat(50_000);
    for (mode, status) in [("each_item", 0), ("all_items", 1)] {
        let project = running(mode, "return { length: $json.text.length };");
        project.write("ids.csv", numbered("text", 100, |_| text.clone()));
        let ended = project.run("run job.yaml --max-code-memory 4MiB").exits(status);
        assert_eq!(ended.stderr.contains("ROWCREW_MAX_CODE_MEMORY"), status == 1, "{}", ended.stderr);
    }
}

#[test]
fn the_machines_time_zone_does_not_show() {
    let mut project =
        running("all_items", "return { at: new Date(2024, 0, 31, 9), read: new Date('1/31/2024 9:00').getHours() };");
    project.set_variable("TZ", "EST5");
    project.run("run job.yaml").exits(0);
    assert_eq!(project.read("out.csv"), "at,read\n2024-01-31T09:00:00.000Z,9\n");
}

#[test]
fn a_preview_shows_what_the_code_makes_of_the_first_rows() {
    let shown =
        running("all_items", "return { count: items.length };").run("preview job.yaml --node it --rows 3 --json");
    assert_eq!(shown.exits(0).json(), serde_json::json!([{ "count": 3 }]));
}
