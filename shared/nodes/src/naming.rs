//! Names for added columns, such that none replaces another.

use std::collections::HashSet;

use rowcrew_contract::{Code, Error};
use rowcrew_rows::{Column, Schema};

pub struct Naming<'a> {
    taken: HashSet<String>,
    warnings: &'a mut Vec<Error>,
}

impl<'a> Naming<'a> {
    /// A lent column holds no name, as the Node Call takes it back.
    pub fn new(input: &Schema, warnings: &'a mut Vec<Error>) -> Self {
        let own = input.columns.iter().filter(|column| !column.is_lent);
        Self { taken: own.map(|column| column.name.clone()).collect(), warnings }
    }

    /// A column whose name is taken becomes `name_2`, with a warning that ends in `mend` if there is no prefix.
    pub fn place(&mut self, mut columns: Vec<Column>, prefix: &str, mend: &str) -> Vec<Column> {
        let mend = if prefix.is_empty() { mend } else { "choose another `prefix`" };
        for column in &mut columns {
            column.name.insert_str(0, prefix);
        }
        // All that can keep their names do so first: an answer's own `id_2` is not pushed aside by its `id`.
        let clashing: Vec<_> = columns.iter_mut().filter(|column| !self.taken.insert(column.name.clone())).collect();
        for column in clashing {
            let mut numbered = (2..).map(|number| format!("{}_{number}", column.name));
            let free = numbered.find(|name| self.taken.insert(name.clone())).unwrap_or_default();
            let cause = format!("there is a column `{}` already, so the new one is `{free}`", column.name);
            self.warnings.push(Error::new(Code::ColumnClash, cause).mend(mend));
            column.name = free;
        }
        columns
    }
}
