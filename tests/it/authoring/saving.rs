//! Saved pipelines and a project's files.

use std::fs;

use serde_json::json;

use super::{Editor, each};
use crate::support::Cluster;

const TEXT: &str = "\u{feff}# Mine.\r\nname: daily\r\nnodes:\r\n  a:   {type: start}  # é\r\n";

#[test]
fn a_pipeline_is_kept_byte_for_byte_and_never_saved_over_a_newer_one() {
    for editor in Editor::both() {
        let (put, get) = ("PUT pipelines/my%20orders.yaml", "GET pipelines/my%20orders.yaml");
        assert_eq!(editor.refusal(get, ""), "404 file_not_found");
        let first = editor.ok(put, json!({ "text": TEXT }));
        assert_eq!((&editor.ok(get, ""), &first["text"]), (&first, &json!(TEXT)));
        assert_eq!(editor.refusal(put, json!({ "text": "another" })), "409 save_conflict");
        editor.ok("PUT pipelines/broken.yml", json!({ "text": "nodes: [" }));
        let list = editor.ok("GET pipelines", "");
        assert_eq!(each(&list, "file_name"), json!(["broken.yml", "my orders.yaml"]));
        assert_eq!((each(&list, "name"), each(&list, "nodes")), (json!(["broken", "daily"]), json!([null, 1])));

        let edit = |text: &str| json!({ "text": text, "revision": first["revision"] });
        let second = editor.ok(put, edit("mine"));
        assert_eq!(editor.ok(put, edit("mine")), second, "a save whose answer was lost can be repeated");
        assert_eq!(editor.refusal(put, edit("theirs")), "409 save_conflict");
        let remove = |saved: &serde_json::Value| {
            format!("DELETE pipelines/my%20orders.yaml?revision={}", saved["revision"].as_str().unwrap())
        };
        assert_eq!(editor.refusal(&remove(&first), ""), "409 save_conflict");
        assert_eq!(editor.ok(get, ""), second);
        editor.ok(&remove(&second), "");
        assert_eq!(editor.refusal(put, edit("late")), "409 save_conflict");

        for name in ["orders", "rowcrew.toml", ".hidden.yaml", "..%2Fout.yaml", "a%2Fb.yaml"] {
            assert_eq!(editor.refusal(&format!("PUT pipelines/{name}"), json!({ "text": "" })), "400 usage", "{name}");
        }
    }
}

#[test]
fn a_file_is_stored_listed_and_removed_in_its_own_project_alone() {
    for editor in Editor::both() {
        let (at, large) = ("files/content?path=data/in.csv", "id\n".repeat(500_000));
        assert_eq!(editor.ok(&format!("PUT {at}&replace=false"), &large)["size"], 1_500_000);
        assert_eq!(editor.refusal(&format!("PUT {at}&replace=false"), "x"), "409 file_exists");
        assert!(editor.ok(&format!("GET {at}"), "") == large);
        assert_eq!(each(&editor.ok("GET files", "")["files"], "path")[0], "data/in.csv");
        let elsewhere = format!("GET /api/v1/projects/other-{}/{at}", editor.project);
        assert_eq!(editor.refusal(&elsewhere, ""), "404 file_not_found");
        assert_eq!(editor.ok("GET cache", ""), json!([]));

        editor.upload("data/in.csv", "new");
        assert_eq!(editor.ok(&format!("GET {at}"), ""), "new");
        editor.ok(&format!("DELETE {at}"), "");
        assert_eq!(editor.refusal(&format!("GET {at}"), ""), "404 file_not_found");
        for path in ["../out.csv", "/out.csv", ".rowcrew/state.db", "a/../b", ""] {
            assert_eq!(editor.refusal(&format!("PUT files/content?path={path}"), "x"), "400 usage", "{path}");
        }
    }
}

