//! Runs one node of a body, or a Node Call's target, on one iteration's rows.

use std::sync::Arc;

use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::{
    CallEnd, CallProfile, Calling, Effect, Fetching, Output, Ruled, Ruling, RunContext, Work, Writing,
};
use rowcrew_plan::{NodeId, PortRef, SAMPLED};
use rowcrew_rows::{Chunk, Frame, FrameKind, Locals, Schema, Survey};

use super::drive::Round;
use super::forms::{Form, Shape};
use super::in_place::InPlace;
use super::iteration::Iteration;
use super::runner::{Break, Runner};
use crate::blocking;
use crate::calls::{self, Keyed, Line, Slice, Stretch, Within};
use crate::deliveries::Delivery;
use crate::outcome::{Outcome, Phase, passed_on};
use crate::preview::surveyed_columns;
use crate::rule::first_row;
use crate::steps::misplanned;

/// More rows than this are worked on apart, so that the task's other iterations go on meanwhile.
const FEW_ROWS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub id: NodeId,
    pub on_failure: OnFailure,
    pub input: &'a Chunk,
    pub side: Option<&'a Chunk>,
    pub locals: &'a Locals,
    /// A Node Call's values for its target's settings.
    pub settings: &'a [String],
    pub path: &'a [u8],
    pub salt: Digest,
    pub keyed: Option<&'a Keyed>,
    /// How the same calls ended for an iteration that this one waited for.
    pub shared_ends: Option<&'a [CallEnd]>,
}

#[derive(Default)]
pub(super) struct Ran {
    pub outcome: Outcome,
    /// A Decision's port. Its others are skipped.
    pub taken: Option<usize>,
    pub variables: Option<Frame>,
    /// For a node that learns: whether it had anything to learn from.
    pub has_records: Option<bool>,
    /// What it learned, if it is being sampled.
    pub sample: Option<Survey>,
    pub ends: Vec<CallEnd>,
    /// For an inner Loop: no failure has kept its error branches from their end.
    pub is_diverted: bool,
}

impl From<Outcome> for Ran {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }
}

impl Runner {
    pub async fn work(&self, task: Task<'_>) -> Result<Ran, Break> {
        let (form, context) = (self.form(task, None)?, self.context(task.id, task.locals, task.salt));
        let outcome = |output| Outcome::of_rows(&form.bound, task.on_failure, task.input, output, Phase::Whole);
        let is_quick = task.input.len() + task.side.map_or(0, Chunk::len) <= FEW_ROWS;
        let mut ran: Ran = match &form.bound.work {
            Work::RowWise(_) if task.input.is_empty() => {
                Outcome { ports: form.bound.outputs.iter().cloned().map(Chunk::empty).collect(), ..Outcome::default() }
                    .into()
            }
            Work::RowWise(node) if is_quick && node.is_quick() => outcome(node.apply(&context, task.input)?)?.into(),
            Work::RowWise(node) => {
                let (node, input) = (node.clone(), task.input.clone());
                outcome(self.apart(move || node.apply(&context, &input)).await?)?.into()
            }
            Work::Buffering(node) => {
                node.admit(task.input.len() as u64)?;
                outcome(Output::same(task.input))?.into()
            }
            Work::Ruling(ruling) => rule(task, &form, &context, &**ruling)?,
            Work::Writing(writing) => self.write(task, &form, &context, &**writing)?.into(),
            Work::Calling(calling) if self.program().nodes[task.id].inputs.is_empty() => {
                let cue = &Chunk::numbered(task.input.schema.clone(), Vec::new(), 1);
                Box::pin(self.call(Task { input: cue, ..task }, &form, context, calling)).await?
            }
            Work::Calling(calling) => Box::pin(self.call(task, &form, context, calling)).await?,
            Work::Reading(_) if let Some(fetching) = form.bound.work.fetching() => {
                Box::pin(self.fetch(task, &form, context, &fetching)).await?
            }
            Work::Gathering(_) | Work::Reading(_) | Work::Scripting(_) => {
                let in_place = InPlace::new(self.running.clone(), task, form.clone(), context);
                let is_quick = is_quick && matches!(form.bound.work, Work::Gathering(_));
                if is_quick { in_place.run()? } else { self.apart(move || in_place.run()).await? }
            }
            Work::Steering => return Err(misplanned().into()),
        };
        if let Work::RowWise(node) = &form.bound.work {
            ran.variables = node.variables().map(|schema| Frame::blank(task.id, FrameKind::Variables, schema));
        }
        if let Some(survey) = ran.sample.take() {
            let sampled = PortRef { node: self.program().worker_id(task.id), port: SAMPLED };
            self.account.borrow_mut().see(sampled, &Schema::new(surveyed_columns(&survey)?), true);
        }
        Ok(ran)
    }

