//! `transform`: computes, renames, drops and orders columns.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Expression, Scope, without_failed};
use rowcrew_pipeline::Names;
use rowcrew_rows::{Chunk, Column, RowFailure, Schema, Type};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    BindContext, Bound, Emitted, Group, NamedColumns, Node, NodeType, Output, Parents, RowCount, RowWise, RunContext,
    Work,
};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Transform {
    /// Columns to add or replace, each with its expression, as in `{ total: price * quantity }`. They are computed in
    /// order, and each sees the earlier ones.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Written>")]
    #[schemars(extend("x-text" = "expression"))]
    #[schemars(extend("x-form" = { "entry": ["Column", "Expression"] }))]
    columns: IndexMap<String, Option<String>>,
    /// New names for columns, as in `{ old: new }`. It applies after `columns`.
    #[serde(default)]
    #[schemars(extend("x-form" = {
        "fold": "Rename, drop and order", "editor": "renames", "entry": ["Column", "New name"]
    }))]
    rename: IndexMap<String, String>,
    /// Columns to remove, by their names after `rename`.
    #[schemars(extend("x-form" = { "fold": "Rename, drop and order", "editor": "column" }))]
    drop: Option<Names>,
    /// The columns to keep, in this order. It applies last.
    #[schemars(extend("x-form" = { "fold": "Rename, drop and order", "editor": "column" }))]
    select: Option<Names>,
}

/// An expression, which YAML may read as a number, a boolean or null.
pub(crate) struct Written;

impl JsonSchema for Written {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Expression".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "number", "boolean", "null"] })
    }
}

impl NodeType for Transform {
    const NAME: &'static str = "transform";
    const TITLE: &'static str = "Transform";
    const SUMMARY: &'static str = "Adds or replaces columns with expressions, and then renames, drops and orders them. \
        If one expression fails for a row, all of that row's computed columns are null.";
    const GROUP: Group = Group::Processing;

    type Settings = (Self,);

    fn new((transform,): Self::Settings) -> Self {
        transform
    }
}

impl Node for Transform {
    fn replaces(&self) -> Vec<String> {
        self.columns.keys().chain(self.rename.values()).cloned().collect()
    }

    fn named_columns(&self) -> NamedColumns {
        let selected = NamedColumns::new(self.select.iter().flat_map(|names| &names.0).map(String::as_str));
        let mut named = NamedColumns { uses_them_up: true, ..selected.except(self.rename.values()) };
        named.names.extend(self.rename.keys().cloned());
        named.except(self.columns.keys())
    }

    fn row_count(&self) -> RowCount {
        RowCount::Same
    }

    fn columns_despite_problems(&self, input: &Schema) -> Schema {
        if !self.rename.is_empty() || self.drop.is_some() || self.select.is_some() {
            return Schema::pending();
        }
        let is_replaced = |column: &Column| self.columns.keys().any(|name| name.eq_ignore_ascii_case(&column.name));
        let kept = input.columns.iter().filter(|column| !is_replaced(column)).cloned();
        input.with_columns(kept.chain(self.columns.keys().map(|name| Column::new(name, Type::Pending))))
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let earlier_problems = context.problems.len();
        let (steps, schema) = compute(&self.columns, context);
        let mut layout = Layout { slots: (0..schema.columns.len()).map(Some).collect(), schema };
        layout.rename(&self.rename, context);
        if let Some(Names(names)) = &self.drop {
            layout.drop(names, context);
        }
        if let Some(Names(names)) = &self.select {
            layout.select(names, context);
        }
        let Layout { schema, slots } = layout;
        if schema.columns.len() > context.limits.columns {
            context.problems.push(context.limits.too_many_columns("the result").under("columns"));
        }
        let work = Work::RowWise(Arc::new(Reshape { steps, slots }));
        (context.problems.len() == earlier_problems).then(|| Bound::new(vec![schema], work))
    }
}

/// A Transform that has only `columns`, and its output's schema. Its problems are left in `context`.
pub(crate) fn computing(
    columns: &IndexMap<String, Option<String>>,
    context: &mut BindContext,
) -> (Schema, Arc<dyn RowWise>) {
    let (steps, schema) = compute(columns, context);
    let slots = (0..schema.columns.len()).map(Some).collect();
    (schema, Arc::new(Reshape { steps, slots }))
}

/// The steps, and the input's columns with theirs.
fn compute(columns: &IndexMap<String, Option<String>>, context: &mut BindContext) -> (Vec<Step>, Schema) {
    let (mut steps, mut schema, mut parameters) = (Vec::new(), context.input.clone(), context.parameters.clone());
    for (name, text) in columns.iter().take(context.limits.columns.saturating_add(1)) {
        let scope = Scope { schema: &schema, parameters: &parameters, limits: context.limits };
        let bound = check_name(name).and_then(|()| Expression::bind(text.as_deref().unwrap_or("NULL"), &scope));
        let expression = context.check("columns", bound.map_err(|error| error.under(name)));
        // A broken column fits any use, so that the later ones report only their own problems.
        let column = expression.as_ref().map_or(Column::new(name, Type::Pending), |bound| bound.column(name));
        let mut columns = schema.columns.to_vec();
        let replaced =
            schema.find(name).ok().flatten().filter(|slot| steps.iter().all(|step: &Step| step.slot != *slot));
        let slot = put(&mut columns, replaced.unwrap_or(usize::MAX), column);
        schema = schema.with_columns(columns);
        parameters.locals = parameters.locals.without_binding(name);
        if let Some(expression) = expression {
            context
                .warnings
                .extend(expression.warnings().iter().map(|warning| warning.clone().under(name).under("columns")));
            steps.push(Step { name: name.clone(), expression: expression.at(name), slot });
        }
    }
    (steps, schema)
}

