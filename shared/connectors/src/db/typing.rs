//! From a database's values to typed columns. A column has the type that the user declares, else the one that the
//! database states if all of its values fit that, else the one that is learned from them as from JSON.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, StringBuilder};
use indexmap::IndexMap;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::{
    Builder, Cell, Column, Declared, Reader, RowFailure, Schema, Spelling, Stated, Survey, Surveyor, Type, append_text,
};

use super::rows::{Field, Rows, Value};

#[derive(Clone)]
pub struct Typing {
    pub declared: IndexMap<String, Declared>,
    pub limits: Limits,
}

/// As far as they are known.
pub struct Columns {
    pub schema: Schema,
    /// Each with whether its type was learned.
    readers: Vec<(Reader, bool)>,
}

enum Building {
    /// Apart, as empty text is no null here.
    Text(StringBuilder),
    Spelt(Builder),
    Learned(Builder),
}

impl Typing {
    /// Unless `sees_all`, it takes the database's word where that is sure.
    pub fn survey(&self, rows: &Rows, sees_all: bool) -> Result<Survey> {
        refuse_twins(&rows.fields)?;
        let mut surveyor = Surveyor::new(Spelling::default(), &self.limits);
        let mut watched = Vec::new();
        for field in &rows.fields {
            let declared = self.declaration(&field.name);
            surveyor.column(&field.name, declared)?;
            let doubted = field.ty.filter(|_| !field.is_sure);
            let trial = doubted.map(|ty| self.reader(&field.name, Some(&Declared::of(ty)), None)).transpose()?;
            let is_seen = sees_all || !field.is_sure || declared.is_some();
            watched.push((is_seen, declared.is_some(), field.ty, trial.map(|reader| reader.builder(0))));
        }
        let (mut values, mut scratch) = (rows.values(), String::new());
        for _ in 0..if watched.iter().any(|(is_seen, ..)| *is_seen) { rows.len() } else { 0 } {
            for (column, ((is_seen, is_declared, claim, trial), value)) in
                watched.iter_mut().zip(&mut values).enumerate()
            {
                if !*is_seen || value == Value::Null {
                    continue;
                }
                surveyor.see(column, if *is_declared { spelt(value) } else { as_json(value, &mut scratch)? });
                if let (Some(ty), Some(trial)) = (*claim, trial)
                    && !(is_of_kind(value, ty) && trial.push(spelt(value)).is_ok())
                {
                    *claim = None;
                }
            }
            surveyor.end_record();
        }
        for (column, (field, (_, _, ty, _))) in rows.fields.iter().zip(watched).enumerate() {
            surveyor.note_stated(column, Stated { ty, is_key: field.is_key });
        }
        Ok(surveyor.finish())
    }

    /// `survey` is of all rows. The problems' paths start within the node's settings.
    pub fn columns(&self, survey: Option<&Survey>) -> Result<Columns, Vec<Error>> {
        let named = survey.filter(|survey| survey.has_names());
        let names: Vec<&str> = match named {
            Some(survey) => survey.names().collect(),
            None => self.declared.keys().map(String::as_str).collect(),
        };
        let found = Schema::new(names.iter().map(|name| Column::new(*name, Type::Pending)));
        let unknown = |name: &String| found.resolve(name).err().map(|error| error.under(name).under("columns"));
        let mut problems: Vec<Error> = self.declared.keys().filter_map(unknown).collect();
        problems.extend(self.declared.iter().filter(|(_, declared)| declared.path().is_some()).map(|(name, _)| {
            let error =
                Error::new(Code::InvalidSetting, format!("`{name}` has a `path`, and a database's row is no JSON"));
            error
                .mend("remove it, and read into the column in a `transform`")
                .under("path")
                .under(name)
                .under("columns")
        }));
        let (mut readers, mut columns) = (Vec::new(), Vec::new());
        for name in names {
            let stated = survey.and_then(|survey| survey.stated(name)).unwrap_or_default();
            let declared = self.declaration(name).cloned().or(stated.ty.map(Declared::of));
            match self.reader(name, declared.as_ref(), survey) {
                Ok(reader) => {
                    columns.push(Column { is_key: stated.is_key, ..reader.column() });
                    readers.push((reader, declared.is_none()));
                }
                Err(error) => problems.push(error.under(name).under("columns")),
            }
        }
        let absent = named.is_none().then_some(if survey.is_some() { Type::Null } else { Type::Pending });
        let schema = Schema { columns: columns.into(), absent };
        if problems.is_empty() { Ok(Columns { schema, readers }) } else { Err(problems) }
    }

