//! `mode: each_item`. Rows share an engine for speed, but no row may see a trace of another.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{AsArray, StringArray};
use rowcrew_contract::code::Fault;
use rowcrew_contract::{Code, Error};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Origin, Returned, RowFailure, Type};

use super::engine::{Engine, with_engine};
use super::host::Log;
use super::script::Work;
use super::waiting;
use crate::{Emitted, Output, Parents, Scripted};

const PART_BYTES: usize = 8 << 20;
/// For so few, an engine each is quicker than making sure that they could share one.
const FEW_ROWS: usize = 4;

/// The results for consecutive rows.
struct Part {
    first: usize,
    next: usize,
    /// It ends with a failed row, which may well stop the run.
    ends_at_failure: bool,
    texts: String,
    /// For each returned row: its parent, and its end in `texts`.
    rows: Vec<(u32, usize)>,
    failures: Vec<RowFailure>,
    halt: Option<Error>,
    log: Log,
}

pub fn run(work: &Rc<Work>, send: &dyn Fn(Scripted) -> bool) {
    let (mut next, mut may_share, mut has_failed) = (0, work.input.len() > FEW_ROWS, false);
    while next < work.input.len() {
        let mut part = Part::new(next, !has_failed);
        if !may_share {
            part.fill_apart(work);
        } else if !part.fill_together(work) {
            may_share = false;
            continue;
        }
        (next, has_failed) = (part.next, has_failed || !part.failures.is_empty());
        let is_last = part.halt.is_some();
        if !send(part.finish()) || is_last {
            return;
        }
    }
}

impl Part {
    fn new(first: usize, ends_at_failure: bool) -> Self {
        let (texts, rows, failures, halt, log) = Default::default();
        Self { first, next: first, ends_at_failure, texts, rows, failures, halt, log }
    }

    /// False if the code has changed what is built in, which later rows may then have seen.
    fn fill_together(&mut self, work: &Rc<Work>) -> bool {
        let filled = with_engine(work, &self.log.clone(), |engine| {
            let Some(before) = engine.fingerprint() else { return false };
            while self.has_room(work) {
                self.add(work, engine);
            }
            let is_same = |after: Vec<_>| {
                after.len() == before.len() && before.iter().zip(&after).all(|(one, other)| one.same_value(other))
            };
            work.signals.must_stop.load(Relaxed) || engine.fingerprint().is_some_and(is_same)
        });
        filled.unwrap_or(false)
    }

    fn fill_apart(&mut self, work: &Rc<Work>) {
        while self.has_room(work) {
            if let Err(error) = with_engine(work, &self.log.clone(), |engine| self.add(work, engine)) {
                self.halt = Some(error);
            }
        }
    }

    fn has_room(&self, work: &Work) -> bool {
        let has_ended = self.halt.is_some() || (self.ends_at_failure && !self.failures.is_empty());
        !has_ended && self.next < work.input.len() && self.texts.len() + size_of_val(&self.rows[..]) < PART_BYTES
    }

    fn add(&mut self, work: &Work, engine: &mut Engine) {
        let (row, before) = (self.next - self.first, (self.texts.len(), self.rows.len()));
        work.signals.row.store(self.next, Relaxed);
        let ran = match work.signals.must_stop.load(Relaxed) {
            true => Err(work.script.limits.code_too_slow()),
            false => engine.run_for(self.next, |text| {
                self.texts.push_str(text);
                self.rows.push((row as u32, self.texts.len()));
            }),
        };
        if let Err(error) = ran {
            self.texts.truncate(before.0);
            self.rows.truncate(before.1);
            // Another try might not meet these, and would then give other rows.
            if matches!(error.code, Code::CodeTimeout | Code::CodeMemory) || error.code.fault() == Fault::System {
                self.halt = Some(error);
                return;
            }
            write_failed_row(work, self.next, &mut self.texts);
            self.rows.push((row as u32, self.texts.len()));
            self.failures.push(RowFailure { row, error });
        }
        self.next += 1;
    }

    fn finish(self) -> Scripted {
        let mut start = 0;
        let texts = self.rows.iter().map(|(_, end)| &self.texts[std::mem::replace(&mut start, *end)..*end]);
        let columns = vec![Arc::new(StringArray::from_iter_values(texts)) as _];
        let parents = Parents::Expansion(self.rows.iter().map(|(parent, _)| *parent).collect());
        let (ports, log) = (vec![Emitted { columns, parents }], self.log.take());
        Scripted {
            rows: self.first..self.next,
            output: Output { ports, failures: self.failures, log, ..Output::default() },
            lineages: None,
            halt: self.halt.map(|error| (Some(self.next), error)),
        }
    }
}

/// The input row, with null where the code would have set a value.
fn write_failed_row(work: &Work, row: usize, out: &mut String) {
    waiting::begin_row(out);
    for (column, values) in work.input.schema.columns.iter().zip(&work.input.columns) {
        let text = TextWriter::new(column.ty, values).get(row).filter(|_| !work.script.assigned.contains(&column.name));
        let (ty, text) = match (column.ty, &text) {
            (_, None) => (Type::Null, ""),
            (Type::Json, _) => (Type::Json, values.as_string::<i32>().value(row)),
            (ty, Some(text)) => (ty, &**text),
        };
        waiting::push_field(out, &column.name, Returned { ty, text, origin: Origin::Kept });
    }
}
