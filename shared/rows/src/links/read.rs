//! Reads the rows of a node upstream, and the variables that are set for each row.

use arrow::array::ArrayRef;
use rowcrew_contract::{Code, Error, Result};

use super::cells::{Cell, array};
use super::reach::{Ask, LinkReader, Pick, Reach, Upstream, Whole};
use super::{Content, NO_ROW, find, variable_slot};
use crate::{Column, FrameKind, Parameters, Positions, RowFailure, Schema, Type, Use, union};

/// `$('Node')`, for expressions and for any node that wants whole rows of a node upstream.
///
/// A node calls [`Self::bind`] in its own `bind`, for all that it may read, whatever its input and `Knowledge`. From
/// that the planner knows what to carry and to wait for. It then reads with `RunContext::parameters`. To tell where its
/// own rows came from, it uses [`super::derived`].
#[derive(Debug, Clone)]
pub struct NodeRows {
    node: String,
    /// The columns that reading gives. It is `Pending` until that node has learned.
    pub schema: Schema,
}

/// Columns with one value for each row. A failed row is null.
pub type Linked = (Vec<ArrayRef>, Vec<RowFailure>);

/// A variable that one or several nodes upstream set for each row.
#[derive(Debug, Clone)]
pub struct RowVariable {
    pub column: Column,
    /// The latest first. A row has the value of the first that it has passed.
    slots: Vec<u32>,
    /// For a row that has passed none: a frame's owner, and a place among its values.
    otherwise: Option<(usize, usize)>,
}

impl NodeRows {
    /// With all columns. [`Pick::Item`] is for [`Self::linked`], and [`Pick::Any`] for [`Self::count`] and
    /// [`Self::at`]; bind once with each for both. An error says that the node is unknown or not upstream.
    pub fn bind(node: &str, pick: Pick, parameters: &Parameters) -> Result<Self> {
        Self::ask(node, pick, [None], parameters)
    }

    /// As `bind`, where only some of these `columns` are going to be read. Narrow `schema` to those.
    pub fn ask(
        node: &str,
        pick: Pick,
        columns: impl IntoIterator<Item = Option<String>>,
        parameters: &Parameters,
    ) -> Result<Self> {
        if let Some(asks) = reader(parameters).and_then(|reader| reader.asks.as_ref()) {
            asks.lock().extend(columns.into_iter().map(|column| Ask::Row { node: node.into(), pick, column }));
            return Ok(Self { node: node.into(), schema: Schema::pending() });
        }
        let (upstream, schema) = upstream(node, parameters)?;
        parameters.uses.note(|| Use::Local(upstream.id, usize::MAX));
        Ok(Self { node: node.into(), schema: schema.clone() })
    }

    /// The row that each of `input` came from. The failures are `link_ambiguous` and `link_missing`.
    pub fn linked(&self, input: &Positions, parameters: &Parameters) -> Result<Linked> {
        let (upstream, reader) = (upstream(&self.node, parameters)?.0, reader(parameters));
        let only_row = match &upstream.whole {
            Some(whole) if whole.count() == 1 => whole.cells([0].into(), Some(&self.schema))?.remove(&0),
            _ => None,
        };
        let subject = || format!("`$('{}').item`", self.node);
        let rows = links(input, reader).map(|link| match (&only_row, find(link, upstream.slot)) {
            (_, None) if find(link, NO_ROW).is_some() => Ok(&[][..]),
            (Some(only_row), _) => Ok(&only_row[..]),
            (None, entry) => followed(entry, reader, &subject).map_err(|fault| self.explained(fault)),
        });
        self.columns(rows)
    }

    /// How many rows the node gave.
    pub fn count(&self, parameters: &Parameters) -> Result<u64> {
        Ok(self.whole(parameters)?.count())
    }

    /// Those of the node's rows, from 0. One that it did not give is null. It may block.
    pub fn at(&self, rows: &[Option<u64>], parameters: &Parameters) -> Result<Linked> {
        let found = self.whole(parameters)?.cells(rows.iter().flatten().copied().collect(), Some(&self.schema))?;
        self.columns(rows.iter().map(|row| Ok(row.and_then(|row| found.get(&row)).map_or(&[][..], |cells| cells))))
    }

