//! The one error type. It keeps its code across crates and the wire. Warnings use it too.

use std::fmt::{self, Display};
use std::ops::{Deref, DerefMut, Range};

use serde::{Deserialize, Serialize};

use crate::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    pub code: Code,
    /// What went wrong, starting in lower case, with no full stop. The runtime adds the node and the row.
    pub cause: String,
    /// What the user can do about it, in the imperative.
    pub mend: Option<String>,
    /// Takes the place of `mend` once a row's failure has stopped a run. Only then does it help to resume, or to set
    /// `on_error`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mend_of_run: Option<String>,
    pub node: Option<String>,
    pub row: Option<RowNumber>,
    /// The keys and list indexes that lead to the setting at fault, outermost first.
    pub setting: Vec<String>,
    /// The bytes at fault within that setting's text.
    pub span: Option<Range<usize>>,
}

/// Names a row to a user. Numbers start at 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowNumber {
    /// Its place in the node's input, where all rows before it have been counted.
    pub input: Option<u64>,
    /// The source that it came from, and its place there.
    pub source: String,
    pub in_source: u64,
}

impl Error {
    pub fn new(code: Code, cause: impl Into<String>) -> Self {
        let (cause, (mend, mend_of_run, node, row, setting, span)) = (cause.into(), Default::default());
        Self(Box::new(Details { code, cause, mend, mend_of_run, node, row, setting, span }))
    }

    /// For what cannot happen unless Rowcrew itself is wrong.
    pub fn internal(cause: impl Display) -> Self {
        Self::new(Code::Internal, cause.to_string()).mend("report this as a bug in Rowcrew")
    }

    /// `action` completes "cannot …", as in `read customers.csv`.
    pub fn io(action: impl Display, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::{NotFound, PermissionDenied, QuotaExceeded, StorageFull};
        let cause = format!("cannot {action}: {error}");
        match error.kind() {
            NotFound => Self::new(Code::FileNotFound, cause).mend("check the path"),
            StorageFull | QuotaExceeded => Self::new(Code::DiskFull, cause).mend("free some space, then resume"),
            PermissionDenied => Self::new(Code::Io, cause).mend("check its permissions"),
            _ => Self::new(Code::Io, cause),
        }
    }

    /// "`name` is unknown", with the nearest of `known` as the mend, or else a list of them.
    pub fn unknown<'a>(code: Code, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const MOST_LISTED: usize = 20;
        let known: Vec<&str> = known.into_iter().collect();
        let error = Self::new(code, format!("unknown {what} `{name}`"));
        if let Some(near) = nearest(name, &known) {
            return error.mend(format!("did you mean `{near}`?"));
        }
        let listed: Vec<String> = known.iter().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
        match known.len() {
            0 => error.mend(format!("there is no {what} here: add it, or remove this")),
            1..=MOST_LISTED => error.mend(format!("use one of {}", listed.join(", "))),
            more => error.mend(format!("use one of {} or {} others", listed.join(", "), more - MOST_LISTED)),
        }
    }

    pub fn mend(mut self, mend: impl Into<String>) -> Self {
        (self.mend, self.mend_of_run) = (Some(mend.into()), None);
        self
    }

    /// Words that continue the mend so far, or else stand for one, if the failure stops a run.
    pub fn if_it_stops(mut self, advice: &str) -> Self {
        let before = self.mend_of_run.as_ref().or(self.mend.as_ref());
        self.mend_of_run = Some(before.map_or_else(|| advice.to_owned(), |mend| format!("{mend}, {advice}")));
        self
    }

    /// As the error of the run that it has stopped.
    pub fn of_run(mut self) -> Self {
        self.mend = self.mend_of_run.take().or(self.mend.take());
        self
    }

    /// Names the node, unless one is named already.
    pub fn in_node(mut self, node: &str) -> Self {
        self.node.get_or_insert_with(|| node.to_owned());
        self
    }

    /// Puts a key before the setting's path. Call it from the inside out: `.under("total").under("columns")`.
    pub fn under(mut self, key: impl Display) -> Self {
        self.setting.insert(0, key.to_string());
        self
    }

    pub fn spanning(mut self, span: Range<usize>) -> Self {
        self.span = Some(span);
        self
    }

    /// The cause and its mend, without the place.
    pub fn explanation(&self) -> String {
        match &self.mend {
            Some(mend) => format!("{}; {mend}", self.cause),
            None => self.cause.clone(),
        }
    }

    /// The node and the row, as far as they are known.
    pub fn place(&self) -> Option<String> {
        let node = crate::graph::known_as(self.node.as_ref()?);
        Some(match &self.row {
            Some(row) => format!("node `{node}`, {row}"),
            None => format!("node `{node}`"),
        })
    }
}

/// The name that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 200;
    let name = name.to_lowercase();
    let allowed = (name.chars().count() / 3).max(1);
    let comparable = known.iter().filter(|known| known.len().max(name.len()) <= LONGEST_COMPARED);
    let distances = comparable.map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), *known));
    distances.filter(|(distance, _)| *distance <= allowed).min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

/// A value as a message quotes it: on one line, and cut if long.
pub fn excerpt(value: &str) -> String {
    const LONGEST: usize = 80;
    let shown: String = value.chars().take(LONGEST).collect();
    let cut = if shown.len() < value.len() { "…" } else { "" };
    format!("{shown:?}{cut}")
}

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Some(place) => write!(formatter, "{place}: {}", self.explanation()),
            None => formatter.write_str(&self.explanation()),
        }
    }
}

impl std::error::Error for Error {}

impl Display for RowNumber {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input, source, in_source } = self;
        match input {
            Some(input) if input == in_source => write!(formatter, "row {input}"),
            Some(input) => write!(formatter, "row {input} (row {in_source} of `{source}`)"),
            None => write!(formatter, "row {in_source} of `{source}`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_name_gets_the_nearest_or_a_list() {
        let mend = |name| Error::unknown(Code::UnknownKey, "key", name, ["prefix", "path"]).mend.clone().unwrap();
        assert_eq!(mend("prefx"), "did you mean `prefix`?");
        assert_eq!(mend("colour"), "use one of `prefix`, `path`");
    }

    #[test]
    fn a_message_names_the_node_the_row_the_cause_and_the_mend() {
        let mut error = Error::new(Code::Overflow, "too large").mend("cast it").in_node("calc");
        error.row = Some(RowNumber { input: Some(2), source: "orders".into(), in_source: 9 });
        assert_eq!(error.to_string(), "node `calc`, row 2 (row 9 of `orders`): too large; cast it");
    }
}