    /// For rows that are judged as they come. `survey` is theirs alone.
    pub fn first_misfit(&self, rows: &Rows, survey: &Survey) -> Result<Option<Error>> {
        if rows.is_empty() {
            return Ok(None);
        }
        // What is wrong with the declarations is told when the node is bound to what it has learned.
        let Ok(columns) = self.columns(Some(survey)) else { return Ok(None) };
        Ok(columns.build(rows)?.1.into_iter().next().map(|failure| failure.error))
    }

    pub fn declaration(&self, name: &str) -> Option<&Declared> {
        let is_alike = |own: &str| own.trim().to_lowercase() == name.trim().to_lowercase();
        self.declared.get(name).or_else(|| self.declared.iter().find(|(own, _)| is_alike(own)).map(|(_, found)| found))
    }

    fn reader(&self, name: &str, declared: Option<&Declared>, survey: Option<&Survey>) -> Result<Reader> {
        Ok(Reader::resolve(name, declared, survey, Spelling::default())?.with_limits(&self.limits))
    }
}

impl Columns {
    /// For when the names are known, and the values have not all been seen.
    pub fn untyped(self) -> Self {
        Self { schema: Schema::new(self.schema.names().map(|name| Column::new(name, Type::Pending))), ..self }
    }

    /// `rows` has these columns, in order. A value that does not fit is null, and fails its row.
    pub fn build(&self, rows: &Rows) -> Result<(Vec<ArrayRef>, Vec<RowFailure>)> {
        let building = |(reader, is_learned): &(Reader, bool)| match (reader.column().ty, is_learned) {
            (Type::Text, _) => Building::Text(StringBuilder::with_capacity(rows.len(), rows.len() * 8)),
            (_, false) => Building::Spelt(reader.builder(rows.len())),
            (_, true) => Building::Learned(reader.builder(rows.len())),
        };
        let mut columns: Vec<Building> = self.readers.iter().map(building).collect();
        let (mut values, mut scratch, mut failures) = (rows.values(), String::new(), Vec::<RowFailure>::new());
        for row in 0..rows.len() {
            for (column, value) in columns.iter_mut().zip(&mut values) {
                let pushed = match (column, value.text()) {
                    (Building::Text(texts), Some(text)) => Ok(append_text(texts, text)?),
                    (Building::Text(texts), None) => {
                        texts.append_null();
                        continue;
                    }
                    (Building::Spelt(builder), _) => builder.push(spelt(value)),
                    (Building::Learned(builder), _) => builder.push(as_json(value, &mut scratch)?),
                };
                if let Err(error) = pushed
                    && failures.last().is_none_or(|last| last.row != row)
                {
                    failures.push(RowFailure { row, error });
                }
            }
        }
        let finish = |column| match column {
            Building::Text(mut texts) => Arc::new(texts.finish()) as ArrayRef,
            Building::Spelt(builder) | Building::Learned(builder) => builder.finish(),
        };
        Ok((columns.into_iter().map(finish).collect(), failures))
    }

    /// The columns of a failed row, which hold its values as they came.
    pub fn failed_columns(&self) -> Vec<Column> {
        self.schema.names().map(|name| Column::new(name, Type::Text)).collect()
    }

    pub fn failed_rows(&self, rows: &Rows, failures: &[RowFailure]) -> Vec<ArrayRef> {
        let values: Vec<Value> = rows.values().take_while(|_| !failures.is_empty()).collect();
        let width = self.readers.len();
        let texts = |column| {
            failures
                .iter()
                .map(|failure| values.get(failure.row * width + column).and_then(|value: &Value| value.text()))
                .collect::<StringArray>()
        };
        (0..width).map(|column| Arc::new(texts(column)) as ArrayRef).collect()
    }
}

fn spelt(value: Value<'_>) -> Cell<'_> {
    value.text().map_or(Cell::Null, Cell::Text)
}

fn as_json<'a>(value: Value, scratch: &'a mut String) -> Result<Cell<'a>> {
    scratch.clear();
    value.write_json(scratch);
    serde_json::from_str(scratch).map(Cell::Json).map_err(Error::internal)
}

/// Whether reading it as `ty` would leave it what it is, and not make a number of text.
fn is_of_kind(value: Value, ty: Type) -> bool {
    match (value, ty) {
        (Value::Text(""), _) => false,
        (Value::Text(text), Type::Float) => text.ends_with("Infinity"),
        (Value::Text(_), Type::Date | Type::Timestamp) | (_, Type::Json) => true,
        (Value::Number(_), Type::Integer | Type::Decimal { .. } | Type::Float | Type::Boolean) => true,
        _ => false,
    }
}

fn refuse_twins(fields: &[Field]) -> Result<()> {
    let mut names = HashSet::new();
    match fields.iter().find(|field| !names.insert(&field.name)) {
        Some(twin) => {
            Err(Error::new(Code::DuplicateColumn, format!("the statement gives two columns `{}`", twin.name))
                .mend("rename one with `AS`"))
        }
        None => Ok(()),
    }
}