    fn whole<'a>(&self, parameters: &'a Parameters) -> Result<&'a Whole> {
        let unplanned = || Error::internal(format!("the rows of `{}` are read before they are there", self.node));
        upstream(&self.node, parameters)?.0.whole.as_ref().ok_or_else(unplanned)
    }

    fn columns<'a>(&self, rows: impl Iterator<Item = Result<&'a [u8]>>) -> Result<Linked> {
        let mut failures = Vec::new();
        let mut fail = |row, error| failures.push(RowFailure { row, error });
        let rows = rows.enumerate().map(|(row, cells)| cells.map_err(|error| fail(row, error)).unwrap_or_default());
        let rows: Vec<&[u8]> = rows.collect();
        let columns = self.schema.columns.iter().map(|column| {
            let cells = rows.iter().enumerate().map(|(row, cells)| {
                Cell::find(cells, &column.name).fitted(column).map_err(|error| fail(row, error)).unwrap_or_default()
            });
            array(column.ty, &cells.collect::<Vec<_>>())
        });
        let columns = columns.collect::<Result<_>>()?;
        RowFailure::keep_first_of_each_row(&mut failures);
        Ok((columns, failures))
    }

    fn explained(&self, fault: Fault) -> Error {
        let node = &self.node;
        let whole = format!("read `$('{node}').first()`, `.last()` or `.all()[i]`");
        match fault {
            Fault::Ambiguous(at) => ambiguous(&format!("{at} made this row of several rows of `{node}`"))
                .mend(format!("{whole}, or carry the column through {at} as a key or an aggregate")),
            Fault::Missing(at) => missing(&format!("at {at}, nothing ties this row to a row of `{node}`"))
                .mend(format!("{whole}, or carry the column through {at}; in Code, return each row's `pairedItem`")),
        }
    }
}

impl RowVariable {
    /// `None` unless the variable of that name is one that is set for each row.
    pub fn bind(name: &str, parameters: &Parameters) -> Option<Self> {
        let asks = reader(parameters).and_then(|reader| reader.asks.as_ref());
        let (mut slots, mut otherwise, mut columns) = (Vec::new(), None, Vec::new());
        for frame in parameters.locals.frames() {
            let by_row = match &frame.kind {
                FrameKind::Links(reach) if let Reach::Variables { node, hides } = &**reach => Some((node, *hides)),
                FrameKind::Variables => None,
                _ => continue,
            };
            let Ok(Some(at)) = frame.schema.find(name) else { continue };
            let column = &frame.schema.columns[at];
            columns.push(Schema::new([column.clone()]));
            let Some((node, hides)) = by_row else {
                parameters.uses.note(|| Use::Local(frame.owner, at));
                otherwise = Some((frame.owner, at));
                break;
            };
            parameters.uses.note(|| Use::Local(frame.owner, usize::MAX));
            if let Some(asks) = asks {
                asks.lock().insert(Ask::Variable { node: node.clone(), name: column.name.clone() });
            }
            slots.push(variable_slot(node, &column.name));
            if hides {
                break;
            }
        }
        let column = match asks {
            _ if slots.is_empty() => return None,
            Some(_) => Column::new(name, Type::Pending),
            None => union::unite(&columns).ok()?.0.columns.first()?.clone(),
        };
        Some(Self { column, slots, otherwise })
    }

    pub fn read(&self, input: &Positions, parameters: &Parameters) -> Result<Linked> {
        let otherwise = self.otherwise.and_then(|(owner, at)| {
            let frame = parameters.locals.frames().find(|frame| frame.owner == owner)?;
            Some(Cell::of(frame.schema.columns.get(at)?, frame.values.get(at)?))
        });
        let (reader, name, mut failures) = (reader(parameters), &self.column.name, Vec::new());
        let subject = || format!("the variable `{name}`");
        let cells = links(input, reader).enumerate().map(|(row, link)| {
            let cell = match self.slots.iter().find_map(|slot| find(link, *slot)) {
                None => Ok(otherwise.clone().unwrap_or_default()),
                entry => followed(entry, reader, &subject)
                    .map(|cells| Cell::find(cells, name))
                    .map_err(|at| self.explained(at)),
            };
            let cell = cell.and_then(|cell| cell.fitted(&self.column));
            cell.map_err(|error| failures.push(RowFailure { row, error })).unwrap_or_default()
        });
        Ok((vec![array(self.column.ty, &cells.collect::<Vec<_>>())?], failures))
    }

