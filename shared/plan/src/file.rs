//! The pipeline file that a node is written in: the run's own, or one that a sub-workflow names.

use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_connectors::connections::Connections;
use rowcrew_contract::ports::{DatabaseFile, Folder, NewFile, ReadFile};
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_pipeline::Section;
use rowcrew_pipeline::diagnostics::Source;
use rowcrew_rows::{Parameters, Type};

#[derive(Default)]
pub struct PipelineFile {
    /// What its nodes' names start with: that of the sub-workflow, and a `/`.
    pub prefix: String,
    /// From the folder of the run's own file.
    pub path: String,
    pub connections: Connections,
    pub(crate) sections: IndexMap<String, Section>,
    /// A param that is given only as the run goes is `Pending` here.
    pub(crate) parameters: Parameters,
    pub(crate) inclusion: Option<Inclusion>,
}

pub(crate) struct Inclusion {
    pub outer: Arc<PipelineFile>,
    /// Of the sub-workflow in that.
    pub place: Vec<String>,
    pub text: String,
    pub limits: Limits,
}

impl PipelineFile {
    /// Reads its connections. The problems' paths start at its own root.
    pub(crate) fn connect(&mut self, limits: &Limits) -> Vec<Error> {
        let is_included = self.inclusion.is_some();
        let parameters = if is_included { self.constants() } else { self.parameters.clone() };
        let params_are_known = parameters.params.values().all(|value| value.ty != Type::Pending);
        let mut problems = Vec::new();
        for (name, section) in &self.sections {
            let found = self.connections.add(name, section, &parameters, limits).into_iter();
            // Without its param, an address is not the connection's fault.
            let own = found.filter(|problem| params_are_known || problem.code == Code::UnknownKey);
            problems.extend(own.map(|problem| problem.under(name).under("connections")));
        }
        let has_late_params = parameters.params.len() < self.parameters.params.len();
        for problem in problems.iter_mut().filter(|problem| has_late_params && problem.code == Code::UnknownParam) {
            problem.mend = Some("a connection reads only the params that are given a value before the run".into());
        }
        problems
    }

    /// With only the params whose values are known.
    pub(crate) fn constants(&self) -> Parameters {
        let mut parameters = self.parameters.clone();
        Arc::make_mut(&mut parameters.params).retain(|_, value| value.ty != Type::Pending);
        parameters
    }

    /// The settings of the connection that a node names.
    pub(crate) fn connection(&self, node: &Section) -> Option<&Section> {
        self.sections.get(&node.get_text("connection").ok()??)
    }

    /// It, and then the files that run it.
    pub(crate) fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |file| file.inclusion.as_ref().map(|inclusion| &*inclusion.outer))
    }

    /// A finding in another file names its line there, and points at the sub-workflow in the run's own.
    pub fn placed(&self, mut finding: Error) -> Error {
        let (Some(inclusion), Some(outermost)) =
            (&self.inclusion, self.outwards().filter_map(|file| file.inclusion.as_ref()).last())
        else {
            return finding;
        };
        let place = Source::new(&self.path, &inclusion.text, &inclusion.limits).locate(&finding);
        let line = place.map(|place| format!(", line {}", place.line)).unwrap_or_default();
        finding.cause = format!("in `{}`{line}: {}", self.path, finding.cause);
        (finding.setting, finding.span) = ([&outermost.place[..], &["path".into()]].concat(), None);
        finding
    }

    /// One of its paths, as the run's own file would write it.
    pub fn locate(&self, path: &str) -> String {
        within(self.folder_path(), path)
    }

    /// The run's folder, as its paths see it.
    pub fn folder(&self, folder: &Arc<dyn Folder>) -> Arc<dyn Folder> {
        match self.folder_path() {
            "" => folder.clone(),
            prefix => Arc::new(Subfolder { folder: folder.clone(), prefix: prefix.to_owned() }),
        }
    }

    fn folder_path(&self) -> &str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }
}

fn within(folder: &str, path: &str) -> String {
    if path.starts_with('/') { path.to_owned() } else { [folder, path].concat() }
}

struct Subfolder {
    folder: Arc<dyn Folder>,
    prefix: String,
}

impl Subfolder {
    fn locate(&self, path: &str) -> String {
        within(&self.prefix, path)
    }
}

impl Folder for Subfolder {
    fn find(&self, pattern: &str) -> Result<Vec<String>> {
        let own = |path: String| path.strip_prefix(&self.prefix).map_or_else(|| path.clone(), String::from);
        Ok(self.folder.find(&self.locate(pattern))?.into_iter().map(own).collect())
    }

    fn open(&self, path: &str) -> Result<Box<dyn ReadFile>> {
        self.folder.open(&self.locate(path))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        self.folder.exists(&self.locate(path))
    }

    fn check_writable(&self, path: &str) -> Result<()> {
        self.folder.check_writable(&self.locate(path))
    }

    fn create(&self, path: &str) -> Result<Box<dyn NewFile>> {
        self.folder.create(&self.locate(path))
    }

    fn database(&self, path: &str, writes: bool) -> Result<DatabaseFile> {
        self.folder.database(&self.locate(path), writes)
    }
}
