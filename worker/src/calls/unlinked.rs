//! The requests of a slice in which a template reads a broken link. Only the calls for those rows fail.

use std::ops::Range;
use std::sync::Arc;

use rowcrew_contract::{Code, Result};
use rowcrew_nodes::{Caller, Request, Requests};
use rowcrew_rows::Chunk;

/// It looks up each call's values apart.
struct Apart {
    caller: Arc<dyn Caller>,
    input: Chunk,
}

pub(super) fn requests(caller: Arc<dyn Caller>, input: &Chunk) -> Result<Box<dyn Requests>> {
    match caller.clone().requests(input) {
        Err(error) if matches!(error.code, Code::LinkAmbiguous | Code::LinkMissing) => {
            Ok(Box::new(Apart { caller, input: input.clone() }))
        }
        together => together,
    }
}

impl Requests for Apart {
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>> {
        self.caller.clone().requests(&self.input.slice(rows.start, rows.len()))?.request(0..rows.len())
    }
}
