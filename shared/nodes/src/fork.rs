//! `fork`: a named place where a stream branches.

use std::sync::Arc;

use rowcrew_contract::Result;
use rowcrew_rows::Chunk;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{BindContext, Bound, Emitted, Group, Node, NodeType, Output, Parents, RowWise, RunContext, Work};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Fork {
    /// `streaming` (the default) passes rows on as they come.
    #[serde(default)]
    mode: ForkMode,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ForkMode {
    #[default]
    Streaming,
}

impl NodeType for Fork {
    const NAME: &'static str = "fork";
    const SUMMARY: &'static str = "Copies its rows to every node that reads it.";
    const GROUP: Group = Group::Processing;

    type Settings = (Self,);

    fn new((fork,): Self::Settings) -> Self {
        fork
    }
}

impl Node for Fork {
    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let work = match self.mode {
            ForkMode::Streaming => Work::RowWise(Arc::new(PassOn)),
        };
        Some(Bound::new(vec![context.input.clone()], work))
    }
}

struct PassOn;

impl RowWise for PassOn {
    fn apply(&self, _: &RunContext, input: &Chunk) -> Result<Output> {
        Ok(Output {
            ports: vec![Emitted { columns: input.columns.clone(), parents: Parents::Same }],
            ..Output::default()
        })
    }
}