/// The output's columns, and where each is among the input's and the computed ones. One that is nowhere is null.
struct Layout {
    schema: Schema,
    slots: Vec<Option<usize>>,
}

impl Layout {
    /// All at once, so that two columns can swap names.
    fn rename(&mut self, names: &IndexMap<String, String>, context: &mut BindContext) {
        let mut columns = self.schema.columns.to_vec();
        for (old, new) in names {
            let found = check_name(new).and_then(|()| self.schema.resolve(old));
            let index = match context.check("rename", found.map_err(|error| error.under(old))) {
                Some(Some(index)) => index,
                _ => {
                    self.slots.push(None);
                    put(&mut columns, usize::MAX, Column::new(new, self.schema.absent.unwrap_or(Type::Pending)))
                }
            };
            columns[index].name.clone_from(new);
        }
        for (old, new) in names {
            if columns.iter().filter(|column| column.name == *new).count() > 1 {
                let error = Error::new(Code::DuplicateColumn, format!("two columns would be named `{new}`"));
                context
                    .problems
                    .push(error.mend("choose another name, or rename the other one too").under(old).under("rename"));
            }
        }
        self.schema = self.schema.with_columns(columns);
    }

    fn drop(&mut self, names: &[String], context: &mut BindContext) {
        let dropped: HashSet<usize> =
            (0..names.len()).filter_map(|at| self.find("drop", names, at, context)?).collect();
        let kept = (0..self.slots.len()).filter(|index| !dropped.contains(index));
        let (columns, slots): (Vec<_>, _) =
            kept.map(|index| (self.schema.columns[index].clone(), self.slots[index])).unzip();
        if columns.is_empty() && !dropped.is_empty() && self.schema.absent.is_none() {
            context.problems.push(no_columns().under("drop"));
        }
        *self = Self { schema: self.schema.with_columns(columns), slots };
    }

    fn select(&mut self, names: &[String], context: &mut BindContext) {
        let (mut columns, mut slots, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (at, name) in names.iter().enumerate() {
            let Some(found) = self.find("select", names, at, context) else { continue };
            let absent = || Column::new(name, self.schema.absent.unwrap_or(Type::Null));
            let column = found.map_or_else(absent, |index| self.schema.columns[index].clone());
            if !seen.insert(column.name.clone()) {
                let error = Error::new(Code::DuplicateColumn, format!("`{name}` is selected twice"));
                context.problems.push(error.mend("remove one, or copy it in `columns`").under(at).under("select"));
            }
            columns.push(column);
            slots.push(found.and_then(|index| self.slots[index]));
        }
        if names.is_empty() {
            context.problems.push(no_columns().under("select"));
        }
        *self = Self { schema: Schema::new(columns), slots };
    }

    fn find(&self, setting: &str, names: &[String], at: usize, context: &mut BindContext) -> Option<Option<usize>> {
        context.check(setting, self.schema.resolve(&names[at]).map_err(|error| error.under(at)))
    }
}

/// Replaces the item at `index`, or appends where there is none. It gives the item's place.
pub(crate) fn put<T>(items: &mut Vec<T>, index: usize, item: T) -> usize {
    match items.get_mut(index) {
        Some(replaced) => *replaced = item,
        None => items.push(item),
    }
    index.min(items.len() - 1)
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() {
        return Err(Error::new(Code::InvalidSetting, "a column's name is blank").mend("give it a name"));
    }
    Ok(())
}

fn no_columns() -> Error {
    Error::new(Code::InvalidSetting, "no column would be left").mend("keep at least one")
}

struct Step {
    name: String,
    expression: Expression,
    slot: usize,
}

struct Reshape {
    steps: Vec<Step>,
    slots: Vec<Option<usize>>,
}

impl RowWise for Reshape {
    fn apply(&self, context: &RunContext, input: &Chunk) -> Result<Output> {
        // Expressions read columns by place, so the schema need not grow with them.
        let mut rows = input.clone();
        let mut failures = Vec::new();
        for Step { name, expression, slot } in &self.steps {
            let evaluated = expression.evaluate(&rows, &context.parameters)?;
            put(&mut rows.columns, *slot, evaluated.values);
            failures.extend(evaluated.failures.into_iter().map(|RowFailure { row, mut error }| {
                error.cause = format!("column `{name}`: {}", error.cause);
                RowFailure { row, error: error.under(name).under("columns") }
            }));
        }
        RowFailure::keep_first_of_each_row(&mut failures);
        for step in &self.steps {
            rows.columns[step.slot] = without_failed(&rows.columns[step.slot], &failures)?;
        }
        let columns = self
            .slots
            .iter()
            .map(|slot| slot.map_or_else(|| Type::Null.nulls(input.len()), |slot| rows.columns[slot].clone()));
        Ok(Output {
            ports: vec![Emitted { columns: columns.collect(), parents: Parents::Same }],
            failures,
            ..Output::default()
        })
    }
}
