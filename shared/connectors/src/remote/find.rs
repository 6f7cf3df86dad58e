//! Globs on a server, with the meaning that they have on a disk.

use glob::{MatchOptions, Pattern};
use rowcrew_contract::{Code, Error, Result};

use super::{Entry, Link, drafts};
use crate::files::is_glob;

/// Past this, `**` has most likely followed a link in a circle.
const DEEPEST: usize = 32;
const AS_A_SHELL: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

pub fn files(link: &Link, pattern: &str) -> Result<Vec<String>> {
    // Reading it will tell whether it is there, and needs no right to list.
    if !is_glob(pattern) {
        return Ok(vec![pattern.to_owned()]);
    }
    let whole = if pattern == "**" || pattern.ends_with("/**") { format!("{pattern}/*") } else { pattern.to_owned() };
    let mut places = vec![String::new()];
    for step in whole.split_inclusive('/') {
        let next = places.into_iter().map(|place| follow(link, place, step)).collect::<Result<Vec<_>>>()?;
        places = next.concat();
    }
    places.sort_unstable();
    places.dedup();
    if places.is_empty() {
        let error = Error::new(Code::FileNotFound, format!("no file matches `{pattern}`")).mend("check the path");
        return Err(link.server.named(error));
    }
    Ok(places)
}

/// A step that ends in `/` leads to folders, and any other to files.
fn follow(link: &Link, place: String, step: &str) -> Result<Vec<String>> {
    let (name, end) = step.strip_suffix('/').map_or((step, ""), |name| (name, "/"));
    if name == "**" {
        return folders_from(link, place, 0);
    }
    if !is_glob(name) && !end.is_empty() {
        return Ok(vec![place + step]);
    }
    let pattern = Pattern::new(name).ok();
    let matches = |found: &str| pattern.as_ref().is_some_and(|pattern| pattern.matches_with(found, AS_A_SHELL));
    let mut found = entries(link, &place, &|found| found == name || (matches(found) && !drafts::is_draft(found)))?;
    if found.iter().any(|entry| entry.name == name) {
        found.retain(|entry| entry.name == name);
    }
    let fitting = found.into_iter().filter(|entry| entry.is_folder != end.is_empty());
    Ok(fitting.map(|entry| format!("{place}{}{end}", entry.name)).collect())
}

fn folders_from(link: &Link, top: String, depth: usize) -> Result<Vec<String>> {
    if depth > DEEPEST {
        let error = Error::new(Code::LimitExceeded, format!("`**` leads more than {DEEPEST} folders deep, to `{top}`"));
        return Err(link.server.named(error.mend("write `*` for each level, as a link there may lead in a circle")));
    }
    let mut found = vec![top.clone()];
    for inner in entries(link, &top, &|name| !name.starts_with('.'))?.into_iter().filter(|entry| entry.is_folder) {
        found.extend(folders_from(link, format!("{top}{}/", inner.name), depth + 1)?);
    }
    Ok(found)
}

fn entries(link: &Link, folder: &str, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>> {
    let is_wanted = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('/') && wanted(name);
    link.run("list", folder, async |session| session.list(folder, &is_wanted).await)
}
