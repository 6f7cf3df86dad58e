//! Lends a call's rows a column for each binding that its target names as a column, and takes it back afterwards.
//!
//! A lent column stands in front, so it is found before an own one of its name, which goes on unchanged. Only for a
//! target that takes whole rows does it replace that one, or else come last.

use rowcrew_contract::Result;
use rowcrew_nodes::NamedColumns;
use rowcrew_rows::{Chunk, Column, Frame, Scalar, Schema};

pub struct Loan {
    /// What the target is given.
    pub schema: Schema,
    /// One for each of its columns.
    sources: Vec<Source>,
    /// The names of those that the rows have besides their own.
    added: Vec<String>,
    is_used_up: bool,
}

#[derive(Clone, Copy)]
enum Source {
    Own(usize),
    Binding(usize),
}

impl Loan {
    /// `None` if no binding is named.
    pub(crate) fn new(named: &NamedColumns, bindings: &Schema, own: &Schema) -> Option<Self> {
        let mut all: Vec<_> = own.columns.iter().cloned().zip((0..).map(Source::Own)).collect();
        let mut added = Vec::new();
        for name in &named.names {
            let Some(at) = bindings.find(name).ok().flatten().filter(|_| !added.contains(name)) else { continue };
            let (column, source) = (Column { name: name.clone(), ..bindings.columns[at].clone() }, Source::Binding(at));
            if let Some(hidden) = own.find(name).ok().flatten().filter(|_| named.takes_whole_rows) {
                all[hidden] = (Column { name: own.columns[hidden].name.clone(), ..column }, source);
            } else {
                // Marked, so that the target may add one of the same name.
                let column = Column { is_lent: true, ..column };
                all.insert(if named.takes_whole_rows { all.len() } else { 0 }, (column, source));
                added.push(name.clone());
            }
        }
        let (columns, sources): (Vec<_>, _) = all.into_iter().unzip();
        let loan = Self { schema: own.with_columns(columns), sources, added, is_used_up: named.uses_them_up };
        Some(loan).filter(|loan| loan.bindings().next().is_some())
    }

    /// A lent column that the target has selected or renamed stays, and is then like any other.
    pub(crate) fn settle(output: &mut Schema) {
        if output.columns.iter().any(|column| column.is_lent) {
            let columns = output.columns.iter().map(|column| Column { is_lent: false, ..column.clone() });
            *output = output.with_columns(columns);
        }
    }

    /// The places of those that are lent, among the call's values.
    pub(crate) fn bindings(&self) -> impl Iterator<Item = usize> {
        self.sources.iter().filter_map(|source| if let Source::Binding(at) = source { Some(*at) } else { None })
    }

    pub fn lend(&self, own: &Chunk, bindings: &Frame) -> Result<Chunk> {
        let values = |(source, column): (&Source, &Column)| match *source {
            Source::Own(at) => Ok(own.columns[at].clone()),
            Source::Binding(at) => Scalar { ty: column.ty, value: bindings.values[at].clone() }.repeat(own.len()),
        };
        let columns = self.sources.iter().zip(self.schema.columns.iter()).map(values).collect::<Result<_>>()?;
        Ok(Chunk { schema: self.schema.clone(), columns, positions: own.positions.clone() })
    }

    /// From the rows of a data port, or else from failed rows.
    pub fn take_back(&self, rows: &mut Chunk, is_data: bool) {
        rows.columns = self.staying(&rows.schema, is_data).map(|at| rows.columns[at].clone()).collect();
        rows.schema = self.taken_back(&rows.schema, is_data);
    }

    pub(crate) fn taken_back(&self, schema: &Schema, is_data: bool) -> Schema {
        schema.with_columns(self.staying(schema, is_data).map(|at| schema.columns[at].clone()))
    }

    fn staying(&self, schema: &Schema, is_data: bool) -> impl Iterator<Item = usize> + use<> {
        let passed_on = self.added.iter().filter(|_| !(is_data && self.is_used_up));
        let lent: Vec<usize> = passed_on.filter_map(|name| schema.names().position(|known| known == name)).collect();
        (0..schema.columns.len()).filter(move |at| !lent.contains(at))
    }
}
