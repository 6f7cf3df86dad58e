//! Pagination: what asks for a page, and what in its answer leads to the next.

mod settings;

use rowcrew_connectors::http::{Change, Prepared, Session, decode};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::journal::Answer;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::json::{self, JsonPath, Kind, RawValue};

pub use self::settings::Pagination;
use super::{records, rules};
use crate::{BindContext, Bookmark};

pub struct Paging {
    way: Way,
    limit: Option<(Param, u64)>,
    has_more: Option<Pointer>,
    max_pages: Option<u64>,
    records: JsonPath,
    /// Some status means no records, so a page of one record that is no list can be the last.
    may_end_by_status: bool,
    limits: Limits,
}

enum Way {
    Page(Param, u64),
    Offset(Param, u64),
    Cursor(Param, Pointer),
    NextUrl(Pointer),
    LinkHeader,
}

enum Param {
    Query(String),
    Body(JsonPath),
}

/// Paths, between each two of which a list's last element is taken.
struct Pointer(Vec<JsonPath>);

impl Paging {
    pub(super) fn bind(
        settings: &Pagination,
        records: &JsonPath,
        calls: &super::Calls,
        context: &mut BindContext,
    ) -> Option<Self> {
        let limit =
            settings.limit.map(|limit| Ok((settings.param("limit_param", &settings.limit_param, "limit")?, limit)));
        let checked = context.check("pagination", settings.check(&calls.template));
        let way = context.check("pagination", settings.way());
        let limit = context.check("pagination", limit.transpose());
        let has_more = context.check("pagination", Pointer::parse("has_more_path", &settings.has_more_path));
        checked?;
        Some(Self {
            way: way?,
            limit: limit?,
            has_more: has_more?,
            max_pages: settings.max_pages,
            records: records.clone(),
            may_end_by_status: calls.rules.has_empty_statuses(),
            limits: *context.limits,
        })
    }

    /// Makes the request ask for the bookmark's page.
    pub fn open(&self, bookmark: &Bookmark, session: &Session, request: &mut Prepared) -> Result<()> {
        if let Some(most) = self.max_pages.filter(|most| bookmark.page >= *most) {
            return Err(Error::new(
                Code::LimitExceeded,
                format!("the request has more pages than its `max_pages` of {most}"),
            )
            .mend("raise `pagination.max_pages`")
            .if_it_stops("then resume"));
        }
        if bookmark.page >= self.limits.pages {
            return Err(self.limits.too_many_pages());
        }
        if let Some((param, limit)) = &self.limit {
            param.set(&limit.to_string(), session, request)?;
        }
        match (&self.way, bookmark.page) {
            (Way::Page(param, start) | Way::Offset(param, start), 0) => param.set(&start.to_string(), session, request),
            (_, 0) => Ok(()),
            (Way::Page(param, _) | Way::Offset(param, _) | Way::Cursor(param, _), _) => {
                param.set(&bookmark.token, session, request)
            }
            (Way::NextUrl(_) | Way::LinkHeader, _) => session.amend(request, Change::Link(&bookmark.token)),
        }
    }

    pub fn next(
        &self,
        bookmark: &Bookmark,
        session: &Session,
        request: &Prepared,
        answer: &Answer,
    ) -> Result<Option<Bookmark>> {
        let text = decode(answer)?;
        let body = records::parse(&text, &self.limits)?;
        let found = body.and_then(|body| self.records.find(body)).filter(|found| json::kind(found) != Kind::Null);
        let count = found.map_or(0, |found| records::split(found).len() as u64);
        let has_more = self.has_more.as_ref().and_then(|pointer| pointer.find(body?));
        if has_more.is_some_and(|flag| matches!(flag.get(), "false" | "\"false\"" | "0")) {
            return Ok(None);
        }
        let token = match &self.way {
            Way::Page(..) | Way::Offset(..) if count == 0 => None,
            Way::Page(..) | Way::Offset(..)
                if found.map(json::kind) != Some(Kind::Array) && !self.may_end_by_status =>
            {
                return Err(Error::new(
                    Code::InvalidAnswer,
                    "the page's records are not a list, so no page would be empty",
                )
                .mend("set `records_path` to the list of records"));
            }
            Way::Page(_, start) => Some(start.saturating_add(bookmark.page + 1).to_string()),
            Way::Offset(_, start) => Some(bookmark.token.parse().unwrap_or(*start).saturating_add(count).to_string()),
            Way::Cursor(_, pointer) => body.and_then(|body| pointer.lead(body)).map(records::compact),
            Way::NextUrl(pointer) => {
                let link = body
                    .and_then(|body| pointer.lead(body))
                    .map(|link| json::string(link).ok_or_else(|| no_link(link)));
                link.map(|link| session.link(request, &link?)).transpose()?
            }
            Way::LinkHeader => {
                let links = rules::header(answer, "link").unwrap_or_default();
                next_link(&links).map(|link| session.link(request, link)).transpose()?
            }
        };
        match token.map(|token| bookmark.turned(token)) {
            Some(None) if count > 0 => {
                let cause = "the answer has records, and leads to a page that has been read";
                Err(Error::new(Code::PaginationCycle, cause)
                    .mend("check that the API knows the parameter and the path in `pagination`"))
            }
            next => Ok(next.flatten()),
        }
    }

