//! What the scheduler can tell users: counts, warnings, how nodes ended, and the run's error.

use std::collections::BTreeMap;

use rowcrew_contract::annex::FailedRows;
use rowcrew_contract::graph::{Intake, NodePlan, OnFailure, StreamId, known_as};
use rowcrew_contract::ids::{StageId, TaskId};
use rowcrew_contract::run::{Counts, Level, NodeEnd, NodeProgress, NodeStatus, Run, Status};
use rowcrew_contract::task::Halt;
use rowcrew_contract::{Code, Error};
use rowcrew_plan::sub_workflow_counts;

use super::Scheduler;
use super::stage::SlotState;

const MOST_WARNINGS: usize = 200;
const MOST_LOGGED_FAILURES: usize = 100;

impl Scheduler {
    /// Brings the run's record up to date, its status too once it has ended.
    pub fn describe(&self, run: &mut Run) {
        let has_ended = self.next_deadline().is_none();
        run.status = match (has_ended, self.halt, &self.cause) {
            (false, ..) => Status::Running,
            (true, None, _) => Status::Succeeded,
            (true, Some(_), Some(_)) => Status::Failed,
            (true, Some(_), None) => Status::Cancelled,
        };
        run.halt = self.halt;
        run.appetite = self.appetite();
        run.watermarks.clone_from(&self.watermarks);
        run.error = self.error();
        if run.status == Status::Cancelled {
            run.error =
                Some(Error::new(Code::Cancelled, "the run was cancelled").mend("`rowcrew resume` goes on from here"));
        }
        run.warnings = self.warnings.values().cloned().collect();
        if has_ended {
            // Rows that were too many were not let through, and the error tells of them.
            let too_many = run.error.as_ref().filter(|error| error.code == Code::TooManyFailures);
            let others =
                self.graph.nodes.iter().filter(|node| too_many.is_none_or(|it| it.node.as_ref() != Some(&node.name)));
            run.warnings.extend(others.filter_map(|node| self.passed_on_warning(node)));
        }
        let expected = self.expected_rows();
        let progress = self.graph.nodes.iter().map(|node| {
            let (status, counts) = (self.status(node, run), self.told_counts(node));
            let heads = node.stages.iter().filter(|stage| self.graph.stages[**stage].nodes[0] == node.name);
            let paced = heads.clone().find(|stage| matches!(self.graph.stages[**stage].intake, Intake::Paced(_)));
            let estimate = paced.into_iter().chain(heads).find_map(|stage| expected[*stage]);
            let rows_expected = if status == NodeStatus::Succeeded { Some(counts.rows_in) } else { estimate };
            (node.name.clone(), NodeProgress { kind: node.kind.clone(), status, counts, rows_expected })
        });
        run.nodes = progress.collect();
    }

    pub(super) fn node_end(&self, name: &str) -> NodeEnd {
        let Some(node) = self.graph.node(name) else {
            return NodeEnd { succeeded: false, skipped: false, counts: Counts::default(), message: None };
        };
        let error = if self.has_ended(node) { self.diverted_error(node) } else { self.error() };
        let message = error.map(Error::of_run).map(|error| format!("{}: {error}", error.code));
        NodeEnd {
            succeeded: message.is_none(),
            skipped: self.skipped.contains(name),
            counts: self.told_counts(node),
            message,
        }
    }

    pub(super) fn has_ended(&self, node: &NodePlan) -> bool {
        node.stages.iter().all(|stage| self.stages[*stage].ended)
    }

    /// A node of the stage whose failed rows, having left by its `error` port, are going to fail the run.
    pub(super) fn diverting_node(&self, stage: StageId) -> Option<&NodePlan> {
        let is_diverting =
            |node: &&NodePlan| node.on_failure == OnFailure::DivertThenFail && node.stages.contains(&stage);
        self.graph.nodes.iter().filter(is_diverting).find(|node| self.counts(node).rows_failed > 0)
    }

    /// Why a run with nothing left to do has not succeeded.
    pub(super) fn standstill_error(&self) -> Option<Error> {
        let diverted = self.graph.nodes.iter().find_map(|node| self.diverted_error(node));
        let stuck = self.stages.iter().position(|stage| !stage.ended);
        diverted.or_else(|| stuck.map(|stage| Error::internal(format!("stage {stage} can neither go on nor end"))))
    }

