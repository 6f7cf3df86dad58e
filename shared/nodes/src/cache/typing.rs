//! The types of cached values: converted where `value_type` says so, and otherwise learned from the hits.

use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_pipeline::OneOrMany;
use rowcrew_rows::cached::Value;
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Cell, Declared, Reader, Spelling, Survey, Surveyor, Type, union};

use crate::BindContext;

pub struct ValueColumn {
    pub name: String,
    wanted: Option<(Declared, Type)>,
}

impl ValueColumn {
    pub fn bind_all(
        names: &[String],
        types: Option<&OneOrMany<Declared>>,
        context: &mut BindContext,
    ) -> Option<Vec<Self>> {
        let named = context.check("value_column", check_names(names));
        let wanted = context.check("value_type", wanted_types(types, names.len()))?;
        named.map(|()| names.iter().cloned().zip(wanted).map(|(name, wanted)| Self { name, wanted }).collect())
    }

    /// Its type, unless that follows from its values.
    pub fn fixed_type(&self) -> Option<Type> {
        self.wanted.as_ref().map(|(_, ty)| *ty).filter(|ty| !matches!(ty, Type::Decimal { fixed: false, .. }))
    }

    /// Nothing is rounded: a value that does not fit is an error.
    pub fn convert(&self, value: Value, limits: &Limits) -> Result<Value> {
        let (declared, own) = match (&self.wanted, value.ty()) {
            (None, _) | (_, Type::Null) => return Ok(value),
            (Some((_, Type::Decimal { fixed: false, .. })), Type::Decimal { .. }) => return Ok(value),
            (Some((_, wanted)), own) if *wanted == own => return Ok(value),
            (Some((declared, _)), own) => (declared, own),
        };
        let text = TextWriter::new(own, &value.scalar()?.value).get(0).unwrap_or_default();
        let cell = match &value {
            Value::Json(json) => Cell::Json(serde_json::from_str(json).map_err(Error::internal)?),
            _ => Cell::Typed(own, &text),
        };
        let mut surveyor = Surveyor::new(Spelling::default(), limits);
        let column = surveyor.column(&self.name, Some(declared))?;
        surveyor.see(column, cell);
        // One date cannot tell its spelling.
        let survey = declared.needs_survey(false).then(|| surveyor.finish());
        let reader = Reader::resolve(&self.name, Some(declared), survey.as_ref(), Spelling::default())?;
        let (ty, mut builder) = (reader.column().ty, reader.with_limits(limits).builder(1));
        builder.push(cell).map_err(|misfit| misfit.mend("change `value_type`, or clear the key if it is stored"))?;
        Ok(Value::at(ty, &builder.finish(), 0))
    }

    /// The type that holds all of its hits exactly. A mix that has no such type is `json`, with a warning.
    pub fn learned_type(&self, survey: &Survey, warnings: &mut Vec<Error>) -> Result<Type> {
        let mut ty = Type::Null;
        for name in survey.names().filter(|name| name.split_once(' ').is_some_and(|(_, of)| of == self.name)) {
            let seen = Reader::resolve(name, None, Some(survey), Spelling::default())?.column().ty;
            ty = union::common_type(ty, seen).unwrap_or_else(|| {
                let cause = format!("the cached values of `{}` are both {ty} and {seen}, so it is json", self.name);
                warnings.push(Error::new(Code::MixedTypes, cause).mend("set `value_type`, or clear the namespace"));
                Type::Json
            });
        }
        Ok(ty)
    }

    /// Each type is surveyed apart, under `<type> <column>`, since a survey would make text of a mix.
    pub fn survey<'a>(&self, values: impl Iterator<Item = &'a Value>, surveyor: &mut Surveyor) -> Result<()> {
        let mut seen = Vec::new();
        // Null comes first, so that having no hit does not read as an answer that has no columns.
        for ty in [Type::Null].into_iter().chain(values.map(Value::ty)) {
            if !seen.contains(&ty) {
                seen.push(ty);
                let column = surveyor.column(&format!("{ty} {}", self.name), None)?;
                surveyor.see(column, Cell::Typed(ty, ""));
            }
        }
        Ok(())
    }
}

fn check_names(names: &[String]) -> Result<()> {
    if names.is_empty() || names.iter().any(|name| name.trim().is_empty()) {
        return Err(Error::new(Code::InvalidSetting, "`value_column` lacks a name").mend("name the column to cache"));
    }
    match names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
        Some((_, name)) => {
            Err(Error::new(Code::DuplicateColumn, format!("`{name}` is listed twice")).mend("remove one"))
        }
        None => Ok(()),
    }
}

fn wanted_types(types: Option<&OneOrMany<Declared>>, columns: usize) -> Result<Vec<Option<(Declared, Type)>>> {
    let Some(OneOrMany(types)) = types else { return Ok(vec![None; columns]) };
    if types.len() != 1 && types.len() != columns {
        let cause = format!("`value_type` has {} types, and `value_column` has {columns} columns", types.len());
        return Err(Error::new(Code::InvalidSetting, cause).mend("give one type for all, or one for each"));
    }
    let checked = |declared: &Declared| {
        if declared.path().is_some() {
            let error = Error::new(Code::InvalidSetting, "a cached value has no `path`");
            return Err(error.mend("pick the field out with a Transform").under("path"));
        }
        declared.check().and(declared.ty()).map(|ty| Some((declared.clone(), ty)))
    };
    types.iter().cycle().take(columns).map(checked).collect()
}
