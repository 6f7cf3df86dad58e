//! How a command ends.

use std::process::ExitCode;

use rowcrew_contract::Error;
use rowcrew_plan::Findings;

use crate::pipeline_file::PipelineFile;
use crate::views::RunStatus;

pub type Outcome = Result<Exit, Refusal>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failed = 1,
    Refused = 2,
    Interrupted = 130,
}

/// Why a command did not begin its work.
pub struct Refusal {
    pub findings: Findings,
    /// The file that the findings point into.
    pub file: Option<Box<PipelineFile>>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { findings: error.into(), file: None }
    }
}

impl From<RunStatus> for Exit {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Succeeded => Self::Success,
            RunStatus::Cancelled => Self::Interrupted,
            RunStatus::Refused => Self::Refused,
            RunStatus::Running | RunStatus::Failed | RunStatus::Killed => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
