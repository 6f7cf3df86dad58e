//! The requests of SFTP.

use std::fs::File;
use std::io::{Read, Write};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use russh::client::Handle;
use russh_sftp::client::error::Error as SftpError;
use russh_sftp::client::{Config, RawSftpSession};
use russh_sftp::extensions::{FSYNC, HardlinkExtension as TwoPaths};
use russh_sftp::protocol::{FileAttributes, OpenFlags, Packet, StatusCode};

use super::KeyCheck;
use crate::remote::{Disk, Entry, Fault, Found, Session};

/// The most that every server takes in one request.
const BLOCK_BYTES: u32 = 32 << 10;
const BLOCKS_IN_FLIGHT: usize = 32;
/// Unlike SFTP's own rename, it replaces a file.
const POSIX_RENAME: &str = "posix-rename@openssh.com";

pub struct SftpSession {
    sftp: RawSftpSession,
    can_replace: bool,
    can_sync: bool,
    _ssh: Handle<KeyCheck>,
}

impl SftpSession {
    pub(super) async fn start(ssh: Handle<KeyCheck>, timeout: Duration) -> Result<Self, Fault> {
        let channel = ssh.channel_open_session().await?;
        channel.request_subsystem(true, "sftp").await?;
        let config = Config { request_timeout_secs: timeout.as_secs_f64().ceil() as u64, ..Config::default() };
        let sftp = RawSftpSession::new_with_config(channel.into_stream(), config);
        let offered = sftp.init().await?.extensions;
        let (can_replace, can_sync) = (offered.contains_key(POSIX_RENAME), offered.contains_key(FSYNC));
        Ok(Self { sftp, can_replace, can_sync, _ssh: ssh })
    }

    /// It follows links.
    async fn attributes(&self, path: &str) -> Result<Option<FileAttributes>, Fault> {
        present(self.sftp.stat(path).await).map(|found| found.map(|found| found.attrs))
    }

    async fn read_names(
        &self,
        handle: &str,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<(String, FileAttributes)>, Fault> {
        let mut found = Vec::new();
        while let Some(names) = before_end(self.sftp.readdir(handle).await)? {
            let files = names.files.into_iter().filter(|file| wanted(&file.filename));
            found.extend(files.map(|file| (file.filename, file.attrs)));
        }
        Ok(found)
    }

    async fn read_blocks(&self, handle: &str, into: &mut File) -> Result<(), Fault> {
        let offsets = stream::iter((0..).step_by(BLOCK_BYTES as usize));
        let mut blocks = offsets.map(|offset| self.read_block(handle, offset)).buffered(BLOCKS_IN_FLIGHT);
        while let Some(block) = blocks.try_next().await? {
            into.write_all(&block).map_err(Fault::Local)?;
            if block.len() < BLOCK_BYTES as usize {
                break;
            }
        }
        Ok(())
    }

    /// It is short only at the file's end, though a server may give less than it is asked for.
    async fn read_block(&self, handle: &str, offset: u64) -> Result<Vec<u8>, Fault> {
        let mut block = Vec::new();
        while block.len() < BLOCK_BYTES as usize {
            let read = self.sftp.read(handle, offset + block.len() as u64, BLOCK_BYTES - block.len() as u32).await;
            match before_end(read)? {
                Some(piece) if !piece.data.is_empty() => block.extend(piece.data),
                _ => break,
            }
        }
        Ok(block)
    }

    async fn write_blocks(&self, handle: &str, from: &mut File) -> Result<(), Fault> {
        let length = from.metadata().map_err(Fault::Local)?.len();
        let writes = stream::iter((0..length).step_by(BLOCK_BYTES as usize)).map(|offset| {
            let mut block = vec![0; (length - offset).min(BLOCK_BYTES.into()) as usize];
            let read = from.read_exact(&mut block).map_err(Fault::Local);
            async move { Ok::<_, Fault>(self.sftp.write(handle, offset, read.map(|()| block)?).await.map(drop)?) }
        });
        writes.buffered(BLOCKS_IN_FLIGHT).try_collect::<()>().await?;
        if self.can_sync {
            self.sftp.fsync(handle).await?;
        }
        Ok(())
    }

    /// A server may tell only at the close that it could not keep the file.
    async fn close<T>(&self, handle: String, outcome: Result<T, Fault>) -> Result<T, Fault> {
        if matches!(outcome, Err(Fault::Lost(_))) {
            return outcome;
        }
        let closed = self.sftp.close(handle).await;
        outcome.and_then(|value| Ok(closed.map(|_| value)?))
    }
}

#[async_trait(?Send)]
impl Session for SftpSession {
    async fn list(&mut self, folder: &str, wanted: &dyn for<'a> Fn(&'a str) -> bool) -> Result<Vec<Entry>, Fault> {
        let opened = self.sftp.opendir(if folder.is_empty() { "." } else { folder }).await;
        let Some(opened) = present(opened)? else { return Ok(Vec::new()) };
        let names = self.read_names(&opened.handle, wanted).await;
        let mut entries = Vec::new();
        for (name, own) in self.close(opened.handle, names).await? {
            let is_link = own.file_type().is_symlink();
            let target = if is_link { self.attributes(&format!("{folder}{name}")).await? } else { None };
            entries.push(Entry { name, is_folder: target.unwrap_or(own).file_type().is_dir() });
        }
        Ok(entries)
    }

