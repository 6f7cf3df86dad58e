//! A moving window on a file's text, whatever it was compressed with or encoded in.

use std::io::{self, Read, Seek, SeekFrom};

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use flate2::read::MultiGzDecoder;
use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Code, Error, Limits, Result};

use super::is_gzip_name;

const LEAST_READ: usize = 64 << 10;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// Bytes go from *ahead* to *held* as a scanner passes them, and are forgotten when they are released.
pub struct Input {
    pub path: String,
    /// The file's length, if offsets in the text are offsets in the file, so that it can be read again.
    pub length: Option<u64>,
    reader: Box<dyn Read>,
    encoding: &'static Encoding,
    gzipped: bool,
    buffer: Vec<u8>,
    held: usize,
    ahead: usize,
    ended: bool,
    /// Of the first held byte.
    offset: u64,
    line: u64,
}

impl Input {
    /// A byte-order mark wins over `encoding`.
    pub fn open(folder: &dyn Folder, path: &str, encoding: Option<&'static Encoding>) -> Result<Self> {
        let mut file = folder.open(path)?;
        let mut magic = Vec::new();
        let mut look = || {
            file.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
            let length = file.seek(SeekFrom::End(0))?;
            file.rewind().map(|()| length)
        };
        let length = look().map_err(|error| cannot_read(path, &error))?;
        let gzipped = magic == GZIP_MAGIC || (is_gzip_name(path) && GZIP_MAGIC.starts_with(&magic));
        let mut input = if gzipped {
            Self { gzipped, ..Self::new(path, Box::new(MultiGzDecoder::new(file))) }
        } else {
            Self { length: Some(length), ..Self::new(path, Box::new(file)) }
        };
        input.fill()?;
        let marked = Encoding::for_bom(input.ahead());
        if let Some((_, mark)) = marked {
            input.buffer.drain(..mark);
            input.offset = mark as u64;
        }
        match marked.map(|(encoding, _)| encoding).or(encoding) {
            Some(encoding) if encoding != UTF_8 => Ok(input.transcoded(encoding)),
            _ => input.refuse_binary().map(|()| input),
        }
    }

    /// Goes on in a file that has a `length`.
    pub fn open_at(folder: &dyn Folder, path: &str, offset: u64, line: u64) -> Result<Self> {
        let mut file = folder.open(path)?;
        let length = file.seek(SeekFrom::End(0)).and_then(|length| file.seek(SeekFrom::Start(offset)).map(|_| length));
        let length = length.map_err(|error| cannot_read(path, &error))?;
        Ok(Self { length: Some(length), offset, line, ..Self::new(path, Box::new(file)) })
    }

    fn new(path: &str, reader: Box<dyn Read>) -> Self {
        Self {
            path: path.into(),
            length: None,
            reader,
            encoding: UTF_8,
            gzipped: false,
            buffer: Vec::new(),
            held: 0,
            ahead: 0,
            ended: false,
            offset: 0,
            line: 1,
        }
    }

    fn transcoded(self, encoding: &'static Encoding) -> Self {
        let reader = Transcoder {
            source: Box::new(io::Cursor::new(self.buffer).chain(self.reader)),
            decoder: Some(encoding.new_decoder_without_bom_handling()),
            decoded: io::Cursor::default(),
        };
        Self { encoding, gzipped: self.gzipped, ..Self::new(&self.path, Box::new(reader)) }
    }

