use schemars::SchemaGenerator;
use serde_json::json;

use super::*;
use crate::schema::{Kind, file_schema};
use crate::{Settings, reference};

#[test]
fn the_file_schema_chooses_settings_by_type_and_refuses_other_keys() {
    let mut generator = SchemaGenerator::default();
    let settings = <(Common, Call) as Settings>::json_schema(&mut generator);
    let schema = file_schema(&[Kind { name: "call", summary: "Calls.", settings }], &[], &mut generator);
    let case = &schema["properties"]["nodes"]["additionalProperties"]["allOf"][0];
    assert_eq!(case["if"]["properties"]["type"]["const"], "call");
    assert_eq!(case["then"]["required"], json!(["path", "connection"]));
    assert_eq!(case["then"]["properties"]["path"]["type"], json!(["string", "number", "boolean"]));
    assert_eq!(case["then"]["properties"]["from"]["description"], "What to read.");
    for closed in [&schema, &case["then"], &schema["$defs"]["LongColumn"], &schema["$defs"]["Param"]] {
        assert_eq!(closed["additionalProperties"], false);
    }
}

#[test]
fn the_reference_lists_nested_settings() {
    let mut generator = SchemaGenerator::default();
    let settings = <(Common, Call) as Settings>::json_schema(&mut generator);
    let table = reference::table(&settings, generator.definitions());
    for row in [
        "| `from` | text or list of text |  | What to read. |",
        "| `path` | text | required | Where to call, as `a\\|b`. |",
        "| `safe` | boolean | `false` |  |",
        "| `timeout` | duration |  |  |",
        "| `token` | secret |  |  |",
        "| `columns.NAME.scale` | integer | `0` |  |",
        "`get`: Reads. |",
    ] {
        assert!(table.contains(row), "{row}\n{table}");
    }
}