    /// Turns a row's number within its task into its number in the node's input, where all before it are counted.
    pub(super) fn numbered(&self, task: TaskId, mut error: Error, all_counted: bool) -> Error {
        let (stage, state) = (&self.graph.stages[task.stage], &self.stages[task.stage]);
        let node = error.node.clone().unwrap_or_default();
        let before = match stage.intake {
            _ if known_as(&node) != node => None,
            Intake::Paced(_) if stage.nodes[0] == node => Some(task.start),
            _ => all_counted.then(|| state.rows_before.get(&node).copied().unwrap_or(0)),
        };
        if let Some(row) = &mut error.row {
            row.input = if row.source == node {
                Some(row.in_source)
            } else {
                row.input.zip(before).map(|(row, before)| row + before)
            };
        }
        error
    }

    pub(super) fn note_failure(&mut self, failure: Error, is_news: bool) {
        let node = failure.node.as_deref().unwrap_or_default();
        let earlier = self.failures.0.get(node).map_or(0, Vec::len);
        if is_news && earlier < MOST_LOGGED_FAILURES && self.failures.has_room_for(node) {
            self.effects.log.push((Level::Warning, failure.clone()));
        }
        self.failures.add(failure);
    }

    /// While the run goes on, these only grow.
    pub fn released_failures(&self) -> &FailedRows {
        &self.failures
    }

    /// For a run that has ended: also those of the tasks that it did not finish.
    pub fn final_failures(&self) -> FailedRows {
        let mut failures = self.failures.clone();
        for (stage, state) in self.stages.iter().enumerate() {
            for (place, (&start, slot)) in state.open.iter().enumerate() {
                let stopper = if let SlotState::Failed(error) = &slot.state { Some(error) } else { None };
                let is_told = |error: &Error| slot.tally.failures.iter().any(|told| told == error);
                let stopper = stopper.filter(|error| error.row.is_some() && !is_told(error));
                for failure in slot.tally.failures.iter().chain(stopper) {
                    failures.add(self.numbered(TaskId { stage, start }, failure.clone(), place == 0));
                }
            }
        }
        failures
    }

    /// Tasks are released in order, so each node's first lines are the same however the work was spread.
    pub(super) fn note_lines(&mut self, log: BTreeMap<String, Vec<(Level, String)>>, is_news: bool) {
        for (node, mut lines) in log {
            let most = self.graph.node(&node).map_or(0, |node| node.most_log_lines);
            let logged = self.lines_logged.entry(node.clone()).or_default();
            lines.truncate(usize::try_from(most - *logged).unwrap_or(usize::MAX));
            *logged += lines.len() as u64;
            let news = lines.into_iter().filter(|_| is_news);
            self.effects.lines.extend(news.map(|(level, line)| (node.clone(), level, line)));
        }
    }

    pub(super) fn is_muted(&self, node: &str) -> bool {
        let logged = self.lines_logged.get(node);
        logged.is_some_and(|logged| self.graph.node(node).is_some_and(|node| *logged >= node.most_log_lines))
    }

    pub(super) fn warn(&mut self, mut warning: Error, is_news: bool) {
        // A worker that finds no records cannot tell empty answers from failed calls.
        let node = warning.node.as_ref().filter(|_| warning.code == Code::NoRecords);
        let counts = node.and_then(|node| self.graph.node(node)).map(|node| self.counts(node));
        if counts.is_some_and(|counts| counts.rows_failed > 0 && counts.rows_failed == counts.rows_in) {
            warning = warning.mend("every row failed: mend that, or declare `columns` to have them on such a day too");
        }
        let key = format!("{:?} {} {}", warning.node, warning.code, warning.cause);
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains_key(&key) {
            self.effects.log.extend(is_news.then(|| (Level::Warning, warning.clone())));
            self.warnings.insert(key, warning);
        }
    }

    /// Of the tasks that failed in the stage that failed first, the earliest speaks, however the work was spread.
    pub(super) fn error(&self) -> Option<Error> {
        let (first_word, stage) = self.cause.as_ref()?;
        let earliest = stage.and_then(|stage| {
            self.stages[stage].open.iter().enumerate().find_map(|(place, (&start, slot))| match &slot.state {
                SlotState::Failed(error) => Some(self.numbered(TaskId { stage, start }, error.clone(), place == 0)),
                _ => None,
            })
        });
        let mut error = earliest.unwrap_or_else(|| first_word.clone());
        let first_failure = error.node.as_ref().and_then(|node| self.first_failure(node));
        if let Some(first) =
            first_failure.filter(|_| error.code == Code::TooManyFailures && !error.cause.contains(FIRST))
        {
            error.cause = format!("{}{}", error.cause, for_example(&first));
        }
        Some(error)
    }