    /// For the page that ended a walk. A wrong path to the cursor would otherwise lose the rest without a word.
    pub fn pages_left(&self, last: &Answer) -> Option<Error> {
        let (has_more, text) = (self.has_more.as_ref()?, decode(last).ok()?);
        let body = records::parse(&text, &self.limits).ok()??;
        let (key, pointer) = match &self.way {
            Way::Cursor(_, pointer) => ("cursor_path", pointer),
            Way::NextUrl(pointer) => ("url_path", pointer),
            _ => return None,
        };
        (matches!(has_more.find(body)?.get(), "true" | "\"true\"" | "1") && pointer.lead(body).is_none()).then(|| {
            let cause = format!("a page says that there are more and has nothing at `{key}`, so they were not read");
            Error::new(Code::PagesLeft, cause).mend(format!("check `pagination.{key}`"))
        })
    }
}

impl Param {
    /// `value` is JSON.
    fn set(&self, value: &str, session: &Session, request: &mut Prepared) -> Result<()> {
        match self {
            Self::Body(path) => session.amend(request, Change::BodyField(path, value)),
            Self::Query(name) => {
                let text = serde_json::from_str::<String>(value);
                session.amend(request, Change::Query(name, text.as_deref().unwrap_or(value)))
            }
        }
    }
}

impl Pointer {
    fn parse(key: &str, text: &Option<String>) -> Result<Option<Self>> {
        let paths = |text: &String| {
            text.split("[-1]").map(|part| JsonPath::parse(part.trim_start_matches('.'))).collect::<Result<_>>()
        };
        text.as_ref().map(|text| paths(text).map(Self)).transpose().map_err(|error| error.under(key))
    }

    fn find<'a>(&self, body: &'a RawValue) -> Option<&'a RawValue> {
        let (first, rest) = self.0.split_first()?;
        rest.iter().try_fold(first.find(body)?, |list, path| path.find(json::elements(list)?.last()?))
    }

    /// The value, if it can lead to a page.
    fn lead<'a>(&self, body: &'a RawValue) -> Option<&'a RawValue> {
        self.find(body).filter(|value| !matches!(value.get(), "null" | "false" | "\"\"" | "[]" | "{}"))
    }
}

fn no_link(value: &RawValue) -> Error {
    Error::new(Code::InvalidAnswer, format!("the link to the next page, {}, is not text", excerpt(value.get())))
        .mend("check `pagination.url_path`")
}

/// Of a `Link` header: `<url>; rel="prev", <url>; rel="next"`.
fn next_link(mut header: &str) -> Option<&str> {
    loop {
        let (url, rest) = header.split_once('<')?.1.split_once('>')?;
        let (mut is_quoted, mut is_escaped) = (false, false);
        let mut ends = |character: char, end: char| {
            is_quoted ^= character == '"' && !is_escaped;
            is_escaped = is_quoted && character == '\\' && !is_escaped;
            character == end && !is_quoted
        };
        let (parameters, after) = rest.split_once(|character| ends(character, ',')).unwrap_or((rest, ""));
        let named =
            parameters.split(|character| ends(character, ';')).filter_map(|parameter| parameter.split_once('='));
        let mut relations = named
            .filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))
            .flat_map(|(_, value)| value.trim().trim_matches(['"', '\'']).split_whitespace());
        if relations.any(|relation| relation.eq_ignore_ascii_case("next")) {
            return Some(url.trim()).filter(|url| !url.is_empty());
        }
        header = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_among_others() {
        for (header, wanted) in [
            (r#"<a?x=1,2>; rel="prev", <b;c>; rel="next", <d>; rel=last"#, Some("b;c")),
            (r#"<a>; title="x, <y>; rel=next"; rel=prev,<b>;REL="last Next""#, Some("b")),
            (r#"<a>; title="12\" pipes"; rel=prev, <b>; title="\\"; rel=next"#, Some("b")),
            (r#"<a>; rel="next-archive""#, None),
            ("<>; rel=next", None),
            ("junk", None),
        ] {
            assert_eq!(next_link(header), wanted, "{header}");
        }
    }
}
