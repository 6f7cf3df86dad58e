//! All that code can ask of Rowcrew.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use rowcrew_contract::Error;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::run::Level;
use rowcrew_expr::{GIVEN_PARAM, read_params};
use rowcrew_rows::{Column, Frame, FrameKind};
use rquickjs::{Atom, Ctx, Exception, Function, Object, Result, Value};

use super::inward::{Inward, Table, define};
use super::script::{Mode, Work};
use super::trouble::CARRIED;
use super::upstream::Windows;

pub const MOST_LOG_LINES: usize = 1000;
const LONGEST_LOG_LINE: usize = 8 << 10;

pub type Log = Rc<RefCell<Vec<(Level, String)>>>;

pub struct Host<'js> {
    pub ctx: Ctx<'js>,
    pub work: Rc<Work>,
    pub inward: RefCell<Inward<'js>>,
    pub windows: Windows<'js>,
    input: Table<'js>,
    log: Log,
    /// The row that the code is running for, and how many random numbers it has drawn.
    pub row: Cell<usize>,
    draws: Cell<u64>,
}

impl<'js> Host<'js> {
    pub fn new(ctx: &Ctx<'js>, work: &Rc<Work>, log: &Log) -> Result<Rc<Self>> {
        let columns = work.input.schema.columns.iter().cloned().zip(work.input.columns.iter().cloned());
        Ok(Rc::new(Self {
            ctx: ctx.clone(),
            work: work.clone(),
            inward: RefCell::new(Inward::new(ctx)?),
            input: Table::new(ctx, columns)?,
            windows: Windows::default(),
            log: log.clone(),
            row: Cell::default(),
            draws: Cell::default(),
        }))
    }

    pub fn begin(&self, row: usize) {
        self.row.set(row);
        self.draws.set(0);
        self.inward.borrow_mut().originals.clear();
    }

    /// They do not keep it alive, as the engine could never collect such a cycle.
    pub fn functions(self: &Rc<Self>) -> Result<Object<'js>> {
        let functions = Object::new(self.ctx.clone())?;
        macro_rules! offer {
            ($name:literal, |$host:ident $(, $argument:ident: $ty:ty)*| $body:expr) => {
                let weak = Rc::downgrade(self);
                let function = move |$($argument: $ty),*| -> Result<_> {
                    let $host = Weak::upgrade(&weak).ok_or(rquickjs::Error::Unknown)?;
                    $body
                };
                functions.set($name, Function::new(self.ctx.clone(), function)?)?;
            };
        }
        offer!("random", |host| Ok(host.random()));
        offer!("mayLog", |host| Ok(host.log.borrow().len() < MOST_LOG_LINES));
        offer!("log", |host, method: String, line: rquickjs::String<'js>| host.log(&method, &line));
        offer!("values", |host, name: String| host.values(&name));
        offer!("index", |host| Ok(host.row.get()));
        offer!("count", |host| Ok(host.work.input.len()));
        offer!("row", |host, index: usize| host.input_row(index));
        offer!("linked", |host, node: String, index: Option<f64>| host.linked(&node, index));
        offer!("upstreamCount", |host, node: String| host.upstream_count(&node));
        offer!("upstreamRow", |host, node: String, row: u64| host.upstream_row(&node, row));
        Ok(functions)
    }

    pub fn input_row(&self, index: usize) -> Result<Object<'js>> {
        self.row_of(&self.input, index)
    }

    pub fn row_of(&self, table: &Table<'js>, index: usize) -> Result<Object<'js>> {
        let is_late =
            |_| Exception::throw_type(&self.ctx, "rows and variables cannot be read once the code has returned");
        self.inward.try_borrow_mut().map_err(is_late)?.row(table, index)
    }

    fn random(&self) -> f64 {
        let Work { parameters, input, script, .. } = &*self.work;
        let position = if script.mode == Mode::EachItem { input.positions.get(self.row.get()) } else { &[] };
        let draw = self.draws.replace(self.draws.get() + 1).to_be_bytes();
        let bits = Digest::of_all([&parameters.seed.bytes()[..], position, &draw]).0 as u64;
        (bits >> (u64::BITS - f64::MANTISSA_DIGITS)) as f64 / (1_u64 << f64::MANTISSA_DIGITS) as f64
    }

    fn log(&self, method: &str, line: &rquickjs::String) -> Result<()> {
        let level = match method {
            "debug" => Level::Debug,
            "warn" => Level::Warning,
            "error" => Level::Error,
            _ => Level::Info,
        };
        let line = line.to_string_lossy()?;
        let (shown, cut) = line.split_at(line.floor_char_boundary(LONGEST_LOG_LINE));
        self.log.borrow_mut().push((level, [shown, if cut.is_empty() { "" } else { "…" }].concat()));
        Ok(())
    }

    fn values(&self, name: &str) -> Result<Value<'js>> {
        let parameters = &self.work.parameters;
        let of_kind = |kind: FrameKind| parameters.locals.frames().filter(move |frame| frame.kind == kind).collect();
        let mut items = parameters.locals.frames().filter_map(|frame| match &frame.kind {
            FrameKind::Item { variable, index } if !variable.is_empty() => Some((frame, variable, *index)),
            _ => None,
        });
        Ok(match name {
            "$vars" => {
                let variables = self.frames(of_kind(FrameKind::Variables))?;
                self.add_row_variables(&variables)?;
                variables.into_value()
            }
            "$bindings" => self.frames(of_kind(FrameKind::Bindings))?.into_value(),
            "$item" => match items.next() {
                Some((frame, ..)) => self.frames(vec![frame])?.into_value(),
                None => Value::new_undefined(self.ctx.clone()),
            },
            "$loops" => {
                let loops = Object::new(self.ctx.clone())?;
                for (frame, variable, index) in items.collect::<Vec<_>>().into_iter().rev() {
                    let entry = Object::new(self.ctx.clone())?;
                    entry.set("item", self.frames(vec![frame])?)?;
                    entry.set("index", index)?;
                    define(&loops, Atom::from_str(self.ctx.clone(), variable)?, entry.into_value())?;
                }
                loops.into_value()
            }
            _ => self.row_of(&Table::new(&self.ctx, read_params(parameters))?, 0)?.into_value(),
        })
    }

    /// An inner frame, which comes first, hides an outer one. A binding that sets a setting has a name of `@`.
    fn frames(&self, frames: Vec<&Frame>) -> Result<Object<'js>> {
        let values = frames.into_iter().rev().flat_map(|frame| {
            let is_named = |(column, _): &(Column, _)| match frame.kind {
                FrameKind::Bindings => !column.name.starts_with('@'),
                FrameKind::Variables => !column.name.is_empty() && !column.name.starts_with(GIVEN_PARAM),
                _ => true,
            };
            frame.schema.columns.iter().cloned().zip(frame.values.iter().cloned()).filter(is_named)
        });
        self.row_of(&Table::new(&self.ctx, values)?, 0)
    }
}

/// The code may catch it. If it does not, the error is told as it is.
pub fn throw(ctx: &Ctx, error: &Error) -> rquickjs::Error {
    let exception = Exception::from_message(ctx.clone(), &error.explanation()).and_then(|exception| {
        exception.set("code", error.code.as_str())?;
        exception.prop(CARRIED, serde_json::to_string(error).ok()).map(|()| exception)
    });
    exception.map_or_else(|error| error, Exception::throw)
}
