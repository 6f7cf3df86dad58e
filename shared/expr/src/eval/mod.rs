//! Evaluates terms on a chunk. A branch sees only the rows that take it, and a row that fails is null from there on.

mod branch;
mod compare;
mod convert;
mod json;
mod list;
mod number;
mod small;
mod text;
mod time;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, StringArray, TimestampMicrosecondArray, UInt32Array};
use arrow::compute::{is_null, not, nullif, take};
use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Error, Limits, Result};
use rowcrew_rows::{Chunk, Parameters, RowFailure, Type, arrow_error};

pub use self::time::{DAYS, MICROS_A_DAY};
use crate::reference::Origin;
use crate::term::{Op, Term, balanced};
use crate::{Evaluated, library, reference};

/// A term, and what its errors and random values need.
#[derive(Debug, Clone)]
pub struct Program {
    pub term: Term,
    /// Empty if the term was not written as an expression.
    pub source: String,
    /// Tells it from others of the same text in its node.
    pub place: String,
    pub limits: Limits,
}

impl Program {
    pub fn new(term: Term, source: &str, limits: &Limits) -> Self {
        Self { term, source: source.to_owned(), place: String::new(), limits: *limits }
    }

    pub fn run(&self, chunk: &Chunk, parameters: &Parameters) -> Result<Evaluated> {
        let mut evaluator = Evaluator { program: self, chunk, parameters, failures: Vec::new() };
        let values = evaluator.each(&self.term, &Rows { chosen: None, len: chunk.len(), held: None })?;
        let mut failures = evaluator.failures;
        if failures.is_empty() {
            return Ok(Evaluated { values, failures });
        }
        RowFailure::keep_first_of_each_row(&mut failures);
        Ok(Evaluated { values: without_failed(&values, &failures)?, failures })
    }
}

/// The same values, with null in the rows that failed.
pub fn without_failed(values: &ArrayRef, failures: &[RowFailure]) -> Result<ArrayRef> {
    if failures.is_empty() || values.data_type().is_null() {
        return Ok(values.clone());
    }
    let mut failed = vec![false; values.len()];
    failures.iter().for_each(|failure| failed[failure.row] = true);
    nullif(values, &failed.into()).map_err(arrow_error)
}

/// The failures of one operation, by place among the rows that it was given.
#[derive(Default)]
pub struct Faults(Vec<RowFailure>);

impl Faults {
    /// The value, or null if the row failed.
    pub fn keep<T>(&mut self, row: usize, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.fail(row, error)).ok()
    }

    fn fail(&mut self, row: usize, error: Error) {
        self.0.push(RowFailure { row, error });
    }
}

struct Evaluator<'a> {
    program: &'a Program,
    chunk: &'a Chunk,
    parameters: &'a Parameters,
    /// By row of the chunk, in the order met.
    failures: Vec<RowFailure>,
}

/// The rows that a term is evaluated for.
#[derive(Clone)]
struct Rows {
    /// `None` is all of the chunk's.
    chosen: Option<UInt32Array>,
    len: usize,
    /// The value of the innermost `Hold`.
    held: Option<ArrayRef>,
}

impl Rows {
    fn in_chunk(&self, row: usize) -> usize {
        self.chosen.as_ref().map_or(row, |chosen| chosen.value(row) as usize)
    }

    /// `places` ascend.
    fn only(&self, places: &[u32]) -> Result<Self> {
        if places.len() == self.len {
            return Ok(self.clone());
        }
        let chosen = places.iter().map(|place| self.in_chunk(*place as usize) as u32);
        let held = self.held.as_ref().map(|held| match held.len() {
            1 => Ok(held.clone()),
            _ => take(held, &UInt32Array::from(places.to_vec()), None).map_err(arrow_error),
        });
        Ok(Self { chosen: Some(UInt32Array::from_iter_values(chosen)), len: places.len(), held: held.transpose()? })
    }
}

/// Where a row's value is, among values that may be one for all rows.
fn at(values: usize, row: usize) -> usize {
    if values == 1 { 0 } else { row }
}

