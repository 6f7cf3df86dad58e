use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Arc, Barrier};

use futures::future::join_all;
use rowcrew_contract::ports::{Journal, Lease, Runs, Safety, Shelves};
use rowcrew_contract::run::Status;
use rowcrew_contract::{Code, Error};
use tempfile::{TempDir, tempdir};

use super::*;
use crate::conformance::key;
use crate::conformance::shelves::{self, shelves_suite};
use crate::conformance::state::{Fixture, Holder, TERM, attempt, begin, end, page, segment, state_suite};
use crate::state_folder::{DATABASE, HOLDERS, prepare};
use crate::{embedded, in_memory};

impl Fixture for TempDir {
    async fn holder(&self) -> Holder {
        embedded(self.path()).await.unwrap().state
    }

    async fn kill(&self, holder: Holder) {
        assert_eq!(Arc::strong_count(&holder), 1);
    }
}

impl shelves::Fixture for TempDir {
    async fn shelves(&self) -> Arc<dyn Shelves> {
        embedded(self.path()).await.unwrap().shelves
    }

    fn stored(&self) -> usize {
        let database = rusqlite::Connection::open(self.path().join(DATABASE)).unwrap();
        database.query_row("SELECT count(*) FROM shelved", [], |row| row.get::<_, u32>(0)).unwrap() as usize
    }
}

state_suite!(tempdir().unwrap());
shelves_suite!(tempdir().unwrap());

#[tokio::test]
async fn a_cache_that_another_process_keeps_locked_is_unavailable() {
    let folder = tempdir().unwrap();
    let cache = crate::CacheSettings { timeout: std::time::Duration::from_millis(100), ..Default::default() };
    let ports = crate::embedded_with(folder.path(), &cache).await.unwrap();
    let rival = rusqlite::Connection::open(folder.path().join(DATABASE)).unwrap();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();
    let error = ports.shelves.put(&shelves::shelf("a"), vec![shelves::stock("k", "v")], None).await.unwrap_err();
    assert_eq!(error.code, Code::CacheUnavailable);
}

#[tokio::test]
async fn stores_in_memory_share_nothing() {
    let (one, other) = (in_memory().await.unwrap().state, in_memory().await.unwrap().state);
    begin(&one, &key("r"), 1).await;
    assert_eq!(one.run(&key("r")).await.unwrap().unwrap().status, Status::Running);
    assert_eq!(other.run(&key("r")).await.unwrap(), None);
}

/// The test runs itself in a second process, which appends until it is killed.
#[tokio::test]
async fn a_killed_process_is_seen_at_once_and_its_appends_stay() {
    const FOLDER: &str = "ROWCREW_TEST_VICTIM_FOLDER";
    let (run, page) = (key("r"), page(&attempt(&key("r"), 0, 1), "a", "b"));
    if let Some(folder) = std::env::var_os(FOLDER) {
        let state = embedded(folder.as_ref()).await.unwrap().state;
        begin(&state, &run, 1).await;
        state.claim(&page.attempt, TERM).await.unwrap();
        for safety in [Safety::Fenced, Safety::Behind].into_iter().cycle() {
            assert!(state.append(&page, segment("intent", safety)).await.unwrap());
            println!("appended");
        }
    }
    let folder = tempdir().unwrap();
    let mut victim = Command::new(std::env::current_exe().unwrap());
    victim.args([std::thread::current().name().unwrap(), "--nocapture"]).env(FOLDER, folder.path());
    let mut victim = victim.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(victim.stdout.take().unwrap()).lines();
    let mut appends = lines.filter(|line| line.as_ref().unwrap().ends_with("appended"));
    assert!(appends.nth(49).is_some());
    let state = folder.holder().await;
    let seen_alive = state.run(&run).await.unwrap().unwrap().status;
    victim.kill().unwrap();
    victim.wait().unwrap();

    assert_eq!((seen_alive, state.run(&run).await.unwrap().unwrap().status), (Status::Running, Status::Killed));
    assert_eq!(state.lease(&page.attempt).await.unwrap(), Lease::Lapsed);
    assert!(state.pages(&run, "pay", None).await.unwrap()[0].segments.len() >= 50 + appends.count());
    begin(&folder.holder().await, &run, 2).await;
    assert_eq!(fs::read_dir(folder.path().join(HOLDERS)).unwrap().count(), 1);
}

