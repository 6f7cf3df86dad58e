//! XML bodies: the template is checked to be well formed, which also shows where each value lands.

use std::fmt::Display;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_expr::Scope;

use super::pieces::{Piece, Sources};
use crate::http::escape::{Place, is_xml_char};

/// Stands for each value while the template is parsed. No name, entity or number can hold it.
const FILLER: char = '*';

pub fn bind(template: &str, sources: &mut Sources, scope: &Scope) -> Result<Vec<Piece>> {
    let mut pieces = sources.bind(template.trim_start(), Place::XmlText, scope)?;
    let (mut probe, mut holes) = (String::new(), Vec::new());
    for piece in &mut pieces {
        if let Piece::Hole(source, place) = piece {
            holes.push((probe.len(), *source, place));
            probe.push(FILLER);
        } else if let Piece::Text(text) = piece {
            probe.push_str(text);
        }
    }
    let places = places(&probe, scope.limits)?;
    for (at, source, place) in holes {
        let around = places.get(places.partition_point(|(bytes, _)| bytes.end <= at));
        *place = around.filter(|(bytes, _)| bytes.contains(&at)).map(|(_, place)| *place).ok_or_else(|| {
            let cause = format!("`{}` stands where XML cannot hold a value", sources.name(source));
            Error::new(Code::InvalidTemplate, cause).mend("put it in an element's text, an attribute's value or CDATA")
        })?;
    }
    Ok(pieces)
}

/// The stretches that can hold a value, in order.
fn places(probe: &str, limits: &Limits) -> Result<Vec<(Range<usize>, Place)>> {
    let mut reader = Reader::from_str(probe);
    reader.config_mut().enable_all_checks(true);
    let (mut places, mut open, mut roots) = (Vec::new(), Vec::new(), 0);
    loop {
        let start = reader.buffer_position() as usize;
        let malformed = |cause: &dyn Display| {
            let line = 1 + probe.bytes().take(start).filter(|byte| *byte == b'\n').count();
            Error::new(Code::InvalidTemplate, format!("the body is not well-formed XML: on its line {line}, {cause}"))
                .mend("correct the template; write `&amp;` for `&` and `&lt;` for `<`")
        };
        let event = reader.read_event().map_err(|error| malformed(&error))?;
        check(&event, open.is_empty(), start).map_err(|cause| malformed(&cause))?;
        let place = match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                roots += usize::from(open.is_empty());
                if roots > 1 {
                    return Err(malformed(&"a second root element begins"));
                }
                if open.len() >= limits.nesting {
                    return Err(limits.too_deep("the XML body"));
                }
                open.extend(matches!(event, Event::Start(_)).then(|| tag.name().0.to_owned()));
                Some(Place::XmlAttribute)
            }
            Event::End(_) => open.pop().and(None),
            Event::Text(_) => Some(Place::XmlText),
            Event::CData(_) => Some(Place::XmlCdata),
            Event::Eof => match open.last() {
                Some(name) => return Err(malformed(&format!("`<{name}>` is still open"))),
                None if roots == 0 => return Err(malformed(&"there is no element")),
                None => return Ok(places),
            },
            _ => None,
        };
        places.extend(place.map(|place| (start..reader.buffer_position() as usize, place)));
    }
}

/// What the reader lets pass and a server's parser would not.
fn check(event: &Event, outside_root: bool, start: usize) -> Result<(), String> {
    if let Some(character) = event.chars().find(|character| !is_xml_char(*character)) {
        return Err(format!("there is the character U+{:04X}", u32::from(character)));
    }
    match event {
        Event::Start(tag) | Event::Empty(tag) => check_tag(tag),
        Event::Text(text) if text.trim_ascii().is_empty() => Ok(()),
        Event::Text(_) | Event::CData(_) | Event::GeneralRef(_) if outside_root => {
            Err("there is text outside the root element".into())
        }
        Event::Text(text) if text.contains("]]>") => Err("`]]>` ends no CDATA".into()),
        Event::GeneralRef(name) => check_entities(&format!("&{};", &**name)),
        Event::Decl(_) if start > 0 => Err("the declaration is not at the start".into()),
        Event::Decl(declaration) => match declaration.encoding() {
            Some(Ok(name)) if !name.eq_ignore_ascii_case("utf-8") => {
                Err(format!("it declares the encoding {name}, and is sent as UTF-8"))
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

fn check_tag(tag: &BytesStart) -> Result<(), String> {
    check_name(tag.name().0)?;
    tag.attributes().try_for_each(|attribute| {
        let attribute = attribute.map_err(|error| format!("in `<{}>`, {error}", tag.name().0))?;
        check_name(attribute.key.0)?;
        if attribute.value.contains('<') {
            return Err(format!("the attribute `{}` holds `<`", attribute.key.0));
        }
        check_entities(&attribute.value)
    })
}

fn check_name(name: &str) -> Result<(), String> {
    let starts = |character: char| character.is_ascii_alphabetic() || "_:".contains(character) || !character.is_ascii();
    let continues = |character: char| starts(character) || character.is_ascii_digit() || "-.".contains(character);
    match name.starts_with(starts) && name.chars().all(continues) {
        true => Ok(()),
        false if name.contains(FILLER) => Err("a value stands in a name".into()),
        false => Err(format!("{} is not a name", excerpt(name))),
    }
}

fn check_entities(text: &str) -> Result<(), String> {
    unescape(text).map(drop).map_err(|error| error.to_string())
}
