//! Aggregate calls, where an expression is about a group of rows.

use std::ops::Range;

use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::Column;
use sqlparser::ast::{
    DuplicateTreatment, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments,
};

use super::functions::wrong_count;
use super::{Binder, span_of, unsupported};
use crate::Scope;
use crate::aggregate::{Aggregate, AggregateCall};
use crate::reference::Origin;
use crate::term::{Op, Term, covering, union};

impl Binder<'_> {
    /// Notes the call, and gives the term that reads its result.
    pub(super) fn aggregate(&mut self, function: Aggregate, written: &Function) -> Result<Term> {
        let (name, span) = (written.name.to_string().to_uppercase(), span_of(&written.name));
        let Some(aggregates) = self.aggregates.take() else {
            return Err(Error::new(Code::InvalidExpression, format!("{name} works on many rows, and this sees one"))
                .mend("use it in a `group_by`, outside any other aggregate; within a row, use `+`, GREATEST or LEAST")
                .spanning(span));
        };
        let list = plain_arguments(written, &name).map_err(|error| error.spanning(span.clone()))?;
        let distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        if distinct && matches!(function, Aggregate::First | Aggregate::Last | Aggregate::Median) {
            return Err(unsupported(&format!("{name} with DISTINCT"), span));
        }
        let takes = if function == Aggregate::StringAgg { 1..=2 } else { 1..=1 };
        if !takes.contains(&list.args.len()) {
            return Err(wrong_count(&name, &takes, list.args.len()).spanning(span));
        }

        let scope = Scope { schema: &aggregates.rows, ..*self.scope };
        let mut rows = Binder::new(self.text, &scope, None);
        rows.depth = self.depth;
        let operands = rows.operands(list, function == Aggregate::Count && !distinct, &span)?;
        self.warnings.append(&mut rows.warnings);
        let span = union(&span, &covering(&operands));
        let distinct = distinct && !matches!(function, Aggregate::Min | Aggregate::Max);
        let call = AggregateCall::new(function, distinct, operands, &written.to_string(), self.text, &scope)?;

        let Column { ty, lookalike, .. } = call.result.clone();
        let result = Op::Read(Origin::Column(aggregates.slot_of(written, call)));
        self.aggregates = Some(aggregates);
        Ok(Term { lookalike, ..Term::new(result, Vec::new(), ty, span) })
    }

    fn operands(&mut self, list: &FunctionArgumentList, takes_star: bool, span: &Range<usize>) -> Result<Vec<Term>> {
        let operands = list.args.iter().filter_map(|arg| match arg {
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if takes_star => None,
            FunctionArg::Unnamed(FunctionArgExpr::Expr(arg)) => Some(self.term(arg)),
            _ => Some(Err(unsupported("this kind of argument", span.clone()))),
        });
        operands.collect()
    }
}

fn plain_arguments<'f>(written: &'f Function, name: &str) -> Result<&'f FunctionArgumentList> {
    let (clause, mend) = match &written.args {
        _ if written.over.is_some() => ("OVER", "use `keys` for the groups, or `mode: window` for ranks"),
        _ if written.filter.is_some() => ("FILTER", "give null for the other rows, as in `SUM(IF(paid, total, NULL))`"),
        FunctionArguments::List(list)
            if list.clauses.is_empty() && written.within_group.is_empty() && written.null_treatment.is_none() =>
        {
            return Ok(list);
        }
        _ => ("ORDER BY or other clause", "it follows the input's order: `sort` the rows in a `compute` node before"),
    };
    Err(Error::new(Code::InvalidExpression, format!("{name} takes no {clause}")).mend(mend))
}
