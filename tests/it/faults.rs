//! Real processes are killed and interrupted. The API holds its answers back, so each fault strikes with calls in flight.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::support::{Job, Reply, Request, Running, wait_until};

const CONCURRENCY: usize = 4;
/// Requests, by order of arrival, that fill every slot.
const HELD: RangeInclusive<usize> = 41..=40 + CONCURRENCY;

/// A run that is stuck on the [`HELD`] calls.
fn stuck(method: &str, flags: &str) -> (Job, Running) {
    let settings = format!("method: {method}, concurrency: {CONCURRENCY}");
    let job = Job::new(120, &settings, |request| Job::answer(request).held_if(HELD.contains(&request.number)));
    job.project.write("out.csv", "earlier\n");
    let running = job.start_until(&format!("run job.yaml --json {flags}"), *HELD.end());
    (job, running)
}

/// Kills it, and returns the rows that are then unknown.
fn kill(job: &Job, running: Running) -> Vec<usize> {
    running.kill();
    assert_eq!(job.status()["status"], "killed");
    let unknown = job.unknown();
    for request in job.api.requests().iter().filter(|request| HELD.contains(&request.number)) {
        assert!(unknown.contains(&request.id()), "{} was in flight, but is not among {unknown:?}", request.id());
    }
    unknown
}

#[test]
fn killed_writes_stay_stopped_until_they_are_skipped() {
    for flags in ["", "--chunk-rows 7", "--chunk-rows 1"] {
        let (job, running) = stuck("POST", flags);
        let unknown = kill(&job, running);
        assert!(unknown.len() <= 2 * CONCURRENCY, "{unknown:?}");
        job.project.run("status").exits(0).prints(&format!("row {}", unknown[0]));

        for _ in 0..2 {
            let summary = job.project.run("resume --json").exits(1).says("--unknown").json();
            assert_eq!(summary["error"]["code"], "outcome_unknown");
            assert_eq!(job.unknown(), unknown);
            assert_eq!(job.project.read("out.csv"), "earlier\n");
        }
        job.project.run("resume --unknown skip").exits(0);
        job.assert_output(&unknown);
        assert_eq!(job.repeated(), [0; 0]);
    }
}

#[test]
fn resend_repeats_only_the_unknown_writes() {
    let (job, running) = stuck("POST", "");
    let unknown = kill(&job, running);
    job.project.run("resume --unknown resend").exits(0);
    job.assert_output(&[]);
    let repeated = job.repeated();
    assert!(repeated.len() >= CONCURRENCY && repeated.iter().all(|id| unknown.contains(id)), "{repeated:?}");
    assert_eq!(job.api.calls(), job.rows + repeated.len());
}

#[test]
fn a_resume_that_is_killed_too_repeats_no_write() {
    let is_held = |number| HELD.contains(&number) || (81..=84).contains(&number);
    let job = Job::new(120, "method: POST", move |request| Job::answer(request).held_if(is_held(request.number)));
    let first = kill(&job, job.start_until("run job.yaml", *HELD.end()));
    job.start_until("resume --unknown skip --chunk-rows 7", 84).kill();

    job.project.run("resume").exits(1).says("outcome_unknown");
    let second: Vec<usize> = job.unknown().into_iter().filter(|id| !first.contains(id)).collect();
    assert!((CONCURRENCY..=2 * CONCURRENCY).contains(&second.len()), "{second:?}");
    job.project.run("resume --unknown skip").exits(0);
    job.assert_output(&[first, second].concat());
    assert_eq!(job.repeated(), [0; 0]);
}

#[test]
fn kills_at_full_speed_repeat_no_write() {
    let answer = |request: &Request| Job::answer(request).held_if(request.number > 550);
    let job = Job::new(600, "method: POST, concurrency: 16, on_error: continue", answer);
    job.start_until("run job.yaml", 1).kill();
    for _ in 0..4 {
        job.start_until("resume", (job.api.calls() + 37).min(551)).kill();
    }
    let mut last = job.project.start("resume --json");
    wait_until("it ends", || {
        job.api.release();
        last.has_ended()
    });
    let failed = last.wait().exits(0).json()["nodes"]["call"]["rows_failed"].clone();
    let output = job.project.read("out.csv");
    let unknown: Vec<usize> = output.lines().filter_map(|line| line.strip_suffix(',')?.parse().ok()).collect();
    assert!(failed == unknown.len() && unknown.len() <= 5 * 2 * 16, "{failed}: {unknown:?}");
    job.assert_output(&unknown);
    assert_eq!(job.repeated(), [0; 0]);
}

#[test]
fn a_killed_batch_is_unknown_as_a_whole() {
    let job = Job::new(20, "", |request| Reply::status(200).held_if(request.number == 2));
    let lookup = "api_lookup, from: ids, connection: api, path: 'n/${id}', ";
    let write = "rest_write, from: ids, connection: api, path: n, batch_size: 6, item: '${id}', concurrency: 1";
    job.project.edit("job.yaml", lookup, write);
    job.project.edit("job.yaml", "from: call", "from: ids");
    job.start_until("run job.yaml", 2).kill();
    job.project.run("resume").exits(1).says("outcome_unknown");
    job.project.run("resume --unknown skip --chunk-rows 5").exits(0);
    let bodies: Vec<String> = job.api.requests().into_iter().map(|request| request.body).collect();
    assert_eq!(bodies, ["[1,2,3,4,5,6]", "[7,8,9,10,11,12]", "[13,14,15,16,17,18]", "[19,20]"]);
}

