//! The columns that rows are sorted or partitioned by, and their values as bytes that compare.

use arrow::array::ArrayRef;
use arrow::compute::SortOptions;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::records::{Codec, Encoded};
use rowcrew_rows::{Schema, Type};

use crate::{BindContext, comparable};

const ASCENDING: SortOptions = SortOptions { descending: false, nulls_first: false };

pub struct Order {
    /// Each column's place and type. One that the stream lacks is all null, orders nothing, and is left out.
    columns: Vec<(usize, Type)>,
    codec: Codec,
}

impl Order {
    /// From entries such as `amount desc`.
    pub fn sorting(setting: &str, entries: &[String], schema: &Schema, context: &mut BindContext) -> Option<Self> {
        Self::bind(setting, entries.iter().map(|entry| sort_key(entry, schema)), schema, context)
    }

    /// Only to bring equal values together.
    pub fn grouping(setting: &str, names: &[String], schema: &Schema, context: &mut BindContext) -> Option<Self> {
        Self::bind(setting, names.iter().map(|name| Ok((schema.resolve(name)?, ASCENDING))), schema, context)
    }

    fn bind(
        setting: &str,
        keys: impl Iterator<Item = Result<(Option<usize>, SortOptions)>>,
        schema: &Schema,
        context: &mut BindContext,
    ) -> Option<Self> {
        let keys: Vec<_> =
            keys.enumerate().map(|(at, key)| context.check(setting, key.map_err(|error| error.under(at)))).collect();
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        for (column, options) in keys.into_iter().collect::<Option<Vec<_>>>()? {
            if let Some(column) = column {
                columns.push((column, schema.columns[column].ty));
                fields.push((schema.columns[column].ty, options));
            }
        }
        Some(Self { columns, codec: context.check(setting, Codec::arranged(fields))? })
    }

    pub fn keys(&self, columns: &[ArrayRef]) -> Result<Encoded> {
        let key = |&(column, ty): &(usize, Type)| match ty {
            Type::Json => comparable::json_values(&columns[column]),
            _ => Ok(columns[column].clone()),
        };
        self.codec.encode_keys(&self.columns.iter().map(key).collect::<Result<Vec<_>>>()?)
    }

    /// Whether a column can be read back from the keys. Equal floats, and equal `json` values, may be written apart.
    pub fn holds(&self, column: usize) -> bool {
        self.columns.iter().any(|(held, ty)| *held == column && !matches!(ty, Type::Float | Type::Json))
    }

    /// The key columns, each with its place in the stream. Only those that it `holds` have the rows' own values.
    pub fn decode<'a>(&self, keys: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<Vec<(usize, ArrayRef)>> {
        Ok(self.columns.iter().map(|(column, _)| *column).zip(self.codec.decode(keys)?).collect())
    }
}

/// What an entry such as `amount desc` may name.
pub fn names_in(entry: &str) -> [&str; 2] {
    [entry, parse(entry).0]
}

fn sort_key(entry: &str, schema: &Schema) -> Result<(Option<usize>, SortOptions)> {
    // A column's own name may end in `desc`.
    let (name, options) = if schema.find(entry)?.is_some() { (entry, ASCENDING) } else { parse(entry) };
    let column = schema.resolve(name).map_err(|error| match name.contains(['(', '*', '+', '|']) {
        true => error.mend("only columns can be ordered by: compute this as a column first"),
        false => error,
    })?;
    match column.and_then(|column| schema.columns[column].lookalike.as_ref()) {
        Some(lookalike) => Err(Error::new(Code::TypeMismatch, &lookalike.cause).mend(&lookalike.mend)),
        None => Ok((column, options)),
    }
}

/// `name [asc | desc] [nulls first | nulls last]`, in any case. The name may stand in backticks.
fn parse(entry: &str) -> (&str, SortOptions) {
    let mut name = entry.trim();
    let mut ends_in = |words: &[&str]| {
        let rest = words.iter().rev().try_fold(name, |rest, wanted| {
            let (rest, word) = rest.rsplit_once(char::is_whitespace)?;
            word.eq_ignore_ascii_case(wanted).then(|| rest.trim_end())
        });
        rest.inspect(|rest| name = rest).is_some()
    };
    let nulls_first = !ends_in(&["nulls", "last"]) && ends_in(&["nulls", "first"]);
    let descending = !ends_in(&["asc"]) && ends_in(&["desc"]);
    let unquoted = name.strip_prefix('`').and_then(|name| name.strip_suffix('`'));
    (unquoted.unwrap_or(name), SortOptions { descending, nulls_first })
}
