//! Lists of addresses. They are cut apart before any value is put in, so a value is one name or one address.

use lettre::Address;
use lettre::message::Mailbox;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Reference, Template, TemplatePart};
use rowcrew_rows::{Chunk, Parameters, Schema};

use super::letter::{first_value, one_line};

/// `address`, or `name <address>`.
#[derive(Debug, Clone, Default)]
pub struct Recipient {
    name: Vec<Piece>,
    address: Vec<Piece>,
}

#[derive(Debug, Clone)]
enum Piece {
    Sign(char),
    Value(Box<Reference>),
}

/// Params are the user's own words, so one may hold several recipients.
pub fn bind(template: &Template, parameters: &Parameters) -> Result<Vec<Recipient>> {
    let no_row = Chunk::numbered(Schema::default(), Vec::new(), 1);
    let mut pieces = Vec::new();
    for part in template.parts() {
        match part {
            TemplatePart::Text(text) => pieces.extend(text.chars().map(Piece::Sign)),
            TemplatePart::Reference(data) if data.reads_column() || data.reads_local() => {
                pieces.push(Piece::Value(Box::new(data.clone())));
            }
            TemplatePart::Reference(param) => {
                pieces.extend(first_value(param, &no_row, parameters)?.chars().map(Piece::Sign));
            }
            TemplatePart::Secret(_) => return Err(Error::internal("a list of recipients holds a secret")),
        }
    }
    let recipients = split(pieces);
    for fixed in recipients.iter().filter(|recipient| recipient.address.iter().all(Piece::is_sign)) {
        address(&fill(&fixed.address, &no_row, parameters)?, Code::InvalidSetting)?;
    }
    Ok(recipients)
}

pub fn one_mailbox(written: &str) -> Result<Mailbox> {
    let no_row = Chunk::numbered(Schema::default(), Vec::new(), 1);
    let mailbox = match &split(written.chars().map(Piece::Sign))[..] {
        [only] => only.mailbox(&no_row, &Parameters::default()).ok().flatten(),
        _ => None,
    };
    mailbox.ok_or_else(|| no_address(written, Code::InvalidSetting))
}

fn split(pieces: impl IntoIterator<Item = Piece>) -> Vec<Recipient> {
    let (mut recipients, mut next, mut is_quoted) = (Vec::new(), Recipient::default(), false);
    for piece in pieces {
        match piece {
            Piece::Sign('"') => is_quoted = !is_quoted,
            Piece::Sign(',' | ';' | '\n') if !is_quoted => recipients.push(std::mem::take(&mut next)),
            Piece::Sign('<') if !is_quoted && next.name.is_empty() => next.name = std::mem::take(&mut next.address),
            Piece::Sign('>') if !is_quoted => {}
            other => next.address.push(other),
        }
    }
    recipients.push(next);
    let is_blank = |piece: &Piece| matches!(piece, Piece::Sign(sign) if sign.is_whitespace());
    recipients.retain(|recipient| !recipient.name.iter().chain(&recipient.address).all(is_blank));
    recipients
}

impl Piece {
    fn is_sign(&self) -> bool {
        matches!(self, Self::Sign(_))
    }
}

impl Recipient {
    /// For the first of `rows`. `None` if its address is null or empty.
    pub fn mailbox(&self, rows: &Chunk, parameters: &Parameters) -> Result<Option<Mailbox>> {
        let (name, written) = (one_line(&fill(&self.name, rows, parameters)?), fill(&self.address, rows, parameters)?);
        if written.trim().is_empty() {
            return Ok(None);
        }
        Ok(Some(Mailbox::new(Some(name).filter(|name| !name.is_empty()), address(&written, Code::InvalidValue)?)))
    }
}

fn fill(pieces: &[Piece], rows: &Chunk, parameters: &Parameters) -> Result<String> {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Sign(sign) => text.push(*sign),
            Piece::Value(reference) => text.push_str(&first_value(reference, rows, parameters)?),
        }
    }
    Ok(text)
}

/// The standard allows these signs within quotes, where some servers would take them for a second recipient.
fn address(written: &str, code: Code) -> Result<Address> {
    let is_odd = |sign: char| sign.is_control() || sign.is_whitespace() || "\",;<>".contains(sign);
    let plain = Some(written.trim()).filter(|plain| !plain.contains(is_odd));
    plain.and_then(|plain| plain.parse().ok()).ok_or_else(|| no_address(written, code))
}

fn no_address(written: &str, code: Code) -> Error {
    Error::new(code, format!("{} is not one mail address", excerpt(written.trim())))
        .mend("write it like `ada@example.com`; a value can be one address or one name, never a list")
}
