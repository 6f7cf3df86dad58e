//! Why a state store will not begin a run, in the same words for every store.

use rowcrew_contract::run::Run;
use rowcrew_contract::{Code, Error};

pub enum Refusal {
    Missing,
    Purged,
    Live,
    MovedOn,
    /// With the id of the pipeline's live run.
    Rival(String),
}

impl Refusal {
    pub fn to_begin(&self, run: &Run) -> Error {
        const WAIT: &str = "wait for it to end, or cancel it";
        let (id, pipeline) = (&run.key.id, &run.pipeline);
        let (code, cause, mend) = match self {
            Self::Missing => (Code::RunNotFound, format!("there is no run {id} to resume"), "check the run's id"),
            Self::Purged => {
                (Code::NotResumable, format!("what run {id} needs to resume is no longer kept"), "start a new run")
            }
            Self::Live => (Code::RunLive, format!("run {id} is still going"), WAIT),
            Self::MovedOn => (
                Code::RunLive,
                format!("run {id} was resumed by another command meanwhile"),
                "look at its status, and resume it again if need be",
            ),
            Self::Rival(rival) => {
                (Code::RunLive, format!("pipeline `{pipeline}` is exclusive, and its run {rival} is still going"), WAIT)
            }
        };
        Error::new(code, cause).mend(mend)
    }
}
