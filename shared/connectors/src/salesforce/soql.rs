//! SOQL has no bound parameters, so each value is written as a literal that it cannot leave.

use arrow::array::{Array, AsArray};
use arrow::datatypes::TimestampMicrosecondType;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Reference, Scope, Template, TemplatePart};
use rowcrew_rows::json::{self, Kind, RawValue};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Parameters, Type};

use super::api_name;

#[derive(Debug)]
pub struct Soql {
    parts: Vec<Part>,
    /// The plain fields of its `SELECT`, as they are spelt there.
    pub fields: Vec<String>,
}

#[derive(Debug)]
enum Part {
    Text(String),
    Literal(Reference),
    /// Between quotes. In the pattern of a `LIKE`, its own `%` and `_` are no wildcards.
    Quoted {
        value: Reference,
        is_pattern: bool,
    },
}

impl Soql {
    pub fn bind(text: &str, scope: &Scope) -> Result<Self> {
        let (mut parts, mut place) = (Vec::new(), Place::default());
        for part in Template::bind(text, scope)?.parts() {
            parts.push(match part {
                TemplatePart::Text(text) => {
                    text.chars().for_each(|character| place.pass(character));
                    Part::Text(text.clone())
                }
                TemplatePart::Reference(value) if value.reads_column() || place.is_escaped => {
                    let why =
                        if place.is_escaped { "follows a backslash" } else { "reads a column, and there is no row" };
                    let error = Error::new(Code::InvalidTemplate, format!("`{}` {why}", value.source()));
                    return Err(error.mend("use a param or a Loop's item as a value").spanning(value.span()));
                }
                TemplatePart::Reference(value) if place.is_quoted => {
                    let is_pattern = place.outside.trim_end().to_ascii_lowercase().ends_with("like");
                    Part::Quoted { value: value.clone(), is_pattern }
                }
                TemplatePart::Reference(value) => Part::Literal(value.clone()),
                TemplatePart::Secret(_) => return Err(Error::internal("a query reads a secret")),
            });
        }
        let fields = selected(&place.outside).filter(|_| !place.is_quoted).ok_or_else(|| {
            Error::new(Code::InvalidTemplate, "this is not a SOQL query, or a quote in it is not closed")
                .mend("write it like `SELECT Id, Name FROM Account`")
        })?;
        Ok(Self { parts, fields })
    }

    /// `row` is the one row, with no columns, that a source has.
    pub fn render(&self, row: &Chunk, parameters: &Parameters) -> Result<String> {
        let mut out = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Literal(value) => write_literal(value.ty(), &value.evaluate(row, parameters)?, 0, &mut out)?,
                Part::Quoted { value, is_pattern } => {
                    let text = TextWriter::new(value.ty(), &value.evaluate(row, parameters)?).get(0);
                    escape(&text.unwrap_or_default(), *is_pattern, &mut out);
                }
            }
        }
        Ok(out)
    }
}

/// Where a query's text has got to.
#[derive(Default)]
struct Place {
    is_quoted: bool,
    is_escaped: bool,
    /// All that is not between quotes.
    outside: String,
}

impl Place {
    fn pass(&mut self, character: char) {
        match character {
            '\'' if !self.is_escaped => self.is_quoted = !self.is_quoted,
            _ if !self.is_quoted => self.outside.push(character),
            _ => {}
        }
        self.is_escaped = self.is_quoted && character == '\\' && !self.is_escaped;
    }
}

/// Subqueries, functions and fields with an alias are left out: the answer names those.
fn selected(query: &str) -> Option<Vec<String>> {
    let mut depth = 0_usize;
    let outermost = query.chars().filter_map(|character| match character {
        '(' | ')' => {
            depth = if character == '(' { depth + 1 } else { depth.saturating_sub(1) };
            Some(" ( ".into())
        }
        ',' => (depth == 0).then(|| " , ".into()),
        _ => (depth == 0).then(|| character.to_string()),
    });
    let outermost: String = outermost.collect();
    let words: Vec<&str> = outermost.split_whitespace().collect();
    words.first().filter(|first| first.eq_ignore_ascii_case("select"))?;
    let from = words.iter().position(|word| word.eq_ignore_ascii_case("from"))?;
    // A `TYPEOF` lists fields of its own, with commas between them.
    let end = words[..from].iter().position(|word| word.eq_ignore_ascii_case("typeof")).unwrap_or(from);
    // The object's name or alias may stand before a field, and is not in the answer.
    let owners = words.iter().skip(from + 1).take(2);
    let owners: Vec<&str> = owners.copied().collect();
    let field = |item: &[&str]| {
        let [name] = item else { return None };
        let own = api_name(name).ok()?.split_once('.');
        let own = own.filter(|(first, _)| owners.iter().any(|owner| owner.eq_ignore_ascii_case(first)));
        Some(own.map_or(*name, |(_, rest)| rest).to_owned())
    };
    Some(words[1..end].split(|word| *word == ",").filter_map(field).collect())
}