#[test]
fn first_runs_may_race_to_make_the_folder() {
    for _race in 0..10 {
        let (parent, start) = (tempdir().unwrap(), Barrier::new(6));
        let folder = parent.path().join("new/.rowcrew");
        let racer = || {
            start.wait();
            let state: Holder = Arc::new(Sqlite::open(&prepare(&folder).unwrap()).unwrap());
            futures::executor::block_on(begin(&state, &rowcrew_contract::ids::RunKey::fresh(key("").project), 1));
        };
        std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(racer))));
        let runs = futures::executor::block_on(Sqlite::open(&folder).unwrap().runs(&key("").project, 9)).unwrap();
        assert_eq!(runs.len(), 6);
        assert_eq!(fs::read_to_string(folder.join(".gitignore")).unwrap(), "*\n");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_folder_is_private_unless_it_holds_the_users_own_files() {
    use std::os::unix::fs::PermissionsExt;
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let project = tempdir().unwrap();
    fs::set_permissions(project.path(), fs::Permissions::from_mode(0o755)).unwrap();
    embedded(&project.path().join(".rowcrew")).await.unwrap();
    assert_eq!(mode(&project.path().join(".rowcrew")), 0o700);

    embedded(project.path()).await.unwrap();
    assert!(!project.path().join(".gitignore").exists());
    assert_eq!([".", DATABASE, "blobs"].map(|name| mode(&project.path().join(name))), [0o755, 0o600, 0o700]);
}

#[tokio::test]
async fn an_unusable_folder_is_named_with_a_mend() {
    let parent = tempdir().unwrap();
    let at = |name: &str| parent.path().join(name);
    fs::write(at("file"), "").unwrap();
    fs::write(prepare(&at("junk")).unwrap().join(DATABASE), "junk".repeat(100)).unwrap();
    for (name, code) in
        [("file", Code::StateUnavailable), ("file/below", Code::StateUnavailable), ("junk", Code::CorruptState)]
    {
        let error = embedded(&at(name)).await.err().unwrap();
        assert!(error.code == code && error.cause.contains(name) && error.mend.is_some(), "{error:?}");
    }
}

#[tokio::test]
async fn a_newer_store_is_refused() {
    let folder = tempdir().unwrap();
    drop(folder.holder().await);
    rusqlite::Connection::open(folder.path().join(DATABASE)).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert_eq!(embedded(folder.path()).await.err().unwrap().code, Code::NewerFormat);
}

#[tokio::test]
async fn a_step_that_fails_is_undone_alone() {
    let state = Sqlite::in_memory().unwrap();
    let (release, held) = std::sync::mpsc::channel::<()>();
    let hold_up = state.step(Access::Read, move |_| Ok(held.recv()));
    let insert = |run: i64| {
        state.step(Access::Write, move |store| {
            store.execute("INSERT INTO launches VALUES (?, x'')", [run])?;
            if run == 2 { Err(Error::internal("refused").into()) } else { Ok(()) }
        })
    };
    let (_, inserted, ()) = futures::join!(hold_up, join_all([1, 2, 3].map(insert)), async { drop(release) });
    assert_eq!(inserted.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, true]);
    let kept = state.step(Access::Read, |store| store.all("SELECT run FROM launches", [], |row| Ok(row.get(0)?)));
    assert_eq!(kept.await, Ok(vec![1, 3]));
}

#[tokio::test]
async fn only_a_durable_step_is_synced() {
    const NORMAL: i64 = 1;
    const FULL: i64 = 2;
    let folder = tempdir().unwrap();
    let state = Sqlite::open(&prepare(folder.path()).unwrap()).unwrap();
    for (access, level) in [(Access::Write, NORMAL), (Access::Durable, FULL)].repeat(2) {
        let read = |store: &Store| Ok(store.connection.pragma_query_value(None, "synchronous", |row| row.get(0))?);
        assert_eq!(state.step(access, read).await, Ok(level));
    }
}

#[tokio::test]
async fn a_full_store_says_so_and_goes_on() {
    let folder = tempdir().unwrap();
    let state = Arc::new(Sqlite::open(&prepare(folder.path()).unwrap()).unwrap());
    begin(&(state.clone() as Holder), &key("r"), 1).await;
    state.step(Access::Write, |store| Ok(store.connection.pragma_update(None, "max_page_count", 50)?)).await.unwrap();
    let page = page(&attempt(&key("r"), 0, 1), "a", "b");
    let error = state.append(&page, segment(&"x".repeat(1 << 20), Safety::Durable)).await.unwrap_err();
    assert_eq!(error.code, Code::DiskFull);
    assert_eq!(state.pages(&key("r"), "pay", None).await.unwrap(), []);
    assert!(state.append(&page, segment("small", Safety::Durable)).await.unwrap());
}

#[tokio::test]
async fn purged_space_is_given_back() {
    let (folder, run) = (tempdir().unwrap(), key("r"));
    let size = || fs::metadata(folder.path().join(DATABASE)).unwrap().len();
    let state = folder.holder().await;
    let epoch = begin(&state, &run, 1).await;
    state.append(&page(&attempt(&run, 0, 1), "a", "b"), segment(&"x".repeat(4 << 20), Safety::Behind)).await.unwrap();
    end(&state, &run, epoch, Status::Succeeded).await;
    drop(state);
    assert!(size() > 4 << 20);
    assert!(folder.holder().await.purge(&run).await.unwrap());
    assert!(size() < 128 << 10, "{}", size());
}
