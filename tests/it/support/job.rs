//! The main job: a file of ids, one call for each, and a file of the answers.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Api, Cluster, Project, Reply, Request, Running, numbered, wait_until};

pub struct Job {
    pub project: Project,
    pub api: Api,
    pub rows: usize,
}

impl Job {
    /// `settings` are those of the lookup, `call`, in `job.yaml`.
    pub fn new(rows: usize, settings: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (project, api) = (Project::new(), Api::start(answer));
        let pipeline = format!(
            "name: job
connections:
  api: {{ type: http, base_url: '{}' }}
nodes:
  ids: {{ type: source, path: ids.csv }}
  call: {{ type: api_lookup, from: ids, connection: api, path: 'n/${{id}}', {settings} }}
  out: {{ type: load, from: call, path: out.csv }}
",
            api.url
        );
        project.write("job.yaml", pipeline);
        project.write("ids.csv", numbered("id", rows, |id| id.to_string()));
        Self { project, api, rows }
    }

    pub fn on(mut self, cluster: &Cluster) -> Self {
        cluster.take_on(&mut self.project);
        self
    }

    pub fn answer(request: &Request) -> Reply {
        Reply::ok(format!(r#"{{"twice": {}}}"#, request.id() * 2))
    }

    /// Returns once the API has had `calls` requests in all.
    #[track_caller]
    pub fn start_until(&self, line: &str, calls: usize) -> Running {
        let mut running = self.project.start(line);
        wait_until("the calls arrive", || self.api.calls() >= calls || running.has_ended());
        assert!(!running.has_ended(), "it ended after {} calls:\n{}", self.api.calls(), running.stderr());
        running
    }

    pub fn status(&self) -> Value {
        self.project.run("status --json").exits(0).json()
    }

    /// The ids whose outcome `status` lists as unknown.
    pub fn unknown(&self) -> Vec<usize> {
        let row = |unknown: &Value| unknown["row"]["in_source"].as_u64().unwrap() as usize;
        self.status()["unknown"].as_array().unwrap().iter().map(row).collect()
    }

    /// The ids that the API was sent more than once.
    pub fn repeated(&self) -> Vec<usize> {
        let mut sent = BTreeMap::<usize, usize>::new();
        self.api.requests().iter().for_each(|request| *sent.entry(request.id()).or_default() += 1);
        sent.into_iter().filter(|(_, times)| *times > 1).map(|(id, _)| id).collect()
    }

    /// Every row is in the output, in order, with its answer unless it was `skipped`.
    #[track_caller]
    pub fn assert_output(&self, skipped: &[usize]) {
        let line = |id| if skipped.contains(&id) { format!("{id},") } else { format!("{id},{}", id * 2) };
        assert_eq!(self.project.read("out.csv"), numbered("id,twice", self.rows, line));
    }

    #[track_caller]
    pub fn assert_each_called_once(&self) {
        assert_eq!((self.api.calls(), self.repeated()), (self.rows, vec![]));
        self.assert_output(&[]);
    }
}
