//! A JSON document, walked without ever holding more than one record of it.

pub mod scan;

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::json::{JsonPath, Step as PathStep};
use scan::Scan;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::split::Step;

pub const MEND: &str = "mend the JSON there, or set `format` if the file is something else";

/// How far a document's records have been walked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// The brackets that close what `records_path` has entered, outermost first.
    closers: Vec<u8>,
    expected: Expected,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Expected {
    FirstElement,
    Element,
    Comma,
    /// Objects with no array around them.
    Objects,
    OneRecord,
    Nothing,
}

impl Document {
    /// Reads up to the first record.
    pub fn read(input: &mut Input, records_path: &JsonPath, limits: &Limits) -> Result<Self> {
        let mut walk = Walk { input, limits };
        if walk.token()?.is_none() {
            return Ok(Self { closers: Vec::new(), expected: Expected::Nothing });
        }
        let steps = records_path.steps().iter();
        let closers = steps.map(|step| walk.enter(step, records_path)).collect::<Result<Vec<u8>>>()?;
        let expected = match walk.token()? {
            Some(b'[') => {
                walk.input.pass(1);
                Expected::FirstElement
            }
            Some(b'{') if closers.is_empty() => Expected::Objects,
            Some(b'{') => Expected::OneRecord,
            Some(b'n') => walk.skip(closers.len()).map(|()| Expected::Nothing)?,
            _ if closers.is_empty() => return Err(walk.unexpected("an array of objects, or an object")),
            _ => return Err(walk.unexpected("an array or an object").mend("check `records_path`")),
        };
        input.release()?;
        Ok(Self { closers, expected })
    }

    /// Passes one record, or some of what lies between two.
    pub fn step(&mut self, input: &mut Input, limits: &Limits) -> Result<Step> {
        input.peek(1)?;
        let spaces = input.ahead().iter().take_while(|byte| scan::is_space(**byte)).count();
        if spaces > 0 {
            input.pass(spaces);
            return Ok(Step::Gap);
        }
        let mut walk = Walk { input, limits };
        let (step, expected) = match (self.expected, walk.input.ahead().first()) {
            (Expected::Nothing, _) | (Expected::Objects, None) => return Ok(Step::End),
            (Expected::FirstElement | Expected::Comma, Some(b']')) => (Step::Gap, Expected::Nothing),
            (Expected::Comma, Some(b',')) => (Step::Gap, Expected::Element),
            (Expected::Comma, _) => return Err(walk.unexpected("`,` or `]`")),
            (Expected::Objects, Some(b'{')) => (Step::Row, Expected::Objects),
            (Expected::Objects, _) => return Err(walk.unexpected("the end of the file")),
            (_, None | Some(b',' | b']' | b'}' | b':')) => return Err(walk.unexpected("a record")),
            (Expected::OneRecord, _) => (Step::Row, Expected::Nothing),
            (Expected::FirstElement | Expected::Element, _) => (Step::Row, Expected::Comma),
        };
        let length = match (step, expected) {
            (Step::Row, Expected::Objects) => walk.value().map_err(suggest_records_path)?,
            (Step::Row, _) => walk.value()?,
            _ => 1,
        };
        input.pass(length);
        self.expected = expected;
        Ok(step)
    }

    /// Checks what follows the records, so that a file cut short there is not taken as whole.
    pub fn finish(&self, input: &mut Input, limits: &Limits) -> Result<()> {
        let mut walk = Walk { input, limits };
        for (depth, closer) in self.closers.iter().enumerate().rev() {
            while walk.next_member(*closer, false)?.is_some() {
                walk.skip(depth + 1)?;
            }
        }
        walk.token()?.map_or(Ok(()), |_| Err(walk.unexpected("the end of the file")))
    }
}

fn suggest_records_path(mut error: Error) -> Error {
    if error.code == Code::LimitExceeded {
        error.mend = error.mend.take().map(|mend| format!("set `records_path` if the records are within it; {mend}"));
    }
    error
}

/// The parser's complaint, without its position within the record.
pub fn complaint(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(text.as_str(), |(complaint, _)| complaint).to_owned()
}

struct Walk<'a> {
    input: &'a mut Input,
    limits: &'a Limits,
}

