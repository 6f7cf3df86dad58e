//! Whether Redis keeps every write that it has acknowledged. If not, a write to an API could be sent twice.

use std::collections::BTreeMap;

use deadpool_redis::redis;
use rowcrew_contract::run::Launch;
use rowcrew_contract::{Code, Error, Result};

use super::link::Link;

const NEEDED: [(&str, &str); 4] = [
    ("appendonly", "yes"),
    ("appendfsync", "always"),
    ("no-appendfsync-on-rewrite", "no"),
    ("maxmemory-policy", "noeviction"),
];

pub async fn warn(link: &Link) -> Result<()> {
    if let Some(doubt) = doubt(link).await? {
        tracing::warn!("{doubt}, so a crash of Redis could make a run send a write twice: {}", mend());
    }
    Ok(())
}

pub async fn refuse_writes_if_volatile(link: &Link, launch: &Launch) -> Result<()> {
    let writer = launch.graph.nodes.iter().find(|node| node.writes.is_some());
    let Some(writer) = writer.filter(|_| launch.submission.preview.is_none()) else { return Ok(()) };
    let Some(doubt) = doubt(link).await? else { return Ok(()) };
    let cause = format!("{doubt}, so a crash of Redis could make this node send a write twice");
    Err(Error::new(Code::Usage, cause).in_node(&writer.name).mend(mend()))
}

fn mend() -> String {
    let settings = NEEDED.map(|(name, value)| format!("`{name} {value}`")).join(", ");
    format!(
        "run Redis with {settings}; or, to run pipelines that write all the same, set ROWCREW_ALLOW_VOLATILE_STATE=true"
    )
}

async fn doubt(link: &Link) -> Result<Option<String>> {
    let mut questions = redis::pipe();
    for (name, _) in NEEDED {
        questions.cmd("CONFIG").arg("GET").arg(name);
    }
    let questions = &questions;
    let answers = link.send(|mut connection| async move { questions.query_async(&mut connection).await }).await?;
    let answers: Vec<BTreeMap<String, String>> = answers.unwrap_or_default();
    let mut wrong = Vec::new();
    for (name, needed) in NEEDED {
        match answers.iter().find_map(|answer| answer.get(name)) {
            Some(value) if value == needed => {}
            Some(value) => wrong.push(format!("`{name} {value}`")),
            None => {
                let address = &link.address;
                return Ok(Some(format!("Redis at {address} does not say (CONFIG GET) whether it syncs every write")));
            }
        }
    }
    let has = wrong.join(", ");
    Ok((!wrong.is_empty())
        .then(|| format!("Redis at {} does not keep every write on disk (it has {has})", link.address)))
}
