//! An expression that is bound to a stream.

use rowcrew_contract::{Error, Result};
use rowcrew_rows::{Chunk, Column, Parameters, Type};

use crate::eval::Program;
use crate::{Evaluated, Scope};

#[derive(Debug, Clone)]
pub struct Expression {
    program: Program,
    warnings: Vec<Error>,
}

impl Expression {
    pub fn bind(text: &str, scope: &Scope) -> Result<Self> {
        let (term, warnings) = crate::bind::bind(text, scope, None)?;
        Ok(Self::new(Program::new(term, text, scope.limits), warnings))
    }

    pub(crate) fn new(program: Program, warnings: Vec<Error>) -> Self {
        Self { program, warnings }
    }

    /// Names its place in its node, so that its random values differ from those of the same text elsewhere.
    pub fn at(mut self, place: &str) -> Self {
        place.clone_into(&mut self.program.place);
        self
    }

    pub fn ty(&self) -> Type {
        self.program.term.ty
    }

    /// The column that it makes.
    pub fn column(&self, name: impl Into<String>) -> Column {
        Column { lookalike: self.program.term.lookalike.clone(), ..Column::new(name, self.ty()) }
    }

    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// `chunk` has the schema that it was bound to. An error is the whole chunk's, and no row's.
    pub fn evaluate(&self, chunk: &Chunk, parameters: &Parameters) -> Result<Evaluated> {
        self.program.run(chunk, parameters)
    }
}