impl Walk<'_> {
    /// Lets go of all before the next byte that is no space, and shows that byte.
    fn token(&mut self) -> Result<Option<u8>> {
        loop {
            self.input.release()?;
            match self.input.peek(1)?.first().copied() {
                Some(byte) if scan::is_space(byte) => {
                    self.input.pass(self.input.ahead().iter().take_while(|byte| scan::is_space(**byte)).count());
                }
                token => return Ok(token),
            }
        }
    }

    fn expect(&mut self, byte: u8, wanted: &str) -> Result<()> {
        if self.token()? != Some(byte) {
            return Err(self.unexpected(wanted));
        }
        self.input.pass(1);
        Ok(())
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let ahead = self.input.ahead();
        let cause = match String::from_utf8_lossy(&ahead[..ahead.len().min(20)]).lines().next() {
            Some(found) => format!("the JSON has {} where it should have {wanted}", excerpt(found)),
            None => format!("the JSON is cut short where it should have {wanted}"),
        };
        self.input.error(Code::MalformedFile, 0, cause).mend(MEND)
    }

    /// The length of the value ahead.
    fn value(&mut self) -> Result<usize> {
        let (input, limits) = (&mut *self.input, self.limits);
        loop {
            let (at, cause) = match scan::value(input.ahead(), limits.nesting, input.ended()) {
                Scan::Value(length) if length <= limits.record_bytes => return Ok(length),
                Scan::More if input.ended() => (0, "the JSON value that starts here is never closed"),
                Scan::More if input.ahead().len() <= limits.record_bytes => {
                    input.fill()?;
                    continue;
                }
                Scan::OpenString(at) => (at, "a JSON string is not closed on its line"),
                Scan::TooDeep => return Err(limits.too_deep(format_args!("{}: the record", input.name_line(0)))),
                Scan::Value(_) | Scan::More => return Err(input.too_large(limits)),
            };
            return Err(input.error(Code::MalformedFile, at, cause).mend(MEND));
        }
    }

    /// Passes a value that has no members.
    fn scalar<T: DeserializeOwned>(&mut self) -> Result<T> {
        let length = self.value()?;
        let value = serde_json::from_slice(&self.input.ahead()[..length]);
        self.input.pass(length);
        self.input.release()?;
        value.map_err(|error| self.input.error(Code::MalformedFile, 0, complaint(&error)).mend(MEND))
    }

    /// Goes to the next member's value and gives its key, which is empty in an array. At the end it passes `closer`.
    fn next_member(&mut self, closer: u8, is_first: bool) -> Result<Option<String>> {
        if self.token()? == Some(closer) {
            self.input.pass(1);
            return Ok(None);
        }
        if !is_first {
            self.expect(b',', if closer == b']' { "`,` or `]`" } else { "`,` or `}`" })?;
        }
        if closer == b']' {
            return Ok(Some(String::new()));
        }
        if self.token()? != Some(b'"') {
            return Err(self.unexpected("a key"));
        }
        let key = self.scalar()?;
        self.expect(b':', "`:`").map(|()| Some(key))
    }

    /// Passes the bracket that opens an array or an object, and gives the one that will close it.
    fn open(&mut self) -> Result<Option<u8>> {
        let closer = match self.token()? {
            Some(b'[') => b']',
            Some(b'{') => b'}',
            Some(_) => return Ok(None),
            None => return Err(self.unexpected("a value")),
        };
        self.input.pass(1);
        Ok(Some(closer))
    }

    /// Passes a value of any size, which lies within `depth` others.
    fn skip(&mut self, depth: usize) -> Result<()> {
        let mut closers = Vec::new();
        loop {
            let opened = self.open()?;
            match opened {
                Some(_) if depth + closers.len() >= self.limits.nesting => {
                    return Err(self.limits.too_deep(format_args!("{}: the JSON", self.input.name_line(0))));
                }
                Some(closer) => closers.push(closer),
                None => self.scalar::<IgnoredAny>().map(drop)?,
            }
            let mut is_first = opened.is_some();
            loop {
                let Some(closer) = closers.last() else { return Ok(()) };
                if self.next_member(*closer, is_first)?.is_some() {
                    break;
                }
                closers.pop();
                is_first = false;
            }
        }
    }

    /// Goes to the member that `step` names, and gives the bracket that closes its container.
    fn enter(&mut self, step: &PathStep, path: &JsonPath) -> Result<u8> {
        const MOST_KEYS_KEPT: usize = 1000;
        let (name, index) = match step {
            PathStep::Field(name) => (name.clone(), name.parse().ok()),
            PathStep::Index(index) => (index.to_string(), Some(*index)),
        };
        let mut keys = Vec::new();
        if let Some(closer) = self.open()? {
            for place in 0.. {
                let Some(key) = self.next_member(closer, place == 0)? else { break };
                if if closer == b']' { index == Some(place) } else { key == name } {
                    return Ok(closer);
                }
                keys.extend(
                    (closer == b'}' && place < MOST_KEYS_KEPT).then(|| key.chars().take(80).collect::<String>()),
                );
                self.skip(1)?;
            }
        }
        let mut error = Error::unknown(Code::MalformedFile, "key", &name, keys.iter().map(String::as_str));
        error.cause = format!("{}: `records_path` is `{path}`, and there is no `{name}`", self.input.name_line(0));
        Err(if keys.is_empty() { error.mend("check `records_path`") } else { error })
    }
}