/// One value as SOQL spells its type. A JSON list is the list of an `IN`.
pub fn write_literal(ty: Type, values: &dyn Array, row: usize, out: &mut String) -> Result<()> {
    let Some(text) = TextWriter::new(ty, values).get(row) else {
        out.push_str("null");
        return Ok(());
    };
    match ty {
        Type::Text => quote(&text, out),
        Type::Json => {
            write_json(json::validate(values.as_string::<i32>().value(row), &Default::default())?, true, out)?
        }
        Type::Float if !text.parse::<f64>().is_ok_and(f64::is_finite) => {
            return Err(unfit("a float that is no number"));
        }
        Type::Timestamp if values.as_primitive::<TimestampMicrosecondType>().value(row) % 1000 != 0 => {
            return Err(unfit("a time that is finer than a millisecond"));
        }
        _ => out.push_str(&text),
    }
    Ok(())
}

fn write_json(value: &RawValue, may_be_list: bool, out: &mut String) -> Result<()> {
    match (json::kind(value), json::elements(value)) {
        (Kind::String, _) => quote(&json::string(value).ok_or_else(|| unfit("half a surrogate pair"))?, out),
        (Kind::Null | Kind::Boolean | Kind::Number, _) => out.push_str(value.get()),
        (_, Some(elements)) if may_be_list && !elements.is_empty() => {
            for (index, element) in elements.into_iter().enumerate() {
                out.push(if index == 0 { '(' } else { ',' });
                write_json(element, false, out)?;
            }
            out.push(')');
        }
        _ => return Err(unfit("an object, an empty list or a nested one")),
    }
    Ok(())
}

fn unfit(what: &str) -> Error {
    Error::new(Code::InvalidValue, format!("SOQL cannot spell {what}")).mend("convert the value in a transform first")
}

fn quote(text: &str, out: &mut String) {
    out.push('\'');
    escape(text, false, out);
    out.push('\'');
}

fn escape(text: &str, is_pattern: bool, out: &mut String) {
    for character in text.chars() {
        match character {
            '\'' | '"' | '\\' => out.extend(['\\', character]),
            '%' | '_' if is_pattern => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if character.is_ascii_control() => out.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => out.push(character),
        }
    }
}

/// A record's id as answers spell it: an id of 15 characters gets three more, which tell its capitals.
pub fn long_id(id: &str) -> Option<String> {
    const DIGITS: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ012345";
    if !matches!(id.len(), 15 | 18) || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return None;
    }
    let capitals =
        |five: &[u8]| five.iter().rev().fold(0, |bits, byte| bits << 1 | usize::from(byte.is_ascii_uppercase()));
    let check = id.as_bytes().chunks(5).filter(|_| id.len() == 15).map(|five| char::from(DIGITS[capitals(five)]));
    Some(id.chars().chain(check).collect())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rowcrew_rows::{Scalar, Schema};

    use super::*;

    fn bound(query: &str) -> Result<(Vec<String>, String)> {
        let params = Arc::new([("v".into(), Scalar::text("a'\\\n%_\" OR x"))].into());
        let (parameters, row) =
            (Parameters { params, ..Default::default() }, Chunk::numbered(Schema::default(), vec![], 1));
        let soql = Soql::bind(
            query,
            &Scope { schema: &Schema::pending(), parameters: &parameters, limits: &Default::default() },
        )?;
        Ok((soql.fields.clone(), soql.render(&row, &parameters)?))
    }

    #[test]
    fn a_value_stays_in_its_literal() {
        for (place, wanted) in [
            ("N = {{param.v}}", r#"N = 'a\'\\\n%_\" OR x'"#),
            (r"N = 'it\'s {{param.v}}'", r#"N = 'it\'s a\'\\\n%_\" OR x'"#),
            ("N like '%{{param.v}}%'", r#"N like '%a\'\\\n\%\_\" OR x%'"#),
        ] {
            let (_, query) = bound(&format!("SELECT Id FROM A WHERE {place}")).unwrap();
            assert_eq!(query.split_once("WHERE ").unwrap().1, wanted);
        }
        for query in [
            r"SELECT Id FROM A WHERE N = '\{{param.v}}'",
            "SELECT Id FROM A WHERE N = 'x",
            "Account",
            "SELECT ${x} FROM A",
        ] {
            assert_eq!(bound(query).unwrap_err().code, Code::InvalidTemplate, "{query}");
        }
    }

    #[test]
    fn the_plain_fields_are_found() {
        let query =
            "select a.Id,Owner.Name, COUNT(x) n, (SELECT Id, Name FROM Contacts), Name FROM Account a WHERE b = 'from'";
        assert_eq!(bound(query).unwrap().0, ["Id", "Owner.Name", "Name"]);
    }

    #[test]
    fn a_short_id_is_lengthened() {
        assert_eq!(long_id("001A0000006Vm9r").as_deref(), Some("001A0000006Vm9rIAC"));
        assert_eq!(long_id("001A0000006Vm9rIAC").as_deref(), Some("001A0000006Vm9rIAC"));
        assert_eq!(long_id("001' OR Name!='"), None);
    }
}
