//! Plays one case in one way.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use rowcrew_contract::{Limits, Literal};
use rowcrew_pipeline::Section;

use super::format::{self, Routes, Step};
use super::judge::Seen;
use crate::support::{Api, ClosedPort, Cluster, Project, Reply, Request};

#[derive(Clone, Copy)]
pub struct Way {
    pub chunk_rows: Option<u32>,
    pub on_a_cluster: bool,
}

impl Way {
    pub const USUAL: Self = Self { chunk_rows: None, on_a_cluster: false };
}

impl fmt::Display for Way {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.chunk_rows.map_or("the default chunk size".into(), |rows| format!("--chunk-rows {rows}"));
        write!(formatter, "{} at {size}", if self.on_a_cluster { "on a cluster" } else { "embedded" })
    }
}

/// What the run and each resume showed. A pipeline's path starts at `folder`.
pub fn play(case: &Step, folder: &Path, way: Way) -> Result<Vec<Seen>, String> {
    let mut stage = Stage::new();
    let mut seen = Vec::new();
    for step in std::iter::once(case).chain(&case.then) {
        stage.set_up(step, folder)?;
        if way.on_a_cluster {
            stage.move_to_cluster(case, step);
        }
        let mut arguments = if seen.is_empty() || step.new_run {
            vec!["run".into(), stage.file.clone()]
        } else {
            vec!["resume".into()]
        };
        arguments.push("--json".into());
        arguments.extend(way.chunk_rows.map(|rows| format!("--chunk-rows={rows}")));
        arguments.extend(step.unknown.iter().map(|policy| format!("--unknown={policy}")));
        arguments.extend(step.params.iter().map(|(name, value)| format!("--param={name}={}", stage.fill(value))));
        seen.push(stage.run(&arguments)?);
    }
    Ok(seen)
}

struct Stage {
    project: Project,
    api: Api,
    closed: ClosedPort,
    routes: Arc<Mutex<Routes>>,
    file: String,
    pipeline: Literal,
    own_cluster: Option<Cluster>,
}

impl Stage {
    fn new() -> Self {
        let routes = Arc::<Mutex<Routes>>::default();
        let served = routes.clone();
        let api = Api::start(move |request| answer(&served.lock(), request).unwrap_or(Reply::status(404)));
        let (project, closed) = (Project::new(), ClosedPort::new());
        Self { project, api, closed, routes, file: "pipeline.yaml".into(), pipeline: Literal::Null, own_cluster: None }
    }

    fn set_up(&mut self, step: &Step, folder: &Path) -> Result<(), String> {
        if let Some(routes) = &step.api {
            self.routes.lock().clone_from(routes);
        }
        match &step.pipeline {
            Some(Literal::Text(path)) => self.copy_pipeline(&folder.join(path))?,
            Some(written) => self.pipeline = written.clone(),
            None => {}
        }
        for (path, value) in &step.change {
            *place(&mut self.pipeline, path).ok_or(format!("the pipeline has no place for `{path}`"))? = value.clone();
        }
        if matches!(step.pipeline, Some(Literal::Map(_))) || !step.change.is_empty() {
            self.write_pipeline();
        }
        for (name, written) in &step.files {
            self.project.write(name, packed(name, self.fill(&format::content(written)?)));
        }
        step.secrets.iter().for_each(|(name, value)| self.project.set_secret(name, value));
        step.settings.iter().for_each(|(name, value)| self.project.set(name, value));
        Ok(())
    }

