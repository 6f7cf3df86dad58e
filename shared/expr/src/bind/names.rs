//! Bare words, and paths into json.

use std::ops::Range;

use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::Type;
use rowcrew_rows::json::{JsonPath, Step};
use sqlparser::ast::{AccessExpr, Expr, Ident, Subscript};

use super::nodes::node_named;
use super::{Binder, span_of, unsupported};
use crate::reference::{Namespace, Origin, type_inside};
use crate::syntax::bytes;
use crate::term::{Op, Term, balanced, covering, union};
use crate::{Scope, locals};

/// Reads a column or a parameter.
pub fn read(space: Namespace, name: &str, span: Range<usize>, scope: &Scope) -> Result<Term> {
    let (origin, ty) = Origin::resolve(space, name, scope).map_err(|error| error.spanning(span.clone()))?;
    let lookalike = match origin {
        Origin::Linked(ref linked) => linked.column().lookalike.clone(),
        Origin::Column(index) => scope.schema.columns[index].lookalike.clone(),
        Origin::Local(owner, at) => {
            locals::frame(scope.parameters, owner).and_then(|frame| frame.schema.columns[at].lookalike.clone())
        }
        _ => None,
    };
    Ok(Term { lookalike, ..Term::new(Op::Read(origin), Vec::new(), ty, span) })
}

impl Binder<'_> {
    /// Words joined by dots. A column's own name may hold dots, so the longest that exists wins.
    pub(super) fn name(&mut self, words: &[&Ident]) -> Result<Term> {
        self.check_path(words.len() - 1)?;
        if node_named(words[0]).is_some() {
            let chain = words[1..].iter().map(|word| AccessExpr::Dot(Expr::Identifier((*word).clone())));
            return self.access(&Expr::Identifier(words[0].clone()), &chain.collect::<Vec<_>>());
        }
        let joined = |count: usize| words[..count].iter().map(|word| word.value.as_str()).collect::<Vec<_>>().join(".");
        let span = |count: usize| bytes(words[0].span.union(&words[count - 1].span));
        let known = (1..=words.len()).rev().find(|count| Namespace::Column.knows(&joined(*count), self.scope));
        let is_bare = known.is_none() && words[0].quote_style.is_none();
        let may_be_item = words.len() > 1 && words[0].quote_style.is_none() && known.is_none_or(|count| count == 1);
        let item = locals::item_named(&words[0].value, self.scope.parameters).filter(|_| may_be_item);
        let (mut term, count) = match (words[0].value.to_lowercase().as_str(), item) {
            (_, Some(owner)) => (read(Namespace::Item(owner), &words[1].value, span(2), self.scope)?, 2),
            ("current_date" | "current_timestamp", _) if is_bare && words.len() == 1 => {
                return self.call(&words[0].value.to_lowercase(), Vec::new(), span(1));
            }
            ("item", _) if is_bare && words.len() > 1 && self.scope.schema.absent.is_none() => {
                return Err(locals::no_item(self.scope.parameters).spanning(span(1)));
            }
            _ => {
                let count = known.unwrap_or(1);
                (read(Namespace::Column, &joined(count), span(count), self.scope)?, count)
            }
        };
        for field in &words[count..] {
            term = self.step(term, Step::Field(field.value.clone()), bytes(field.span))?;
        }
        Ok(term)
    }

    pub(super) fn access(&mut self, root: &Expr, chain: &[AccessExpr]) -> Result<Term> {
        self.check_path(chain.len())?;
        let (mut term, rest) = match root {
            Expr::Identifier(first) if node_named(first).is_some() => self.of_node(first, chain)?,
            Expr::Identifier(first) => {
                let more = chain.iter().map_while(|access| match access {
                    AccessExpr::Dot(Expr::Identifier(word)) => Some(word),
                    _ => None,
                });
                let words: Vec<&Ident> = std::iter::once(first).chain(more).collect();
                (self.name(&words)?, &chain[words.len() - 1..])
            }
            _ => (self.term(root)?, chain),
        };
        for access in rest {
            term = match access {
                AccessExpr::Dot(Expr::Identifier(field)) => {
                    self.step(term, Step::Field(field.value.clone()), bytes(field.span))?
                }
                AccessExpr::Dot(key @ Expr::Value(_)) | AccessExpr::Subscript(Subscript::Index { index: key }) => {
                    let key = self.key(key)?;
                    self.subscript(term, key)?
                }
                _ => return Err(unsupported("this kind of path", span_of(access))),
            };
        }
        Ok(term)
    }

    fn check_path(&self, steps: usize) -> Result<()> {
        let limits = self.scope.limits;
        if self.depth - 1 + steps > limits.nesting { Err(limits.too_deep("the expression")) } else { Ok(()) }
    }

    /// A field's name in double quotes is no slip for a column.
    fn key(&mut self, key: &Expr) -> Result<Term> {
        let warned = self.warnings.len();
        let key = self.term(key)?;
        if key.as_text().is_some() {
            self.warnings.truncate(warned);
        }
        Ok(key)
    }

    fn subscript(&mut self, value: Term, key: Term) -> Result<Term> {
        if let Some(field) = key.as_text() {
            return self.step(value, Step::Field(field.to_owned()), key.span.clone());
        }
        match key.as_integer().map(usize::try_from) {
            Some(Ok(index)) => self.step(value, Step::Index(index), key.span),
            Some(Err(_)) => Err(Error::new(Code::InvalidExpression, "an index cannot be negative")
                .mend("count from 0, which is the first element")
                .spanning(key.span)),
            None => {
                let (ty, span) = (self.type_inside(&value)?, covering([&value, &key]));
                Ok(Term::new(Op::Element, vec![value, key], ty, span))
            }
        }
    }

    fn step(&self, mut value: Term, step: Step, span: Range<usize>) -> Result<Term> {
        let (ty, span) = (self.type_inside(&value)?, union(&value.span, &span));
        if let Op::Path(path) = &mut value.op {
            *path = JsonPath::from_steps(path.steps().iter().cloned().chain([step]).collect());
            return Ok(Term { span, ..value });
        }
        Ok(Term::new(Op::Path(JsonPath::from_steps(vec![step])), vec![value], ty, span))
    }

    fn type_inside(&self, value: &Term) -> Result<Type> {
        let name = &self.text[balanced(self.text, value.span.clone())];
        type_inside(value.ty, name.trim_matches('`')).map_err(|error| error.spanning(value.span.clone()))
    }
}
