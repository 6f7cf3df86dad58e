//! An estimate as people read it.

use std::time::Duration;

use indicatif::HumanCount;
use rowcrew_authoring::estimate::{Cost, Count, Estimate};

use super::text;

pub fn report(estimate: &Estimate) -> String {
    if estimate.nodes.is_empty() {
        return "The pipeline makes no HTTP calls.".into();
    }
    let (mut rows, mut notes) = (Vec::new(), Vec::new());
    for (name, node) in &estimate.nodes {
        let title = node.target.as_ref().map_or_else(|| name.clone(), |target| format!("{name} ({target})"));
        let request = [node.method.as_deref(), node.origin.as_deref()].map(Option::unwrap_or_default).join(" ");
        let count = &node.cost.calls;
        rows.push(vec![title, request, calls(count), time(&node.cost), count.because.join("; ")]);
        let owner = node.target.as_ref().unwrap_or(name);
        let note = node.max_calls.and_then(|budget| budget_note(estimate, owner, budget));
        notes.extend(note.filter(|note| !notes.contains(note)));
    }
    if rows.len() > 1 {
        let total = &estimate.total;
        rows.push(vec!["in all".into(), String::new(), calls(&total.calls), time(total), String::new()]);
    }
    notes.push("Retries, redirects and logins come on top. The time is what `rate_limit` alone allows.".into());
    let table = text::table(&["NODE", "REQUEST", "CALLS", "LEAST TIME", "BECAUSE"], rows, |_| false);
    format!("{table}\n\n{}", notes.join("\n"))
}

/// A node's own calls and those of the Node Calls that run it count against one budget.
fn budget_note(estimate: &Estimate, owner: &str, budget: u64) -> Option<String> {
    let spenders = estimate.nodes.iter().filter(|(name, node)| node.target.as_ref().unwrap_or(name) == owner);
    let (fewest, most) = spenders.map(|(_, node)| &node.cost.calls).fold((0_u64, 0_u64), |(fewest, most), calls| {
        (fewest.saturating_add(calls.at_least), most.saturating_add(calls.at_most.unwrap_or(u64::MAX)))
    });
    let stops = if fewest > budget { "will stop" } else { "may stop" };
    let note = format!("The run {stops} at the `max_calls` of `{owner}`, {}.", HumanCount(budget));
    (most > budget).then(|| text::visible(&note))
}

fn calls(count: &Count) -> String {
    match (count.at_least, count.at_most) {
        (least, Some(most)) if least == most => HumanCount(most).to_string(),
        (0, Some(most)) => format!("at most {}", HumanCount(most)),
        (least, Some(most)) => format!("{} to {}", HumanCount(least), HumanCount(most)),
        (0, None) => "unknown".into(),
        (least, None) => format!("at least {}", HumanCount(least)),
    }
}

fn time(Cost { calls, least_seconds, least_seconds_for_most }: &Cost) -> String {
    let span = |seconds: f64| text::span(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    match (*least_seconds, *least_seconds_for_most) {
        (None, _) => "no rate limit".into(),
        (Some(fewest), Some(most)) if fewest < most => format!("{} to {}", span(fewest), span(most)),
        (Some(_), None) if calls.at_least <= 1 => "unknown".into(),
        (Some(fewest), _) => span(fewest),
    }
}
