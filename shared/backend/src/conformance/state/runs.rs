use std::time::Duration;

use rowcrew_contract::Code;
use rowcrew_contract::ids::{Digest, RunKey};
use rowcrew_contract::ports::{Asked, Commit, Driving, Hold, Safety};
use rowcrew_contract::run::{Level, LogLine, Run, Status, TaskRecord};
use rowcrew_contract::task::Finished;

use super::{Fixture, Holder, TERM, at, attempt, begin, end, inline, launch, page, record, run, segment};
use crate::conformance::{key, namesakes};

pub async fn runs_are_listed_by_project_and_newest_first(fixture: &impl Fixture) {
    let (driver, reader) = (fixture.holder().await, fixture.holder().await);
    assert_eq!(reader.run(&key("a")).await.unwrap(), None);
    assert_eq!(reader.launch(&key("a")).await.unwrap(), None);
    let runs = [("a", 2), ("b", 3), ("c", 1)].map(|(id, second)| Run { started_at: at(second), ..run(&key(id), 1) });
    for run in &runs {
        driver.begin(run, &launch(1, &[7]), false, TERM).await.unwrap();
    }
    for namesake in namesakes(&key("a")) {
        begin(&driver, &namesake, 1).await;
    }
    let [a, b, c] = runs;
    assert_eq!(reader.run(&a.key).await.unwrap().as_ref(), Some(&a));
    assert_eq!(reader.launch(&a.key).await.unwrap(), Some(launch(1, &[7])));
    assert_eq!(reader.runs(&a.key.project, 1).await.unwrap(), std::slice::from_ref(&b));
    assert_eq!(reader.runs_page(&a.key.project, 1, 1).await.unwrap(), std::slice::from_ref(&a));
    for (skip, most) in [(0, 0), (3, 1), (usize::MAX, usize::MAX)] {
        assert_eq!(reader.runs_page(&a.key.project, skip, most).await.unwrap(), []);
    }
    assert_eq!(reader.runs(&a.key.project, usize::MAX).await.unwrap(), [b, a, c]);
}

