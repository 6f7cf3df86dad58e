use rowcrew_contract::Code::*;

use super::*;
use crate::{Template, TemplatePart};

/// With each value in angle brackets.
fn render(text: &str) -> String {
    let row = one_row();
    let template = in_scope(&row.schema, |scope| Template::bind_request(text, scope)).unwrap();
    let parts = template.parts().iter().map(|part| match part {
        TemplatePart::Text(text) => text.clone(),
        TemplatePart::Secret(name) => format!("<secret {name}>"),
        TemplatePart::Reference(reference) => {
            assert_eq!(&text[reference.span()], reference.source());
            let values = reference.evaluate(&row, &parameters()).unwrap();
            format!("<{}>", TextWriter::new(reference.ty(), &values).get(0).unwrap_or("~".into()))
        }
    });
    parts.collect()
}

#[test]
fn references_are_found_and_other_braces_are_text() {
    for (text, wanted) in [
        ("é/${id}/${ NAME }", "é/<7>/<Zoë Ann>"),
        ("${Order Date}${Owner.Name}${`Order Date`}", "<today><Kim><today>"),
        ("${body.city} ${tags[1]} ${body.error} ${gap.x} ${body['x-a']}", "<Oslo> <b> <~> <~> <3>"),
        ("{sys.execution.id} {{ sys.execution.id }} {{param.page.size}}", "<run-1> <run-1> <5>"),
        ("{{param.api}}", "<http://x/${id}>"),
        (r#"{"a":{"b":${id}},"c":{{{secret.key}}}}"#, r#"{"a":{"b":<7>},"c":{<secret key>}}"#),
        ("$${id} $5 {id} {{rows}} {param.api} { $", "${id} $5 {id} {{rows}} {param.api} { $"),
    ] {
        assert_eq!(render(text), wanted);
    }
}

#[test]
fn a_broken_reference_is_refused_with_its_place() {
    for (text, code, place) in [
        ("a/${idd}", UnknownColumn, "${idd}"),
        ("a/${id", InvalidTemplate, "${"),
        ("${id/${name}", InvalidTemplate, "${"),
        ("${}", InvalidTemplate, "${}"),
        ("{{param.api}", InvalidTemplate, "{{param."),
        ("x{{secret.key}}", InvalidTemplate, "{{secret.key}}"),
        ("${name.first}", TypeMismatch, "${name.first}"),
        ("{{param.apy}}", UnknownParam, "{{param.apy}}"),
        ("{var.exec.x}", UnknownVariable, "{var.exec.x}"),
        ("{{item.id}}", UnknownVariable, "{{item.id}}"),
        ("{{$('Node').item.id}}", UnknownNode, "{{$('Node').item.id}}"),
    ] {
        let error = in_scope(&one_row().schema, |scope| Template::bind(text, scope)).unwrap_err();
        assert_eq!((error.code, &text[error.span.clone().unwrap()]), (code, place));
    }
}

#[test]
fn a_constant_reads_no_column_and_expands_nothing_twice() {
    let constant = |text| Template::constant(text, &parameters(), &Limits::default());
    assert_eq!(constant("{{param.api}}/v1").unwrap(), "http://x/${id}/v1");
    assert_eq!(constant("${id}").unwrap_err().code, InvalidTemplate);
}
