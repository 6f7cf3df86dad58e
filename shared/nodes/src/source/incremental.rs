//! A source that reads only what is past its watermark. The runtime keeps the mark, and moves it when a run succeeds.

use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, UInt32Array};
use arrow::datatypes::{Date32Type, TimestampMicrosecondType};
use rowcrew_contract::ids::Digest;
use rowcrew_contract::run::Watermark;
use rowcrew_contract::{Code, Error, Literal, Result};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Column, FrameKind, Parameters, RowFailure, Survey, Type, arrow_error};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{BindContext, Bound, Fetching, Read, Reading, RunContext, Sifted, Slice, Split, Work, comparable};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Incremental {
    /// A number, date, timestamp or text that is higher in newer rows.
    pub column: String,
    /// Change it to read everything again.
    #[serde(default)]
    version: Literal,
}

struct Sifting {
    source: Arc<dyn Reading>,
    settings: Incremental,
    /// Absent if the source has no columns at all.
    column: Option<(usize, Type)>,
}

/// A rank starts with one of these, as only values of one kind compare.
const NUMBER: u8 = b'n';
const MOMENT: u8 = b'm';
const TEXT: u8 = b't';

impl Incremental {
    pub fn wrap(&self, bound: Bound, context: &mut BindContext) -> Option<Bound> {
        if context.parameters.locals.frames().any(|frame| matches!(frame.kind, FrameKind::Item { .. })) {
            let error = Error::new(Code::InvalidSetting, "a source in a Loop has no one highest value");
            return context.check("incremental", Err(error.mend("move it out of the Loop")));
        }
        let (Work::Reading(source), [schema]) = (&bound.work, &bound.outputs[..]) else { return None };
        let found = schema.resolve(&self.column).and_then(|place| {
            place.map(|place| check_ordered(&schema.columns[place]).map(|ty| (place, ty))).transpose()
        });
        let column = context.check("incremental", found.map_err(|error| error.under("column")))?;
        let work = Work::Reading(Arc::new(Sifting { source: source.clone(), settings: self.clone(), column }));
        Some(Bound { work, ..bound })
    }

    pub fn mark<'a>(&self, parameters: &'a Parameters) -> Option<&'a Watermark> {
        parameters.extent.after.as_deref().filter(|mark| mark.scope == self.scope())
    }

    fn scope(&self) -> Digest {
        Digest::of_all([self.column.trim().to_lowercase(), self.version.to_json()])
    }
}

impl Reading for Sifting {
    fn fetching(&self) -> Option<&Arc<dyn Fetching>> {
        self.source.fetching()
    }

    fn split(
        &self,
        context: &RunContext,
        cursor: Option<&[u8]>,
        most_rows: u64,
        keep: &mut dyn FnMut(Slice) -> Result<()>,
    ) -> Result<Split> {
        self.source.split(context, cursor, most_rows, keep)
    }

    fn must_be_whole(&self) -> bool {
        true
    }

    /// A row that fails may be an old one.
    fn survey(&self, context: &RunContext, slice: &Slice) -> Result<(Survey, Option<RowFailure>)> {
        Ok((self.source.survey(context, slice)?.0, None))
    }

    fn read(&self, context: &RunContext, slice: &Slice) -> Result<Read> {
        self.source.read(context, slice)
    }

    fn stamp(&self, context: &RunContext) -> Result<Option<Digest>> {
        self.source.stamp(context)
    }