    fn first_failure(&self, node: &str) -> Option<Error> {
        let unreleased = || {
            let stages = self.graph.node(node)?.stages.iter();
            let mut slots = stages.flat_map(|&stage| {
                self.stages[stage].open.iter().map(move |(&start, slot)| (TaskId { stage, start }, slot))
            });
            slots.find_map(|(task, slot)| {
                let failure = slot.tally.failures.iter().find(|failure| failure.node.as_deref() == Some(node))?;
                Some(self.numbered(task, failure.clone(), false))
            })
        };
        self.failures.0.get(node).and_then(|rows| rows.first()).cloned().or_else(unreleased)
    }

    fn diverted_error(&self, node: &NodePlan) -> Option<Error> {
        (node.on_failure == OnFailure::DivertThenFail).then(|| self.first_failure(&node.name)).flatten()
    }

    fn passed_on_warning(&self, node: &NodePlan) -> Option<Error> {
        let first = (node.on_failure == OnFailure::PassOn).then(|| self.first_failure(&node.name)).flatten()?;
        let Counts { rows_in, rows_failed, .. } = self.counts(node);
        let cause = format!("{rows_failed} of {rows_in} rows failed, and were let through{}", for_example(&first));
        let mend = match known_as(&node.name) == node.name {
            true => format!("read `{}.error` to keep each with its cause", node.name),
            false => "their values were not written back, so they will miss again".into(),
        };
        let mend = first.mend.as_ref().map_or_else(|| mend.clone(), |own| format!("{own}; {mend}"));
        Some(Error::new(Code::RowsFailed, cause).mend(mend).in_node(&node.name))
    }

    pub(super) fn counts(&self, node: &NodePlan) -> Counts {
        let mut total = Counts::default();
        node.stages
            .iter()
            .filter_map(|stage| self.stages[*stage].counts.get(&node.name))
            .for_each(|counts| total += *counts);
        total
    }

    fn told_counts(&self, node: &NodePlan) -> Counts {
        sub_workflow_counts(&node.name, self.counts(node), |name| Some(self.counts(self.graph.node(name)?)))
    }

    fn status(&self, node: &NodePlan, run: &Run) -> NodeStatus {
        let is_blamed = run.error.as_ref().is_some_and(|error| error.node.as_ref() == Some(&node.name));
        let has_begun = node.stages.iter().any(|stage| self.stages[*stage].next > 0);
        match () {
            () if is_blamed || self.diverted_error(node).is_some() => NodeStatus::Failed,
            () if self.skipped.contains(&node.name) => NodeStatus::Skipped,
            () if self.has_ended(node) => NodeStatus::Succeeded,
            () if run.status != Status::Running || self.halt == Some(Halt::Cancel) => NodeStatus::Stopped,
            () if has_begun => NodeStatus::Running,
            () => NodeStatus::Waiting,
        }
    }

    /// The rows that each stage will have read by its end, if earlier stages go on as they have begun.
    fn expected_rows(&self) -> Vec<Option<u64>> {
        let mut expected: Vec<Option<u64>> = Vec::new();
        for stage in &self.graph.stages {
            let of_stream = |&StreamId { stage, output }: &StreamId| {
                let (state, read) = (&self.stages[stage], expected[stage]);
                let rows = state.streams[output].rows;
                match read.filter(|_| !state.ended) {
                    None => rows,
                    Some(read) if state.rows_released == 0 => read,
                    Some(read) => (u128::from(rows) * u128::from(read) / u128::from(state.rows_released)) as u64,
                }
            };
            let rows = (!stage.inputs.is_empty()).then(|| stage.inputs.iter().map(of_stream).sum());
            expected.push(rows);
        }
        expected
    }
}

const FIRST: &str = " (the first was ";

fn for_example(failure: &Error) -> String {
    let row = failure.row.as_ref().map(|row| format!("{row}, ")).unwrap_or_default();
    format!("{FIRST}{row}{}: {})", failure.code, failure.cause)
}
