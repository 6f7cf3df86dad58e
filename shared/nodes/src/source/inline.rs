//! Rows written in the pipeline. They are read as JSON Lines, so they are typed by the same rules.

use std::sync::OnceLock;

use bytes::Bytes;
use indexmap::IndexMap;
use rowcrew_connectors::files::{FileSlice, Typing};
use rowcrew_contract::{Literal, Result};
use rowcrew_rows::Survey;

pub struct Inline {
    lines: Bytes,
    /// Where each row starts, and where the last ends.
    bounds: Vec<usize>,
    survey: OnceLock<Result<Survey>>,
}

impl Inline {
    pub fn new(rows: &[IndexMap<String, Literal>]) -> Self {
        let (mut lines, mut bounds) = (String::new(), vec![0]);
        for row in rows {
            lines.push_str(&Literal::Map(row.clone()).to_json());
            lines.push('\n');
            bounds.push(lines.len());
        }
        Self { lines: lines.into(), bounds, survey: OnceLock::new() }
    }

    pub fn survey(&self, typing: &Typing) -> Result<&Survey> {
        let survey = || typing.survey_lines(self.rows() as u64, self.lines.clone());
        self.survey.get_or_init(survey).as_ref().map_err(Clone::clone)
    }

    pub fn split(&self, most_rows: u64, keep: &mut dyn FnMut(u64, FileSlice) -> Result<()>) -> Result<()> {
        let mut first = 0;
        while first < self.rows() {
            let fitting = self.bounds[first..].partition_point(|bound| bound - self.bounds[first] < FileSlice::BYTES);
            let end = self.rows().min(first + (fitting as u64).min(most_rows.max(1)) as usize);
            keep(first as u64, self.slice(first, end))?;
            first = end;
        }
        Ok(())
    }

    fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    fn slice(&self, first: usize, end: usize) -> FileSlice {
        FileSlice::of_lines((end - first) as u64, self.lines.slice(self.bounds[first]..self.bounds[end]))
    }
}
