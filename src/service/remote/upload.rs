//! Sends the server what a pipeline would find on this disk: its files, and also the errors.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::{StreamExt, stream};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Body, Method};
use rowcrew_api::wire::{Files, Upload};
use rowcrew_connectors::files::Destination;
use rowcrew_contract::ports::{Folder, ReadFile};
use rowcrew_contract::{Code, Error, Result};
use tokio::task::block_in_place;

use super::Workplace;
use super::link::{self, Link, Miss, SILENCE};

const AT_ONCE: usize = 4;
const PIECE_BYTES: u64 = 256 << 10;
/// An upload that is slower than this has stalled.
const LEAST_BYTES_A_SECOND: u64 = 32 << 10;

pub async fn files(link: &Link, run: &str, Workplace { folder, named }: &Workplace) -> Result<Files> {
    let mut files = Files::default();
    for pattern in named.reads.iter().filter(|pattern| Path::new(pattern).is_relative()) {
        match folder.find(pattern) {
            Ok(paths) => drop(files.matches.insert(pattern.clone(), paths)),
            Err(error) => drop(files.unreadable.insert(pattern.clone(), (&error).into())),
        }
    }
    named.writes.iter().for_each(|destination| note_obstacles(&**folder, destination, &mut files));

    let paths: BTreeSet<String> = files.matches.values().flatten().cloned().collect();
    let uploads = stream::iter(paths).map(|path| async move {
        let uploaded = link.persist(|| upload(link, run, &**folder, &path)).await;
        (path, uploaded)
    });
    let mut uploads = uploads.buffer_unordered(AT_ONCE);
    while let Some((path, uploaded)) = uploads.next().await {
        match uploaded.map_err(link::first) {
            Ok(Ok(upload)) => drop(files.uploads.insert(path, upload)),
            Ok(Err(unreadable)) => drop(files.unreadable.insert(path, (&unreadable).into())),
            Err(mut error) if error.code != Code::ServerUnavailable => {
                error.cause = format!("cannot upload `{path}`: {}", error.cause);
                return Err(error);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(files)
}

fn note_obstacles(folder: &dyn Folder, destination: &Destination, files: &mut Files) {
    let existing = match destination.only_path() {
        Some(path) => match folder.check_writable(path).and_then(|()| folder.exists(path)) {
            Ok(exists) => exists.then(|| path.to_owned()).into_iter().collect(),
            Err(error) => return drop(files.unwritable.insert(path.to_owned(), (&error).into())),
        },
        None if destination.replace => return,
        // A file that this misses is still not replaced: the download refuses it.
        None => {
            let texts: Vec<String> = destination.texts.iter().map(|text| glob::Pattern::escape(text)).collect();
            folder.find(&texts.join("?*")).unwrap_or_default()
        }
    };
    files.existing.extend(existing.into_iter().filter(|path| !destination.replace && destination.admits(path)));
}

/// The inner error is the file's, which fails the node that reads it.
async fn upload(link: &Link, run: &str, folder: &dyn Folder, path: &str) -> Result<Result<Upload>, Miss> {
    let cannot_read = |error: &io::Error| Error::io(format_args!("read `{path}`"), error);
    let opened = folder.open(path).and_then(|mut file| {
        let size = file.seek(SeekFrom::End(0)).and_then(|size| file.rewind().map(|()| size));
        Ok((file, size.map_err(|error| cannot_read(&error))?))
    });
    let (file, size) = match opened {
        Ok(opened) => opened,
        Err(error) => return Ok(Err(error)),
    };
    let failure = Arc::new(OnceLock::new());
    let request = link
        .request(Method::POST, &["runs", run, "uploads"], &[])
        .header(CONTENT_TYPE, "application/octet-stream")
        .header(CONTENT_LENGTH, size)
        .timeout(SILENCE + Duration::from_secs(size / LEAST_BYTES_A_SECOND));
    let answer = link.send(request.body(body(file, size, failure.clone()))).await;
    match failure.get() {
        Some(error) => Ok(Err(cannot_read(error))),
        None => link::json(answer?).await.map(Ok),
    }
}

/// A failure to read is kept apart, as it would otherwise look like a lost connection.
fn body(mut file: Box<dyn ReadFile>, size: u64, failure: Arc<OnceLock<io::Error>>) -> Body {
    let pieces = (0..size).step_by(PIECE_BYTES as usize).map(move |start| {
        let mut piece = vec![0; (size - start).min(PIECE_BYTES) as usize];
        let read = block_in_place(|| file.read_exact(&mut piece));
        read.map(|()| piece).map_err(|error| io::Error::from(failure.get_or_init(|| error).kind()))
    });
    Body::wrap_stream(stream::iter(pieces))
}
