//! `mode: all_items`: one call for the whole stream.

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::StringBuilder;
use rowcrew_rows::append_text;
use rowcrew_rows::links::Lineage;

use super::engine::with_engine;
use super::host::Log;
use super::script::Work;
use super::trouble::Trouble;
use crate::{Emitted, Output, Parents, Scripted};

pub fn run(work: &Rc<Work>) -> Scripted {
    let (log, mut texts, mut pairings) = (Log::default(), StringBuilder::new(), Vec::new());
    let ran = with_engine(work, &log, |engine| {
        engine.run_for_all(|item, text, outward| {
            let parents = item.parents(&work.arms)?;
            outward.spend(parents.as_ref().map_or(0, |parents| size_of_val(&parents[..])))?;
            pairings.push(parents);
            append_text(&mut texts, text).map_err(Trouble::Refused)
        })
    });
    let (inputs, outputs) = (work.input.len(), pairings.len());
    let lineage = |(output, parents): (usize, Option<Vec<usize>>)| match parents {
        Some(parents) => Lineage::Rows(parents),
        None if inputs == 1 => Lineage::Row(0),
        None if inputs == outputs => Lineage::ByPosition(output),
        None => Lineage::Missing,
    };
    let ports = vec![Emitted { columns: vec![Arc::new(texts.finish())], parents: Parents::Same }];
    let output = Output { ports, log: log.take(), ..Output::default() };
    let lineages = Some(pairings.into_iter().enumerate().map(lineage).collect());
    Scripted { rows: 0..inputs, output, lineages, halt: ran.flatten().err().map(|error| (None, error)) }
}