    async fn look(&mut self, path: &str) -> Result<Option<Found>, Fault> {
        let file = self.attributes(path).await?.filter(|found| !found.file_type().is_dir());
        Ok(file.map(|file| Found { size: file.len(), version: file.mtime.unwrap_or_default().to_string() }))
    }

    async fn download(&mut self, path: &str, into: &mut File) -> Result<(), Fault> {
        let handle = self.sftp.open(path, OpenFlags::READ, FileAttributes::empty()).await?.handle;
        let outcome = self.read_blocks(&handle, into).await;
        self.close(handle, outcome).await
    }

    async fn upload(&mut self, from: &mut File, path: &str, _replace: bool) -> Result<(), Fault> {
        let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE;
        let handle = self.sftp.open(path, flags, FileAttributes::empty()).await?.handle;
        let outcome = self.write_blocks(&handle, from).await;
        self.close(handle, outcome).await
    }

    fn disk(&mut self) -> Option<&mut dyn Disk> {
        Some(self)
    }
}

#[async_trait(?Send)]
impl Disk for SftpSession {
    async fn make_folder(&mut self, path: &str) -> Result<(), Fault> {
        Ok(self.sftp.mkdir(path, FileAttributes::empty()).await.map(drop)?)
    }

    async fn rename(&mut self, from: &str, to: &str) -> Result<(), Fault> {
        if !self.can_replace {
            return Ok(self.sftp.rename(from, to).await.map(drop)?);
        }
        let paths = TwoPaths { oldpath: from.into(), newpath: to.into() }.try_into().map_err(Fault::lost)?;
        match self.sftp.extended(POSIX_RENAME, paths).await? {
            Packet::Status(status) if status.status_code == StatusCode::Ok => Ok(()),
            Packet::Status(status) => Err(SftpError::Status(status).into()),
            _ => Err(SftpError::UnexpectedPacket.into()),
        }
    }

    async fn remove(&mut self, path: &str) -> Result<(), Fault> {
        Ok(self.sftp.remove(path).await.map(drop)?)
    }
}

fn present<T>(answer: Result<T, SftpError>) -> Result<Option<T>, Fault> {
    unless(StatusCode::NoSuchFile, answer)
}

fn before_end<T>(answer: Result<T, SftpError>) -> Result<Option<T>, Fault> {
    unless(StatusCode::Eof, answer)
}

fn unless<T>(code: StatusCode, answer: Result<T, SftpError>) -> Result<Option<T>, Fault> {
    match answer {
        Err(SftpError::Status(status)) if status.status_code == code => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

impl From<SftpError> for Fault {
    fn from(error: SftpError) -> Self {
        match error {
            SftpError::Status(status) if status.status_code == StatusCode::NoSuchFile => Self::Missing,
            SftpError::Status(status) => Self::Refused(format!("the server said {:?}", status.error_message)),
            SftpError::Timeout => Self::lost("no answer within the `timeout`"),
            other => Self::lost(other),
        }
    }
}
