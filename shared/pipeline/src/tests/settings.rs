use std::time::Duration;

use super::*;

fn read(settings: &str) -> (Option<(Common, Call)>, Vec<String>) {
    let (settings, errors) = section(settings).read(&["type"]);
    (settings, lines(&errors))
}

#[test]
fn what_is_found_in_salvaged_settings_has_its_written_place_unless_a_gap_may_have_caused_it() {
    use rowcrew_contract::{Code, Error};
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Lists {
        names: Vec<String>,
        size: u32,
    }
    let section = crate::Section::parse("{ names: [[made], a, b], size: big }", &Default::default()).unwrap();
    assert!(section.read::<(Lists,)>(&[]).0.is_none());
    let ((rest,), gaps) = section.salvage::<(Lists,)>().unwrap();
    assert_eq!((rest.names.join(" "), rest.size), ("a b".into(), 1));

    let sifted = |code, cause: &str, path: &str| {
        let problem = path.rsplit('.').fold(Error::new(code, cause), Error::under);
        gaps.sift(problem).map(|problem| problem.setting.join("."))
    };
    assert_eq!(sifted(Code::UnknownColumn, "unknown column `b`", "names.1").unwrap(), "names.2");
    assert_eq!(sifted(Code::UnknownColumn, "unknown column `made`", "names.1"), None);
    assert_eq!(sifted(Code::InvalidExpression, "it is no expression", "size"), None);
    assert_eq!(sifted(Code::InvalidSetting, "it needs `size`", "names.0"), None);
}

