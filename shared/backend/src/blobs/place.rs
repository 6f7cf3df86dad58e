//! Where blobs are, as errors tell it.

use std::fmt::{self, Display};
use std::io;
use std::path::PathBuf;

use rowcrew_contract::{Code, Error};

use crate::state_folder;

#[derive(Clone)]
pub enum Place {
    StateFolder(PathBuf),
    SharedFolder(PathBuf),
    /// Its URL and its endpoint.
    Bucket(String),
}

impl Place {
    pub fn failed(&self, error: &object_store::Error) -> Error {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
        match causes.filter_map(|cause| cause.downcast_ref::<io::Error>()).last() {
            Some(cause) => self.failed_io(cause),
            None => {
                // The rest of a server's refusal may repeat the request, with its token.
                let text = error.to_string();
                let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
                self.unavailable(code.map_or(text.clone(), |(code, _)| format!("it answered {code}")))
            }
        }
    }

    pub fn failed_io(&self, error: &io::Error) -> Error {
        match self {
            Self::StateFolder(folder) | Self::SharedFolder(folder) if state_folder::is_full(error) => {
                state_folder::full(folder)
            }
            _ => self.unavailable(error),
        }
    }

    pub fn unavailable(&self, cause: impl Display) -> Error {
        let mend = match self {
            Self::StateFolder(folder) => return state_folder::unavailable(folder, cause),
            Self::SharedFolder(_) => "check that ROWCREW_BLOB_URL names a folder that exists and that you can write to",
            Self::Bucket(_) => {
                "check ROWCREW_BLOB_URL, AWS_ENDPOINT_URL and AWS_REGION, \
                 and that the keys may read, write, list and delete there"
            }
        };
        Error::new(Code::StateUnavailable, format!("cannot use the blob store {self}: {cause}")).mend(mend)
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StateFolder(folder) | Self::SharedFolder(folder) => write!(formatter, "`{}`", folder.display()),
            Self::Bucket(bucket) => formatter.write_str(bucket),
        }
    }
}
