//! `rowcrew trace`.

use rowcrew_api::kept::TracedRow;
use rowcrew_coordinator::name_of;

use super::order::at_least_one;
use crate::exit::{Exit, Outcome};
use crate::service;
use crate::settings::Settings;
use crate::terminal::{self, text};

/// `--json` gives a longer row whole.
const LONGEST_ROW: usize = 400;

#[derive(clap::Args)]
pub struct Trace {
    /// The id of a run made with `--keep-rows`, or a unique start or end of it
    run: String,
    /// The node that gave the row, or `NODE.PORT`
    node: String,
    /// The row's number among those that it gave, from 1
    #[arg(value_parser = at_least_one)]
    row: u64,
    /// Print the rows as one JSON object
    #[arg(long)]
    json: bool,
}

impl Trace {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let service = service::open(settings)?;
        let trace = service.trace(&service.find(Some(&self.run), settings).await?, &self.node, self.row).await?;
        match self.json {
            true => terminal::print_json(&trace),
            false => drop(terminal::print(tree(&trace.rows))),
        }
        Ok(Exit::Success)
    }
}

fn tree(rows: &[TracedRow]) -> String {
    let mut branches: Vec<(usize, String)> = Vec::new();
    // Each closes once all of its row's listed parents have been drawn.
    let mut unlisted: Vec<usize> = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        branches.push((row.depth, line(row)));
        unlisted.extend(row.has_more_parents.then_some(row.depth + 1));
        while let Some(depth) = unlisted.pop_if(|depth| rows.get(at + 1).is_none_or(|next| next.depth < *depth)) {
            branches.push((depth, "… and more rows".into()));
        }
    }
    let mut stems: Vec<&str> = Vec::new();
    let lines = branches.iter().enumerate().map(|(at, (depth, line))| {
        let next = branches[at + 1..].iter().find(|(later, _)| later <= depth);
        let (fork, stem) = match next {
            _ if *depth == 0 => ("", ""),
            Some((later, _)) if later == depth => ("├─ ", "│  "),
            _ => ("└─ ", "   "),
        };
        stems.truncate(*depth);
        let drawn = format!("{}{fork}{line}", stems.concat());
        stems.push(stem);
        drawn
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn line(TracedRow { node, port, row, values, .. }: &TracedRow) -> String {
    let shown: String = values.get().chars().take(LONGEST_ROW).collect();
    let cut = if shown.len() < values.get().len() { "…" } else { "" };
    text::visible(&format!("{}, row {row}: {shown}{cut}", name_of(node, port)))
}
