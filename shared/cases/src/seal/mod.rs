//! Rewrites a pipeline and its sub-workflows so that they reach nothing but the stand-in API and the test's folder.

mod connections;
mod nodes;
mod paths;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rowcrew_contract::{Code, Error, Limits, Literal};
use rowcrew_pipeline::Section;

use crate::Verdict;
use crate::files::Folder;
use crate::format::Step;

type Fields = IndexMap<String, Literal>;

pub struct Seal<'a> {
    folder: &'a Folder,
    /// The real folder of the pipeline, which is only read.
    home: &'a Path,
    api: &'a str,
    closed: &'a str,
    given: &'a Step,
    secrets: BTreeSet<String>,
    /// The nodes that may be given rows.
    takers: Vec<String>,
    /// The sub-workflows around the file that is being sealed.
    open: Vec<PathBuf>,
    /// How many files it has made up.
    made: usize,
}

/// One pipeline file.
#[derive(Default)]
struct Scope {
    /// What its nodes' names start with.
    prefix: String,
    /// From the pipeline's folder. It is empty, or ends in `/`.
    folder: String,
    params: IndexMap<String, String>,
    /// The type of each connection that was taken out.
    removed: IndexMap<String, String>,
    /// The Loads that write files.
    loads: Vec<String>,
    /// Each Node Call that binds a `path`, its target, and that path.
    bound_paths: Vec<(String, String, String)>,
    /// The nodes that Node Calls run.
    targets: Vec<String>,
    /// The nodes to put beside its own.
    added: Fields,
}

impl<'a> Seal<'a> {
    pub fn new(folder: &'a Folder, home: &'a Path, [api, closed]: [&'a str; 2], given: &'a Step) -> Self {
        let (secrets, takers, open) = Default::default();
        Self { folder, home, api, closed, given, secrets, takers, open, made: 0 }
    }

    /// The others would lead to a server or a folder.
    pub fn check_settings(step: &Step) -> Verdict {
        let is_limit = |name: &str| name.starts_with("max_") || ["memory_limit", "cache_timeout"].contains(&name);
        match step.settings.keys().find(|name| !is_limit(&name.to_lowercase())) {
            Some(name) => Err(format!("a test cannot set `{name}`: `settings` takes only limits, such as `max_pages`")),
            None => Ok(()),
        }
    }

    /// Puts the sealed pipeline in the test's folder, and gives the names of the secrets that it reads.
    pub fn write(mut self, name: &str, pipeline: Literal) -> Verdict<BTreeSet<String>> {
        let sealed = self.file(pipeline, String::new(), String::new(), self.given.params.clone())?;
        if let Some(node) = self.given.rows.keys().find(|node| !self.takers.contains(node)) {
            let known = self.takers.iter().map(String::as_str);
            return Err(format!(
                "in `rows`: {}",
                Error::unknown(Code::UnknownNode, "source", node, known).explanation()
            ));
        }
        self.folder.write(name, &sealed.to_json())?;
        Ok(self.secrets)
    }

    fn file(
        &mut self,
        pipeline: Literal,
        prefix: String,
        folder: String,
        mut params: IndexMap<String, String>,
    ) -> Verdict<Literal> {
        self.note_secrets(&pipeline);
        let Literal::Map(mut root) = pipeline else { return Ok(pipeline) };
        for (name, param) in entries(&mut root, "params") {
            if let Some(default) = text(param, "default") {
                params.entry(name.clone()).or_insert_with(|| default.to_owned());
            }
        }
        let mut scope = Scope { prefix, folder, params, ..Scope::default() };
        self.connections(&mut root, &mut scope);
        if let Some(Literal::Map(nodes)) = root.get_mut("nodes") {
            scope.targets = nodes::targets(nodes);
            self.nodes(nodes, &mut scope)?;
            self.check_bound_paths(&scope)?;
            nodes.extend(scope.added);
        }
        Ok(Literal::Map(root))
    }

    /// Each use of a file gets a copy of its own, as each has its own params and rows.
    fn sub_workflow(&mut self, name: &str, node: &mut Fields, scope: &Scope) -> Verdict {
        let Some(written) = text(node, "path").map(String::from) else { return Ok(()) };
        let path = scope.locate(&written);
        let given = self.folder.path(&path)?;
        if Path::new(&written).is_absolute() || self.open.contains(&given) {
            return Err(format!("`{name}` runs `{written}`, which is an absolute path or runs itself"));
        }
        let unreadable = |why: String| format!("cannot read `{path}`, which `{name}` runs: {why}");
        let read = std::fs::read_to_string(if given.is_file() { given.clone() } else { self.home.join(&path) });
        let file = Section::parse(&read.map_err(|error| unreadable(error.to_string()))?, &Limits::default());
        let pipeline = file.map_err(|error| unreadable(error.to_string()))?.literal();
        let mut params = IndexMap::new();
        if let Some(Literal::Map(values)) = node.get("params") {
            params.extend(values.keys().filter_map(|key| Some((key.clone(), scope.resolve(text(values, key)?)))));
        }
        let folder = path[..path.rfind('/').map_or(0, |slash| slash + 1)].to_owned();
        self.open.push(given);
        let sealed = self.file(pipeline, format!("{name}/"), folder, params)?;
        self.open.pop();
        self.made += 1;
        let copy = format!("{written}.{}", self.made);
        self.folder.write(&scope.locate(&copy), &sealed.to_json())?;
        set(node, "path", &copy);
        Ok(())
    }

    fn note_secrets(&mut self, value: &Literal) {
        let is_name = |name: &&str| !name.is_empty() && !name.contains(['=', '\0']);
        match value {
            Literal::Text(written) => {
                let references = written.split("{{").skip(1).filter_map(|rest| rest.split_once("}}"));
                let names = references.filter_map(|(reference, _)| reference.trim().strip_prefix("secret."));
                self.secrets.extend(names.filter(is_name).map(String::from));
            }
            Literal::List(items) => items.iter().for_each(|item| self.note_secrets(item)),
            Literal::Map(fields) => {
                self.secrets.extend(text(fields, "secret").filter(is_name).map(String::from));
                fields.values().for_each(|field| self.note_secrets(field));
            }
            Literal::Null | Literal::Boolean(_) | Literal::Number(_) => {}
        }
    }
}

impl Scope {
    /// Fills in the params, and leaves other references as they are.
    fn resolve(&self, template: &str) -> String {
        let mut parts = template.split("{{");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |resolved, part| {
            let param = part.split_once("}}").and_then(|(reference, rest)| {
                Some(self.params.get(reference.trim().strip_prefix("param.")?)?.clone() + rest)
            });
            resolved + param.unwrap_or_else(|| ["{{", part].concat()).as_str()
        })
    }

    fn locate(&self, path: &str) -> String {
        [self.folder.as_str(), path].concat()
    }
}

fn text<'a>(fields: &'a Fields, key: &str) -> Option<&'a str> {
    fields.get(key)?.scalar_text()
}

fn set(fields: &mut Fields, key: &str, value: &str) {
    fields.insert(key.into(), Literal::Text(value.into()));
}

/// The mappings within the mapping at `key`.
fn entries<'a>(fields: &'a mut Fields, key: &str) -> Vec<(&'a String, &'a mut Fields)> {
    let Some(Literal::Map(inner)) = fields.get_mut(key) else { return Vec::new() };
    inner
        .iter_mut()
        .filter_map(|(name, value)| if let Literal::Map(it) = value { Some((name, it)) } else { None })
        .collect()
}
