//! The texts of the files that sub-workflows name. Preflight reads them, and the run keeps them.

use std::collections::BTreeMap;
use std::io::Read;

use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Code, Error, Limits, Result};

pub(crate) struct Includes<'a> {
    /// By path from the folder of the run's own file.
    pub texts: BTreeMap<String, String>,
    /// Where to find those that are not among them.
    folder: Option<&'a dyn Folder>,
    /// A file counts each time that it is named, as its nodes do.
    bytes: usize,
}

impl<'a> Includes<'a> {
    pub fn from_folder(folder: &'a dyn Folder) -> Self {
        Self { texts: BTreeMap::new(), folder: Some(folder), bytes: 0 }
    }

    pub fn kept(texts: BTreeMap<String, String>) -> Self {
        Self { texts, folder: None, bytes: 0 }
    }

    pub fn text(&mut self, path: &str, limits: &Limits) -> Result<String> {
        if let Some(folder) = self.folder.filter(|_| !self.texts.contains_key(path)) {
            let mut bytes = Vec::new();
            let read = folder.open(path)?.take(limits.pipeline_bytes as u64 + 1).read_to_end(&mut bytes);
            read.map_err(|error| Error::io(format_args!("read `{path}`"), &error))?;
            let not_text =
                |_| Error::new(Code::InvalidEncoding, format!("`{path}` is not UTF-8")).mend("save it as UTF-8");
            let text = if bytes.len() > limits.pipeline_bytes {
                Err(limits.pipeline_too_large())
            } else {
                String::from_utf8(bytes).map_err(not_text)
            };
            self.texts.insert(path.to_owned(), text?);
        }
        let text = self.texts.get(path).ok_or_else(|| Error::internal(format!("the run has not kept `{path}`")))?;
        self.bytes += text.len();
        if self.bytes > limits.pipeline_bytes { Err(limits.pipeline_too_large()) } else { Ok(text.clone()) }
    }
}

/// Without `.` and the `..` that it can do without, so that one file has one path.
pub(crate) fn plain_path(path: &str) -> String {
    let mut steps: Vec<&str> = Vec::new();
    for (at, step) in path.split('/').enumerate() {
        match (step, steps.last()) {
            (".", _) => {}
            ("", _) if at > 0 => {}
            ("..", Some(last)) if !["..", ""].contains(last) => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_is_made_plain() {
        let paths = ["./a//b.yaml", "a/../b.yaml", "../a/./../../b.yaml", "/a/../b.yaml"];
        assert_eq!(paths.map(super::plain_path), ["a/b.yaml", "b.yaml", "../../b.yaml", "/b.yaml"]);
    }
}
