//! `rowcrew check --connect`.

use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_connectors::access::Access;
use rowcrew_connectors::connections::{Connection, Connections};
use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Error, Result};
use rowcrew_plan::Program;
use tokio::runtime::Handle;

use crate::terminal::text;
use crate::views::ConnectionView;

/// The connections of a pipeline and of its sub-workflows. The errors point into the pipeline file.
pub fn probe(
    program: &Program,
    folder: &Arc<dyn Folder>,
    access: &Access,
) -> (IndexMap<String, ConnectionView>, Vec<Error>) {
    let (mut views, mut problems) = (IndexMap::new(), Vec::new());
    for file in &program.files {
        let (own, found) = probe_all(&file.connections, &Access { folder: &*file.folder(folder), ..*access });
        views.extend(own.into_iter().map(|(name, view)| ([&*file.prefix, &name].concat(), view)));
        problems.extend(found.into_iter().map(|problem| file.placed(problem)));
    }
    (views, problems)
}

/// Tries all at once, so that one which hangs holds up no other.
fn probe_all(connections: &Connections, access: &Access) -> (IndexMap<String, ConnectionView>, Vec<Error>) {
    let runtime = Handle::current();
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let started = connections.iter().map(|(_, _, connection)| {
            scope.spawn(|| {
                let _within = runtime.enter();
                try_one(connection, access)
            })
        });
        let started: Vec<_> = started.collect();
        let panicked = |_| Err(Error::internal("trying it ended in a panic"));
        started.into_iter().map(|thread| thread.join().unwrap_or_else(panicked)).collect()
    });
    let (mut views, mut problems) = (IndexMap::new(), Vec::new());
    for ((name, kind, _), outcome) in connections.iter().zip(outcomes) {
        let (ok, said) = (outcome.is_ok(), outcome.clone().unwrap_or_else(|error| error.code.to_string()));
        views.insert(name.to_owned(), ConnectionView { kind: kind.to_owned(), ok, said });
        problems.extend(outcome.err().map(|error| error.under(name).under("connections")));
    }
    (views, problems)
}

pub fn table(views: &IndexMap<String, ConnectionView>) -> String {
    let rows = views.iter().map(|(name, ConnectionView { kind, ok, said })| {
        vec![name.clone(), kind.clone(), if *ok { "ok" } else { "failed" }.to_owned(), said.clone()]
    });
    text::table(&["CONNECTION", "TYPE", "RESULT", "DETAIL"], rows, |_| false)
}

fn try_one(connection: &Connection, access: &Access) -> Result<String> {
    let system = connection.system();
    let hosts = system.hosts(access)?;
    let said = system.probe(access)?;
    Ok(if hosts.is_empty() { said } else { format!("{}: {said}", hosts.join(", ")) })
}
