//! What a request sends: nothing, the row, rows, or a template in one of three formats.

use rowcrew_contract::{Code, Error, Literal, Result};
use rowcrew_expr::Scope;

use super::fields::Field;
use super::pieces::{Filler, Piece, Sources, has_secret};
use super::settings::{BodyFormat, RequestSettings};
use super::{Batching, Sends, json, xml};
use crate::http::connection::Problems;

#[derive(Debug)]
pub enum Body {
    Json(Vec<Piece>),
    Xml(Vec<Piece>),
    Form(Vec<Field>),
}

impl Body {
    /// `None` where there is no body, or a problem.
    pub(super) fn bind(
        settings: &RequestSettings,
        sends: &Sends,
        sources: &mut Sources,
        scope: &Scope,
        found: &mut Problems,
    ) -> Option<Self> {
        if settings.body.is_some() && settings.send_row == Some(true) {
            found.refuse("send_row", "both `body` and `send_row` say what to send", "remove one of them");
            return None;
        }
        let format = settings.body_format.unwrap_or(BodyFormat::Json);
        if format != BodyFormat::Json && sends.batching.is_some_and(Batching::is_used) {
            found.refuse("body_format", "`batch_size` and `item` make JSON", "remove them, or use `body_format: json`");
            return None;
        }
        let wrong = |cause: &str, mend: &str| Err(Error::new(Code::InvalidSetting, cause).mend(mend));
        match (format, &settings.body) {
            (BodyFormat::Json, _) => Self::json(settings, sends, sources, scope, found).map(Self::Json),
            (BodyFormat::Xml, Some(Literal::Text(text))) => {
                found.check("body", xml::bind(text, sources, scope)).map(Self::Xml)
            }
            (BodyFormat::Form, Some(Literal::Map(fields))) => {
                let fields = fields.iter().map(|(name, value)| Field::bind(name, value, sources, scope));
                Some(Self::Form(fields.filter_map(|fields| found.check("body", fields)).flatten().collect()))
            }
            (BodyFormat::Xml, Some(_)) => found.check("body", wrong("an XML body is text", "write the XML itself")),
            (BodyFormat::Form, Some(_)) => {
                found.check("body", wrong("a form body is a mapping", "write it as `{ name: \"${column}\" }`"))
            }
            (_, None) => {
                found.check("body_format", wrong("this format needs a `body`; only JSON can send the row", "add one"))
            }
        }
    }

    fn json(
        settings: &RequestSettings,
        sends: &Sends,
        sources: &mut Sources,
        scope: &Scope,
        found: &mut Problems,
    ) -> Option<Vec<Piece>> {
        let item = match sends.batching.and_then(|batching| batching.item) {
            Some(item) => found.check("item", json::bind(item, None, sources, scope))?,
            None => vec![Piece::Row],
        };
        let rows = sends.batching.map(|_| Piece::Rows(item.clone()));
        let pieces = match &settings.body {
            Some(body) => found.check("body", json::bind(body, rows.as_ref(), sources, scope))?,
            None if !settings.send_row.unwrap_or(sends.row_by_default) => Vec::new(),
            None if sends.is_array() => rows.into_iter().collect(),
            None => return Some(item),
        };
        if sends.batching.is_some_and(Batching::is_used) && !pieces.iter().any(|piece| matches!(piece, Piece::Rows(_)))
        {
            let setting = if settings.body.is_some() { "body" } else { "send_row" };
            let cause = "the rows go in batches or by `item`, and the body has no `{{rows}}`";
            found.refuse(setting, cause, "write `{{rows}}` where the rows belong, or remove this setting");
        }
        Some(pieces).filter(|pieces| !pieces.is_empty())
    }

    pub fn content_type(&self) -> &'static str {
        match self {
            Self::Json(_) => "application/json",
            Self::Xml(_) => "text/xml; charset=utf-8",
            Self::Form(_) => "application/x-www-form-urlencoded",
        }
    }

    pub fn templates(&self) -> Vec<&[Piece]> {
        match self {
            Self::Json(pieces) | Self::Xml(pieces) => vec![pieces],
            Self::Form(fields) => fields.iter().flat_map(Field::pieces).collect(),
        }
    }

    pub fn has_secret(&self) -> bool {
        self.templates().into_iter().any(has_secret)
    }

    pub fn write(&self, filler: &Filler, out: &mut String) -> Result<()> {
        match self {
            Self::Json(pieces) | Self::Xml(pieces) => filler.write(pieces, out),
            Self::Form(fields) => fields.iter().try_for_each(|field| field.write(filler, false, out)),
        }
    }
}
