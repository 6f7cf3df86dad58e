//! `$('Node')`, and the variables that are set for each row: what code reads by its rows' links.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::links::{self, Linked, NodeRows, Pick, Reach, RowVariable};
use rowcrew_rows::{Column, FrameKind, Parameters, Positions, RowFailure, Schema};
use rquickjs::object::Accessor;
use rquickjs::{Atom, Ctx, Object};

use super::host::{Host, throw};
use super::inward::{Table, define};
use super::script::Mode;
use super::text::Text;
use crate::BindContext;

/// A node's rows are fetched this many at a time.
const WINDOW_ROWS: u64 = 1024;

/// All that the code's text asks for.
#[derive(Default)]
pub struct Reads {
    linked: HashMap<String, NodeRows>,
    whole: HashMap<String, NodeRows>,
    variables: Vec<RowVariable>,
}

/// By node and first row.
pub type Windows<'js> = RefCell<HashMap<(String, u64), Rc<(Table<'js>, Vec<RowFailure>)>>>;

impl Reads {
    pub fn bind(text: &Text, context: &mut BindContext) -> Option<Self> {
        let (parameters, mut reads, mut named) = (context.parameters, Self::default(), BTreeMap::new());
        for (node, span, path) in text.nodes() {
            named.entry(node).or_insert_with(|| (span, Vec::new())).1.push(path);
        }
        for (node, (span, paths)) in named {
            context.check("code", reads.add(node, &paths, parameters).map_err(|error| error.spanning(span)));
        }
        let by_row = parameters.locals.frames().filter(|frame| match &frame.kind {
            FrameKind::Links(reach) => matches!(**reach, Reach::Variables { .. }),
            kind => matches!(kind, FrameKind::Ambiguous(_)),
        });
        let names = by_row.filter(|_| text.mentions("$vars")).flat_map(|frame| frame.schema.names());
        let names: Vec<&str> = names.filter(|name| text.mentions(name) || text.takes_whole("$vars")).collect();
        let ambiguity = names.iter().find_map(|name| parameters.locals.ambiguity(name));
        context.problems.extend(ambiguity.map(|error| error.clone().under("code")));
        reads.variables = names.into_iter().filter_map(|name| RowVariable::bind(name, parameters)).collect();
        context.problems.is_empty().then_some(reads)
    }

    /// Rows carry only the columns that are read by link, where the text tells them all.
    fn add(&mut self, node: &str, paths: &[Vec<&str>], parameters: &Parameters) -> Result<()> {
        let is_whole = |path: &&Vec<&str>| matches!(path[..], ["first" | "last" | "all", ..]);
        if paths.iter().any(|path| !matches!(path[..], ["item" | "itemMatching", ..])) {
            self.whole.insert(node.into(), NodeRows::bind(node, Pick::Any, parameters)?);
        }
        let column = |path: &Vec<&str>| match path[..] {
            ["item", "json", _, "("] => None,
            ["item", "json", column, ..] => Some(column.to_owned()),
            _ => None,
        };
        let columns: Vec<Option<String>> = paths.iter().filter(|path| !is_whole(path)).map(column).collect();
        if columns.is_empty() {
            return Ok(());
        }
        let mut rows = NodeRows::ask(node, Pick::Item, columns.clone(), parameters)?;
        let is_read = |own: &&Column| columns.iter().any(|read| read.as_ref().is_none_or(|read| *read == own.name));
        rows.schema = Schema::new(rows.schema.columns.iter().filter(is_read).cloned());
        self.linked.insert(node.into(), rows);
        Ok(())
    }
}