    pub async fn inner_loop(&self, outer: &Iteration<'_>, task: Task<'_>) -> Result<Ran, Break> {
        let Task { id, input, locals, salt, .. } = task;
        let parameters = self.parameters(id, locals, salt);
        let over = self.running.job.forms.over(self.program(), id, &input.schema, &parameters)?;
        let elements = over.as_ref().as_ref().map(|over| over.expand(input, &parameters)).transpose()?;
        let round = Round { id, outer: Some(outer), locals, items: elements.as_ref().unwrap_or(input), first_index: 0 };
        let waiting = self.waiting();
        let driven = self.drive(round, None).await;
        drop(waiting);
        if driven.is_cut_short {
            return Err(Break::Stopped);
        }
        let foreseen = self.running.binding.schema(PortRef::main(id));
        let outcome = driven.yields.finish()?.outcome(self.program(), id, &foreseen)?;
        let outcome = Outcome { counts: driven.counts, failures: driven.failure.into_iter().collect(), ..outcome };
        Ok(Ran { is_diverted: !driven.is_stopped, ..outcome.into() })
    }

    fn form(&self, task: Task, survey: Option<&Survey>) -> Result<Arc<Form>> {
        let Task { id, input, side, locals, settings, .. } = task;
        let shape = Shape { input: &input.schema, side: side.map(|side| &side.schema), locals, settings, survey };
        let form = self.running.job.forms.form(self.program(), id, shape)?;
        self.account.borrow_mut().warn_of_binding(&self.program().nodes[id].name, &form.warnings);
        Ok(form)
    }

