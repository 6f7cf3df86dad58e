//! Stands in for the nodes that reach a file, a database or a mail server.

use rowcrew_contract::Literal;

use super::{Fields, Scope, Seal, entries, set, text};
use crate::Verdict;

/// What a stand-in keeps of the node that it replaces.
const WIRING: &[&str] = &["from", "after", "on_error", "max_failed", "notify_on"];
const FILE_SERVERS: &[&str] = &["s3", "sftp", "ftp"];

impl Seal<'_> {
    pub(super) fn nodes(&mut self, nodes: &mut Fields, scope: &mut Scope) -> Verdict {
        // A mail about the run's end has no rows, and nothing follows it.
        nodes.retain(|_, node| {
            !matches!(node, Literal::Map(node) if text(node, "type") == Some("notification") && node.contains_key("when"))
        });
        let mut beside = Fields::new();
        for (name, node) in nodes.iter_mut() {
            if let Literal::Map(node) = node {
                self.node(name, node, scope, &mut beside)?;
            }
        }
        nodes.extend(beside);
        Ok(())
    }

    fn node(&mut self, written: &str, node: &mut Fields, scope: &mut Scope, beside: &mut Fields) -> Verdict {
        let (name, kind) = (scope.prefix.clone() + written, text(node, "type").unwrap_or_default().to_owned());
        let connection = text(node, "connection").map(String::from);
        let system = connection.as_ref().and_then(|connection| scope.removed.get(connection)).cloned();
        let server = connection.as_deref().filter(|_| system.as_deref().is_some_and(|it| FILE_SERVERS.contains(&it)));
        let takes_rows = match kind.as_str() {
            "source" | "rest_read" | "db_script" => true,
            "lookup" => connection.is_some(),
            _ => false,
        };
        let given = self.given;
        if takes_rows {
            self.takers.push(name.clone());
            if let Some(rows) = given.rows.get(&name) {
                return self.give(written, node, rows, scope, beside);
            }
        }
        match (kind.as_str(), system.as_deref()) {
            ("loop", _) => {
                if let Some(Literal::Map(body)) = node.get_mut("body") {
                    self.nodes(body, scope)?;
                }
            }
            ("sub_workflow", _) => self.sub_workflow(&name, node, scope)?,
            ("node_call", _) => {
                if let (Some(Literal::Map(bindings)), Some(target)) = (node.get("bindings"), text(node, "target")) {
                    scope.bound_paths.extend(text(bindings, "path").map(|path| (name, target.into(), path.into())));
                }
            }
            ("source" | "load", _) if connection.is_none() || server.is_some() => {
                self.keep_inside(&name, node, server, scope)?;
                scope.loads.extend((kind == "load").then(|| written.to_owned()));
            }
            ("load" | "notification", Some(_)) => {
                node.retain(|key, _| WIRING.contains(&key.as_str()));
                set(node, "type", "fork");
                if kind == "notification" && node.contains_key("from") {
                    keep_from_being_last(written, node, beside);
                }
            }
            (_, Some(system)) => {
                let mend = match takes_rows {
                    true => format!("give its rows, as in `rows: {{ {name}: [{{ id: 1 }}] }}`"),
                    false => "nothing can stand in for it, so replace the node with `change`".into(),
                };
                let connection = connection.as_deref().unwrap_or_default();
                return Err(format!("the node `{name}` would reach the {system} connection `{connection}`: {mend}"));
            }
            (_, None) => {}
        }
        Ok(())
    }

    /// A Lookup is given its table, a script for each row its results, and any other node what it emits.
    fn give(
        &mut self,
        name: &str,
        node: &mut Fields,
        rows: &Literal,
        scope: &mut Scope,
        beside: &mut Fields,
    ) -> Verdict {
        let mut source = Fields::new();
        set(&mut source, "type", "source");
        if let Literal::Text(csv) = rows {
            self.made += 1;
            let file = format!("given-rows-{}.csv", self.made);
            self.folder.write(&scope.locate(&file), csv)?;
            set(&mut source, "path", &file);
        } else {
            source.insert("rows".into(), rows.clone());
        }
        let kept: &[&str] = match text(node, "type") {
            Some("lookup") => {
                node.retain(|key, _| !["connection", "table", "object"].contains(&key.as_str()));
                look_in(name, node, source, scope);
                return Ok(());
            }
            Some("db_script") if text(node, "per_row") == Some("true") => {
                return give_results(name, node, rows, source, scope);
            }
            Some("source") => &["columns", "timezone", "incremental"],
            _ if node.contains_key("prefix") => &[],
            _ => &["columns"],
        };
        // The given rows are no answer that a path could lead into.
        for (_, declared) in entries(node, "columns") {
            declared.shift_remove("path");
        }
        source.extend(kept.iter().filter_map(|key| node.swap_remove_entry(*key)));
        let has_input = node.contains_key("from") || scope.targets.iter().any(|target| target == name);
        let is_script = text(node, "type") == Some("db_script");
        node.retain(|key, _| WIRING.contains(&key.as_str()));
        if is_script && has_input {
            hide_input_columns(name, node, &given_columns(rows), beside);
            emit_after_input(name, node, source, scope);
        } else {
            node.extend(source);
        }
        Ok(())
    }
}