pub async fn a_run_has_one_driver_and_its_generations_follow(fixture: &impl Fixture) {
    let (first, second, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    assert_eq!(refusal(&first, &key, 2).await, Code::RunNotFound);
    let epoch = begin(&first, &key, 1).await;
    for holder in [&first, &second] {
        assert_eq!(refusal(holder, &key, 2).await, Code::RunLive);
    }
    end(&first, &key, epoch, Status::Failed).await;
    for generation in [1, 3] {
        assert_eq!(refusal(&second, &key, generation).await, Code::RunLive);
    }
    assert!(begin(&second, &key, 2).await > epoch);
    assert_eq!(first.launch(&key).await.unwrap().unwrap().generation, 2);

    let stale = Commit { tasks: vec![task(1, 0, true)], log: vec![line("stale")], ..record(run(&key, 1)) };
    assert!(!first.commit(&key, epoch, stale).await.unwrap());
    assert_eq!(first.run(&key).await.unwrap(), Some(run(&key, 2)));
    assert_eq!(first.task_records(&key).await.unwrap(), []);
    assert_eq!(first.log(&key, 0).await.unwrap(), []);
}

pub async fn an_exclusive_run_is_refused_beside_a_live_one(fixture: &impl Fixture) {
    let (first, second) = (fixture.holder().await, fixture.holder().await);
    let alone = async |run: Run| second.begin(&run, &launch(1, &[]), true, TERM).await;
    begin(&first, &key("live"), 1).await;
    assert_eq!(alone(run(&key("r"), 1)).await.unwrap_err().code, Code::RunLive);
    assert_eq!(second.run(&key("r")).await.unwrap(), None);
    alone(Run { pipeline: "refunds".into(), ..run(&key("other"), 1) }).await.unwrap();
    for namesake in namesakes(&key("r")) {
        alone(run(&namesake, 1)).await.unwrap();
    }
    fixture.kill(first).await;
    alone(run(&key("r"), 1)).await.unwrap();
}

pub async fn a_dead_drivers_run_reads_as_killed_and_is_taken_over(fixture: &impl Fixture) {
    let (first, second, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    let epoch = begin(&first, &key, 1).await;
    assert_eq!(second.take_over(&key, TERM).await.unwrap(), None);
    fixture.kill(first).await;
    assert_eq!(second.run(&key).await.unwrap().unwrap().status, Status::Killed);
    assert_eq!(second.runs(&key.project, 9).await.unwrap()[0].status, Status::Killed);
    assert!(!second.request_cancel(&key).await.unwrap());

    let later = second.take_over(&key, TERM).await.unwrap().unwrap();
    assert!(later > epoch);
    assert_eq!(second.run(&key).await.unwrap().unwrap().status, Status::Running);
    assert_eq!(second.renew_run(&key, later, TERM).await.unwrap(), Driving::On);
    assert_eq!(second.renew_run(&key, epoch, TERM).await.unwrap(), Driving::Lost);
    assert!(!second.commit(&key, epoch, Commit::default()).await.unwrap());
}

pub async fn orphans_are_the_running_runs_that_nobody_drives(fixture: &impl Fixture) {
    let (live, dead) = (fixture.holder().await, fixture.holder().await);
    let [elsewhere, _] = namesakes(&key("orphan"));
    begin(&live, &key("driven"), 1).await;
    for key in [&key("orphan"), &elsewhere, &key("purged")] {
        begin(&dead, key, 1).await;
    }
    end(&dead, &key("failed"), begin(&dead, &key("failed"), 1).await, Status::Failed).await;
    assert_eq!(live.orphans().await.unwrap(), []);
    fixture.kill(dead).await;
    assert!(live.purge(&key("purged")).await.unwrap());
    let mut orphans = live.orphans().await.unwrap();
    orphans.sort();
    assert_eq!(orphans, [key("orphan"), elsewhere.clone()]);
    live.take_over(&key("orphan"), TERM).await.unwrap().unwrap();
    let mut unended: Vec<_> = live.unended().await.unwrap().into_iter().map(|run| (run.key, run.status)).collect();
    unended.sort_by(|one, other| one.0.cmp(&other.0));
    let (running, killed) = (Status::Running, Status::Killed);
    assert_eq!(unended, [(key("driven"), running), (key("orphan"), running), (elsewhere.clone(), killed)]);
    assert_eq!(live.orphans().await.unwrap(), [elsewhere]);
}

pub async fn a_cancel_reaches_a_live_driver_in_that_generation(fixture: &impl Fixture) {
    let (driver, user, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    assert!(!user.request_cancel(&key).await.unwrap());
    let epoch = begin(&driver, &key, 1).await;
    assert!(user.request_cancel(&key).await.unwrap());
    assert!(driver.commit(&key, epoch, record(run(&key, 1))).await.unwrap());
    assert_eq!(driver.renew_run(&key, epoch, TERM).await.unwrap(), Driving::CancelRequested);
    end(&driver, &key, epoch, Status::Cancelled).await;
    assert!(!user.request_cancel(&key).await.unwrap());
    let epoch = begin(&driver, &key, 2).await;
    assert_eq!(driver.renew_run(&key, epoch, TERM).await.unwrap(), Driving::On);
}

pub async fn an_end_is_final_and_safe_to_repeat(fixture: &impl Fixture) {
    let (driver, key) = (fixture.holder().await, key("r"));
    let epoch = begin(&driver, &key, 1).await;
    let failed = Run { status: Status::Failed, ..run(&key, 1) };
    driver.commit(&key, epoch, Commit { log: vec![line("a")], ..Commit::default() }).await.unwrap();
    for _repeat in 0..2 {
        let commit = Commit { log: vec![line("b"), line("c")], ..record(failed.clone()) };
        assert!(driver.commit(&key, epoch, commit).await.unwrap());
    }
    driver.commit(&key, epoch, record(run(&key, 1))).await.unwrap();
    assert_eq!(driver.run(&key).await.unwrap(), Some(failed));
    assert_eq!(driver.renew_run(&key, epoch, TERM).await.unwrap(), Driving::Lost);
    assert_eq!(driver.take_over(&key, TERM).await.unwrap(), None);
    for (skip, lines) in [(0, &[line("a"), line("b"), line("c")][..]), (2, &[line("c")]), (usize::MAX, &[])] {
        assert_eq!(driver.log(&key, skip).await.unwrap(), lines);
    }
    assert_eq!(driver.log_page(&key, 1, 1).await.unwrap(), (vec![line("b")], 3));
    assert_eq!(driver.log_page(&key, 0, 0).await.unwrap(), (vec![], 3));
}

pub async fn a_resume_keeps_the_finished_tasks_of_its_stages(fixture: &impl Fixture) {
    let (first, second, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    let epoch = begin(&first, &key, 1).await;
    let tasks = [task(1, 9, true), task(1, 256, false), task(1, u64::MAX, true), task(u128::MAX, 0, true)];
    for tasks in [vec![task(1, 9, false)], tasks.iter().rev().cloned().collect()] {
        assert!(first.commit(&key, epoch, Commit { tasks, ..Commit::default() }).await.unwrap());
    }
    assert_eq!(second.task_records(&key).await.unwrap(), tasks);
    fixture.kill(first).await;
    second.begin(&run(&key, 2), &launch(2, &[1, 2]), false, TERM).await.unwrap();
    assert_eq!(second.task_records(&key).await.unwrap(), [task(1, 9, true), task(1, u64::MAX, true)]);
}

pub async fn only_a_success_moves_the_watermarks(fixture: &impl Fixture) {
    use rowcrew_contract::run::{Watermark, Watermarks};
    let driver = fixture.holder().await;
    let mark = |value: &str| Watermark {
        scope: Default::default(),
        ty: "text".into(),
        value: value.into(),
        rank: value.to_owned().into(),
    };
    let ends = [("1", "a", Status::Succeeded), ("2", "b", Status::Succeeded), ("3", "a", Status::Failed)];
    for (id, node, status) in ends {
        let (key, watermarks) = (key(id), [(node.into(), mark(id))].into());
        let epoch = begin(&driver, &key, 1).await;
        driver.commit(&key, epoch, record(Run { status, watermarks, ..run(&key, 1) })).await.unwrap();
        assert!(driver.purge(&key).await.unwrap());
    }
    let kept = Watermarks::from([("a".into(), mark("1")), ("b".into(), mark("2"))]);
    assert_eq!(driver.watermarks(&key("1").project, "orders").await.unwrap(), kept);
    assert_eq!(driver.watermarks(&key("1").project, "other").await.unwrap(), Watermarks::new());
}

pub async fn runs_expire_by_success_or_age(fixture: &impl Fixture) {
    let (live, dead) = (fixture.holder().await, fixture.holder().await);
    let [elsewhere, _] = namesakes(&key("succeeded"));
    begin(&live, &key("running"), 1).await;
    begin(&dead, &key("killed"), 1).await;
    for (key, status) in [(&key("failed"), Status::Failed), (&elsewhere, Status::Succeeded)] {
        end(&live, key, begin(&live, key, 1).await, status).await;
    }
    fixture.kill(dead).await;
    assert_eq!(live.expired(Duration::MAX).await.unwrap(), std::slice::from_ref(&elsewhere));
    assert!(live.purge(&elsewhere).await.unwrap());
    tokio::time::sleep(Duration::from_millis(20)).await;
    let mut expired = live.expired(Duration::from_millis(10)).await.unwrap();
    expired.sort();
    assert_eq!(expired, [key("failed"), key("killed")]);
}

pub async fn a_purge_leaves_the_record_and_the_log(fixture: &impl Fixture) {
    let (driver, sweeper, kept, key) = (fixture.holder().await, fixture.holder().await, key("kept"), key("r"));
    for key in [&key, &kept] {
        let epoch = begin(&driver, key, 1).await;
        let annexes = vec![("chart".into(), "old".into()), ("chart".into(), "new".into())];
        let commit = Commit { run: None, tasks: vec![task(1, 0, true)], log: vec![line("a")], annexes };
        driver.commit(key, epoch, commit).await.unwrap();
        driver.append(&page(&attempt(key, 0, 1), "a", "b"), segment("x", Safety::Behind)).await.unwrap();
        driver.fill(key, Digest(1), inline("x"), None).await.unwrap();
    }
    assert!(!sweeper.purge(&key).await.unwrap());
    fixture.kill(driver).await;
    assert!(sweeper.purge(&key).await.unwrap() && sweeper.purge(&key).await.unwrap());

    assert_eq!(sweeper.run(&key).await.unwrap(), Some(Run { purged: true, status: Status::Killed, ..run(&key, 1) }));
    assert_eq!(sweeper.log(&key, 0).await.unwrap(), [line("a")]);
    assert_eq!(sweeper.encoded_annex(&key, "chart").await.unwrap(), Some("new".into()));
    assert_eq!(sweeper.encoded_annex(&key, "other").await.unwrap(), None);
    for (key, left) in [(&key, 0), (&kept, 1)] {
        assert_eq!(sweeper.launch(key).await.unwrap().iter().count(), left);
        assert_eq!(sweeper.task_records(key).await.unwrap().len(), left);
        assert_eq!(sweeper.pages(key, "pay", None).await.unwrap().iter().flat_map(|it| &it.segments).count(), left);
        assert_eq!(sweeper.ask(key, 1, Digest(1), TERM).await.unwrap() == Asked::Filled(inline("x")), left == 1);
    }
    let attempt = attempt(&key, 0, 1);
    assert!(!sweeper.append(&page(&attempt, "a", "b"), segment("x", Safety::Durable)).await.unwrap());
    assert_eq!(sweeper.claim(&attempt, TERM).await.unwrap(), Hold::Refused);
    assert_eq!(sweeper.take_over(&key, TERM).await.unwrap(), None);
    assert_eq!(refusal(&sweeper, &key, 2).await, Code::NotResumable);
}

async fn refusal(holder: &Holder, key: &RunKey, generation: u32) -> Code {
    holder.begin(&run(key, generation), &launch(generation, &[]), false, TERM).await.unwrap_err().code
}

fn task(stage: u128, start: u64, finished: bool) -> TaskRecord {
    let finished = finished.then(Finished::default);
    TaskRecord { stage: Digest(stage), start, length: 1, generation: 1, attempt: 1, deaths: 0, finished, boot: None }
}

fn line(message: &str) -> LogLine {
    LogLine { at: at(0), level: Level::Info, node: None, message: message.into() }
}