    async fn apart<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let _permit = self.running.worker.work_apart.acquire().await.map_err(Error::internal)?;
        blocking(work).await
    }

    /// The rows are staged once now, only so that those which cannot be written fail in their own iteration.
    fn write(&self, task: Task, form: &Form, context: &RunContext, writing: &dyn Writing) -> Result<Outcome> {
        let Task { id, on_failure, input, settings, path, .. } = task;
        let mut output = passed_on(input, form.bound.outputs.len(), 0, None);
        if self.program().preview.is_none() {
            match writing.target(&context.parameters) {
                Err(error) => output = passed_on(input, form.bound.outputs.len(), 0, Some(&error)),
                Ok(target) => {
                    output.failures = if input.is_empty() { Vec::new() } else { writing.stage(context, input)?.1 };
                    if output.failures.is_empty() || !on_failure.fails_the_run() {
                        let delivery = Delivery {
                            node: id,
                            bound: &form.bound,
                            parameters: &context.parameters,
                            settings,
                            path,
                            target,
                        };
                        self.account.borrow_mut().deliveries.add(self.program(), delivery, input, &output.failures)?;
                    }
                }
            }
        }
        Outcome::of_rows(&form.bound, on_failure, input, output, Phase::Whole)
    }

    async fn call(
        &self,
        task: Task<'_>,
        form: &Form,
        context: RunContext,
        calling: &Arc<dyn Calling>,
    ) -> Result<Ran, Break> {
        let Task { input, on_failure, .. } = task;
        let is_skipped = self.running.skips(task.id, &form.bound);
        let finish =
            |ends: Vec<CallEnd>| calling.finish(&context, input, &ends).map(|(output, survey)| (ends, output, survey));
        let (ends, output, survey) = match task.shared_ends {
            Some(ends) => finish(ends.to_vec())?,
            None if input.is_empty() || is_skipped => finish(calls::skipped(input))?,
            None => {
                let line = self.line_for(task, calling.profile()).await?;
                let answered = async {
                    let connect = || Box::pin(calls::connect(calling.clone(), context.clone()));
                    let caller = form.caller.get_or_try_init(connect).await?;
                    let within = Within::new(task.path, task.keyed.filter(|_| line.is_keyed()), on_failure);
                    let caller = caller.with_parameters(&context.parameters);
                    let caller = self.running.sparing(task.id, &form.bound, task.locals, caller);
                    let slice =
                        Slice::open(line.clone(), task.id, calling.clone(), caller, input.clone(), Some(within))?;
                    let slice = Arc::new(slice);
                    loop {
                        slice.make_calls(None).await?;
                        let answered = finish(slice.ends().ok_or(Break::Stopped)?.1)?;
                        if !slice.reopen_stale(&answered.1.failures) {
                            return Ok::<_, Break>(answered);
                        }
                    }
                };
                let answered = answered.await;
                if line.is_keyed() {
                    Box::pin(line.close()).await?;
                }
                answered?
            }
        };
        let mut outcome = calls::outcome(&form.bound, on_failure, input, &ends, output)?;
        if self.program().preview.is_none() && outcome.failures.is_empty() {
            outcome.warnings.extend(calls::skipped_warning(&ends));
        }
        self.account.borrow_mut().answer_bytes += ends.iter().map(CallEnd::size).sum::<usize>();
        let survey = form.bound.learns.then(|| survey.unwrap_or_default());
        if let (Some(survey), Some(main)) = (&survey, outcome.ports.first_mut()) {
            let learned = self.form(task, Some(survey))?;
            let Work::Calling(calling) = &learned.bound.work else { return Err(misplanned().into()) };
            (main.columns, main.schema) = (calling.settle(&context, main)?, learned.bound.outputs[0].clone());
        }
        let has_records = survey.as_ref().filter(|_| !input.is_empty()).map(Survey::has_names);
        let sample = survey.filter(|_| self.running.is_sampled(task.id));
        Ok(Ran { has_records, sample, ends, ..outcome.into() })
    }

    async fn fetch(
        &self,
        task: Task<'_>,
        form: &Arc<Form>,
        context: RunContext,
        fetching: &Arc<dyn Fetching>,
    ) -> Result<Ran, Break> {
        let in_place = InPlace::new(self.running.clone(), task, form.clone(), context.clone());
        let (mut slices, mut warnings, mut held) = (Vec::new(), Vec::new(), 0);
        let is_past_sample =
            self.running.is_sampled(task.id) && !self.running.sample_admits(fetching.profile().effect, None);
        let is_skipped = is_past_sample || self.running.skips(task.id, &form.bound);
        let mut next = (!is_skipped).then(Stretch::default);
        while let Some(stretch) = next {
            let line = self.line_for(task, fetching.profile()).await?;
            let (connecting, own) = (fetching.clone(), context.clone());
            let caller = form.caller.get_or_try_init(|| blocking(move || connecting.connect(&own))).await?;
            let caller = caller.with_parameters(&context.parameters);
            let caller = self.running.sparing(task.id, &form.bound, task.locals, caller);
            let fetched = stretch.fetch(&line, fetching, caller, task.path).await?;
            let mut fetched = fetched.ok_or(Break::Stopped)?;
            in_place.hold(&mut held, fetched.slices.iter().map(|slice| slice.content.len()).sum())?;
            slices.append(&mut fetched.slices);
            warnings.append(&mut fetched.warnings);
            next = fetched.next;
        }
        self.account.borrow_mut().answer_bytes += held;
        Ok(self.apart(move || in_place.read_slices(&slices, warnings, held)).await?)
    }

    /// A cached write is journalled under its key, so that no other row that has the key sends it again.
    async fn line_for(&self, task: Task<'_>, profile: &CallProfile) -> Result<Arc<Line>> {
        if profile.effect != Effect::Read {
            Box::pin(self.store_reads()).await?;
        }
        match task.keyed.filter(|_| profile.effect != Effect::Read) {
            Some(keyed) => Box::pin(Line::open(self.running.clone(), keyed.route(), profile)).await,
            None => self.line(task.id, profile).await,
        }
    }
}

fn rule(task: Task, form: &Form, context: &RunContext, ruling: &dyn Ruling) -> Result<Ran> {
    let Task { id, on_failure, input, .. } = task;
    let Ruled { values, port, failure } = ruling.rule(context, &first_row(input), input.len() as u64)?;
    if let Some(error) = failure.clone().filter(|_| input.is_empty()) {
        return Err(error);
    }
    let output = passed_on(input, form.bound.outputs.len(), port, failure.as_ref());
    let variables = Frame { owner: id, kind: FrameKind::Variables, schema: ruling.variables(), values };
    let outcome = Outcome::of_rows(&form.bound, on_failure, input, output, Phase::Whole)?;
    Ok(Ran { taken: Some(port), variables: Some(variables), ..outcome.into() })
}