pub fn repeated(values: ArrayRef, rows: usize) -> Result<ArrayRef> {
    if values.len() == rows {
        return Ok(values);
    }
    take(&values, &UInt32Array::from_value(0, rows), None).map_err(arrow_error)
}

impl Evaluator<'_> {
    /// One value for each row.
    fn each(&mut self, term: &Term, rows: &Rows) -> Result<ArrayRef> {
        repeated(self.values(term, rows)?, rows.len)
    }

    /// One value for each row, or one for all.
    #[recursive::recursive]
    fn values(&mut self, term: &Term, rows: &Rows) -> Result<ArrayRef> {
        if rows.len == 0 || term.ty == Type::Pending {
            return Ok(term.ty.nulls(rows.len));
        }
        self.once_if_constant(term, rows, |this, rows| {
            let mut faults = Faults::default();
            let mut values = this.operate(term, rows, &mut faults)?;
            if matches!(term.op, Op::Call(_) | Op::JsonText | Op::Split | Op::JsonList | Op::JsonObject(_)) {
                values = text::within_limit(values, &this.program.limits, &mut faults)?;
            }
            this.blame(term, rows, faults);
            Ok(values)
        })
    }

    fn operands(&mut self, term: &Term, rows: &Rows) -> Result<Vec<ArrayRef>> {
        term.args.iter().map(|arg| self.values(arg, rows)).collect()
    }

    fn once_if_constant<T>(
        &mut self,
        term: &Term,
        rows: &Rows,
        work: impl FnOnce(&mut Self, &Rows) -> Result<T>,
    ) -> Result<T> {
        if !term.constant || rows.len <= 1 {
            return work(self, rows);
        }
        let earlier = self.failures.len();
        let value = work(self, &rows.only(&[0])?)?;
        if let Some(error) = self.failures.get(earlier).map(|failure| failure.error.clone()) {
            self.failures.extend((1..rows.len).map(|row| RowFailure { row: rows.in_chunk(row), error: error.clone() }));
        }
        Ok(value)
    }

    fn blame(&mut self, term: &Term, rows: &Rows, faults: Faults) {
        const LONGEST_QUOTED: usize = 80;
        if faults.0.is_empty() {
            return;
        }
        let source = &self.program.source;
        let span = (!source.is_empty()).then(|| balanced(source, term.span.clone()));
        let quoted = span.clone().map(|span| &source[span]).filter(|text| (1..=LONGEST_QUOTED).contains(&text.len()));
        let place = quoted.map(|text| format!(", in `{}`", text.replace('\n', " "))).unwrap_or_default();
        for RowFailure { row, mut error } in faults.0 {
            error.cause.push_str(&place);
            error.span.clone_from(&span);
            self.failures.push(RowFailure { row: rows.in_chunk(row), error });
        }
    }

    fn operate(&mut self, term: &Term, rows: &Rows, faults: &mut Faults) -> Result<ArrayRef> {
        let args = term.args.as_slice();
        let limits = &self.program.limits;
        Ok(match &term.op {
            Op::Literal(value) => value.clone(),
            Op::Hold => {
                let held = Some(self.values(&args[0], rows)?);
                self.each(&args[1], &Rows { held, ..rows.clone() })?
            }
            Op::Case => self.case(term, rows)?,
            Op::Read(Origin::Linked(linked)) => {
                let (all, indexes) = (&self.chunk.positions, args.first().map(|it| self.each(it, rows)).transpose()?);
                let chosen = rows.chosen.as_ref().map(|chosen| all.take(chosen)).transpose()?;
                let read = linked.read(chosen.as_ref().unwrap_or(all), indexes.as_ref(), self.parameters)?;
                faults.0.extend(read.failures);
                read.values
            }
            _ if term.ty == Type::Null => {
                self.operands(term, rows)?;
                term.ty.nulls(rows.len)
            }
            Op::Read(origin) => match (origin.read(self.chunk, self.parameters)?, &rows.chosen) {
                (values, Some(chosen)) if origin.is_column() => take(&values, chosen, None).map_err(arrow_error)?,
                (values, _) => values,
            },
            Op::Held => rows.held.clone().ok_or_else(|| Error::internal("a value is read that is not held"))?,
            Op::Now => Arc::new(TimestampMicrosecondArray::from(vec![self.parameters.now])),
            Op::Random => {
                let fractions = self.random_bits(term, rows).map(|bits| (bits >> 75) as f64 / (1_u64 << 53) as f64);
                Arc::new(Float64Array::from_iter_values(fractions))
            }
            Op::Uuid => {
                let ids = self.random_bits(term, rows).map(|bits| uuid::Builder::from_random_bytes(bits.to_le_bytes()));
                Arc::new(StringArray::from_iter_values(ids.map(|id| id.into_uuid().to_string())))
            }
            Op::Coalesce => self.coalesce(term, rows)?,
            Op::And | Op::Or => Arc::new(self.logic(term, rows)?),
            Op::Not => Arc::new(not(self.values(&args[0], rows)?.as_boolean()).map_err(arrow_error)?),
            Op::IsNull => Arc::new(is_null(&self.values(&args[0], rows)?).map_err(arrow_error)?),
            Op::Compare(comparison) => Arc::new(self.compare(*comparison, &args[0], &args[1], rows, faults)?),
            Op::Extreme(comparison) => {
                compare::extreme(*comparison, self.operands(term, rows)?, term.ty, rows.len, faults)?
            }
            Op::Arithmetic(_) | Op::Abs | Op::Round(_) => self.calculate(term, rows, faults)?,
            Op::Convert(conversion) => self.convert(*conversion, &args[0], term.ty, rows, faults)?,
            Op::Shift(interval) => {
                time::shift(&self.each(&args[0], rows)?, *interval, &self.each(&args[1], rows)?, faults)
            }
            Op::DaysBetween => time::days_between(&self.each(&args[0], rows)?, &self.each(&args[1], rows)?),
            Op::Join(joining) => text::join(*joining, args, &self.operands(term, rows)?, rows.len, limits, faults)?,
            Op::Like { any_case } => text::like(*any_case, &self.operands(term, rows)?, rows.len, faults)?,
            Op::Path(path) => reference::follow(path, &self.values(&args[0], rows)?),
            Op::Element => json::element(&self.each(&args[0], rows)?, args[1].ty, &self.each(&args[1], rows)?),
            Op::JsonContains(wanted) => Arc::new(json::contains(&self.values(&args[0], rows)?, wanted)),
            Op::JsonText => json::written(args[0].ty, &self.values(&args[0], rows)?)?,
            Op::Split => text::split(&self.each(&args[0], rows)?, &self.each(&args[1], rows)?)?,
            Op::OnList(function) => list::apply(*function, &self.operands(term, rows)?, rows.len, limits, faults)?,
            Op::JsonList => json::gather(None, args, &self.operands(term, rows)?, rows.len)?,
            Op::JsonObject(names) => json::gather(Some(names), args, &self.operands(term, rows)?, rows.len)?,
            Op::ParseJson { lenient } => {
                let (texts, mut ignored) = (self.values(&args[0], rows)?, Faults::default());
                json::parse(&texts, limits, if *lenient { &mut ignored } else { faults })?
            }
            Op::Call(call) => library::invoke(call, args, self.operands(term, rows)?, rows.len, limits, faults)?,
        })
    }

    /// They follow from the run, the call's place and the row's position, and so not from chunks or attempts.
    fn random_bits(&self, term: &Term, rows: &Rows) -> impl Iterator<Item = u128> {
        let Program { source, place, .. } = self.program;
        let start = (term.span.start as u64).to_le_bytes();
        let call = Digest::of_all([&self.parameters.seed.bytes(), place.as_bytes(), source.as_bytes(), &start]).bytes();
        let mut key = call.to_vec();
        (0..rows.len).map(move |row| {
            key.truncate(call.len());
            key.extend(self.chunk.positions.get(rows.in_chunk(row)));
            Digest::of(&key).0
        })
    }
}
