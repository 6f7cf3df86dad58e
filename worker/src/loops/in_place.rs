//! Sources, scripts and nodes that gather, run whole and in memory for one iteration.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::array::Array;
use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{Gathering, Reading, RunContext, Scripting, Slice, Split, Work};
use rowcrew_plan::NodeId;
use rowcrew_rows::records::{self, Record, Records};
use rowcrew_rows::{Chunk, Positions, Schema, Survey};

use super::forms::{Form, Shape};
use super::work::{Ran, Task};
use crate::outcome::{Applied, Outcome, Phase};
use crate::scripts::Script;
use crate::steps::misplanned;
use crate::task::Running;

/// It owns all that it needs, so that it can run on another thread.
pub(super) struct InPlace {
    running: Arc<Running>,
    id: NodeId,
    on_failure: OnFailure,
    input: Chunk,
    side: Option<Chunk>,
    settings: Vec<String>,
    form: Arc<Form>,
    context: RunContext,
}

impl InPlace {
    pub fn new(running: Arc<Running>, task: Task, form: Arc<Form>, context: RunContext) -> Self {
        let Task { id, on_failure, input, side, settings, .. } = task;
        Self {
            running,
            id,
            on_failure,
            input: input.clone(),
            side: side.cloned(),
            settings: settings.into(),
            form,
            context,
        }
    }

    pub fn run(self) -> Result<Ran> {
        match &self.form.bound.work {
            Work::Reading(source) => self.read(&**source),
            Work::Gathering(node) => self.gather(&**node),
            Work::Scripting(node) => self.script(&**node),
            _ => Err(misplanned()),
        }
    }

    fn read(&self, source: &dyn Reading) -> Result<Ran> {
        let (program, mut slices, mut held) = (&self.running.job.program, Vec::new(), 0);
        let mut split = Split::default();
        let mut warnings = Vec::new();
        let gap = self.running.gap(self.id, &self.form.bound, &self.context.parameters.locals);
        loop {
            let mut keep = |slice: Slice| {
                self.hold(&mut held, slice.content.len())?;
                slices.push(slice);
                Ok(())
            };
            split = match source.split(&self.context, split.cursor.as_deref(), program.chunk_rows(), &mut keep) {
                Err(error) if gap.as_ref().is_some_and(|gap| gap.excuses(&error)) => Split::default(),
                split => split?,
            };
            warnings.append(&mut split.warnings);
            if split.cursor.is_none() {
                break;
            }
        }
        self.read_slices(&slices, warnings, held)
    }

    /// `held` is what the slices take.
    pub fn read_slices(&self, slices: &[Slice], mut warnings: Vec<Error>, mut held: usize) -> Result<Ran> {
        let (program, Work::Reading(source)) = (&self.running.job.program, &self.form.bound.work) else {
            return Err(misplanned());
        };
        let mut survey = Survey::default();
        for slice in slices.iter().filter(|_| self.form.bound.learns) {
            survey.merge(&source.survey(&self.context, slice)?.0);
        }
        let form = self.learned(&survey, &mut warnings)?;
        let Work::Reading(source) = &form.bound.work else { return Err(misplanned()) };
        let wanted = program.preview.as_ref().map_or(u64::MAX, |preview| preview.rows);
        let mut outcomes = Vec::new();
        for slice in slices.iter().filter(|slice| slice.rows > 0 && slice.first_row < wanted) {
            let read = source.read(&self.context, slice)?;
            self.hold(&mut held, read.columns.iter().map(|column| column.get_buffer_memory_size()).sum())?;
            let rows = slice.rows.min(wanted - slice.first_row) as usize;
            outcomes.push(Applied::of_read(read, &Positions::of_source(slice.first_row, rows), |applied| {
                Outcome::of(&form.bound, self.on_failure, applied)
            })?);
        }
        self.joined(&form, outcomes, warnings, &survey)
    }

    fn gather(&self, node: &dyn Gathering) -> Result<Ran> {
        let (context, mut outcomes, mut runs, mut survey) = (&self.context, Vec::new(), Vec::new(), None);
        if !self.input.is_empty() {
            let (output, phase) = (node.prepare(context, &self.input)?, Phase::Prepared(Schema::new(node.prepared())));
            let mut prepared = Outcome::of_rows(&self.form.bound, self.on_failure, &self.input, output, phase)?;
            if self.on_failure == OnFailure::Stop && !prepared.failures.is_empty() {
                return Ok(prepared.into());
            }
            if let Some(rows) = prepared.ports.pop().filter(|rows| !rows.is_empty()) {
                let scattered = node.scatter(context, &rows)?;
                (runs, survey) = (vec![scattered.0], scattered.1);
            }
            outcomes.push(prepared);
        }
        if let Some(side) = self.side.as_ref().filter(|side| !side.is_empty()) {
            runs.push(node.scatter_side(context, side)?);
        }
        let (survey, mut warnings) = (survey.unwrap_or_default(), Vec::new());
        let form = self.learned(&survey, &mut warnings)?;
        let Work::Gathering(node) = &form.bound.work else { return Err(misplanned()) };
        if node.reduces() {
            runs = reduced(&**node, context, &in_order(&runs)?)?;
        }
        let records = in_order(&runs)?;
        if !records.is_empty() {
            let made = node.finish(context, &records, 0)?;
            outcomes.push(Applied::of_gathered(made, |applied| Outcome::of(&form.bound, self.on_failure, applied))?);
        }
        self.joined(&form, outcomes, warnings, &survey)
    }