#[test]
fn a_killed_write_with_an_idempotency_key_goes_again_with_the_same_key() {
    let answer = |request: &Request| Job::answer(request).held_if(HELD.contains(&request.number));
    let job = Job::new(60, "method: POST, idempotency_header: X-Once", answer);
    job.start_until("run job.yaml", *HELD.end()).kill();
    job.project.run("resume").exits(0);
    job.assert_output(&[]);
    assert!(job.repeated().len() >= CONCURRENCY);
    crate::promises::assert_one_key_a_row(&job.api.requests());
}

#[test]
fn killed_reads_repeat_little() {
    let (job, running) = stuck("GET", "");
    // The promise is that an answer is safe about a second after it came.
    std::thread::sleep(Duration::from_secs(3));
    running.kill();
    assert_eq!(job.unknown(), [0; 0]);
    job.project.run("resume").exits(0);
    job.assert_output(&[]);
    assert_eq!((job.repeated().len(), job.api.calls()), (CONCURRENCY, job.rows + CONCURRENCY));
}

#[test]
fn a_signal_waits_for_the_calls_in_flight() {
    for signal in ["INT", "TERM"] {
        let (job, running) = stuck("POST", "");
        running.signal(signal);
        finish_after_a_stop(&job, running);
    }
}

#[test]
fn a_signal_leaves_a_write_with_an_idempotency_key_unknown_only_if_it_may_have_landed() {
    let job =
        Job::new(120, "method: POST, idempotency_header: X-Once, retry_wait: 1h", |request| match request.number {
            41 => Reply::status(500),
            42..=44 => Reply::status(429),
            _ => Job::answer(request),
        });
    // Every slot waits to try again, and the next row has stored its intent.
    let running = job.start_until("run job.yaml", 44);
    running.signal("INT");
    running.wait().exits(130);
    assert_eq!((job.api.calls(), job.unknown()), (44, vec![job.api.requests()[40].id()]));
    job.project.run("resume").exits(0);
    job.assert_output(&[]);
    assert_eq!(job.unknown(), [0; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_closed_terminal_waits_for_the_calls_in_flight() {
    let (job, running) = stuck("POST", "");
    running.signal("HUP");
    // The run inherits `nohup` from the tests, and then carries on.
    let is_under_nohup = std::process::Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap().success();
    if is_under_nohup {
        job.api.release();
        running.wait().exits(0);
    } else {
        finish_after_a_stop(&job, running);
    }
}

#[test]
fn cancel_waits_for_the_calls_in_flight() {
    let (job, running) = stuck("POST", "");
    let cancel = job.project.start(&format!("cancel {}", job.status()["run_id"].as_str().unwrap()));
    finish_after_a_stop(&job, running);
    cancel.wait().exits(0);
}

fn finish_after_a_stop(job: &Job, mut running: Running) {
    // No command shows that a worker has heard of the stop, so it is given ample time.
    std::thread::sleep(Duration::from_secs(3));
    assert!(!running.has_ended(), "{}", running.stderr());
    job.api.release();
    assert_eq!(running.wait().exits(130).json()["status"], "cancelled");
    assert_eq!((job.api.calls(), job.unknown()), (*HELD.end(), vec![]));
    assert_eq!(job.project.read("out.csv"), "earlier\n");
    job.project.run("resume").exits(0);
    job.assert_each_called_once();
}

#[test]
fn a_second_interrupt_stops_at_once() {
    let (job, running) = stuck("POST", "");
    running.signal("INT");
    wait_until("it says what it waits for", || running.stderr().contains("Ctrl-C"));
    // A signal right after another is taken for its echo.
    std::thread::sleep(Duration::from_secs(1));
    running.signal("INT");
    running.wait().exits(130);
    assert!(job.unknown().len() >= CONCURRENCY);
}

#[test]
fn a_failure_records_the_writes_in_flight() {
    let job = Job::new(120, "method: POST", |request| match request.number {
        44 => Reply::status(400),
        number => Job::answer(request).held_if(HELD.contains(&number)),
    });
    let running = job.start_until("run job.yaml", 44);
    std::thread::sleep(Duration::from_secs(3));
    job.api.release();
    running.wait().exits(1).says("http_status");
    assert_eq!((job.api.calls(), job.unknown()), (44, vec![]));
    job.project.run("resume").exits(0);
    job.assert_output(&[]);
    assert_eq!(job.repeated(), [job.api.requests()[43].id()]);
}

#[test]
fn exclusive_refuses_a_second_run_only_while_the_first_lives() {
    let job = Job::new(1, "", |request| Job::answer(request).held_if(request.number == 1));
    job.project.edit("job.yaml", "name: job", "name: job\nexclusive: true");
    let first = job.start_until("run job.yaml", 1);
    assert_eq!(job.project.run("run job.yaml --json").exits(2).json()["error"]["code"], "run_live");
    assert_eq!(job.api.calls(), 1);
    first.kill();
    job.project.run("run job.yaml").exits(0);
}

#[test]
fn of_two_resumes_at_once_one_is_refused() {
    let job = Job::new(30, "method: POST, concurrency: 1", |request| match request.number {
        10 => Reply::status(400),
        number => Job::answer(request).held_if(number == 11),
    });
    job.project.run("run job.yaml").exits(1);
    let mut resumes = [job.project.start("resume"), job.project.start("resume")];
    wait_until("one calls and one ends", || job.api.calls() >= 11 && resumes.iter_mut().any(Running::has_ended));
    job.api.release();
    let mut ended = resumes.map(Running::wait);
    ended.sort_by_key(|ended| ended.exit);
    let [winner, loser] = ended;
    winner.exits(0);
    loser.exits(2).says("run_live");
    job.assert_output(&[]);
    assert_eq!((job.api.calls(), job.repeated()), (31, vec![10]));
}
