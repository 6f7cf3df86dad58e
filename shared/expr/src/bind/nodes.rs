//! `$('Node')` and what follows it.

use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::Type;
use rowcrew_rows::json::Step;
use rowcrew_rows::links::Pick;
use sqlparser::ast::{AccessExpr, Expr, Ident, Subscript, Value};

use super::{Binder, span_of, typing};
use crate::linked::{Linked, malformed, pick_named};
use crate::reference::Origin;
use crate::syntax::bytes;
use crate::term::{Op, Term, union};

/// The node that a word names, if the tokens of `$('Node')` were joined into it.
pub(super) fn node_named(word: &Ident) -> Option<&str> {
    word.value.strip_prefix("$('")?.strip_suffix("')").filter(|_| word.quote_style.is_none())
}

impl Binder<'_> {
    /// The term that reads a column, and what is left of `chain`.
    pub(super) fn of_node<'e>(&mut self, word: &Ident, chain: &'e [AccessExpr]) -> Result<(Term, &'e [AccessExpr])> {
        let up_to = |end: usize| chain[..end].iter().fold(bytes(word.span), |span, step| union(&span, &span_of(step)));
        let malformed = || malformed(Code::InvalidExpression).spanning(up_to(chain.len().min(1)));
        let node = node_named(word).ok_or_else(malformed)?;
        let (pick, index, path) = match chain {
            [AccessExpr::Dot(Expr::Identifier(all)), AccessExpr::Subscript(Subscript::Index { index }), path @ ..]
                if all.value == "all()" =>
            {
                let index = self.index(index)?;
                match index.as_integer() {
                    Some(row) => (Pick::At(row.unsigned_abs()), None, path),
                    None => (Pick::Any, Some(index), path),
                }
            }
            [AccessExpr::Dot(Expr::Identifier(which)), path @ ..] => {
                (pick_named(&which.value).ok_or_else(malformed)?, None, path)
            }
            _ => return Err(malformed()),
        };
        let steps: Vec<Step> = path.iter().map_while(field).collect();
        let linked = Linked::of_node(node, pick, &steps, self.scope.parameters);
        let (linked, used) = linked.map_err(|error| match error.code {
            Code::UnknownNode | Code::MisplacedNode => error.spanning(bytes(word.span)),
            _ => error.spanning(up_to(chain.len() - path.len() + steps.len())),
        })?;
        let (column, span) = (linked.column().clone(), up_to(chain.len() - path.len() + used));
        let term = Term::new(Op::Read(Origin::Linked(linked)), index.into_iter().collect(), column.ty, span);
        Ok((Term { lookalike: column.lookalike, ..term }, &path[used..]))
    }

    fn index(&mut self, written: &Expr) -> Result<Term> {
        let index = self.term(written)?;
        let refusal =
            |code, cause: String, mend: &str| Err(Error::new(code, cause).mend(mend).spanning(index.span.clone()));
        match index.ty {
            _ if index.as_integer().is_some_and(i64::is_negative) => {
                refusal(Code::InvalidExpression, "an index cannot be negative".into(), "count from 0, or use `last()`")
            }
            Type::Integer | Type::Null | Type::Pending => Ok(index),
            Type::Json => Ok(typing::converted(index, Type::Integer)),
            other => {
                refusal(Code::TypeMismatch, format!("an index is an integer, and this is {other}"), "CAST it to one")
            }
        }
    }
}

fn field(access: &AccessExpr) -> Option<Step> {
    match access {
        AccessExpr::Dot(Expr::Identifier(word)) => Some(Step::Field(word.value.clone())),
        AccessExpr::Dot(Expr::Value(key)) | AccessExpr::Subscript(Subscript::Index { index: Expr::Value(key) }) => {
            match &key.value {
                Value::SingleQuotedString(name) | Value::DoubleQuotedString(name) => Some(Step::Field(name.clone())),
                _ => None,
            }
        }
        _ => None,
    }
}