    fn script(&self, node: &dyn Scripting) -> Result<Ran> {
        let Self { running, id, on_failure, input, .. } = self;
        let script = Script { running, id: *id, node, bound: &self.form.bound, on_failure: *on_failure, input };
        let (mut outcomes, mut survey, mut held) = (Vec::new(), Survey::default(), 0);
        let halt = script.run(&self.context, |outcome: Outcome| {
            for waiting in &outcome.ports {
                held += waiting.columns.iter().map(|column| column.get_buffer_memory_size() as u64).sum::<u64>();
                survey.merge(&node.survey(waiting)?);
            }
            let limits = &self.context.limits;
            if held > limits.code_bytes as u64 {
                return Err(limits.code_too_large("what the code returned in one iteration takes"));
            }
            let stops = *on_failure == OnFailure::Stop && !outcome.failures.is_empty();
            outcomes.push(outcome);
            Ok(if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        if let Some((_, error)) = halt {
            return Err(error);
        }
        let mut warnings = Vec::new();
        let form = self.learned(&survey, &mut warnings)?;
        let Work::Scripting(node) = &form.bound.work else { return Err(misplanned()) };
        for rows in outcomes.iter_mut().flat_map(|outcome| &mut outcome.ports) {
            (rows.columns, rows.schema) = (node.settle(rows)?, form.bound.outputs[0].clone());
        }
        self.joined(&form, outcomes, warnings, &survey)
    }

    fn learned(&self, survey: &Survey, warnings: &mut Vec<Error>) -> Result<Arc<Form>> {
        if !self.form.bound.learns {
            return Ok(self.form.clone());
        }
        let (job, side) = (&self.running.job, self.side.as_ref().map(|side| &side.schema));
        let shape = Shape {
            side,
            settings: &self.settings,
            survey: Some(survey),
            ..Shape::of(&self.input.schema, &self.context.parameters.locals)
        };
        let form = job.forms.form(&job.program, self.id, shape)?;
        // That one iteration had no records is no news.
        warnings.extend(form.warnings.iter().filter(|warning| warning.code != Code::NoRecords).cloned());
        Ok(form)
    }

    fn joined(&self, form: &Form, outcomes: Vec<Outcome>, warnings: Vec<Error>, survey: &Survey) -> Result<Ran> {
        let (mut whole, mut rows, mut errors) = (Outcome { warnings, ..Outcome::default() }, Vec::new(), Vec::new());
        for mut outcome in outcomes {
            rows.append(&mut outcome.ports);
            errors.extend(outcome.errors);
            whole.failures.append(&mut outcome.failures);
            whole.warnings.append(&mut outcome.warnings);
            whole.log.append(&mut outcome.log);
            whole.counts += outcome.counts;
        }
        whole.ports = vec![Chunk::concat(&form.bound.outputs[0], rows)?];
        whole.errors = (!errors.is_empty()).then(|| Chunk::concat(&form.bound.errors, errors)).transpose()?;
        let sample = self.running.is_sampled(self.id).then(|| survey.clone());
        Ok(Ran { sample, has_records: form.bound.learns.then(|| survey.has_names()), ..whole.into() })
    }

    pub fn hold(&self, held: &mut usize, bytes: usize) -> Result<()> {
        *held += bytes;
        if *held <= self.running.worker.iteration_share() {
            return Ok(());
        }
        let cause = "in a Loop a source is held in memory, and this one takes over a quarter of `MEMORY_LIMIT`";
        Err(Error::new(Code::LimitExceeded, cause)
            .mend("read it outside the Loop, with a glob for several files, or raise that"))
    }
}

fn in_order(runs: &[Records]) -> Result<Vec<Record<'_>>> {
    let all = runs.iter().flat_map(|run| Record::all(run.bytes()));
    Ok(records::sorted(&all.collect::<Result<Vec<_>>>()?))
}

fn reduced(node: &dyn Gathering, context: &RunContext, records: &[Record]) -> Result<Vec<Records>> {
    let (mut reducer, mut runs) = (node.reducer(context)?, Vec::new());
    let mut keep = |records| {
        runs.push(records);
        Ok(())
    };
    if !records.is_empty() {
        reducer.push(records, &mut keep)?;
    }
    reducer.end(&mut keep)?;
    Ok(runs)
}