    fn refuse_binary(&self) -> Result<()> {
        let unmarked = |encoding| {
            let error = self.error(Code::InvalidEncoding, 0, "the text is not UTF-8, and looks like UTF-16");
            Err(error.mend(format!("set `encoding: {encoding}`")))
        };
        match self.ahead() {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                let error = self.error(Code::MalformedFile, 0, "this is a workbook or a zip archive, not text");
                Err(error.mend("set `format: xlsx`, save it as CSV, or unpack it"))
            }
            [b'P', b'A', b'R', b'1', 0x15, ..] => {
                Err(self.error(Code::MalformedFile, 0, "this is Parquet, not text").mend("set `format: parquet`"))
            }
            [1..=0x7f, 0, _, 0, ..] => unmarked("utf-16le"),
            [0, 1..=0x7f, 0, _, ..] => unmarked("utf-16be"),
            _ => Ok(()),
        }
    }

    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.ahead..]
    }

    pub fn held(&self) -> &[u8] {
        &self.buffer[self.held..self.ahead]
    }

    /// Whether `ahead` is all that is left of the file.
    pub fn ended(&self) -> bool {
        self.ended
    }

    /// The offset and the line of the first held byte.
    pub fn place(&self) -> (u64, u64) {
        (self.offset, self.line)
    }

    pub fn pass(&mut self, bytes: usize) {
        self.ahead += bytes;
    }

    /// Reads on. It at least doubles what is ahead, so scanning a long record again after each call stays linear.
    pub fn fill(&mut self) -> Result<()> {
        self.buffer.drain(..self.held);
        self.ahead -= std::mem::take(&mut self.held);
        let wanted = self.ahead().len().max(LEAST_READ);
        self.buffer.reserve(wanted);
        match self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer) {
            Ok(read) => self.ended = read < wanted,
            Err(error) if self.gzipped && error.raw_os_error().is_none() => {
                let cause = format!("the gzip data is cut short or damaged ({error})");
                return Err(self.error(Code::MalformedFile, self.ahead().len(), cause).mend("fetch the file again"));
            }
            Err(error) => return Err(cannot_read(&self.path, &error)),
        }
        Ok(())
    }

    /// The next `bytes` bytes, or as many as are left.
    pub fn peek(&mut self, bytes: usize) -> Result<&[u8]> {
        while self.ahead().len() < bytes && !self.ended {
            self.fill()?;
        }
        Ok(&self.ahead()[..bytes.min(self.ahead().len())])
    }

    /// The length of the line ahead, without its end.
    pub fn find_line(&mut self, limits: &Limits) -> Result<usize> {
        loop {
            let end = memchr::memchr2(b'\n', b'\r', self.ahead());
            let length = end.unwrap_or(self.ahead().len());
            if length > limits.record_bytes {
                return Err(self.too_large(limits));
            }
            if end.is_some() || self.ended {
                return Ok(length);
            }
            self.fill()?;
        }
    }

    /// Lets go of the held bytes, which must be text, and shows them a last time.
    pub fn release(&mut self) -> Result<&[u8]> {
        let cuts_line_end = self.held().ends_with(b"\r") && self.peek(1)? == b"\n";
        let valid = Encoding::utf8_valid_up_to(self.held());
        if valid < self.held().len() {
            self.ahead = self.held + valid;
            return Err(self.bad_text());
        }
        self.line += line_ends(self.held()) - u64::from(cuts_line_end);
        self.offset += self.held().len() as u64;
        let start = std::mem::replace(&mut self.held, self.ahead);
        Ok(&self.buffer[start..self.ahead])
    }

    fn bad_text(&self) -> Error {
        let error = self.error(Code::InvalidEncoding, 0, format!("the text is not {}", self.encoding.name()));
        error.mend("name the file's encoding, as in `encoding: windows-1252`, or save it as UTF-8")
    }

    /// Names the file, and the line of the byte that is `ahead` bytes ahead.
    pub fn name_line(&self, ahead: usize) -> String {
        name_line(&self.path, self.line + line_ends(&self.buffer[self.held..self.ahead + ahead]))
    }

    pub fn too_large(&self, limits: &Limits) -> Error {
        limits.record_too_large(format_args!("{}: the record", self.name_line(0)))
    }

    pub fn error(&self, code: Code, ahead: usize, cause: impl std::fmt::Display) -> Error {
        Error::new(code, format!("{}: {cause}", self.name_line(ahead)))
    }
}

pub fn name_line(path: &str, line: u64) -> String {
    format!("{path}, line {line}")
}

pub fn cannot_read(path: &str, error: &io::Error) -> Error {
    Error::io(format_args!("read {path}"), error)
}

/// Counts `\n`, `\r\n` and `\r`.
pub fn line_ends(bytes: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

/// Gives UTF-8. At bytes that it cannot decode it ends with one that is no UTF-8, so that the fault is found, with
/// its line, as in any other file.
struct Transcoder {
    source: Box<dyn Read>,
    decoder: Option<encoding_rs::Decoder>,
    decoded: io::Cursor<Vec<u8>>,
}

impl Read for Transcoder {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.decoded.read(into)?;
            let Some(decoder) = self.decoder.as_mut().filter(|_| read == 0 && !into.is_empty()) else {
                return Ok(read);
            };
            let mut raw = Vec::with_capacity(LEAST_READ);
            let last = self.source.by_ref().take(LEAST_READ as u64).read_to_end(&mut raw)? < LEAST_READ;
            let room = decoder.max_utf8_buffer_length_without_replacement(raw.len());
            let mut decoded = vec![0; room.ok_or(io::ErrorKind::OutOfMemory)?];
            let (result, _, written) = decoder.decode_to_utf8_without_replacement(&raw, &mut decoded, last);
            decoded.truncate(written);
            if result != DecoderResult::InputEmpty {
                decoded.push(0xff);
            }
            if last || result != DecoderResult::InputEmpty {
                self.decoder = None;
            }
            self.decoded = io::Cursor::new(decoded);
        }
    }
}
