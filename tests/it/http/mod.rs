//! What a pipeline case cannot say of HTTP: kills between pages, tokens across processes, and what the state holds.

mod oauth;
mod pages;
mod transport;

use crate::support::{Project, Request};

/// `connection` is the inside of the mapping of `api`, and `nodes` are lines.
fn project(connection: &str, nodes: &[&str]) -> Project {
    let project = Project::new();
    project.write("job.yaml", format!("connections:\n  api: {{ {connection} }}\nnodes:\n  {}\n", nodes.join("\n  ")));
    project
}

/// Of the query, or of a form.
fn field(request: &Request, name: &str) -> Option<String> {
    let pairs = request.target.split_once('?').map_or(&*request.body, |(_, query)| query);
    url::form_urlencoded::parse(pairs.as_bytes()).find(|(known, _)| known == name).map(|(_, value)| value.into())
}

fn state_holds(project: &Project, text: &str) -> bool {
    project.state_files().values().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
}