/// The targets of the Node Calls among these nodes, and in their bodies.
pub(super) fn targets(nodes: &Fields) -> Vec<String> {
    let nodes = nodes.values().filter_map(|node| if let Literal::Map(node) = node { Some(node) } else { None });
    let of_node = |node: &Fields| match node.get("body") {
        Some(Literal::Map(body)) if text(node, "type") == Some("loop") => targets(body),
        _ => text(node, "target").into_iter().map(String::from).collect(),
    };
    nodes.flat_map(of_node).collect()
}

/// Code that returns no rows emits its input's columns, so its input is given those of the results.
fn hide_input_columns(name: &str, script: &mut Fields, columns: &[&str], beside: &mut Fields) {
    if columns.is_empty() {
        return;
    }
    let Some(from) = script.swap_remove_entry("from") else { return };
    let (input, mut blank) = (format!("{name}_input"), Fields::from_iter([from]));
    set(&mut blank, "type", "transform");
    blank.insert("columns".into(), Literal::Map(columns.iter().map(|name| ((*name).into(), Literal::Null)).collect()));
    blank.insert("select".into(), Literal::List(columns.iter().map(|name| Literal::Text((*name).into())).collect()));
    set(script, "from", &input);
    beside.insert(input, Literal::Map(blank));
}

/// A script runs only if rows reach it. So Code stands in for it, which keeps its input as a source could not.
fn emit_after_input(name: &str, script: &mut Fields, source: Fields, scope: &mut Scope) {
    let rows = format!("{name}_given_rows");
    let quoted = Literal::Text(rows.clone()).to_json();
    set(script, "type", "code");
    set(script, "code", &format!("return items.length ? $({quoted}).all().map(row => row.json) : []"));
    let mut after = match script.swap_remove("after") {
        Some(Literal::List(after)) => after,
        after => Vec::from_iter(after),
    };
    after.push(Literal::Text(rows.clone()));
    script.insert("after".into(), Literal::List(after));
    scope.added.insert(rows, Literal::Map(source));
}

/// A mail emits nothing, so it is never a body's last node. Nor is a Variable that a branch for notices waits for.
fn keep_from_being_last(name: &str, mail: &mut Fields, beside: &mut Fields) {
    set(mail, "type", "variable");
    set(mail, "mode", "row");
    mail.insert("set".into(), Literal::Map(Fields::new()));
    let mut waiting = Fields::new();
    set(&mut waiting, "type", "fork");
    set(&mut waiting, "from", &format!("{name}.notify"));
    set(&mut waiting, "after", name);
    beside.insert(format!("{name}_unsent"), Literal::Map(waiting));
}

/// Makes a script for each row a Lookup in its results, by those of their columns that it reads.
fn give_results(name: &str, node: &mut Fields, rows: &Literal, mut source: Fields, scope: &mut Scope) -> Verdict {
    let script: String = text(node, "script").unwrap_or_default().split_whitespace().collect();
    let given = given_columns(rows);
    let is_read = |column: &&str| {
        let column = column.replace(' ', "");
        [format!("${{{column}}}"), format!("{{{{item.{column}}}}}")].iter().any(|read| script.contains(read))
    };
    let keys: Vec<_> = given.iter().copied().filter(is_read).map(|key| Literal::Text(key.into())).collect();
    source.extend(node.swap_remove_entry("columns"));
    node.retain(|key, _| WIRING.contains(&key.as_str()) || (key == "prefix" && !given.is_empty()));
    if given.is_empty() {
        set(node, "type", "fork");
        return Ok(());
    }
    if keys.is_empty() {
        return Err(format!(
            "the `rows` of `{name}` need a column that its script reads, to tell whose result each is"
        ));
    }
    set(node, "type", "lookup");
    node.insert("on".into(), Literal::List(keys));
    look_in(name, node, source, scope);
    Ok(())
}

fn given_columns(rows: &Literal) -> Vec<&str> {
    match rows {
        Literal::Text(csv) => csv.lines().next().unwrap_or_default().split(',').map(str::trim).collect(),
        Literal::List(rows) => match rows.first() {
            Some(Literal::Map(first)) => first.keys().map(String::as_str).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn look_in(name: &str, lookup: &mut Fields, source: Fields, scope: &mut Scope) {
    let table = format!("{name}_given_rows");
    set(lookup, "with", &table);
    scope.added.insert(table, Literal::Map(source));
}