impl<'js> Host<'js> {
    /// The row of `node` that an input row came from: the one at `index`, or else the current one.
    pub fn linked(&self, node: &str, index: Option<f64>) -> rquickjs::Result<Object<'js>> {
        let (work, rows) = (&self.work, self.thrown(named(&self.work.script.reads.linked, node))?);
        let input = match index {
            None => self.current(),
            Some(row) if row.fract() == 0.0 && (0.0..work.input.len() as f64).contains(&row) => {
                work.input.positions.slice(row as usize, 1)
            }
            Some(row) => {
                let cause = format!("`itemMatching({row})` names none of the {} input rows", work.input.len());
                return Err(throw(&self.ctx, &Error::new(Code::CodeFailed, cause).mend("give an index from 0")));
            }
        };
        let linked = rows.linked(&input, &work.parameters).and_then(only_row).map_err(|error| match error.code {
            Code::LinkAmbiguous if index.is_none() && work.script.mode == Mode::AllItems => {
                error.mend(format!("say for which input row, as in `$('{node}').itemMatching(0)`"))
            }
            _ => error,
        });
        self.row_of(&self.table(&rows.schema, self.thrown(linked)?.0)?, 0)
    }

    pub fn upstream_count(&self, node: &str) -> rquickjs::Result<u64> {
        self.thrown(named(&self.work.script.reads.whole, node).and_then(|rows| rows.count(&self.work.parameters)))
    }

    pub fn upstream_row(&self, node: &str, row: u64) -> rquickjs::Result<Object<'js>> {
        let (first, at) = (row - row % WINDOW_ROWS, (row % WINDOW_ROWS) as usize);
        let key = (node.to_owned(), first);
        let known = self.windows.borrow().get(&key).cloned();
        let window = known.map_or_else(|| self.window(node, first), Ok)?;
        self.windows.borrow_mut().insert(key, window.clone());
        match window.1.iter().find(|failure| failure.row == at) {
            Some(failure) => Err(throw(&self.ctx, &failure.error)),
            None => self.row_of(&window.0, at),
        }
    }

    /// One whose link is broken throws only when it is read.
    pub fn add_row_variables(&self, variables: &Object<'js>) -> rquickjs::Result<()> {
        for variable in &self.work.script.reads.variables {
            let name = Atom::from_str(self.ctx.clone(), &variable.column.name)?;
            match variable.read(&self.current(), &self.work.parameters).and_then(only_row) {
                Ok((values, _)) => {
                    let row = self.row_of(&self.table(&Schema::new([variable.column.clone()]), values)?, 0)?;
                    define(variables, name.clone(), row.get(name)?)?;
                }
                Err(error) => {
                    let fail = move |ctx: Ctx<'js>| Err::<(), _>(throw(&ctx, &error));
                    variables.prop(name, Accessor::new_get(fail).enumerable().configurable())?;
                }
            }
        }
        Ok(())
    }

    /// For all items, one row that stands for them all.
    fn current(&self) -> Positions {
        let input = &self.work.input.positions;
        match self.work.script.mode {
            Mode::EachItem => input.slice(self.row.get(), 1),
            Mode::AllItems if input.is_empty() => links::of_no_row(),
            Mode::AllItems => Positions::of_source(0, 1).with_links([&links::of_all(input, 0..input.len())[..]]),
        }
    }

    fn window(&self, node: &str, first: u64) -> rquickjs::Result<Rc<(Table<'js>, Vec<RowFailure>)>> {
        let rows = self.thrown(named(&self.work.script.reads.whole, node))?;
        let wanted: Vec<_> = (first..self.upstream_count(node)?.min(first + WINDOW_ROWS)).map(Some).collect();
        let (columns, failures) = self.thrown(rows.at(&wanted, &self.work.parameters))?;
        Ok(Rc::new((self.table(&rows.schema, columns)?, failures)))
    }

    fn table(&self, schema: &Schema, columns: Vec<arrow::array::ArrayRef>) -> rquickjs::Result<Table<'js>> {
        Table::new(&self.ctx, schema.columns.iter().cloned().zip(columns))
    }

    fn thrown<T>(&self, result: Result<T>) -> rquickjs::Result<T> {
        result.map_err(|error| throw(&self.ctx, &error))
    }
}

fn named<'a>(nodes: &'a HashMap<String, NodeRows>, node: &str) -> Result<&'a NodeRows> {
    nodes.get(node).ok_or_else(|| {
        Error::new(Code::UnknownNode, format!("the code reads `{node}` by a name that it computes"))
            .mend(format!("write `$('{node}')`, so that the run knows to bring those rows"))
    })
}

fn only_row(linked: Linked) -> Result<Linked> {
    match linked.1.first() {
        Some(failure) => Err(failure.error.clone()),
        None => Ok(linked),
    }
}