    /// Secrets and settings are the servers', so a case that has any gets its own, which restart when they change.
    fn move_to_cluster(&mut self, case: &Step, step: &Step) {
        let configures = |step: &Step| !step.secrets.is_empty() || !step.settings.is_empty();
        let is_first = std::ptr::eq(case, step);
        if !configures(case) && !case.then.iter().any(configures) {
            if is_first {
                let is_in_order = self.pipeline.to_json().contains(r#""concurrency":"#);
                let cluster = if is_in_order { Cluster::shared_with_one_worker() } else { Cluster::shared() };
                cluster.take_on(&mut self.project);
            }
        } else if is_first || configures(step) {
            let mut cluster = self.own_cluster.take().unwrap_or_else(Cluster::new);
            for mut role in cluster.workers.drain(..).chain(cluster.coordinators.drain(..)) {
                role.signal("TERM");
                role.wait();
            }
            cluster.variables.extend(self.project.variables.clone());
            if let Some(folder) = cluster.variables.get_mut("ROWCREW_SECRETS_DIR") {
                *folder = self.project.path(folder).display().to_string();
            }
            cluster.start_worker();
            cluster.variables.retain(|name, _| !name.starts_with("ROWCREW_SECRET"));
            cluster.start_coordinator();
            self.project.set("server", &self.own_cluster.insert(cluster).coordinators[0].url());
        }
    }

    fn copy_pipeline(&mut self, path: &Path) -> Result<(), String> {
        let text = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        self.pipeline = Section::parse(&text, &Limits::default()).map(|file| file.literal()).unwrap_or_default();
        self.file = path.file_name().unwrap().to_string_lossy().into_owned();
        self.project.copy_from(path.parent().unwrap());
        Ok(())
    }

    fn write_pipeline(&mut self) {
        let mut pipeline = self.pipeline.clone();
        if !self.routes.lock().is_empty() {
            for (path, default) in [("connections.api.type", "http"), ("connections.api.base_url", "$API")] {
                if let Some(unset @ Literal::Null) = place(&mut pipeline, path) {
                    *unset = Literal::Text(default.into());
                }
            }
        }
        self.project.write(&self.file, self.fill(&pipeline.to_json()));
    }

    fn run(&self, arguments: &[String]) -> Result<Seen, String> {
        let earlier = self.api.calls();
        let mut ended = self.project.start_with(arguments.iter().map(String::as_str)).wait();
        (ended.stdout, ended.stderr) = (self.unfill(&ended.stdout), self.unfill(&ended.stderr));
        let summary = serde_json::from_str(&ended.stdout).map_err(|_| format!("it printed no summary: {ended:#?}"))?;
        let requests = self.api.requests().split_off(earlier);
        let unanswered = requests.iter().find(|request| answer(&self.routes.lock(), request).is_none());
        if let Some(Request { method, target, .. }) = unanswered {
            return Err(format!("`api` has no answer for {method} {target}"));
        }
        let files = self.project.files().into_iter().filter(|(name, _)| *name != self.file);
        let files: BTreeMap<_, _> =
            files.map(|(name, bytes)| (name.clone(), self.unfill(&unpacked(&name, bytes)))).collect();
        Ok(Seen { ended, summary, files, requests })
    }

    fn fill(&self, text: &str) -> String {
        text.replace("$API", &self.api.url).replace("$CLOSED", &self.closed.url)
    }

    /// Takes out what differs from one play to the next.
    fn unfill(&self, text: &str) -> String {
        let places = [(&self.api.url, "$API"), (&self.closed.url, "$CLOSED")];
        let text = text.replace(self.project.path("").to_str().unwrap(), "");
        places
            .iter()
            .fold(text, |text, (url, name)| text.replace(*url, name).replace(url.trim_start_matches("http://"), name))
    }
}

/// Makes the mappings on the way that are missing.
fn place<'a>(pipeline: &'a mut Literal, path: &str) -> Option<&'a mut Literal> {
    path.split('.').try_fold(pipeline, |value, key| {
        if *value == Literal::Null {
            *value = Literal::Map(Default::default());
        }
        match value {
            Literal::Map(fields) => Some(fields.entry(key.to_owned()).or_default()),
            _ => None,
        }
    })
}

fn answer(routes: &Routes, request: &Request) -> Option<Reply> {
    let asked = format!("{} {}", request.method, request.target);
    let (matched, answers) = routes.iter().find_map(|(route, answers)| match route.split_once('*') {
        Some((start, end)) => Some((asked.strip_prefix(start)?.strip_suffix(end)?, answers)),
        None => (*route == asked).then_some(("", answers)),
    })?;
    let answer = answers.0.get(request.attempt - 1).or(answers.0.last())?;
    let origin = format!("http://{}", request.header("host")?);
    let fill = |text: &str| text.replace("$*", matched).replace("$API", &origin);
    let body = match &answer.body {
        Some(Literal::Text(text)) => fill(text),
        Some(value) => fill(&value.to_json()),
        None => String::new(),
    };
    let headers = answer.headers.iter().map(|(name, value)| (name.clone(), fill(value))).collect();
    let (status, delay) = (answer.status.unwrap_or(200), answer.delay.0);
    Some(Reply { status, headers, delay, dropped: answer.drop, ..Reply::ok(body) })
}

fn packed(name: &str, text: String) -> Vec<u8> {
    if !name.ends_with(".gz") {
        return text.into_bytes();
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn unpacked(name: &str, bytes: Vec<u8>) -> String {
    let mut text = String::new();
    if !name.ends_with(".gz") {
        return String::from_utf8_lossy(&bytes).into_owned();
    }
    MultiGzDecoder::new(&bytes[..]).read_to_string(&mut text).map_or_else(|error| format!("no gzip: {error}"), |_| text)
}
