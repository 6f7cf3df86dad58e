use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};

use rowcrew_contract::ports::Secrets;
use tempfile::TempDir;

use super::*;

/// A folder whose own name looks like a glob.
fn folder_with(files: &[&str]) -> (TempDir, LocalFolder) {
    let dir = tempfile::Builder::new().prefix("data[1]*").tempdir().unwrap();
    for name in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    let folder = LocalFolder::new(dir.path());
    (dir, folder)
}

fn listing(dir: impl AsRef<Path>) -> Vec<String> {
    let names = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn draft(folder: &LocalFolder, path: &str, text: &str) -> Box<dyn NewFile> {
    let mut file = folder.create(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

fn read(folder: &LocalFolder, path: &str) -> String {
    let mut text = String::new();
    folder.open(path).unwrap().read_to_string(&mut text).unwrap();
    text
}

#[test]
fn globs_match_files_in_order_of_name() {
    let (dir, folder) = folder_with(&[
        "b.csv",
        "a.csv",
        "a[1].csv",
        "a1.csv",
        ".hidden.csv",
        "dir.csv/c.csv",
        "x[2]/deep/d.csv",
        ".git/e.csv",
    ]);
    symlink(dir.path(), dir.path().join("x[2]/circle")).unwrap();
    let _unseen = draft(&folder, "new.csv", "");
    for (pattern, found) in [
        ("a.csv", &["a.csv"][..]),
        ("a[1].csv", &["a[1].csv"]),
        ("a[0-9].csv", &["a1.csv"]),
        ("*.csv", &["a.csv", "a1.csv", "a[1].csv", "b.csv"]),
        ("./?.csv", &["./a.csv", "./b.csv"]),
        (".*", &[".hidden.csv"]),
        ("*/c.csv", &["dir.csv/c.csv"]),
        ("x[2]/deep/*", &["x[2]/deep/d.csv"]),
        ("x[2]/**", &["x[2]/deep/d.csv"]),
        ("**/**/[b-e].csv", &["b.csv", "dir.csv/c.csv", "x[2]/deep/d.csv"]),
    ] {
        assert_eq!(folder.find(pattern).unwrap(), found, "{pattern}");
    }
    let absolute = |name| format!("{}/{name}", dir.path().display());
    assert_eq!(folder.find(&absolute("b.*")).unwrap(), [absolute("b.csv")]);
}

#[test]
fn what_is_no_file_is_a_clear_error() {
    let (dir, folder) = folder_with(&["in/orders.csv"]);
    let _socket = std::os::unix::net::UnixListener::bind(dir.path().join("socket")).unwrap();
    symlink("circle", dir.path().join("circle")).unwrap();
    for (error, code, words) in [
        (folder.find("in/order.csv").err(), Code::FileNotFound, "did you mean `in/orders.csv`?"),
        (folder.find("*.json").err(), Code::FileNotFound, "no file matches `*.json`"),
        (folder.find("a[.csv").err(), Code::FileNotFound, "is no glob"),
        (folder.find("in").err(), Code::Io, "`in` is a folder"),
        (folder.open("absent").err(), Code::FileNotFound, "`absent`"),
        (folder.open("in").err(), Code::Io, "is a folder"),
        (folder.open("socket").err(), Code::Io, "not a file"),
        (folder.create("socket").err(), Code::Io, "not a file"),
        (folder.create("in").err(), Code::Io, "is a folder"),
        (folder.create("circle").err(), Code::Io, "cannot write `circle`"),
        (folder.check_writable("out/").err(), Code::Io, "is a folder"),
        (folder.check_writable("new/a\0b").err(), Code::Io, "cannot write"),
        (folder.check_writable("in/orders.csv/a/b.csv").err(), Code::Io, "orders.csv` is not a folder"),
        (folder.check_writable(&format!("new/{}", "x".repeat(256))).err(), Code::Io, "cannot write"),
    ] {
        let error = error.unwrap_or_else(|| panic!("no error for {words}"));
        assert!(error.code == code && error.to_string().contains(words) && error.mend.is_some(), "{error:?}");
    }
}

#[test]
fn a_file_appears_when_published_and_otherwise_leaves_no_trace() {
    let (dir, folder) = folder_with(&[]);
    folder.check_writable("checked/a.csv").unwrap();
    drop(draft(&folder, "dropped/a.csv", "half"));
    assert!(listing(&dir).is_empty());

    let path = format!("out/deep/{}", "x".repeat(255));
    let mut file = draft(&folder, &path, "whole");
    file.seal().unwrap();
    assert!(file.write_all(b"more").is_err() && !folder.exists(&path).unwrap());
    file.publish(false).unwrap();
    assert!(folder.exists(&path).unwrap());
    assert_eq!((read(&folder, &path), listing(&dir)), ("whole".into(), vec!["out".into()]));
}

#[test]
fn a_file_that_came_meanwhile_stays_unless_it_is_to_be_replaced() {
    let (dir, folder) = folder_with(&[]);
    let (modest, bold) = (draft(&folder, "a.csv", "modest"), draft(&folder, "a.csv", "bold"));
    fs::write(dir.path().join("a.csv"), "theirs").unwrap();
    assert_eq!(modest.publish(false).unwrap_err().code, Code::FileExists);
    assert_eq!(read(&folder, "a.csv"), "theirs");
    bold.publish(true).unwrap();
    assert_eq!((read(&folder, "a.csv"), listing(&dir)), ("bold".into(), vec!["a.csv".into()]));
}

#[test]
fn permissions_are_the_replaced_files_or_the_usual() {
    let (dir, folder) = folder_with(&["usual"]);
    let mode = |name| fs::metadata(dir.path().join(name)).unwrap().permissions().mode() & 0o777;
    draft(&folder, "new", "").publish(true).unwrap();
    assert_eq!(mode("new"), mode("usual"));
    for kept in [0o600, 0o666, 0o440] {
        fs::set_permissions(dir.path().join("new"), fs::Permissions::from_mode(kept)).unwrap();
        draft(&folder, "new", "").publish(true).unwrap();
        assert_eq!(mode("new"), kept);
    }
}

#[test]
fn a_link_is_written_through() {
    let (dir, folder) = folder_with(&["real/old.csv"]);
    for (link, target) in [("to-old", "real/old.csv"), ("to-link", "to-old"), ("to-nothing", "real/new.csv")] {
        symlink(target, dir.path().join(link)).unwrap();
        draft(&folder, link, link).publish(true).unwrap();
        assert!(dir.path().join(link).is_symlink());
        assert_eq!(read(&folder, target), link);
    }
}

#[test]
fn leftovers_are_swept_and_live_drafts_are_not() {
    let (dir, folder) =
        folder_with(&[".rowcrew-a.draft", "out/.rowcrew-b.draft", "out/.rowcrew-c.unguarded-draft", "out/my.draft"]);
    let old = File::open(dir.path().join("out/.rowcrew-c.unguarded-draft")).unwrap();
    old.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    let mut waiting = draft(&folder, "out/a.csv", "a");
    waiting.seal().unwrap();
    draft(&LocalFolder::new(dir.path()), "out/b.csv", "b").publish(true).unwrap();
    waiting.publish(true).unwrap();
    assert_eq!(listing(&dir), ["out"]);
    assert_eq!(listing(dir.path().join("out")), ["a.csv", "b.csv", "my.draft"]);
}

#[test]
fn drafts_may_wait_in_more_folders_than_are_guarded() {
    let (dir, folder) = folder_with(&[]);
    let paths: Vec<String> = (0..70).map(|number| format!("{number}/a.csv")).collect();
    (0..70).for_each(|number| fs::create_dir(dir.path().join(number.to_string())).unwrap());
    let drafts: Vec<_> = paths.iter().map(|path| draft(&folder, path, path)).collect();
    for (path, waiting) in paths.iter().zip(drafts) {
        drop(draft(&LocalFolder::new(dir.path()), path, "a neighbour's"));
        waiting.publish(false).unwrap();
        assert_eq!(&read(&folder, path), path);
    }
}

#[test]
fn a_project_may_be_moved_with_its_runs() {
    let (dir, _) = folder_with(&["old/jobs/p.yaml", "old/jobs/in.csv", "outside.yaml"]);
    let at = |path| dir.path().canonicalize().unwrap().join(path);
    let folders = LocalFolders::new(at("old/.rowcrew"));
    assert_eq!(folders.path_of(at("old/../outside.yaml")).unwrap(), at("outside.yaml").to_str().unwrap());
    let mut submission = crate::conformance::state::launch(1, &[]).submission;
    submission.path = folders.path_of(at("old/jobs/p.yaml")).unwrap();
    assert_eq!(submission.path, "../jobs/p.yaml");

    fs::rename(at("old"), at("new")).unwrap();
    let folders = LocalFolders::new(at("new/.rowcrew"));
    assert_eq!(folders.file_of(&submission.path).unwrap(), at("new/jobs/p.yaml"));
    assert_eq!(folders.of(&crate::conformance::key("r"), &submission).unwrap().find("*.csv").unwrap(), ["in.csv"]);
}

#[test]
fn a_secret_comes_from_its_accounts_file_or_the_default_accounts_environment() {
    let (dir, _) = folder_with(&["default/both", "acme/own"]);
    let mut secrets = LocalSecrets::new(Some(dir.path().to_owned()));
    secrets.environment =
        |name| ["ROWCREW_SECRET_BOTH", "ROWCREW_SECRET_API_KEY"].contains(&name).then(|| "set".into());
    for (account, name, expected) in [
        ("default", "both", Ok("default/both")),
        ("default", "api_key", Ok("set")),
        ("acme", "own", Ok("acme/own")),
        ("acme", "api_key", Err(Code::SecretMissing)),
        ("default", "own", Err(Code::SecretMissing)),
        ("default", "../acme/own", Err(Code::InvalidSetting)),
        ("default", "", Err(Code::InvalidSetting)),
        ("..", "own", Err(Code::InvalidSetting)),
    ] {
        assert_eq!(secrets.get(account, name).as_deref().map_err(|error| error.code), expected, "{account} {name}");
    }
    let cause = secrets.get("default", "token").unwrap_err().cause.clone();
    assert!(cause.contains("default/token") && cause.contains("ROWCREW_SECRET_TOKEN"), "{cause}");
    for (written, read) in [("a\n", "a"), ("a\r\n", "a"), (" a \n\n", " a \n")] {
        fs::write(dir.path().join("acme/own"), written).unwrap();
        assert_eq!(secrets.get("acme", "own").unwrap(), read);
    }
}
