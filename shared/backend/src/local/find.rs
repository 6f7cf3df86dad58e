//! Globs. They are walked a step at a time, so that a real name wins at each step and the base is never a pattern.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use rowcrew_contract::{Code, Error, Result};

use super::{drafts, not_unicode, present, require_file};

/// As in a shell, `*` passes over hidden files.
pub const MATCHING: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

pub fn files(base: &Path, pattern: &str) -> Result<Vec<String>> {
    match present(fs::metadata(base.join(pattern))) {
        Ok(Some(found)) => return require_file(pattern, &found).map(|()| vec![pattern.to_owned()]),
        Err(error) if !is_glob(pattern) => return Err(Error::io(format_args!("read `{pattern}`"), &error)),
        _ => {}
    }
    let mut steps: Vec<&OsStr> = Path::new(pattern).iter().collect();
    if steps.last().is_some_and(|last| *last == "**") {
        steps.push("*".as_ref());
    }
    let mut places = BTreeSet::from([PathBuf::new()]);
    for step in steps {
        let mut next = BTreeSet::new();
        for place in places {
            next.extend(follow(base, place, &step.to_string_lossy())?);
        }
        places = next;
    }
    let files = places.into_iter().filter(|place| !base.join(place).is_dir());
    let names = files.map(|file| file.to_str().map(str::to_owned).ok_or_else(|| not_unicode(&file)));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort_unstable();
    if names.is_empty() { Err(not_found(base, pattern)) } else { Ok(names) }
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The places that one step of a glob leads to.
fn follow(base: &Path, place: PathBuf, step: &str) -> Result<Vec<PathBuf>> {
    let named = place.join(step);
    match present(fs::symlink_metadata(base.join(&named))) {
        Ok(Some(_)) => return Ok(vec![named]),
        _ if is_glob(step) => {}
        Ok(None) => return Ok(Vec::new()),
        Err(error) => return Err(Error::io(format_args!("read `{}`", named.display()), &error)),
    }
    if step == "**" {
        return folders_from(base, place);
    }
    let pattern = Pattern::new(step).map_err(|error| {
        Error::new(Code::FileNotFound, format!("`{}` does not exist, and is no glob: {}", named.display(), error.msg))
            .mend("check the path")
    })?;
    let names = entries(base, &place)?.into_iter().map(|entry| entry.file_name());
    let matches = |name: &str| pattern.matches_with(name, MATCHING) && !drafts::is_draft(name);
    Ok(names.filter(|name| matches(&name.to_string_lossy())).map(|name| place.join(name)).collect())
}

/// The folder and all below it, but for hidden ones, and links, which could lead in a circle.
fn folders_from(base: &Path, top: PathBuf) -> Result<Vec<PathBuf>> {
    let (mut found, mut waiting) = (Vec::new(), vec![top]);
    while let Some(folder) = waiting.pop() {
        let inner = entries(base, &folder)?.into_iter().filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
        let shown = inner.map(|entry| entry.file_name()).filter(|name| !name.as_encoded_bytes().starts_with(b"."));
        waiting.extend(shown.map(|name| folder.join(name)));
        found.push(folder);
    }
    Ok(found)
}

/// A folder that cannot be read is an error, since its files would be left out unseen.
fn entries(base: &Path, place: &Path) -> Result<Vec<DirEntry>> {
    let folder = base.join(place);
    let entries = present(fs::read_dir(&folder).and_then(Iterator::collect));
    Ok(entries.map_err(|error| Error::io(format_args!("list `{}`", folder.display()), &error))?.unwrap_or_default())
}

fn not_found(base: &Path, pattern: &str) -> Error {
    let path = Path::new(pattern);
    let place = if path.is_absolute() { String::new() } else { format!(" in `{}`", base.display()) };
    let verb = if is_glob(pattern) { "no file matches" } else { "there is no file" };
    let error = Error::new(Code::FileNotFound, format!("{verb} `{pattern}`{place}"));
    let beside = entries(base, &path.with_file_name("")).unwrap_or_default();
    let mut beside: Vec<String> = beside.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    beside.sort_unstable();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match rowcrew_contract::error::nearest(&name, &beside.iter().map(String::as_str).collect::<Vec<_>>()) {
        Some(near) => error.mend(format!("did you mean `{}`?", path.with_file_name(near).display())),
        None => error.mend("check the path, which is relative to the pipeline file"),
    }
}
