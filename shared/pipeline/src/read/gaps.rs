//! Where faulty values were left out of a section, so that the rest of it could be checked.

use rowcrew_contract::{Code, Error};

use crate::tree::{Tree, Value};

pub struct Gaps {
    pub(super) written: Tree,
    pub(super) paths: Vec<Vec<String>>,
}

impl Gaps {
    /// Whether any part of this setting was left out.
    pub fn touch(&self, key: &str) -> bool {
        self.paths.iter().any(|gap| gap[0] == key)
    }

    /// A problem that was found in the rest, at its place in the file. None if a gap may have caused it, as it may any
    /// that is about settings taken together.
    pub fn sift(&self, mut problem: Error) -> Option<Error> {
        problem.setting = self.as_written(&problem.setting);
        let key = problem.setting.first()?;
        let is_its_own = match problem.code {
            Code::InvalidExpression | Code::UnknownFunction | Code::CodeSyntax => true,
            Code::UnknownConnection | Code::UnknownParam => true,
            Code::UnknownColumn | Code::UnknownVariable => !self.may_define(&problem.cause),
            Code::TypeMismatch => !self.touch(key),
            // As `body_format` says how `body` is read.
            Code::InvalidTemplate => !self.paths.iter().any(|gap| gap[0].starts_with(&format!("{key}_"))),
            _ => false,
        };
        let overlaps = |gap: &Vec<String>| gap.starts_with(&problem.setting) || problem.setting.starts_with(gap);
        let is_named = |gap: &Vec<String>| problem.cause.contains(&format!("`{}`", gap[0]));
        (is_its_own && !self.paths.iter().any(|gap| overlaps(gap) || is_named(gap))).then_some(problem)
    }

    /// An item that is left out of a list moves up those behind it.
    fn as_written(&self, path: &[String]) -> Vec<String> {
        let mut written: Vec<String> = Vec::new();
        for step in path {
            let is_kept =
                |index: &String| !self.paths.iter().any(|gap| gap.split_last() == Some((index, &written[..])));
            let index = match self.at(&written).map(|tree| &tree.value).zip(step.parse().ok()) {
                Some((Value::List(items), nth)) => (0..items.len()).map(|at| at.to_string()).filter(is_kept).nth(nth),
                _ => None,
            };
            written.push(index.unwrap_or_else(|| step.clone()));
        }
        written
    }

    /// Whether what was left out has the name that `cause` misses.
    fn may_define(&self, cause: &str) -> bool {
        let Some(name) = cause.split('`').nth(1) else { return true };
        let defines = |gap: &Vec<String>| {
            gap[1..].iter().any(|step| step == name) || self.at(gap).is_some_and(|tree| mentions(tree, name))
        };
        self.paths.iter().any(defines)
    }

    fn at(&self, path: &[String]) -> Option<&Tree> {
        path.iter().try_fold(&self.written, |tree, step| match &tree.value {
            Value::List(items) => items.get(step.parse::<usize>().ok()?),
            _ => tree.get(step),
        })
    }
}

fn mentions(tree: &Tree, name: &str) -> bool {
    match &tree.value {
        Value::List(items) => items.iter().any(|item| mentions(item, name)),
        Value::Map(entries) => entries.iter().any(|(key, entry)| &**key == name || mentions(&entry.tree, name)),
        _ => tree.text().is_some_and(|text| {
            text == name
                || text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == name)
        }),
    }
}
