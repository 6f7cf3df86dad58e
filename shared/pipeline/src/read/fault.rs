//! Serde's errors in users' words.

use std::fmt::{self, Display};

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error};
use serde::de::{self, Expected, Unexpected};

#[derive(Debug)]
pub(super) struct Fault {
    pub error: Error,
    pub kind: FaultKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FaultKind {
    /// The cause still lacks its subject, the setting's name.
    Mismatch,
    /// A mismatch that is only a setting left empty, which counts as absent.
    Blank,
    Other,
}

impl Fault {
    pub fn mismatch(expected: &str, found: &str) -> Self {
        let error = Error::new(Code::InvalidSetting, format!("must be {expected}, but it is {found}"));
        Self { error: error.mend(format!("write {expected}")), kind: FaultKind::Mismatch }
    }

    pub fn mend(self, mend: &str) -> Self {
        Self { error: self.error.mend(mend), ..self }
    }

    pub fn under(self, step: impl Display) -> Self {
        Self { error: self.error.under(step), ..self }
    }

    pub fn into_error(self) -> Error {
        let Self { mut error, kind } = self;
        if kind != FaultKind::Other {
            error.cause = match error.setting.as_slice() {
                [] => format!("this {}", error.cause),
                path => format!("`{}` {}", path.join("."), error.cause),
            };
        }
        error
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, kind: FaultKind::Other }
    }
}

impl de::Error for Fault {
    /// A message of the form "cause; mend", as an [`Error`] prints itself, is taken apart again.
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        let unquoted = |cause: &str| ['"', '`'].iter().all(|quote| cause.matches(*quote).count().is_multiple_of(2));
        let (cause, mend) = match message.rsplit_once("; ") {
            Some((cause, mend)) if unquoted(mend) => (cause, mend),
            _ => (message.as_str(), "correct this value"),
        };
        Error::new(Code::InvalidSetting, cause).mend(mend).into()
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(value) => format!("`{value}`"),
            Unexpected::Unsigned(number) => format!("the number {number}"),
            Unexpected::Signed(number) => format!("the number {number}"),
            Unexpected::Float(number) => format!("the number {number}"),
            Unexpected::Bytes(_) => "a number".into(),
            Unexpected::Str(text) => format!("the text {}", excerpt(text)),
            Unexpected::Unit | Unexpected::Option => "empty".into(),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a mapping".into(),
            other => other.to_string(),
        };
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "a string" => "text",
            "a sequence" => "a list",
            "a character" => "one character",
            words if words == "a map" || words.starts_with("struct ") => "a mapping",
            words if words.starts_with("a nonzero ") => "a whole number above 0",
            words => words,
        };
        Self::mismatch(expected, &found)
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Error::unknown(Code::InvalidSetting, "value", name, known.iter().copied()).into()
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Error::unknown(Code::UnknownKey, "key", name, known.iter().copied()).under(name).into()
    }

    fn missing_field(name: &'static str) -> Self {
        let error = Error::new(Code::MissingSetting, format!("the setting `{name}` is missing"));
        error.mend(format!("add `{name}` with a value")).under(name).into()
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self::custom(format!("the setting `{name}` is given under two names; remove one of them"))
    }
}

impl Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(formatter)
    }
}

impl std::error::Error for Fault {}