    fn sift(&self, context: &RunContext, read: &mut Read) -> Result<Option<Sifted>> {
        let Some((place, ty)) = self.column else { return Ok(None) };
        let (values, mark) = (read.columns[place].clone(), self.settings.mark(&context.parameters));
        let (writer, mut kept, mut highest) = (TextWriter::new(ty, &values), Vec::new(), None::<(Vec<u8>, usize)>);
        let mut nulls = 0;
        for row in 0..values.len() {
            let rank = match ty {
                _ if writer.is_null(row) => None,
                Type::Date => Some(moment(i128::from(values.as_primitive::<Date32Type>().value(row)) * 86_400_000_000)),
                Type::Timestamp => Some(moment(values.as_primitive::<TimestampMicrosecondType>().value(row).into())),
                _ => writer.get(row).and_then(|text| rank_of(ty, &text)),
            };
            let is_kept = match (&rank, mark) {
                (Some(rank), Some(mark)) if rank.first() != mark.rank.first() => return Err(self.retyped(ty, mark)),
                (Some(rank), Some(mark)) => *rank > mark.rank,
                // A row whose value could not be read is told of, as it may be a new one.
                (None, Some(_)) => read.failures.binary_search_by_key(&row, |failure| failure.row).is_ok(),
                (_, None) => true,
            };
            nulls += usize::from(rank.is_none() && !is_kept);
            kept.extend(is_kept.then_some(row as u32));
            if let Some(rank) = rank.filter(|rank| is_kept && highest.as_ref().is_none_or(|(known, _)| rank > known)) {
                highest = Some((rank, row));
            }
        }
        let highest = highest.map(|(rank, row)| Watermark {
            scope: self.settings.scope(),
            ty: ty.to_string(),
            value: writer.get(row).unwrap_or_default(),
            rank: rank.into(),
        });
        let cause = format!("rows whose `{}` is null were left out, as they are past nothing", self.settings.column);
        let warning =
            (nulls > 0).then(|| Error::new(Code::ValuesLeftOut, cause).mend("choose a column that is always set"));
        Ok(Some(Sifted { rows: keep_only(read, kept)?, highest, warning }))
    }
}

impl Sifting {
    fn retyped(&self, ty: Type, mark: &Watermark) -> Error {
        let cause =
            format!("`{}` is {ty} now, and was {} when its highest value was kept", self.settings.column, mark.ty);
        Error::new(Code::TypeMismatch, cause).mend("declare its type in `columns`, or change `incremental.version`")
    }
}

fn check_ordered(column: &Column) -> Result<Type> {
    match (column.ty, &column.lookalike) {
        (_, Some(lookalike)) => Err(Error::new(Code::TypeMismatch, &lookalike.cause).mend(&lookalike.mend)),
        (Type::Json | Type::Boolean, _) => {
            let cause = format!("`{}` is {}, and has no highest value", column.name, column.ty);
            Err(Error::new(Code::TypeMismatch, cause).mend("choose another column, or declare its type in `columns`"))
        }
        (ty, None) => Ok(ty),
    }
}

fn moment(micros: i128) -> Vec<u8> {
    [&[MOMENT][..], &(micros ^ i128::MIN).to_be_bytes()].concat()
}

/// None for a float that is no number.
fn rank_of(ty: Type, text: &str) -> Option<Vec<u8>> {
    let mut rank = String::from(char::from(if ty == Type::Text { TEXT } else { NUMBER }));
    match ty {
        Type::Text => rank.push_str(text),
        _ => comparable::write_number(text, &mut rank)?,
    }
    Some(rank.into())
}

fn keep_only(read: &mut Read, kept: Vec<u32>) -> Result<UInt32Array> {
    let mut are_kept = Vec::new();
    read.failures.retain_mut(|failure| {
        let place = kept.binary_search(&(failure.row as u32));
        failure.row = place.unwrap_or_default();
        are_kept.push(place.is_ok());
        place.is_ok()
    });
    let (kept, are_kept) = (UInt32Array::from(kept), BooleanArray::from(are_kept));
    read.columns = arrow::compute::take_arrays(&read.columns, &kept, None).map_err(arrow_error)?;
    for column in read.failed_rows.iter_mut().chain(&mut read.failed_answers) {
        *column = arrow::compute::filter(column, &are_kept).map_err(arrow_error)?;
    }
    Ok(kept)
}
