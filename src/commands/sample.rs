//! `rowcrew sample`.

use rowcrew_contract::run::{self, Preview};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::Work;
use rowcrew_plan::Checked;
use rowcrew_rows::{Column, Type};

use super::order::Pipeline;
use super::preview::try_out;
use crate::exit::{Exit, Outcome};
use crate::service::local::Local;
use crate::settings::Settings;
use crate::terminal::{self, text};

const SOURCE_ROWS: u64 = 10;

#[derive(clap::Args)]
pub struct Sample {
    #[command(flatten)]
    pipeline: Pipeline,
    /// The node whose columns to learn
    node: String,
    /// Allow the node to send a real write, such as a POST, for one row
    #[arg(long)]
    send: bool,
}

impl Sample {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let (order, local) = (self.pipeline.order(settings)?, Local::new(settings.clone()));
        let as_written = Preview { node: Some(self.node.clone()), rows: SOURCE_ROWS, sample: None };
        let sample = Preview { sample: Some(run::Sample { send: self.send }), ..as_written.clone() };
        // A sample sets the node's `columns` aside, which some types of node cannot do without.
        let checked = local.check(&order, Some(sample.clone())).or_else(|_| local.check(&order, Some(as_written)));
        let any_type = self.admit(&checked.map_err(|findings| order.file.refusal(findings))?)?;

        try_out(&local, &order, sample, |previewed| {
            let Some(columns) = previewed.learned.filter(|columns| !columns.is_empty()) else {
                let error =
                    Error::new(Code::NoRecords, "the sample had no records, so there are no columns to declare");
                terminal::error(
                    &error.mend("see with `rowcrew preview` what it is given and gets").in_node(&self.node),
                );
                return Exit::Failed;
            };
            terminal::print(block(&columns, any_type));
            let node = text::visible(&self.node);
            terminal::note(format_args!(
                "Paste this into the node `{node}`. It fits the sample: other rows may differ."
            ));
            Exit::Success
        })
        .await
    }

    /// Refuses a node that cannot be sampled, or not unasked. It gives the type that holds any value of that node's.
    fn admit(&self, Checked { program, binding, .. }: &Checked) -> Result<Type> {
        let refusal = |cause: String, mend: &str| Err(Error::new(Code::Usage, cause).mend(mend));
        let Some(id) = program.nodes.iter().position(|node| node.name == self.node) else {
            return refusal(format!("`{}` is a port, not a node", self.node), "leave out the dot and what follows it");
        };
        if let Some(target) = program.nodes[id].target() {
            let mend = format!("sample its target, `{}`", program.nodes[target.id].name);
            return refusal(format!("`{}` is a Node Call, and declares no columns", self.node), &mend);
        }
        let (bound, name) = (binding.node(id)?, &self.node);
        match (&bound.work, bound.write()) {
            (Work::Reading(source), _) if bound.learns && source.fetching().is_none() => Ok(Type::Text),
            (Work::Calling(_) | Work::Reading(_), Some(method)) if bound.learns && !self.send => refusal(
                format!("a sample of `{name}` would send a {method}, which may change something"),
                "pass `--send` to send it for one row, or set `safe: true` on the node if it only reads",
            ),
            (Work::Calling(_) | Work::Reading(_), _) if bound.learns => Ok(Type::Json),
            _ => refusal(
                format!("the node `{name}` learns no columns, so there are none to declare"),
                "name a lookup, or a source that reads a file; `rowcrew check` shows every node's columns",
            ),
        }
    }
}

/// As it is declared.
pub fn type_name(ty: Type) -> String {
    match ty {
        Type::Decimal { scale, fixed: true } => format!("decimal({scale})"),
        other => other.to_string(),
    }
}

fn block(columns: &[Column], any_type: Type) -> String {
    let lines = columns.iter().map(|Column { name, ty, .. }| match ty {
        Type::Null | Type::Pending => format!("\n  {}: {any_type} # null in the whole sample", key(name)),
        _ => format!("\n  {}: {}", key(name), type_name(*ty)),
    });
    std::iter::once("columns:".to_owned()).chain(lines).collect()
}

fn key(name: &str) -> String {
    const KEYWORDS: [&str; 7] = ["null", "true", "false", "yes", "no", "on", "off"];
    let is_word = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_alphanumeric() || character == '_');
    if is_word && !KEYWORDS.contains(&name.to_lowercase().as_str()) {
        return name.to_owned();
    }
    let escaped = name.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if text::is_hidden(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use indexmap::IndexMap;
    use rowcrew_contract::Limits;
    use rowcrew_rows::Declared;

    use super::*;

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Pasted {
        columns: IndexMap<String, Declared>,
    }

    #[test]
    fn a_pasted_block_declares_the_columns_that_were_learned() {
        let columns = [
            ("score", Type::Integer),
            ("limit", Type::Decimal { scale: 2, fixed: true }),
            ("a: b # c", Type::Decimal { scale: 0, fixed: false }),
            ("null", Type::Date),
            ("007", Type::Boolean),
            ("\"x\"\\\n\u{85}", Type::Json),
            ("<<", Type::Text),
        ];
        let block = block(&columns.map(|(name, ty)| Column::new(name, ty)), Type::Json);
        assert!(block.starts_with("columns:\n  score: integer\n  limit: decimal(2)\n"), "{block}");

        let file = format!("nodes:\n  call:\n    {}", block.replace('\n', "\n    "));
        let (pipeline, _) = rowcrew_pipeline::Pipeline::parse(&file, &Limits::default()).unwrap();
        let (pasted,) = pipeline.nodes["call"].read::<(Pasted,)>(&[]).0.unwrap();
        let read = pasted.columns.iter().map(|(name, declared)| (name.as_str(), declared.ty().unwrap()));
        assert_eq!(read.collect::<Vec<_>>(), columns);
    }
}
