//! A bound Code node.

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::ArrayRef;
use foldhash::HashSet;
use rowcrew_contract::{Limits, Result};
use rowcrew_rows::{Chunk, Column, Parameters, Survey};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sandbox::{self, Ended, Signals};
use super::text::Text;
use super::upstream::Reads;
use super::waiting::{self, Learned};
use super::{all_items, each_item};
use crate::{KeepScripted, Output, RunContext, ScriptInput, Scripted, Scripting};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "CodeMode")]
pub enum Mode {
    #[default]
    AllItems,
    EachItem,
}

pub struct Script {
    pub text: Arc<Text>,
    pub mode: Mode,
    pub takes_whole_stream: bool,
    /// The fields that the code may set.
    pub assigned: HashSet<String>,
    pub reads: Reads,
    pub limits: Limits,
}

/// All that the engine's thread works with.
pub struct Work {
    pub script: Arc<Script>,
    pub input: Chunk,
    pub arms: Vec<usize>,
    pub parameters: Parameters,
    pub signals: Arc<Signals>,
}

pub struct BoundScript {
    pub script: Arc<Script>,
    pub learned: Learned,
}

impl Scripting for BoundScript {
    fn takes_whole_stream(&self) -> bool {
        self.script.takes_whole_stream
    }

    fn admit(&self, bytes: u64) -> Result<()> {
        if bytes <= self.script.limits.code_bytes as u64 {
            return Ok(());
        }
        let mut error = self.script.limits.code_too_large("the code sees all of its input at once, which takes");
        error.mend = error.mend.take().map(|raise| format!("use `mode: each_item` and only `$json` or, {raise}"));
        Err(error)
    }

    fn run(&self, context: &RunContext, input: ScriptInput, keep: KeepScripted) -> Result<()> {
        let (script, parameters) = (self.script.clone(), context.parameters.clone());
        let (rows, arms, limits) = (input.rows.clone(), input.arms.to_vec(), &self.script.limits);
        let work = move |signals, send: &dyn Fn(Scripted) -> bool| {
            let work = Rc::new(Work { script, input: rows, arms, parameters, signals });
            match work.script.mode {
                Mode::AllItems => drop(send(all_items::run(&work))),
                Mode::EachItem => each_item::run(&work, send),
            }
        };
        if let Ended::Stuck(row) = sandbox::watch(limits, input.is_cancelled, work, &mut *keep)? {
            let halt = Some(((self.script.mode == Mode::EachItem).then_some(row), limits.code_too_slow()));
            return keep(Scripted { rows: 0..0, output: Output::default(), lineages: None, halt }).map(drop);
        }
        Ok(())
    }

    fn unsettled(&self) -> Vec<Column> {
        waiting::columns()
    }

    fn survey(&self, rows: &Chunk) -> Result<Survey> {
        waiting::survey(rows, &self.script.limits)
    }

    fn settle(&self, rows: &Chunk) -> Result<Vec<ArrayRef>> {
        self.learned.settle(rows)
    }
}
