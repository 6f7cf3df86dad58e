//! A state folder whose files have been damaged between a run and its resume.

use crate::support::{Job, Reply};

#[test]
fn a_damaged_blob_is_named_and_nothing_is_made_of_it() {
    let answer = |_: &_| Reply::ok(format!(r#"{{"text": "{}"}}"#, "long ".repeat(2000)));
    for is_journal in [false, true] {
        let job = Job::new(3000, "max_calls: 3", answer);
        job.project.run("run job.yaml").exits(1).says("budget_spent");
        let is_wanted = |name: &str| name.contains(".xxh3-") && name.contains("journal") == is_journal;
        for (name, mut bytes) in job.project.state_files().into_iter().filter(|(name, _)| is_wanted(name)) {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            std::fs::write(job.project.path(&name), bytes).unwrap();
        }
        job.project.edit("job.yaml", "max_calls: 3", "max_calls: 9");
        job.project.run("resume").exits(1).says("corrupt_state").says("is damaged").says("start a new run");
        assert!(!job.project.path("out.csv").exists());
    }
}
