//! What goes wrong in the engine, and how it is told to the user.

use std::ops::Range;

use rowcrew_contract::{Code, Error, Limits};
use rquickjs::{Coerced, Ctx, Object, Value};

use super::text::Text;

/// What the engine calls the user's code in a stack.
pub const FILE: &str = "<code>";
const LONGEST_MESSAGE: usize = 2000;

pub type Attempt<T> = Result<T, Trouble>;

pub enum Trouble {
    /// What was thrown is yet to be caught.
    Engine(rquickjs::Error),
    Refused(Error),
}

impl From<rquickjs::Error> for Trouble {
    fn from(error: rquickjs::Error) -> Self {
        match error {
            rquickjs::Error::Utf8(_) => refused(
                "the code returned text with half a surrogate pair",
                "cut text between characters, as `[...text].slice(0, 9).join('')` does",
            ),
            other => Self::Engine(other),
        }
    }
}

pub fn refused(cause: impl Into<String>, mend: impl Into<String>) -> Trouble {
    Trouble::Refused(Error::new(Code::CodeResult, cause).mend(mend))
}

impl Trouble {
    pub fn in_field(self, name: &str) -> Self {
        self.placed(format_args!("in the field `{name}`"))
    }

    pub fn at_index(self, index: usize) -> Self {
        self.placed(format_args!("at index {index} of the list"))
    }

    fn placed(mut self, place: std::fmt::Arguments) -> Self {
        if let Self::Refused(error) = &mut self
            && error.code == Code::CodeResult
        {
            error.cause = format!("{}, {place}", error.cause);
        }
        self
    }

    pub fn error(self, ctx: &Ctx, text: &Text, limits: &Limits) -> Error {
        match self {
            Self::Refused(error) => error,
            Self::Engine(rquickjs::Error::Exception) => thrown(&ctx.catch(), text, limits),
            Self::Engine(rquickjs::Error::Allocation | rquickjs::Error::Unknown) => out_of_memory(limits),
            Self::Engine(other) => Error::internal(other),
        }
    }
}

/// An error of Rowcrew's that passes through the code has its code in this property.
pub const CARRIED: &str = "rowcrewError";

pub fn thrown(value: &Value, text: &Text, limits: &Limits) -> Error {
    let Told { name, message, place } = Told::of(value, text);
    let span = place.or_else(|| text.only_bare_throw().filter(|_| !value.is_error()));
    let mut error = if (&*name, &*message) == ("InternalError", "interrupted") {
        limits.code_too_slow()
    } else if name == "InternalError" || (value.is_null() && !text.has(&["throw", "null"])) {
        // With no memory left to make an error of, the engine throws null.
        out_of_memory(limits)
    } else if let Some(carried) = property(value.as_object(), CARRIED).and_then(|json| serde_json::from_str(&json).ok())
    {
        carried
    } else if message == "Maximum call stack size exceeded" {
        Error::new(Code::CodeFailed, "the code's recursion is too deep for its stack").mend("end it, or use a loop")
    } else {
        let lead = if name.is_empty() { name } else { name + ": " };
        Error::new(Code::CodeFailed, format!("the code threw {lead}{message}"))
    };
    if let Some(span) = &span {
        error.cause = format!("{} (line {} of the code)", error.cause, text.line_of(span.start));
    }
    error.span = span;
    error.under("code")
}

pub fn syntax_error(value: &Value, text: &Text) -> Error {
    let Told { message, place, .. } = Told::of(value, text);
    let line = place.as_ref().map(|span| format!(" in its line {}", text.line_of(span.start))).unwrap_or_default();
    let mut error = Error::new(Code::CodeSyntax, format!("the code has a syntax error{line}: {message}"));
    error.span = place;
    error.mend("mend the JavaScript there, or look for a bracket or a quote that is open or closed too soon")
}

pub fn out_of_memory(limits: &Limits) -> Error {
    limits.code_too_large("the code needs")
}

struct Told {
    name: String,
    message: String,
    place: Option<Range<usize>>,
}

impl Told {
    fn of(value: &Value, text: &Text) -> Self {
        let object = value.as_object();
        let whole = || match object {
            Some(_) => value.ctx().json_stringify(value).ok()??.to_string_lossy().ok(),
            None => value.get::<Coerced<String>>().ok().map(|text| text.0),
        };
        let mut message = property(object, "message").or_else(whole).unwrap_or_else(|| "a value".into());
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        let place = property(object, "stack").and_then(|stack| {
            let mut numbers = stack.split_once(&format!("{FILE}:"))?.1.split([':', ')', '\n']).map(str::parse);
            Some(text.place(numbers.next()?.ok()?, numbers.next().and_then(Result::ok).unwrap_or(1)))
        });
        let told =
            Self { name: property(object, "name").filter(|_| value.is_error()).unwrap_or_default(), message, place };
        // Looking at it may have thrown again.
        value.ctx().catch();
        told
    }
}

fn property(object: Option<&Object>, name: &str) -> Option<String> {
    object?.get::<_, Value>(name).ok()?.as_string()?.to_string_lossy().ok()
}
