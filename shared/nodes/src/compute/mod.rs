//! `compute`: derives and sorts, groups, or ranks, over the whole stream.

mod derive;
mod group_by;
mod order;
#[cfg(test)]
mod tests;
mod window;

use indexmap::IndexMap;
use rowcrew_contract::{Code, Error};
use rowcrew_pipeline::Names;
use schemars::JsonSchema;
use serde::Deserialize;

use self::group_by::GroupBy;
use crate::transform::Written;
use crate::{BindContext, Bound, Group, NamedColumns, Node, NodeType, Placing, RowCount};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Compute {
    /// `derive` (the default) computes columns and then sorts. `group_by` gives one row for each group. `window`
    /// numbers or ranks rows, and keeps their order.
    #[serde(default)]
    mode: ComputeMode,
    /// Columns to add or replace. For `derive`, each has an expression, as in a Transform. For `window`, each is
    /// `row_number`, `rank` or `dense_rank`.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Written>")]
    #[schemars(extend("x-text" = "expression"))]
    #[schemars(extend("x-form" = {
        "when": { "mode": [null, "derive", "window"] }, "entry": ["Column", "Expression"]
    }))]
    columns: IndexMap<String, Option<String>>,
    /// For `derive`: the columns to sort by, as in `[amount desc, id]`. Ties keep their order. Nulls come last, unless
    /// an entry ends in `nulls first`.
    #[serde(default)]
    #[schemars(extend("x-form" = { "when": { "mode": [null, "derive"] }, "editor": "order" }))]
    sort: Names,
    /// For `group_by`: the columns whose values make a group. With none, the whole stream is one group.
    #[serde(default)]
    #[schemars(extend("x-form" = { "when": { "mode": ["group_by"] }, "editor": "column" }))]
    keys: Names,
    /// For `group_by`: the columns to compute for each group, as in `{ total: SUM(amount) }`.
    #[serde(default)]
    #[schemars(extend("x-text" = "expression"))]
    #[schemars(extend("x-form" = {
        "when": { "mode": ["group_by"] }, "editor": "aggregate", "entry": ["Column", "Aggregate"]
    }))]
    aggregates: IndexMap<String, String>,
    /// For `window`: rows with the same values in these columns are ranked together. With none, all are.
    #[serde(default)]
    #[schemars(extend("x-form" = { "when": { "mode": ["window"] }, "editor": "column" }))]
    partition_by: Names,
    /// For `window`: the columns to rank by, written as in `sort`.
    #[serde(default)]
    #[schemars(extend("x-form" = { "when": { "mode": ["window"] }, "editor": "order" }))]
    order_by: Names,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ComputeMode {
    #[default]
    Derive,
    GroupBy,
    Window,
}

impl NodeType for Compute {
    const NAME: &'static str = "compute";
    const TITLE: &'static str = "Compute";
    const SUMMARY: &'static str = "Computes columns and sorts, sums up groups, or ranks rows. It covers the whole \
        stream, and spills to disk what does not fit in memory.";
    const GROUP: Group = Group::Processing;

    type Settings = (Self,);

    fn new((compute,): Self::Settings) -> Self {
        compute
    }
}

impl Node for Compute {
    fn may_break_links(&self) -> bool {
        matches!(self.mode, ComputeMode::GroupBy)
    }

    fn placing(&self) -> Placing {
        match self.mode {
            ComputeMode::Derive if !self.sort.0.is_empty() => Placing::Renumbered,
            ComputeMode::Derive | ComputeMode::Window => Placing::Kept,
            ComputeMode::GroupBy => Placing::Derived,
        }
    }

    fn replaces(&self) -> Vec<String> {
        self.columns.keys().chain(self.aggregates.keys()).cloned().collect()
    }

    fn named_columns(&self) -> NamedColumns {
        let ordered = self.sort.0.iter().chain(&self.order_by.0).flat_map(|entry| order::names_in(entry));
        let grouped = self.keys.0.iter().chain(&self.partition_by.0).map(String::as_str);
        let named = NamedColumns::new(ordered.chain(grouped)).except(self.columns.keys());
        NamedColumns { uses_them_up: self.mode == ComputeMode::GroupBy, ..named }
    }

    fn row_count(&self) -> RowCount {
        match self.mode {
            ComputeMode::Derive | ComputeMode::Window => RowCount::Same,
            ComputeMode::GroupBy if self.keys.0.is_empty() => RowCount::One,
            ComputeMode::GroupBy => RowCount::Groups,
        }
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let earlier_problems = context.problems.len();
        context.problems.extend(self.settings_of_other_modes());
        let bound = match self.mode {
            ComputeMode::Derive => derive::bind(&self.columns, &self.sort.0, context),
            ComputeMode::GroupBy => GroupBy::bind(&self.keys.0, &self.aggregates, context),
            ComputeMode::Window => window::bind(&self.partition_by.0, &self.order_by.0, &self.columns, context),
        };
        bound.filter(|_| context.problems.len() == earlier_problems)
    }
}

impl Compute {
    fn settings_of_other_modes(&self) -> impl Iterator<Item = Error> {
        use ComputeMode::{Derive, GroupBy, Window};
        let settings: [(&str, bool, &[ComputeMode]); 6] = [
            ("columns", self.columns.is_empty(), &[Derive, Window]),
            ("sort", self.sort.0.is_empty(), &[Derive]),
            ("keys", self.keys.0.is_empty(), &[GroupBy]),
            ("aggregates", self.aggregates.is_empty(), &[GroupBy]),
            ("partition_by", self.partition_by.0.is_empty(), &[Window]),
            ("order_by", self.order_by.0.is_empty(), &[Window]),
        ];
        let strays = settings.into_iter().filter(|(_, is_blank, modes)| !is_blank && !modes.contains(&self.mode));
        strays.map(|(setting, _, modes)| {
            Error::new(Code::InvalidSetting, format!("`{setting}` is not a setting of `mode: {}`", self.mode.name()))
                .mend(format!("use it with `mode: {}`, here or in another `compute` node", modes[0].name()))
                .under(setting)
        })
    }
}

impl ComputeMode {
    fn name(self) -> &'static str {
        match self {
            Self::Derive => "derive",
            Self::GroupBy => "group_by",
            Self::Window => "window",
        }
    }
}
