//! Marks the columns that a Node Call lends its target, so that the target may add one of the same name.

use rowcrew_nodes::Node;
use rowcrew_rows::{Column, Schema};

use crate::call::Loan;

/// They stand before the rows' `own`, or behind them where the target takes whole rows.
pub(super) fn mark(loan: &mut Loan, own: &Schema, target: &dyn Node) {
    let (all, own) = (loan.schema.columns.len(), own.columns.len());
    let lent = if target.named_columns().takes_whole_rows { own..all } else { 0..all - own };
    let columns = loan.schema.columns.iter().enumerate();
    loan.schema =
        loan.schema.with_columns(columns.map(|(at, column)| Column { is_lent: lent.contains(&at), ..column.clone() }));
}

/// One that the target has selected or renamed stays, and is then like any other.
pub(super) fn unmark(output: &mut Schema) {
    if output.columns.iter().any(|column| column.is_lent) {
        *output = output.with_columns(output.columns.iter().map(|column| Column { is_lent: false, ..column.clone() }));
    }
}
