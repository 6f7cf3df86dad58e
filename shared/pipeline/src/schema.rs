//! The JSON Schema of a pipeline file, for editors.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::file::{Heading, VERSION};
use crate::{Param, Settings};

/// The schemas that `$ref`s point to, as `SchemaGenerator::definitions` gives them.
pub type Definitions = Map<String, Value>;

/// One `type` of node or connection.
#[derive(Debug, Clone)]
pub struct Kind {
    pub name: &'static str,
    pub summary: &'static str,
    pub settings: Schema,
}

/// A draft 2020-12 schema. `generator` is the one that made the kinds' settings, and holds what they refer to.
pub fn file_schema(nodes: &[Kind], connections: &[Kind], generator: &mut SchemaGenerator) -> Value {
    let named = |description: &str, names: &str, each: Value| {
        json!({
            "description": description,
            "type": "object",
            "propertyNames": { "pattern": names },
            "additionalProperties": each,
        })
    };
    let param = json!(generator.subschema_for::<Option<Param>>());
    let mut named_nodes = named("The steps of the pipeline, by name.", "^[^.]+$", by_type(nodes));
    named_nodes["minProperties"] = json!(1);
    let body = json_schema!({
        "properties": {
            "version": { "description": "The version of the file's format.", "type": "integer", "minimum": 1, "maximum": VERSION },
            "params": named("Values that are set for each run, by name.", ".", param),
            "connections": named("The systems that nodes call, by name.", ".", by_type(connections)),
            "nodes": named_nodes,
            "layout": { "description": "Where an editor draws the nodes. Runs ignore it." },
        },
        "required": ["nodes"],
    });
    let mut file = json!({ "$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Rowcrew pipeline" });
    for (keyword, value) in merge([Heading::json_schema(generator), body]).as_object().into_iter().flatten() {
        file[keyword] = value.clone();
    }
    file["$defs"] = Value::Object(generator.definitions().clone());
    match_the_reader(&mut file);
    file
}

/// One object schema with the properties of all of `parts`. The first to describe a property wins.
pub fn merge(parts: impl IntoIterator<Item = Schema>) -> Schema {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for part in parts {
        for (name, property) in part.get("properties").and_then(Value::as_object).into_iter().flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
        for name in part.get("required").and_then(Value::as_array).into_iter().flatten() {
            if !required.contains(name) {
                required.push(name.clone());
            }
        }
    }
    json_schema!({ "type": "object", "properties": properties, "required": required })
}

/// Chooses the settings by `type`. With `if`, an editor reports a wrong key against that one kind alone.
fn by_type(kinds: &[Kind]) -> Value {
    let names: Vec<Value> =
        kinds.iter().map(|kind| json!({ "const": kind.name, "description": kind.summary })).collect();
    let cases = kinds.iter().map(|kind| {
        let tag = json_schema!({ "properties": { "type": { "const": kind.name, "description": kind.summary } } });
        json!({
            "if": { "properties": { "type": { "const": kind.name } }, "required": ["type"] },
            "then": merge([tag, kind.settings.clone()]),
        })
    });
    if kinds.is_empty() {
        return Value::Bool(false);
    }
    json!({
        "type": "object",
        "properties": { "type": { "anyOf": names } },
        "required": ["type"],
        "additionalProperties": true,
        "allOf": cases.collect::<Vec<_>>(),
    })
}

/// Makes a schema say what the reader does: unknown keys are refused, and text may be written as a number or a boolean.
fn match_the_reader(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if schema.contains_key("properties") {
        schema.entry("additionalProperties").or_insert(Value::Bool(false));
    }
    // Rust's number formats, such as `uint32`, mean nothing to a validator.
    if types(schema.get("type")).any(|ty| ty == "integer" || ty == "number") {
        schema.shift_remove("format");
    }
    let is_free = ["enum", "const", "examples"].iter().all(|keyword| !schema.contains_key(*keyword));
    if is_free && types(schema.get("type")).any(|ty| ty == "string") {
        let widened: indexmap::IndexSet<&str> = types(schema.get("type")).chain(["number", "boolean"]).collect();
        let widened = json!(widened);
        schema.insert("type".into(), widened);
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().for_each(match_the_reader),
            ("anyOf" | "oneOf" | "allOf", Value::Array(listed)) => listed.iter_mut().for_each(match_the_reader),
            ("items" | "additionalProperties" | "then", one) => match_the_reader(one),
            _ => {}
        }
    }
}

/// The names in a `type` keyword.
pub(crate) fn types(keyword: Option<&Value>) -> impl Iterator<Item = &str> {
    let names = keyword.map(|keyword| keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice));
    names.into_iter().flatten().filter_map(Value::as_str)
}

/// The forms that a value may take: `schema` with its references followed and its alternatives laid flat.
pub(crate) fn shapes<'a>(schema: &'a Value, definitions: &'a Definitions) -> Vec<&'a Value> {
    let (mut shapes, mut followed, mut pending) = (Vec::new(), Vec::new(), vec![schema]);
    while let Some(schema) = pending.pop() {
        if let Some(name) = schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next()) {
            if !followed.contains(&name) {
                followed.push(name);
                pending.extend(definitions.get(name));
            }
        } else if let Some(choices) = ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| schema[keyword].as_array())
        {
            pending.extend(choices.iter().rev());
        } else {
            shapes.push(schema);
        }
    }
    shapes
}

/// The keys that the mapping at `path` takes.
pub(crate) fn keys_at<S: Settings>(path: &[String]) -> Vec<String> {
    let mut generator = SchemaGenerator::default();
    let root = S::json_schema(&mut generator).to_value();
    let mut here = vec![&root];
    for step in path {
        let children = here.iter().filter_map(|shape| {
            shape["properties"].get(step).or_else(|| shape.get("additionalProperties")).or_else(|| shape.get("items"))
        });
        here = children.flat_map(|child| shapes(child, generator.definitions())).collect();
    }
    here.iter().filter_map(|shape| shape["properties"].as_object()).flat_map(Map::keys).cloned().collect()
}
