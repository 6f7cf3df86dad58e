//! Finds items, variables and bindings among a node's frames.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::{self, JsonPath};
use rowcrew_rows::{Column, Frame, FrameKind, Parameters, Type, Use};
use serde_json::value::RawValue;

use crate::linked::Linked;
use crate::reference::Origin;

pub const VARIABLES: &str = "exec.";
/// A sub-workflow's param whose value only the run knows is a variable, whose name starts with this.
pub const GIVEN_PARAM: &str = "param.";

pub fn frame(parameters: &Parameters, owner: usize) -> Option<&Frame> {
    parameters.locals.frames().find(|frame| frame.owner == owner)
}

/// The owner of the innermost item of that name.
pub fn item_named(name: &str, parameters: &Parameters) -> Option<usize> {
    items(parameters).find(|(_, variable, _)| *variable == name).map(|(frame, ..)| frame.owner)
}

pub fn item_field(owner: usize, name: &str, parameters: &Parameters) -> Result<(Origin, Type)> {
    let item = frame(parameters, owner).ok_or_else(|| no_item(parameters))?;
    match (item.schema.find(name)?, item.schema.absent) {
        (Some(at), _) => Ok(read(item, at, parameters)),
        (None, Some(ty)) => {
            parameters.uses.note(|| Use::Local(owner, usize::MAX));
            Ok((Origin::Unset(owner), ty))
        }
        (None, None) => {
            let mut error = Error::unknown(Code::MissingReference, "column", name, item.schema.names());
            error.cause = format!("the item has no `{name}`, only {}", listed(item.schema.names()));
            Err(error)
        }
    }
}

pub fn no_item(parameters: &Parameters) -> Error {
    match items(parameters).next() {
        Some((_, "", _)) => Error::new(Code::UnknownVariable, "a sub-workflow does not see its caller's `item`")
            .mend("read a column of the row instead, or pass the value in `params`"),
        Some((_, variable, _)) => Error::new(Code::UnknownVariable, format!("this Loop calls its item `{variable}`"))
            .mend(format!("write `{variable}` in place of `item`")),
        None => Error::new(Code::UnknownVariable, "there is no `item` outside a loop")
            .mend("read a column of the row instead"),
    }
}

pub fn binding(name: &str, parameters: &Parameters) -> Option<(Origin, Type)> {
    find(&FrameKind::Bindings, name, parameters).map(|(frame, at)| read(frame, at, parameters))
}

pub fn given_param(name: &str, parameters: &Parameters) -> Option<(Origin, Type)> {
    parameters.params.get(name).filter(|param| param.ty == Type::Pending)?;
    find(&FrameKind::Variables, &[GIVEN_PARAM, name].concat(), parameters)
        .map(|(frame, at)| read(frame, at, parameters))
}

/// Every param's value, be it one that only the run knows.
pub fn read_params(parameters: &Parameters) -> impl Iterator<Item = (Column, ArrayRef)> {
    parameters.params.iter().map(|(name, param)| match given_param(name, parameters) {
        Some((Origin::Local(owner, at), ty)) if let Some(frame) = frame(parameters, owner) => {
            (Column::new(name, ty), frame.values[at].clone())
        }
        _ => {
            parameters.uses.note(|| Use::Param(name.clone()));
            (Column::new(name, param.ty), param.value.clone())
        }
    })
}

pub fn is_bound(name: &str, parameters: &Parameters) -> bool {
    find(&FrameKind::Bindings, name, parameters).is_some()
}

/// A variable is named with or without `exec.`.
pub fn variable(written: &str, parameters: &Parameters) -> Result<(Origin, Type)> {
    let name = written.strip_prefix(VARIABLES).unwrap_or(written);
    if let Some(ambiguity) = parameters.locals.ambiguity(name) {
        return Err(ambiguity.clone());
    }
    if let Some(by_row) = Linked::of_variable(name, parameters) {
        return Ok(by_row);
    }
    if let Some((frame, at)) = find(&FrameKind::Variables, name, parameters) {
        return Ok(read(frame, at, parameters));
    }
    let known = crate::vocabulary::variables(&parameters.locals);
    let mut error = Error::unknown(Code::UnknownVariable, "variable", written, known.iter().map(String::as_str));
    error.cause = format!("nothing upstream sets the variable `{written}`");
    Err(if known.is_empty() {
        error.mend("set it in a `variable` node that this one reads, or names in `after`")
    } else {
        error
    })
}

pub fn row_count(parameters: &Parameters) -> Result<Origin> {
    let count = parameters.locals.frames().find(|frame| frame.kind == FrameKind::RowCount);
    count.map(|frame| Origin::Local(frame.owner, 0)).ok_or_else(|| {
        Error::new(Code::UnknownFunction, "`ROW_COUNT()` is known only in a Decision's `when`")
            .mend("count with `COUNT(*)` in a `compute` node")
    })
}

pub fn loop_index(parameters: &Parameters) -> Result<(Origin, Type)> {
    let outside = || Error::new(Code::UnknownVariable, "there is no `loop.index` outside a loop");
    let (item, ..) =
        items(parameters).next().ok_or_else(|| outside().mend("number rows with a window's `row_number`"))?;
    parameters.uses.note(|| Use::Local(item.owner, usize::MAX));
    Ok((Origin::LoopIndex, Type::Integer))
}

pub fn read_loop_index(parameters: &Parameters) -> Result<ArrayRef> {
    let (.., index) = items(parameters).next().ok_or_else(|| Error::internal("an iteration has no item"))?;
    Ok(Arc::new(Int64Array::from(vec![index.cast_signed()])))
}

/// What stands where `path` can go no further in the one value of `values`. `None` if it is there to its end.
pub fn path_ends(path: &JsonPath, values: &dyn Array) -> Option<String> {
    let text = values.as_string_opt::<i32>().and_then(|values| values.iter().next()?);
    let mut value: &RawValue = serde_json::from_str(text.unwrap_or("null")).ok()?;
    for step in path.steps() {
        match JsonPath::from_steps(vec![step.clone()]).find(value) {
            Some(inner) => value = inner,
            None => {
                let names = json::fields(value).map(|fields| listed(fields.iter().map(|(name, _)| &**name)));
                return Some(names.unwrap_or_else(|| format!("the value {}", excerpt(value.get()))));
            }
        }
    }
    None
}

pub fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const MOST: usize = 30;
    let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    match names.len() {
        0 => "nothing".into(),
        1..=MOST => names.join(", "),
        more => format!("{} and {} others", names[..MOST].join(", "), more - MOST),
    }
}

fn items(parameters: &Parameters) -> impl Iterator<Item = (&Frame, &str, u64)> {
    parameters.locals.frames().filter_map(|frame| match &frame.kind {
        FrameKind::Item { variable, index } => Some((frame, &**variable, *index)),
        _ => None,
    })
}

fn find<'a>(kind: &FrameKind, name: &str, parameters: &'a Parameters) -> Option<(&'a Frame, usize)> {
    let mut frames = parameters.locals.frames().filter(|frame| frame.kind == *kind);
    frames.find_map(|frame| Some((frame, frame.schema.find(name).ok()??)))
}

fn read(frame: &Frame, at: usize, parameters: &Parameters) -> (Origin, Type) {
    parameters.uses.note(|| Use::Local(frame.owner, at));
    (Origin::Local(frame.owner, at), frame.schema.columns[at].ty)
}
