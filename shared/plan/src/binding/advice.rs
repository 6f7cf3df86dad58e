//! What to advise where no answer had records.

use rowcrew_contract::{Code, Error};
use rowcrew_nodes::Work;

use crate::{NodeId, Program};

impl Program {
    /// Any other warning stays as it is.
    pub(super) fn advised(&self, id: NodeId, work: &Work, warning: Error) -> Error {
        if warning.code != Code::NoRecords {
            return warning;
        }
        let section = self.nodes[self.worker_id(id)].section.as_ref();
        warning.mend(match work.profile() {
            Some(calls) if calls.method == "HEAD" => {
                "the answer to a HEAD has no body: use GET, or set `columns: {}` if none is wanted"
            }
            _ if section.is_some_and(|section| section.has("records_path")) => {
                "check `records_path`, or declare `columns` to have them on such a day too"
            }
            _ => "declare `columns` to have them on such a day too",
        })
    }
}