#[test]
fn values_are_read_as_they_were_written() {
    let (settings, errors) = read(
        "type: t, from: 19.90, path: True, connection: 1e5, concurrency: 3, safe: , method: post, timeout: 1.5s, \
         rate: 3/s, token: { secret: k }, select: \"a, b;\\nc d,\", rows: [{ 1: 0.10, b: 123456789012345678901234 }], \
         columns: { a: text, b: { format: 007, scale: null } }",
    );
    assert_eq!(errors, [""; 0]);
    let (common, call) = settings.unwrap();
    assert_eq!(common.from.0, ["19.90"]);
    assert_eq!((&*call.path, &*call.connection, call.safe), ("True", "1e5", false));
    assert_eq!((call.concurrency, call.method), (NonZeroU32::new(3), Some(Method::Post)));
    assert_eq!(call.timeout, Some(Span(Duration::from_millis(1500))));
    assert_eq!(call.rate.unwrap().spacing(), Duration::from_nanos(333_333_334));
    assert_eq!(call.token, Some(Secret::Named("k".into())));
    assert_eq!(call.select.unwrap().0, ["a", "b", "c d"]);
    assert_eq!(Literal::Map(call.rows[0].clone()).to_json(), r#"{"1":0.10,"b":123456789012345678901234}"#);
    assert_eq!(call.columns["b"], Column::Long(LongColumn { format: "007".into(), scale: 0 }));
}

#[test]
fn one_mistake_is_one_error_in_plain_words() {
    for (setting, expected) in [
        ("form: a", "unknown_key form: unknown key `form`; did you mean `from`?"),
        ("tpye: a", "unknown_key tpye: unknown key `tpye`; did you mean `type`?"),
        ("safe:true", "unknown key `safe:true`; write a space after the colon"),
        ("token: { secert: a }", "unknown_key token.secert: unknown key `secert`; did you mean `secret`?"),
        ("columns: { a: { format: x, scael: 1 } }", "columns.a.scael: unknown key `scael`; did you mean `scale`?"),
        ("columns: { a: { fromat: x } }", "columns.a.fromat: unknown key `fromat`; did you mean `format`?"),
        ("columns: { a: {} }", "missing_setting columns.a.format: the setting `format` is missing"),
        ("columns: { a: }", "`columns.a` must be a type or a mapping, but it is empty"),
        ("method: POST", "invalid_setting method: unknown value `POST`; did you mean `post`?"),
        ("safe: yes", "`safe` must be `true` or `false`, but it is the text \"yes\""),
        ("concurrency: '4'", "must be a whole number, but it is the text \"4\"; remove the quotes"),
        ("concurrency: 0", "must be a whole number above 0, but it is the number 0"),
        ("concurrency: 1.5", "must be a whole number, but it is the number 1.5"),
        ("concurrency: 99999999999", "must be a whole number of at most 4294967295"),
        ("timeout: 30", "timeout: \"30\" is not a duration; write a number and a unit"),
        ("from: [a, [b]]", "`from.1` must be text, but it is a list"),
        ("rows: { a: 1 }", "`rows` must be a list, but it is a mapping"),
    ] {
        let (_, errors) = read(&format!("path: p, connection: c, {setting}"));
        assert!(matches!(&errors[..], [only] if only.contains(expected)), "{setting}: {errors:#?}");
    }
}

#[test]
fn all_problems_come_at_once() {
    let places = |settings| {
        let (settings, errors) = read(settings);
        assert!(settings.is_none());
        errors.iter().map(|error| error.split(':').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(places(""), ["missing_setting path", "missing_setting connection"]);
    assert_eq!(
        places("path: [], rows: [1, {}, 2], colour: red, from: {}"),
        [
            "unknown_key colour",
            "invalid_setting from",
            "invalid_setting path",
            "invalid_setting rows.0",
            "invalid_setting rows.2",
            "missing_setting connection"
        ]
    );
}

#[test]
fn unknown_keys_do_not_withhold_the_settings() {
    let section = section("from: a, other: 1");
    assert!(matches!(section.read::<(Common,)>(&[]), (Some(_), errors) if errors.len() == 1));
    assert!(matches!(section.read_part::<(Common,)>(), (Some(_), errors) if errors.is_empty()));
}

#[test]
fn many_rows_are_read_and_their_problems_capped() {
    let rows = |row: &str| read(&format!("path: p, connection: c, rows: [{}]", row.repeat(20_000)));
    assert_eq!(rows("{ é: 1, b: \"ü\" }, ").0.unwrap().1.rows.len(), 20_000);
    assert_eq!(rows("1, ").1.len(), crate::MOST_PROBLEMS + 1);
}

#[test]
fn durations_and_rates() {
    for (text, millis) in [("50/s", 20), ("1000/m", 60), ("10000/h", 360), ("0.5/s", 2000), ("100 / 10s", 100)] {
        assert_eq!(text.parse::<Rate>().unwrap().spacing(), Duration::from_millis(millis), "{text}");
    }
    for text in ["50", "0/s", "-1/s", "5/", "5/0s", "/s", "1e3/s", "5/M", "1/999999y"] {
        assert!(text.parse::<Rate>().is_err(), "{text}");
    }
    for text in ["", "5", "-1s", "5M", "soon", "999999999y", "99999999999999999999999s"] {
        assert!(text.parse::<Span>().is_err(), "{text}");
    }
}

#[test]
fn a_digest_follows_values_and_not_layout() {
    let digest = |settings| section(settings).digest(&["note"]);
    assert_eq!(digest("a: x, b: { c: 1, d: 2 }"), digest("b: {c: 1,d: 2}, note: n, e: null, a: 'x'"));
    for other in ["b: { d: 2, c: 1 }", "b: { c: '1', d: 2 }", "b: { c: 1.0, d: 2 }"] {
        assert_ne!(digest("b: { c: 1, d: 2 }"), digest(other), "{other}");
    }
}

#[test]
fn the_top_level_is_read() {
    let text = "version: 1\nname: 12\ndescription: d\nexclusive: true\nlayout: { x: [1] }\n\
                params: { a: , b: { default: 1.50, type: decimal } }\nnodes: { 1: { type: t }, two: 2 }";
    let (pipeline, problems) = Pipeline::parse(text, &Limits::default()).unwrap();
    assert_eq!((problems, pipeline.name.as_deref(), pipeline.exclusive), (vec![], Some("12"), true));
    assert_eq!(pipeline.params["a"].default, None);
    assert_eq!(pipeline.params["b"].default, Some(Literal::Number("1.50".into())));
    assert_eq!(pipeline.nodes["1"].get_text("type"), Ok(Some("t".into())));
    assert!(pipeline.nodes["two"].get_text("type").unwrap_err().cause.contains("must be a mapping"));
}

#[test]
fn the_top_level_is_checked() {
    for (text, expected) in [
        ("", "a pipeline file is a mapping with `nodes`, but this one is empty"),
        ("nodes: {}", "missing_setting nodes: the pipeline has no nodes"),
        ("node: { a: {} }", "unknown key `node`; did you mean `nodes`?"),
        ("nodes: [a]", "`nodes` must be a mapping, but it is a list"),
        ("nodes: { a.b: {} }", "rename it, for instance to `a_b`"),
        ("nodes: { '': {} }", "a node's name is empty"),
        ("params: { p: 5 }\nnodes: { a: {} }", "the param `p` must be a mapping"),
        ("version: 2\nsteps: []", "newer_format version: the pipeline file is in format version 2"),
    ] {
        let errors = lines(&problems(text));
        assert!(matches!(&errors[..], [only] if only.contains(expected)), "{text}: {errors:#?}");
    }
}
