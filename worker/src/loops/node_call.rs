//! A Node Call: reads its bindings, runs its target, and returns one of that's ports.

use rowcrew_contract::Error;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::run::{Counts, Level};
use rowcrew_plan::{Arguments, Call, Evaluation, Port, Target};
use rowcrew_rows::Chunk;

use super::runner::{Break, Runner};
use super::work::{Ran, Task};
use crate::outcome::Outcome;
use crate::rule::first_row;

/// A call that is ready to be made.
#[derive(Clone, Copy)]
pub(super) struct Asking<'a> {
    pub target: &'a Target,
    pub arguments: &'a Arguments,
    pub task: Task<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Direct,
    Hit,
    Miss,
}

impl Runner {
    /// What goes wrong in the target fails the call's rows, and follows the call's `on_error`.
    pub async fn node_call(&self, call: &Call, task: Task<'_>) -> Result<Ran, Break> {
        let (mut way, mut key) = (Way::Direct, None);
        let called = async {
            let target = call.target.as_ref().map_err(Clone::clone)?;
            let arguments =
                &self.running.job.forms.arguments(self.program(), task.id, &task.input.schema, task.locals)?;
            let asking = Asking { target, arguments, task };
            if !task.input.is_empty() {
                let parameters = self.parameters(task.id, task.locals, task.salt);
                arguments.check(&parameters)?;
                key = arguments.key(&first_row(task.input), &parameters)?;
            }
            match &key {
                Some(key) => self.cached(asking, key, &mut way).await,
                None => Box::pin(self.run_target(asking)).await,
            }
        };
        let mut ran = match called.await {
            Err(Break::Failed(error)) if self.is_excused(task, &error) => {
                let passed = Outcome::refused(OnFailure::PassOn, task.input, &error)?;
                let counts = Counts { rows_failed: 0, ..passed.counts };
                Outcome { failures: Vec::new(), counts, ..passed }.into()
            }
            Err(Break::Failed(error)) if !Self::stops_the_run(&error) => {
                Outcome::refused(task.on_failure, task.input, &error)?.into()
            }
            called => called?,
        };
        let counts = &mut ran.outcome.counts;
        let (count, said) = match way {
            Way::Direct => (&mut counts.direct_calls, "direct call"),
            Way::Hit => (&mut counts.cache_hits, "cache hit"),
            Way::Miss => (&mut counts.cache_misses, "cache miss"),
        };
        *count += 1;
        let Counts { rows_out, rows_failed, .. } = *counts;
        self.account.borrow_mut().log(task.id, task.path, || {
            let key = key.map(|key| format!(" for the key {}", excerpt(&key))).unwrap_or_default();
            let failed = if rows_failed > 0 { format!(", {rows_failed} failed") } else { String::new() };
            (Level::Info, format!("{said}{key}: {rows_out} {}{failed}", if rows_out == 1 { "row" } else { "rows" }))
        });
        Ok(ran)
    }

    fn is_excused(&self, task: Task, error: &Error) -> bool {
        let gap =
            self.running.binding.node(task.id).ok().and_then(|bound| self.running.gap(task.id, bound, task.locals));
        gap.is_some_and(|gap| gap.excuses(error))
    }

    /// Its one port is the one that the call returns.
    pub async fn run_target(&self, Asking { target, arguments, task }: Asking<'_>) -> Result<Ran, Break> {
        let Evaluation { frame, settings } = match task.input.is_empty() {
            true => arguments.nulls(),
            false => arguments.evaluate(&first_row(task.input), &self.parameters(task.id, task.locals, task.salt))?,
        };
        let on_failure = if target.port == Some(Port::Error) { OnFailure::Divert } else { task.on_failure };
        let lent = arguments.loan.as_ref().map(|loan| loan.lend(task.input, &frame)).transpose()?;
        let (input, locals) = (lent.as_ref().unwrap_or(task.input), &task.locals.with(frame));
        let mut ran = self.work(Task { on_failure, input, locals, settings: &settings, ..task }).await?;
        let outcome = &mut ran.outcome;
        if let Some(loan) = &arguments.loan {
            outcome.ports.iter_mut().for_each(|rows| loan.take_back(rows, true));
            outcome.errors.iter_mut().for_each(|rows| loan.take_back(rows, false));
        }
        if self.program().nodes[target.id].is_idle {
            let mut account = self.account.borrow_mut();
            account.count(target.id, outcome.counts);
            outcome.log.drain(..).for_each(|line| account.log(target.id, task.path, || line));
        }
        let returned = match target.port {
            Some(Port::Data(index)) if index < outcome.ports.len() => {
                ran.taken = ran.taken.map(|taken| usize::from(taken != index));
                ran.has_records = ran.has_records.filter(|_| index == 0).or(target.varies().then_some(true));
                Some(outcome.ports.swap_remove(index))
            }
            Some(Port::Error) => {
                (ran.taken, ran.has_records, outcome.counts.rows_failed) = (None, None, 0);
                outcome.failures.clear();
                let none = || Chunk::empty(self.running.binding.schema(rowcrew_plan::PortRef::main(task.id)).settled());
                Some(outcome.errors.take().unwrap_or_else(none))
            }
            _ => None,
        };
        let rows_out = returned.as_ref().map_or(outcome.counts.rows_out, |rows| rows.len() as u64);
        outcome.counts = Counts { rows_out, cache_hits: 0, cache_misses: 0, ..outcome.counts };
        outcome.ports = vec![returned.unwrap_or_else(|| task.input.slice(0, 0))];
        Ok(ran)
    }
}
