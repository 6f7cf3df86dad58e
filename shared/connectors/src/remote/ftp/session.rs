//! The commands of FTP.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use async_trait::async_trait;
use futures::TryFutureExt;
use suppaftp::FtpError;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::Stream;
use crate::remote::{Disk, Entry, Fault, Found, Session, split_path, within};

const PIECE_BYTES: usize = 64 << 10;
/// A file or a folder that is absent, or that the user may not see: FTP does not say which.
const UNAVAILABLE: [u32; 2] = [450, 550];

pub struct FtpSession {
    pub ftp: Stream,
    /// The folder that the login led to.
    pub home: String,
    pub timeout: Duration,
}

impl FtpSession {
    /// Whether it is a folder, which is then the current one.
    async fn enter(&mut self, folder: &str) -> Result<bool, Fault> {
        Ok(within(self.timeout, available(self.ftp.cwd(folder))).await?.is_some())
    }

    async fn go_home(&mut self) -> Result<(), Fault> {
        within(self.timeout, self.ftp.cwd(&self.home).map_err(Fault::lost)).await
    }
}

#[async_trait(?Send)]
impl Session for FtpSession {
    /// It lists from within the folder, as servers read a listing's argument as a pattern or as options.
    async fn list(&mut self, folder: &str, wanted: &dyn for<'a> Fn(&'a str) -> bool) -> Result<Vec<Entry>, Fault> {
        if !folder.is_empty() && !self.enter(folder).await? {
            return Ok(Vec::new());
        }
        let names = within(self.timeout, available(self.ftp.nlst(None))).await;
        if !matches!(names, Err(Fault::Lost(_))) {
            self.go_home().await?;
        }
        let mut entries = Vec::new();
        for name in names?.iter().flatten().map(|path| split_path(path).1).filter(|name| wanted(name)) {
            let is_folder = self.enter(&format!("{folder}{name}")).await?;
            if is_folder {
                self.go_home().await?;
            }
            entries.push(Entry { name: name.to_owned(), is_folder });
        }
        Ok(entries)
    }

    async fn look(&mut self, path: &str) -> Result<Option<Found>, Fault> {
        let Some(size) = within(self.timeout, available(self.ftp.size(path))).await? else { return Ok(None) };
        let version = match within(self.timeout, self.ftp.mdtm(path)).await {
            Err(Fault::Refused(_)) => String::new(),
            changed => changed?.to_string(),
        };
        Ok(Some(Found { size: size as u64, version }))
    }

    async fn download(&mut self, path: &str, into: &mut File) -> Result<(), Fault> {
        let mut transfer = match within(self.timeout, self.ftp.retr_as_stream(path)).await {
            Err(Fault::Refused(_)) if self.look(path).await?.is_none() => return Err(Fault::Missing),
            transfer => transfer?,
        };
        let mut piece = vec![0; PIECE_BYTES];
        loop {
            // Many servers end TLS abruptly. Their answer to the command tells whether the file is whole.
            let read = transfer.read(&mut piece).or_else(async |error| match error.kind() {
                ErrorKind::UnexpectedEof => Ok(0),
                _ => Err(Fault::lost(error)),
            });
            match within(self.timeout, read).await? {
                0 => return within(self.timeout, transfer.finish()).await,
                read => into.write_all(&piece[..read]).map_err(Fault::Local)?,
            }
        }
    }

    async fn upload(&mut self, from: &mut File, path: &str, _replace: bool) -> Result<(), Fault> {
        let mut transfer = within(self.timeout, self.ftp.put_with_stream(path)).await?;
        let mut piece = vec![0; PIECE_BYTES];
        loop {
            match from.read(&mut piece).map_err(Fault::Local)? {
                0 => return within(self.timeout, transfer.finish()).await,
                read => within(self.timeout, transfer.write_all(&piece[..read]).map_err(Fault::lost)).await?,
            }
        }
    }

    fn disk(&mut self) -> Option<&mut dyn Disk> {
        Some(self)
    }
}

#[async_trait(?Send)]
impl Disk for FtpSession {
    async fn make_folder(&mut self, path: &str) -> Result<(), Fault> {
        within(self.timeout, self.ftp.mkdir(path)).await
    }

    async fn rename(&mut self, from: &str, to: &str) -> Result<(), Fault> {
        within(self.timeout, self.ftp.rename(from, to)).await
    }

    async fn remove(&mut self, path: &str) -> Result<(), Fault> {
        within(self.timeout, self.ftp.rm(path)).await
    }
}

async fn available<T>(command: impl Future<Output = Result<T, FtpError>>) -> Result<Option<T>, FtpError> {
    match command.await {
        Err(FtpError::UnexpectedResponse(answer)) if UNAVAILABLE.contains(&answer.status.code()) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl From<FtpError> for Fault {
    fn from(error: FtpError) -> Self {
        match error {
            FtpError::UnexpectedResponse(answer) => {
                let said = format!("the server said {:?}", String::from_utf8_lossy(&answer.body).trim());
                // The 420s are about the connection.
                if answer.status.code() / 10 == 42 { Self::Lost(said) } else { Self::Refused(said) }
            }
            FtpError::ConnectionError(cause) => Self::lost(cause),
            other => Self::lost(other),
        }
    }
}
