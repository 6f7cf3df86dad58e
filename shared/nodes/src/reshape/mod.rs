//! `reshape`: turns values into columns, or columns into rows.

mod headings;
mod pivot;
mod settings;
#[cfg(test)]
mod tests;
mod unpivot;

use rowcrew_contract::{Code, Error};

use self::settings::{Mode, PivotSettings, Shared, UnpivotSettings};
use crate::grouping::Keys;
use crate::{BindContext, Bound, Group, NamedColumns, Node, NodeType, Placing, RowCount};

pub struct Reshape {
    shared: Shared,
    pivot: PivotSettings,
    unpivot: UnpivotSettings,
}

impl NodeType for Reshape {
    const NAME: &'static str = "reshape";
    const TITLE: &'static str = "Reshape";
    const SUMMARY: &'static str = "A pivot gathers the whole stream, and gives one row for each group of `keys` with \
        one column for each value of `pivot_column`. An unpivot does the opposite: it gives a row for each of a row's \
        `columns`, with its name and its value.";
    const GROUP: Group = Group::Processing;

    type Settings = (Shared, PivotSettings, UnpivotSettings);

    fn new((shared, pivot, unpivot): Self::Settings) -> Self {
        Self { shared, pivot, unpivot }
    }
}

impl Node for Reshape {
    fn may_break_links(&self) -> bool {
        matches!(self.shared.mode, Mode::Pivot)
    }

    fn placing(&self) -> Placing {
        Placing::Derived
    }

    fn replaces(&self) -> Vec<String> {
        match self.shared.mode {
            Mode::Pivot => Vec::new(),
            Mode::Unpivot => vec![self.unpivot.name_column().into(), self.shared.value_column().into()],
        }
    }

    fn named_columns(&self) -> NamedColumns {
        let is_pivot = self.shared.mode == Mode::Pivot;
        let pivoted = self.pivot.pivot_column.iter().chain(self.shared.value_column.iter().filter(|_| is_pivot));
        let listed = self.shared.keys.0.iter().chain(self.unpivot.columns.iter().flat_map(|names| &names.0));
        let named = NamedColumns::new(listed.chain(pivoted).map(String::as_str));
        NamedColumns { uses_them_up: true, takes_whole_rows: !is_pivot, ..named }
    }

    fn row_count(&self) -> RowCount {
        match self.shared.mode {
            Mode::Pivot => RowCount::Groups,
            Mode::Unpivot => RowCount::Unknown,
        }
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let earlier_problems = context.problems.len();
        let (misplaced, other_mode) = match self.shared.mode {
            Mode::Pivot => (self.unpivot.given(), "unpivot"),
            Mode::Unpivot => (self.pivot.given(), "pivot"),
        };
        for setting in misplaced {
            let error = Error::new(Code::InvalidSetting, format!("`{setting}` belongs to `mode: {other_mode}`"));
            context.problems.push(error.mend("remove it, or change the mode").under(setting));
        }
        let keys = self.keys(context)?;
        let bound = match self.shared.mode {
            Mode::Pivot => pivot::bind(&self.pivot, self.shared.value_column.as_deref(), keys, context),
            Mode::Unpivot => unpivot::bind(&self.unpivot, self.shared.value_column(), keys, context),
        };
        bound.filter(|_| context.problems.len() == earlier_problems)
    }
}

impl Reshape {
    fn keys(&self, context: &mut BindContext) -> Option<Keys> {
        if !self.shared.primary_key {
            return Keys::bind("keys", &self.shared.keys.0, context);
        }
        let input = context.input;
        if !input.is_pending() && !input.columns.iter().any(|column| column.is_key) {
            let error = Error::new(Code::InvalidSetting, "no input column is part of a table's primary key");
            context
                .problems
                .push(error.mend("read a `table` that has one, or name `keys` instead").under("primary_key"));
        }
        // A long table's primary key has the pivot column in it.
        let pivoted = self.pivot.pivot_column.iter().chain(&self.shared.value_column);
        let pivoted = pivoted.filter(|_| self.shared.mode == Mode::Pivot);
        let pivoted: Vec<usize> = pivoted.filter_map(|name| input.find(name).ok()?).collect();
        let keys = input.columns.iter().enumerate().filter(|(slot, column)| column.is_key && !pivoted.contains(slot));
        Keys::bind("primary_key", &keys.map(|(_, column)| column.name.clone()).collect::<Vec<_>>(), context)
    }
}