#[test]
fn pipelines_and_files_are_searched_and_paged() {
    for editor in Editor::both() {
        editor.upload("paged-a.yaml", "name: Zoë\nnodes: {}");
        editor.upload("paged-b.yaml", "description: for ZOË\nnodes: {}");
        editor.upload("paged-c.yaml", "not: [a pipeline");
        editor.upload("paged/d.csv", "id");
        let pipelines = |query: &str| each(&editor.ok(&format!("GET pipelines?{query}"), ""), "file_name");
        let all = pipelines("");
        assert_eq!(pipelines("skip=1&limit=1"), json!([all[1]]));
        assert_eq!(pipelines("text=PAGED&skip=1&limit=5"), json!(["paged-b.yaml", "paged-c.yaml"]));
        assert_eq!(pipelines("text=zoë"), json!(["paged-a.yaml", "paged-b.yaml"]));
        assert_eq!([pipelines("limit=0"), pipelines("skip=9999")], [json!([]), json!([])]);

        let files = |query: &str| each(&editor.ok(&format!("GET files?{query}"), "")["files"], "path");
        assert_eq!(files("text=Paged&skip=2&limit=2"), json!(["paged-c.yaml", "paged/d.csv"]));
        assert_eq!(files("text=paged&limit=1"), json!(["paged-a.yaml"]));
        assert_eq!(editor.refusal("GET files?limit=many", ""), "400 usage");
    }
}

#[test]
fn serve_keeps_its_project_in_its_folder_and_its_own_files_out_of_it() {
    let settings =
        [("ROWCREW_SECRETS_DIR", "secrets"), ("ROWCREW_STATE_DIR", "state"), ("ROWCREW_MAX_UPLOAD_SIZE", "9B")];
    let editor = Editor::serving(&settings);
    let role = editor.own.as_ref().unwrap();
    role.wait_for_log(&format!("The console is at {}\n", editor.url));
    let page = role.get("/p/default/runs");
    assert!(page.contains("content-security-policy: default-src 'none'") && page.contains("<title>Rowcrew"), "{page}");

    let (file, saved) = (role.folder().join("p.yaml"), editor.ok("PUT pipelines/p.yaml", json!({ "text": TEXT })));
    assert_eq!(fs::read_to_string(&file).unwrap(), TEXT);
    fs::write(&file, "# From another editor.").unwrap();
    let late = json!({ "text": "mine", "revision": saved["revision"] });
    assert_eq!(editor.refusal("PUT pipelines/p.yaml", late), "409 save_conflict");
    fs::write(&file, b"a: \xe9").unwrap();
    assert_eq!(editor.refusal("GET pipelines/p.yaml", ""), "422 invalid_encoding");
    assert_eq!(each(&editor.ok("GET pipelines", ""), "nodes"), json!([null]));

    assert_eq!(editor.refusal("PUT files/content?path=large.csv", "0123456789"), "413 limit_exceeded");
    for path in ["rowcrew.toml", "secrets/default/key", "state/blobs/x", "p.yaml/x"] {
        assert_eq!(editor.refusal(&format!("PUT files/content?path={path}"), "x"), "422 file_refused", "{path}");
    }
    assert_eq!(each(&editor.ok("GET files", "")["files"], "path"), json!(["output.log", "p.yaml"]));
}

#[test]
fn what_one_coordinator_saved_the_next_one_has() {
    let mut cluster = Cluster::new().started(0);
    let editor = Editor::on(&cluster);
    let saved = editor.ok("PUT pipelines/p.yaml", json!({ "text": TEXT }));
    editor.upload("in.csv", "id\n");
    cluster.coordinators[0].restart();
    assert_eq!(editor.ok("GET pipelines/p.yaml", ""), saved);
    assert_eq!(editor.ok("GET files/content?path=in.csv", ""), "id\n");
    editor.ok("DELETE files/content?path=in.csv", "");
    assert!(cluster.blobs().is_empty(), "{:?}", cluster.blobs());
}
