//! Each row's key, and how a miss carries it to the place where its value is written back.

use std::sync::Arc;

use rowcrew_contract::Result;
use rowcrew_contract::ids::Digest;
use rowcrew_expr::{Evaluated, Expression, Scope};
use rowcrew_rows::links::Reach;
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Frame, FrameKind, Parameters, Positions, RowFailure, Schema, Use, Uses, links};

use super::doubts;
use super::write_back::Filling;
use crate::BindContext;

#[derive(Clone)]
pub enum Key {
    Computed(Arc<Expression>),
    /// In this slot of the row's link. So it is the key that missed, whatever has become of its columns since.
    /// Before it comes a byte for each of the `columns`, which says whether the row had that already.
    Carried {
        slot: u32,
        columns: usize,
        filling: Filling,
        /// The key as the row's own columns give it, if they can. Only that confirms one that was guessed.
        shown: Option<Arc<Expression>>,
    },
}

pub struct Keys {
    /// One for each row.
    pub texts: Vec<Option<String>>,
    pub failures: Vec<RowFailure>,
    /// The rows that have none because theirs was only a guess, ascending.
    pub unconfirmed: Vec<usize>,
}

impl Key {
    pub fn bind(text: &str, context: &mut BindContext) -> Option<Self> {
        let scope = Scope { schema: context.input, parameters: context.parameters, limits: context.limits };
        let expression = context.check("key", Expression::bind(text, &scope))?;
        context.warnings.extend(expression.warnings().iter().map(|warning| warning.clone().under("key")));
        Some(Self::Computed(expression.into()))
    }

    /// `text` is the reader's `key`.
    pub fn carried_from(reader: &str, text: &str, columns: usize, filling: Filling, context: &BindContext) -> Self {
        Self::Carried { slot: slot_of(reader), columns, filling, shown: of_own_columns(text, context).map(Arc::new) }
    }

    pub fn of(&self, rows: &Chunk, parameters: &Parameters) -> Result<Keys> {
        match self {
            Self::Computed(expression) => computed(expression, rows, parameters),
            Self::Carried { slot, columns, filling, shown } => {
                let mut unconfirmed = Vec::new();
                let carried = |row| {
                    let entry = links::find(rows.positions.link(row), *slot)?;
                    let guesses = entry.iter().take_while(|byte| **byte == doubts::GUESSED).count();
                    let (were_there, key) = entry[guesses..].split_at_checked(*columns)?;
                    let key = String::from_utf8(key.to_vec()).ok().filter(|_| filling.is_first(were_there))?;
                    unconfirmed.extend((guesses > 0).then_some(row));
                    Some(key)
                };
                let mut texts: Vec<_> = (0..rows.len()).map(carried).collect();
                if let Some(shown) = shown.as_ref().filter(|_| !unconfirmed.is_empty()) {
                    let shown = computed(shown, rows, parameters)?.texts;
                    unconfirmed.retain(|row| shown[*row] != texts[*row]);
                }
                unconfirmed.iter().for_each(|row| texts[*row] = None);
                Ok(Keys { texts, failures: Vec::new(), unconfirmed })
            }
        }
    }
}

fn computed(expression: &Expression, rows: &Chunk, parameters: &Parameters) -> Result<Keys> {
    let Evaluated { values, failures } = expression.evaluate(rows, parameters)?;
    let writer = TextWriter::new(expression.ty(), &values);
    Ok(Keys { texts: (0..rows.len()).map(|row| writer.get(row)).collect(), failures, unconfirmed: Vec::new() })
}

/// `None` if the input lacks one of its columns, or if it reads a link, which would only repeat the guess.
fn of_own_columns(text: &str, context: &BindContext) -> Option<Expression> {
    let locals = context.parameters.locals.changed(|frame| match &frame.kind {
        // With its reader, the planner would hear of links to carry.
        FrameKind::Links(reach) if matches!(**reach, Reach::Reader(_)) => {
            Frame::blank(frame.owner, FrameKind::Variables, Schema::default())
        }
        _ => frame.clone(),
    });
    let parameters = &Parameters { locals, uses: Uses::collecting(), ..context.parameters.clone() };
    let schema = &Schema { absent: None, ..context.input.clone() };
    let expression = Expression::bind(text, &Scope { schema, parameters, limits: context.limits }).ok()?;
    parameters.uses.take().iter().all(|used| !matches!(used, Use::Local(_, usize::MAX))).then_some(expression)
}

impl Keys {
    /// The positions, with links by which the `missed` rows carry their keys.
    pub fn carried_by(&self, missed: &[u32], positions: &Positions, reader: &str, were_there: &[u8]) -> Positions {
        let entries = missed.iter().filter_map(|row| {
            let key = self.texts[*row as usize].as_ref()?;
            Some((*row as usize, [were_there, key.as_bytes()].concat()))
        });
        doubts::cleared(links::set(positions, slot_of(reader), entries))
    }
}

pub(super) fn slot_of(reader: &str) -> u32 {
    links::CACHE_KEYS.start + (Digest::of(reader).0 % links::CACHE_KEYS.len() as u128) as u32
}
