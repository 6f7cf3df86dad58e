//! The encodings of which reqwest would unpack only the first stream, without a word.

use std::io::{self, Read};

use flate2::bufread::{GzDecoder, ZlibDecoder};
use reqwest::header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap};

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Deflate,
}

impl Packing {
    /// Removes the headers that will not hold for the unpacked body.
    pub fn take(headers: &mut HeaderMap) -> Option<Self> {
        let packing = match &headers.get(CONTENT_ENCODING)?.as_bytes().to_ascii_lowercase()[..] {
            b"gzip" | b"x-gzip" => Self::Gzip,
            b"deflate" => Self::Deflate,
            _ => return None,
        };
        headers.remove(CONTENT_ENCODING);
        headers.remove(CONTENT_LENGTH);
        Some(packing)
    }

    /// It stops once `body` has `most` bytes.
    pub fn unpack(self, mut packed: &[u8], most: usize, body: &mut Vec<u8>) -> io::Result<()> {
        while !packed.is_empty() && body.len() < most {
            let room = (most - body.len()) as u64;
            match self {
                Self::Gzip => GzDecoder::new(&mut packed).take(room).read_to_end(body)?,
                Self::Deflate => ZlibDecoder::new(&mut packed).take(room).read_to_end(body)?,
            };
        }
        Ok(())
    }
}