    fn explained(&self, fault: Fault) -> Error {
        let name = &self.column.name;
        match fault {
            Fault::Ambiguous(at) => {
                ambiguous(&format!("{at} made this row of rows that differ in the variable `{name}`"))
                    .mend(format!("put it in a column, and carry that through {at} as a key or an aggregate"))
            }
            Fault::Missing(at) => {
                missing(&format!("at {at}, nothing ties this row to one that has the variable `{name}`"))
                    .mend(format!("return each row's `pairedItem` from {at}, or set the variable with `mode: 1x`"))
            }
        }
    }
}

/// Otherwise a node has no input, and what it reads by link is one value.
pub fn differs_by_row(parameters: &Parameters) -> bool {
    reader(parameters).is_none_or(|reader| reader.only_link.is_none())
}

/// Each with the node at fault, as a message names it.
enum Fault {
    Ambiguous(String),
    Missing(String),
}

/// The cells of an entry.
#[inline(always)]
fn followed<'a>(
    entry: Option<&'a [u8]>,
    reader: Option<&LinkReader>,
    subject: &dyn Fn() -> String,
) -> Result<&'a [u8], Fault> {
    match entry.map(Content::of) {
        Some(Content::Row(cells)) => Ok(cells),
        other => followed_further(other, reader, subject),
    }
}

#[cold]
fn followed_further<'a>(
    content: Option<Content<'a>>,
    reader: Option<&LinkReader>,
    subject: &dyn Fn() -> String,
) -> Result<&'a [u8], Fault> {
    let named = |node: &[u8]| format!("`{}`", String::from_utf8_lossy(node));
    match content {
        Some(Content::Row(cells)) => Ok(cells),
        Some(Content::Ambiguous([])) => Err(Fault::Ambiguous("this node".into())),
        Some(Content::Ambiguous(node)) => Err(Fault::Ambiguous(named(node))),
        Some(Content::Missing(node)) => Err(Fault::Missing(named(node))),
        None => Err(Fault::Missing("this node's input".into())),
        Some(Content::ByPosition(node, entry)) => {
            let cause = format!("{} relies on the rows of {} being in the order of its input", subject(), named(node));
            let warning = Error::new(Code::LinkedByPosition, cause).mend("return each row's `pairedItem` there");
            if let Some(mut warnings) =
                reader.map(|reader| reader.warnings.lock()).filter(|all| !all.contains(&warning))
            {
                warnings.push(warning);
            }
            followed(Some(entry), reader, subject)
        }
    }
}

fn ambiguous(how: &str) -> Error {
    Error::new(Code::LinkAmbiguous, format!("Multiple matching items for expression: {how}"))
}

fn missing(how: &str) -> Error {
    Error::new(Code::LinkMissing, format!("Info for expression missing from previous node: {how}"))
}

fn links<'a>(input: &'a Positions, reader: Option<&'a LinkReader>) -> impl Iterator<Item = &'a [u8]> {
    let only_link = reader.and_then(|reader| reader.only_link.as_deref());
    (0..input.len()).map(move |row| only_link.unwrap_or_else(|| input.link(row)))
}

fn reader(parameters: &Parameters) -> Option<&LinkReader> {
    Reach::all(&parameters.locals).find_map(|(reach, _)| if let Reach::Reader(it) = reach { Some(it) } else { None })
}

fn upstream<'a>(name: &str, parameters: &'a Parameters) -> Result<(&'a Upstream, &'a Schema)> {
    let found = Reach::all(&parameters.locals).find_map(|(reach, schema)| match reach {
        Reach::Node(upstream) if upstream.name == name => Some(Ok((upstream, schema))),
        Reach::Refused(refused, error) if refused == name => Some(Err(error.clone())),
        _ => None,
    });
    found.unwrap_or_else(|| {
        Err(Error::new(Code::UnknownNode, format!("the rows of `{name}` cannot be read here"))
            .mend("use a param, or read them in a node that comes after it"))
    })
}
