//! Rows as bytes that sort: what nodes that need their whole stream exchange, and what spills to disk.
//!
//! A record is a key and a payload. Records are ordered by their keys' bytes. The start of a key is its group, and
//! the records of one group are never parted between tasks.

mod codec;
mod sort;

use rowcrew_contract::{Code, Error, Result};

pub use self::codec::{Codec, Encoded, LAYOUT};
pub use self::sort::sorted;

/// Records, one after another, each behind the lengths of its group, the rest of its key, and its payload.
#[derive(Debug, Default)]
pub struct Records {
    bytes: Vec<u8>,
    count: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    framed: &'a [u8],
    /// Where in `framed` its key starts, its group ends and its key ends.
    bounds: [u32; 3],
}

impl Records {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), count: 0 }
    }

    /// Each of the three is given in pieces, which are joined. No group may be the start of another.
    #[inline(always)]
    pub fn push(&mut self, group: &[&[u8]], rest_of_key: &[&[u8]], payload: &[&[u8]]) {
        self.count += 1;
        for pieces in [group, rest_of_key, payload] {
            let mut length: usize = pieces.iter().map(|piece| piece.len()).sum();
            while length >= 0x80 {
                self.bytes.push(length as u8 | 0x80);
                length >>= 7;
            }
            self.bytes.push(length as u8);
        }
        for pieces in [group, rest_of_key, payload] {
            pieces.iter().filter(|piece| !piece.is_empty()).for_each(|piece| self.bytes.extend_from_slice(piece));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn sorted(&self) -> Result<Vec<Record<'_>>> {
        let mut all = Vec::with_capacity(self.count);
        for record in Record::all(&self.bytes) {
            all.push(record?);
        }
        Ok(sorted(&all))
    }
}

impl<'a> Record<'a> {
    /// The records that `bytes` consists of.
    #[inline]
    pub fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Result<Self>> {
        std::iter::from_fn(move || {
            let record = (!bytes.is_empty()).then(|| Self::first(bytes))?;
            bytes = record.map_or(&[], |record| &bytes[record.framed.len()..]);
            Some(record.ok_or_else(|| Error::new(Code::CorruptState, "a run of records is cut short")))
        })
    }

    #[inline(always)]
    fn first(bytes: &'a [u8]) -> Option<Self> {
        let &[group @ ..0x80, rest @ ..0x80, payload @ ..0x80, ..] = bytes else { return Self::first_long(bytes) };
        let (group_end, rest) = (3 + u32::from(group), u32::from(rest));
        let framed = bytes.get(..(group_end + rest + u32::from(payload)) as usize)?;
        Some(Self { framed, bounds: [3, group_end, group_end + rest] })
    }

    #[inline(never)]
    fn first_long(bytes: &'a [u8]) -> Option<Self> {
        let mut at = 0;
        let mut length = || {
            let mut length = 0_u32;
            for shift in (0..32).step_by(7) {
                let byte = *bytes.get(at)?;
                (at, length) = (at + 1, length | u32::from(byte & 0x7f) << shift);
                if byte < 0x80 {
                    break;
                }
            }
            Some(length)
        };
        let (group, rest, payload) = (length()?, length()?, length()?);
        let group_end = (at as u32).checked_add(group)?;
        let key_end = group_end.checked_add(rest)?;
        Some(Self {
            framed: bytes.get(..key_end.checked_add(payload)? as usize)?,
            bounds: [at as u32, group_end, key_end],
        })
    }

    #[inline]
    pub fn key(&self) -> &'a [u8] {
        &self.framed[self.bounds[0] as usize..self.bounds[2] as usize]
    }

    #[inline]
    pub fn group(&self) -> &'a [u8] {
        &self.framed[self.bounds[0] as usize..self.bounds[1] as usize]
    }

    #[inline]
    pub fn rest_of_key(&self) -> &'a [u8] {
        &self.framed[self.bounds[1] as usize..self.bounds[2] as usize]
    }

    #[inline]
    pub fn payload(&self) -> &'a [u8] {
        &self.framed[self.bounds[2] as usize..]
    }

    /// As it is stored.
    #[inline]
    pub fn framed(&self) -> &'a [u8] {
        self.framed
    }
}
