//! The request for some rows.

use std::ops::Range;

use reqwest::header::HeaderValue;
use rowcrew_contract::Result;
use rowcrew_contract::ids::Digest;
use rowcrew_rows::{Chunk, Parameters};

use super::pieces::{Filler, Values};
use crate::http::connection::header_value;
use crate::http::send::Outgoing;
use crate::http::session::Session;

pub struct Prepared {
    /// Of all that is sent but credentials and the idempotency key.
    pub digest: Digest,
    pub outgoing: Outgoing,
}

impl Session {
    /// Looks up all that the chunk's requests read.
    pub fn values(&self, chunk: &Chunk, parameters: &Parameters) -> Result<Values> {
        self.template.sources.values(chunk, parameters)
    }

    /// `site` names the run and the node. With the rows' positions it makes the idempotency key.
    pub fn prepare(&self, values: &Values, rows: Range<usize>, site: Digest) -> Result<Prepared> {
        let sources = &self.template.sources;
        let filler = Filler { sources, values, rows, secrets: Some(&self.secrets), limits: &self.limits };
        let prepared = self.outgoing(&filler, site).and_then(|outgoing| {
            outgoing.keeps_secrets()?;
            Ok(Prepared { digest: self.digest(&Filler { secrets: None, ..filler }, &outgoing)?, outgoing })
        });
        prepared.map_err(|mut error| {
            self.redactor.error(&mut error);
            error
        })
    }

    fn outgoing(&self, filler: &Filler, site: Digest) -> Result<Outgoing> {
        let template = &*self.template;
        let (url, reach) = template.target.url(filler, &self.connection)?;
        let mut headers = self.headers.clone();
        let mut text = String::new();
        for header in template.headers.iter().filter(|header| !filler.is_null(&header.value)) {
            text.clear();
            filler.write(&header.value, &mut text)?;
            let mut value = header_value(header.name.as_str(), &text)?;
            value.set_sensitive(header.private);
            headers.insert(&header.name, value);
        }
        if let Some(name) = &template.idempotency_header {
            let positions = &filler.values.chunk().positions;
            let rows = [positions.get(filler.rows.start), positions.get(filler.rows.end - 1)];
            let hash = Digest::of_all([&site.bytes(), rows[0], rows[1]]);
            headers.insert(name, idempotency_key(hash)?);
        }
        let body = template.body.as_ref().map(|body| {
            let mut text = String::with_capacity(256);
            body.write(filler, &mut text).map(|()| text.into())
        });
        let (method, body_has_secret) = (template.method.clone(), template.body_has_secret);
        Ok(Outgoing { method, url, reach, headers, body: body.transpose()?, body_has_secret })
    }

    /// `filler` leaves secrets out.
    fn digest(&self, filler: &Filler, outgoing: &Outgoing) -> Result<Digest> {
        let template = &*self.template;
        let (query, headers) = template.shaping();
        let mut text = String::with_capacity(128);
        filler.write(&template.target.path, &mut text)?;
        text.push('\n');
        for field in query {
            field.write(filler, true, &mut text)?;
        }
        for header in headers.filter(|header| !filler.is_null(&header.value)) {
            text.extend(["\n", header.name.as_str(), ": "]);
            filler.write(&header.value, &mut text)?;
        }
        let body = match &template.body {
            Some(body) if template.body_has_secret => {
                let mut text = String::new();
                body.write(filler, &mut text)?;
                Digest::of(text)
            }
            _ => outgoing.body.as_ref().map(Digest::of).unwrap_or_default(),
        };
        Ok(Digest::of([template.shared, Digest::of(text), body].map(Digest::bytes).as_flattened()))
    }
}

pub(super) fn idempotency_key(hash: Digest) -> Result<HeaderValue> {
    header_value("the idempotency key", &uuid::Builder::from_random_bytes(hash.bytes()).into_uuid().to_string())
}
