//! Reads a binary `COPY`. Its rows are gathered beside their socket and decoded in large batches: row by row, the
//! allocations and the changes of thread would take as long as the server does.

use std::pin::pin;

use futures::StreamExt;
use rowcrew_contract::Result;
use tokio::sync::mpsc;
use tokio_postgres::CopyOutStream;
use tokio_util::task::AbortOnDropHandle;

use super::decode::{Decoder, Raw, malformed};
use super::failed;
use crate::db::rows::Rows;
use crate::db::session::OnRow;

/// The signature, and flags that are all clear.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0";
const MOST_BATCH_BYTES: usize = 256 << 10;

/// False if `on_row` wanted no more.
pub fn read(stream: CopyOutStream, decoders: &[Decoder], rows: &mut Rows, on_row: OnRow) -> Result<bool> {
    let (gathered, mut batches) = mpsc::channel(2);
    let _gathering = AbortOnDropHandle::new(tokio::spawn(gather(stream, gathered)));
    let (mut is_first, mut is_whole) = (true, false);
    while let Some(batch) = batches.blocking_recv() {
        let mut rest = &batch?[..];
        if std::mem::take(&mut is_first) {
            rest = rest.strip_prefix(HEADER).ok_or_else(malformed)?;
            // The header's extension is framed as a value is.
            take_value(&mut rest).ok_or_else(malformed)?;
        }
        while let Some((width, values)) = rest.split_first_chunk() {
            rest = values;
            match usize::try_from(i16::from_be_bytes(*width)) {
                Ok(width) if width == decoders.len() => {}
                Ok(_) => return Err(malformed()),
                Err(_) => {
                    is_whole = true;
                    break;
                }
            }
            for (column, decoder) in decoders.iter().enumerate() {
                decoder.push(take_value(&mut rest).ok_or_else(malformed)?, column, rows)?;
            }
            rows.end_row();
            if !on_row(rows)? {
                return Ok(false);
            }
        }
    }
    if is_whole { Ok(true) } else { Err(malformed()) }
}

/// A message is a whole row. Batches start small, as a preview waits for only a few.
async fn gather(stream: CopyOutStream, batches: mpsc::Sender<Result<Vec<u8>>>) {
    let (mut stream, mut batch, mut wanted) = (pin!(stream), Vec::new(), 1);
    let failure = loop {
        match stream.next().await {
            Some(Ok(row)) => batch.extend_from_slice(&row),
            ended => break ended.and_then(Result::err),
        }
        if batch.len() >= wanted {
            wanted = (2 * batch.len()).min(MOST_BATCH_BYTES);
            let full = std::mem::replace(&mut batch, Vec::with_capacity(wanted + wanted / 8));
            if batches.send(Ok(full)).await.is_err() {
                return;
            }
        }
    };
    for last in (!batch.is_empty()).then_some(Ok(batch)).into_iter().chain(failure.map(failed).map(Err)) {
        // A reader that has gone wanted no more.
        let _ = batches.send(last).await;
    }
}

#[inline]
fn take_value<'a>(rest: &mut &'a [u8]) -> Option<Option<Raw<'a>>> {
    let length;
    (length, *rest) = rest.split_first_chunk()?;
    match usize::try_from(i32::from_be_bytes(*length)) {
        Ok(length) => rest.split_off(..length).map(Raw).map(Some),
        Err(_) => Some(None),
    }
}
