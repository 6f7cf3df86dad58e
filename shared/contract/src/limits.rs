//! The caps on what Rowcrew reads. Each is a setting, and an error at one names it.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::{Code, Error};

const MIB: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// `MAX_PIPELINE_SIZE`: bytes of a pipeline file, after its aliases are expanded.
    pub pipeline_bytes: usize,
    /// `MAX_NESTING`: depth of YAML, JSON, XML and expressions.
    pub nesting: usize,
    /// `MAX_ANSWER_SIZE`: bytes of an answer, after decompression.
    pub answer_bytes: usize,
    /// `MAX_RECORD_SIZE`: bytes of one record of a file.
    pub record_bytes: usize,
    /// `MAX_COLUMNS`: columns of a stream.
    pub columns: usize,
    /// `DLR_FORK_BUFFER_MAX_ROWS`: rows of a Buffer All.
    pub buffer_rows: u64,
    /// `MAX_LOOP_DEPTH`: Loops and sub-workflows within one another.
    pub loop_depth: usize,
    /// `MAX_PAGES`: pages of one request.
    pub pages: u64,
    /// `MAX_CODE_MEMORY`: bytes that a Code node's engine may hold.
    pub code_bytes: usize,
    /// `MAX_CODE_TIME`: milliseconds that code may take for one row, or for all items.
    pub code_millis: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            pipeline_bytes: 4 * MIB,
            nesting: 128,
            answer_bytes: 32 * MIB,
            record_bytes: 16 * MIB,
            columns: 10_000,
            buffer_rows: 20_000,
            loop_depth: 8,
            pages: 100_000,
            code_bytes: 256 * MIB,
            code_millis: 60_000,
        }
    }
}

impl Limits {
    pub fn pipeline_too_large(&self) -> Error {
        let cause =
            format!("the pipeline file, with its aliases expanded, is larger than {}", size(self.pipeline_bytes));
        exceeded(Code::LimitExceeded, cause, "MAX_PIPELINE_SIZE")
    }

    pub fn too_deep(&self, what: impl Display) -> Error {
        exceeded(Code::LimitExceeded, format!("{what} has nesting deeper than {}", self.nesting), "MAX_NESTING")
    }

    pub fn loops_too_deep(&self) -> Error {
        let cause = format!("Loops and sub-workflows are nested deeper than {}", self.loop_depth);
        exceeded(Code::LimitExceeded, cause, "MAX_LOOP_DEPTH")
    }

    /// `what` completes "… more than 256 MiB".
    pub fn code_too_large(&self, what: impl Display) -> Error {
        exceeded(Code::CodeMemory, format!("{what} more than {} of memory", size(self.code_bytes)), "MAX_CODE_MEMORY")
    }

    pub fn code_too_slow(&self) -> Error {
        let cause = format!("the code has used up its time limit of {} s", self.code_millis as f64 / 1000.0);
        exceeded(Code::CodeTimeout, cause, "MAX_CODE_TIME")
    }

    pub fn answer_too_large(&self) -> Error {
        let cause = format!("the answer is larger than {}", size(self.answer_bytes));
        exceeded(Code::AnswerTooLarge, cause, "MAX_ANSWER_SIZE")
    }

    pub fn too_many_pages(&self) -> Error {
        exceeded(Code::LimitExceeded, format!("the request has more than {} pages", self.pages), "MAX_PAGES")
    }

    pub fn record_too_large(&self, what: impl Display) -> Error {
        exceeded(Code::LimitExceeded, format!("{what} is larger than {}", size(self.record_bytes)), "MAX_RECORD_SIZE")
    }

    pub fn too_many_columns(&self, what: impl Display) -> Error {
        exceeded(Code::LimitExceeded, format!("{what} has more than {} columns", self.columns), "MAX_COLUMNS")
    }
}

fn exceeded(code: Code, cause: String, setting: &str) -> Error {
    Error::new(code, cause).mend(format!("if that is meant, raise the limit ROWCREW_{setting}"))
}

fn size(bytes: usize) -> String {
    if bytes.is_multiple_of(MIB) { format!("{} MiB", bytes / MIB) } else { format!("{bytes} bytes") }
}
