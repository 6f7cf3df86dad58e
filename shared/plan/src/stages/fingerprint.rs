//! A stage's fingerprint covers all that decides its results, so a resume keeps the tasks of one whose own stands.

use rowcrew_contract::graph::{Content, Intake, Stage, Step};
use rowcrew_contract::ids::Digest;

use super::{PREPARE, Planner, Resumption};

impl Planner<'_> {
    /// Earlier stages have theirs already.
    pub(super) fn fingerprint(&self, stage: &Stage) -> Digest {
        let Resumption { generation, history, .. } = self.resumption;
        let Stage { step, outputs, .. } = stage;
        let is_repeated =
            matches!(step, Step::Prepare | Step::Notify | Step::Outcome) || (*step == Step::Deliver && stage.aftermath);
        let generation = is_repeated.then_some(generation);
        let mut parts =
            vec![format!("{step:?} {outputs:?} {generation:?} {} {}", self.program.ambient, self.program.chunk_rows())];
        // A task's record counts rows or parts as the intake does, and a later version may choose another.
        parts.push(if let Intake::Paced(_) = stage.intake { "paced".into() } else { format!("{:?}", stage.intake) });
        if outputs.iter().any(|output| output.content == Content::Runs) {
            parts.push(rowcrew_rows::records::LAYOUT.into());
        }
        parts.extend(stage.is_scratch.then(|| "scratch".into()));
        for stream in stage.inputs.iter().chain(&stage.values) {
            parts.push(format!("{} {}", self.stages[stream.stage].fingerprint, stream.output));
        }
        // What a node waits for may have made the file that it reads.
        let awaited = stage.after.iter().filter(|earlier| *step == Step::Split && **earlier != PREPARE);
        parts.extend(awaited.map(|earlier| self.stages[*earlier].fingerprint.to_string()));
        for ((id, node), identity) in self.program.nodes.iter().enumerate().zip(&self.identities) {
            if stage.nodes.contains(&node.name) {
                parts.extend(self.program.links.outline(id));
                // A finished task of a node that stops at a failure has none to try again.
                let retries = history.retries.get(&node.name).filter(|_| !self.program.stops_at_failure(id));
                parts.push(format!(
                    "{:?} {} {:?} {:?} {retries:?}",
                    node.name, node.settings, node.on_failure, identity.content
                ));
            }
        }
        Digest::of_all(parts)
    }
}
