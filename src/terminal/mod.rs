//! What the commands print: results to standard output, and all else to standard error.

pub mod estimate;
pub mod progress;
pub mod report;
pub mod text;

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::builder::styling::{AnsiColor, Style};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use rowcrew_contract::{Error, Result};
use serde::Serialize;

use self::text::visible;

static HAS_LOST_OUTPUT: AtomicBool = AtomicBool::new(false);

/// Prints a result and a line break. False if nobody takes it: a reader that has seen enough is no error.
pub fn print(result: impl Display) -> bool {
    write(&format!("{result}\n"))
}

fn write(text: &str) -> bool {
    let Err(failure) = io::stdout().lock().write_all(text.as_bytes()) else { return true };
    if failure.kind() != ErrorKind::BrokenPipe && !HAS_LOST_OUTPUT.swap(true, Ordering::Relaxed) {
        error(&Error::io("write to standard output", &failure));
    }
    false
}

/// On one line for a program, and indented for a person.
pub fn print_json(result: &impl Serialize) {
    match json(result, io::stdout().is_terminal()) {
        Ok(json) => drop(print(json)),
        Err(failure) => {
            HAS_LOST_OUTPUT.store(true, Ordering::Relaxed);
            error(&failure);
        }
    }
}

/// As `print_json`, for an object that has fields, and then one more: a list that need not fit in memory.
pub async fn print_json_with_list(
    object: &impl Serialize,
    name: &str,
    mut list: BoxStream<'_, Result<impl Serialize>>,
) -> Result<()> {
    let is_indented = io::stdout().is_terminal();
    let [outer, inner, space] = if is_indented { ["\n  ", "\n    ", " "] } else { [""; 3] };
    let object = json(object, is_indented)?;
    let fields = object.strip_suffix('}').unwrap_or(&object).trim_end();
    let (mut is_read, mut comma) = (write(&format!("{fields},{outer}{name:?}:{space}[")), "");
    while is_read && let Some(item) = list.try_next().await? {
        is_read = write(&format!("{comma}{inner}{}", json(&item, is_indented)?.replace('\n', inner)));
        comma = ",";
    }
    print(format_args!("{}]{}}}", if comma.is_empty() { "" } else { outer }, outer.trim_end_matches(' ')));
    Ok(())
}

fn json(value: &impl Serialize, is_indented: bool) -> Result<String> {
    (if is_indented { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) })
        .map_err(Error::internal)
}

pub fn has_lost_output() -> bool {
    HAS_LOST_OUTPUT.load(Ordering::Relaxed)
}

pub fn note(words: impl Display) {
    let _ = io::stderr().write_all(format!("{words}\n").as_bytes());
}

pub fn error(error: &Error) {
    note(explained("error", error, has_colour().then_some(AnsiColor::BrightRed)));
}

pub fn warning(warning: &Error) {
    note(explained("warning", warning, has_colour().then_some(AnsiColor::Yellow)));
}

/// Of standard error.
pub fn has_colour() -> bool {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    io::stderr().is_terminal() && !is_refused && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn explained(level: &str, error: &Error, colour: Option<AnsiColor>) -> String {
    let style = colour.map_or_else(Style::new, |colour| colour.on_default().bold());
    let place = error.place().map(|place| format!("{}: ", visible(&place))).unwrap_or_default();
    let help = error.mend.as_ref().map(|mend| format!("\n  = help: {}", visible(mend))).unwrap_or_default();
    format!("{style}{level}[{}]{style:#}: {place}{}{help}", error.code, visible(&error.cause))
}
