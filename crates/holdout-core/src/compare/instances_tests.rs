//! Equality of whole forms, and what a plain value may stand for.

use holdout_protocol::question::{ValueRole, check_value};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Value;
use holdout_protocol::value::instance::{flattened, unseen_part};
use holdout_protocol::value::testing::json;

use super::equal::equal;
use crate::plan::Comparison;

/// Reads JSON in which `<kind value>` is short for a tagged value, and a word needs no quotes.
fn value(text: &str) -> Value {
    static WORDS: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r#""[^"]*"|<?[A-Za-z_$]\w*|>"#).unwrap());
    json(
        &WORDS.replace_all(text, |found: &regex::Captures<'_>| match &found[0] {
            ">" => "}".to_owned(),
            word if word.starts_with('"') || matches!(word, "null" | "true" | "false") => {
                word.to_owned()
            }
            word if let Some(kind) = word.strip_prefix('<') => {
                format!(r#"{{"$holdout":"{kind}","value":"#)
            }
            word => format!("\"{word}\""),
        }),
    )
}

/// Each row has an expected and an actual value, and says whether they are equal: `always`,
/// `loosely` or `never`.
#[track_caller]
fn assert_rows(runtime: Runtime, comparison: &Comparison, rows: &[(&str, &str, &str)]) {
    for (expected, actual, when) in rows {
        let is_equal = |strict| {
            equal(
                &value(expected),
                &value(actual),
                &Comparison {
                    strict,
                    ..comparison.clone()
                },
                runtime,
            )
        };
        assert_eq!(
            [is_equal(false), is_equal(true)],
            [*when != "never", *when == "always"],
            "{expected} and {actual}"
        );
    }
}

#[test]
fn each_of_the_workers_vectors_equals_itself_and_no_other() {
    let vectors = json(include_str!(
        "../../../holdout-sandbox/workers/vectors.json"
    ));
    let strict = Comparison {
        strict: true,
        ..Comparison::default()
    };
    for (language, runtime) in [("python", Runtime::Python), ("node", Runtime::Node)] {
        let forms = vectors
            .children()
            .filter(|vector| vector.get(language).is_some());
        let forms: Vec<_> = forms
            .filter_map(|vector| Some((vector.get("form")?, vector.get("argument"))))
            .collect();
        for (left, (form, is_argument)) in forms.iter().enumerate() {
            assert_eq!(
                check_value(form, runtime, ValueRole::Result),
                Ok(()),
                "{}",
                form.to_json()
            );
            assert!(
                is_argument.is_none() || check_value(form, runtime, ValueRole::Argument).is_ok()
            );
            for (right, (other, _)) in forms.iter().enumerate() {
                assert_eq!(
                    equal(form, other, &strict, runtime),
                    left == right,
                    "{}",
                    form.to_json()
                );
            }
        }
    }
}

#[test]
fn instances_agree_in_class_attributes_and_contents() {
    let point = "<instance {class: P, fields: {x: 1}}>";
    let rows = [
        (point, "<instance {class: P, properties: {x: 1}}>", "always"),
        (point, "<instance {class: Q, fields: {x: 1}}>", "never"),
        (point, "<instance {class: P, fields: {x: 2}}>", "never"),
        (point, "<instance {class: P, fields: {y: 1}}>", "never"),
        (point, "<instance {class: P, fields: {_x: 1}}>", "never"),
        (
            point,
            "<instance {class: P, fields: {x: 1, _y: 1}}>",
            "never",
        ),
        (
            point,
            "<instance {class: P, contents: {x: 1}, properties: {x: 1}}>",
            "never",
        ),
        (point, "{x: 1}", "never"),
        (
            "<instance {class: P, fields: {_x: 1}}>",
            "<instance {class: P, fields: {_y: 1}}>",
            "always",
        ),
        (
            "<instance {class: P, fields: {_x: 1}}>",
            "<instance {class: P, fields: {y: 1}}>",
            "never",
        ),
        (
            "<instance {class: P, fields: {x: 1}}>",
            "<instance {class: P, fields: {_y: 1}}>",
            "never",
        ),
        (
            "<instance {class: P, fields: {_x: 1, _y: 2}}>",
            "<instance {class: P, fields: {_x: 2, _y: 1}}>",
            "never",
        ),
        (
            "<instance {class: L, contents: [1]}>",
            "<instance {class: L, contents: [2]}>",
            "never",
        ),
        (
            "<instance {class: P, properties: {x: <unseen a>}}>",
            "<instance {class: P, properties: {x: <unseen a>}}>",
            "never",
        ),
        (
            &format!("<set [{point}, 1]>"),
            "<set [1, <instance {class: P, properties: {x: 1}}>]>",
            "always",
        ),
        (
            &format!("<set [{{a: [{point}]}}, 1]>"),
            "<set [1, {a: [<instance {class: P, properties: {x: 1}}>]}]>",
            "always",
        ),
    ];
    assert_rows(Runtime::Node, &Comparison::default(), &rows);
}

#[test]
fn views_count_where_either_side_has_hidden_state() {
    let form = |opaque: bool, views: &str| {
        format!("<instance {{class: P, opaque: {opaque}, views: {{{views}}}}}>")
    };
    let rows = [
        (form(true, "repr: a"), form(false, "repr: b"), "never"),
        (form(false, "repr: a"), form(true, "repr: b"), "never"),
        (form(true, "repr: a"), form(true, ""), "never"),
        (form(false, "repr: a"), form(false, "repr: b"), "always"),
        (
            form(true, "repr: a"),
            form(true, "repr: a, str: b"),
            "always",
        ),
    ];
    for (expected, actual, when) in &rows {
        assert_rows(
            Runtime::Python,
            &Comparison::default(),
            &[(expected, actual, when)],
        );
    }
    let unordered = Comparison {
        unordered: true,
        ..Comparison::default()
    };
    for (view, when) in [("items", "always"), ("json", "never")] {
        let [expected, actual] =
            ["[1, 2]", "[2, 1]"].map(|items| form(true, &format!("{view}: {items}")));
        assert_rows(Runtime::Node, &unordered, &[(&expected, &actual, when)]);
        assert_rows(
            Runtime::Node,
            &Comparison::default(),
            &[(&expected, &actual, "never")],
        );
    }
}

#[test]
fn a_plain_value_stands_for_a_form_only_in_a_loose_comparison() {
    let money = "<instance {class: M, opaque: true, fields: {a: 1}, properties: {b: 2}}>";
    let stream = |position| format!(r#"<stream {{contents: "a\nb", position: {position}}}>"#);
    let rows = [
        ("{a: 1}", money, "loosely"),
        ("{a: 1, b: 2}", money, "loosely"),
        ("{b: 2}", money, "never"),
        ("{a: 1, b: 3}", money, "never"),
        ("{}", "<instance {class: M}>", "loosely"),
        (
            "{}",
            "<instance {class: M, opaque: true, properties: {b: 2}}>",
            "never",
        ),
        ("[1]", "<tuple [1]>", "loosely"),
        ("[5, 3]", "<range [5, 1, -2]>", "loosely"),
        ("[1, 3]", "<range [1, 4, 2]>", "loosely"),
        ("<range [0, 0, 1]>", "<range [3, 1, 2]>", "always"),
        (
            "<range [0, 9000000, 1]>",
            "<range [0, 9000001, 1]>",
            "never",
        ),
        (
            "<range [0, 9000000, 2]>",
            "<range [0, 8999999, 2]>",
            "always",
        ),
        (
            "1",
            "<enum {class: E, name: A, value: 1, mixin: true}>",
            "loosely",
        ),
        ("1", "<enum {class: E, name: A, value: 1}>", "never"),
        (
            "<enum {class: E, name: A, value: 1}>",
            "<instance {class: E, contents: {name: A, value: 1}}>",
            "never",
        ),
        (
            "{name: A, value: 1}",
            "<enum {class: E, name: A, value: 1}>",
            "loosely",
        ),
        (r#"["a\n", b]"#, &stream(0), "loosely"),
        (r#"["a\n", b]"#, &stream(1), "never"),
        (r#"["a\n", c]"#, &stream(0), "never"),
        (r#"["a\n"]"#, &stream(0), "never"),
        (
            "[a]",
            r#"<stream {contents: <bytes "YQ==">, position: 0}>"#,
            "never",
        ),
        (
            "[a]",
            "<instance {class: S, contents: a, properties: {position: 0}}>",
            "never",
        ),
        (r#"<decimal "1.1">"#, r#"<decimal "1.10">"#, "loosely"),
        (r#"<decimal "1.1">"#, r#"<decimal "1.2">"#, "never"),
        (
            r#"<datetime "2024-01-01T00:00:00Z">"#,
            r#"<datetime "2024-01-01T01:00:00+01:00">"#,
            "loosely",
        ),
        (r#"<bigint "1">"#, "1", "always"),
        (r#"<bigint "1">"#, "<bigint 1>", "always"),
    ];
    assert_rows(Runtime::Python, &Comparison::default(), &rows);
    let rows = [
        (r#"<bigint "1">"#, "1", "loosely"),
        ("1", r#"<bigint "1">"#, "loosely"),
        ("2", r#"<bigint "1">"#, "never"),
        (r#"<bigint "2">"#, "1", "never"),
        ("[<undefined null>]", "[<hole null>]", "loosely"),
        ("[<hole null>]", "[<undefined null>]", "never"),
    ];
    assert_rows(Runtime::Node, &Comparison::default(), &rows);
}

#[test]
fn equal_values_of_the_textual_kinds_may_be_spelt_differently() {
    let rows = [
        (r#"<fraction "-4/6">"#, r#"<fraction "-2/3">"#, "always"),
        (r#"<fraction "1/3">"#, r#"<fraction "2/3">"#, "never"),
        (r#"<fraction "1/2">"#, r#"<fraction "1/3">"#, "never"),
        (r#"<decimal "0.5">"#, r#"<decimal "5E-1">"#, "loosely"),
        (r#"<decimal "123.45">"#, r#"<decimal "12.345">"#, "never"),
        (r#"<decimal "1234.5">"#, r#"<decimal "1.2345">"#, "never"),
        (
            r#"<time "12:00:00.5">"#,
            r#"<time "12:00:00.500000">"#,
            "always",
        ),
        (r#"<time "12:00:00">"#, r#"<time "12:00:01">"#, "never"),
        (r#"<time "12:00:00">"#, r#"<time "12:00:00Z">"#, "never"),
        (
            r#"<uuid "0000000A-0000-0000-0000-000000000000">"#,
            r#"<uuid "0000000a-0000-0000-0000-000000000000">"#,
            "always",
        ),
        (
            r#"<uuid "00000001-0000-0000-0000-000000000000">"#,
            r#"<uuid "0000000a-0000-0000-0000-000000000000">"#,
            "never",
        ),
        (
            "<regexp {source: a, flags: mi}>",
            "<regexp {source: a, flags: im}>",
            "always",
        ),
        (
            "<regexp {source: a}>",
            "<regexp {source: a, flags: i}>",
            "never",
        ),
        ("<complex [1, 2]>", "<complex [2, 1]>", "never"),
    ];
    assert_rows(Runtime::Python, &Comparison::default(), &rows);
}

#[test]
fn output_that_is_expected_must_be_printed() {
    let rows = [
        (
            "<printed {stdout: a}>",
            "<printed {stdout: a, stderr: b}>",
            "always",
        ),
        ("<printed {stdout: a}>", "<printed {stdout: b}>", "never"),
        ("<printed {stderr: a}>", "null", "never"),
        ("null", "<printed {stdout: a}>", "loosely"),
        ("null", "<printed {stderr: a}>", "always"),
        ("0", "<printed {stderr: a}>", "never"),
    ];
    assert_rows(Runtime::Python, &Comparison::default(), &rows);
    assert_rows(
        Runtime::Node,
        &Comparison::default(),
        &[("null", "<printed {stderr: a}>", "never")],
    );
}

#[test]
fn a_pointer_reaches_into_an_instance_and_into_output() {
    let ignoring = |pointer: &str| Comparison {
        ignore: vec![pointer.split('/').map(str::to_owned).collect()],
        ..<_>::default()
    };
    let form = |[field, property, view]: [u8; 3]| {
        format!(
            "<instance {{class: P, opaque: true, fields: {{a: {field}}}, properties: {{b: {property}}}, views: {{repr: {view}}}}}>"
        )
    };
    for (pointer, changed) in [("a", 0), ("b", 1), ("$views", 2), ("$views/repr", 2)] {
        for part in 0..3 {
            let other = form([0, 1, 2].map(|it| u8::from(it == part)));
            let when = if part == changed { "always" } else { "never" };
            assert_rows(
                Runtime::Python,
                &ignoring(pointer),
                &[(&form([0; 3]), &other, when)],
            );
        }
    }
    assert_rows(
        Runtime::Python,
        &ignoring("stdout"),
        &[("<printed {stdout: a}>", "null", "always")],
    );
}

#[test]
fn a_schema_sees_contents_and_public_fields() {
    let hidden = "<instance {class: P, opaque: true, properties: {b: 2}}>";
    for (form, plain) in [
        (
            "[<instance {class: P, fields: {a: <range [0, 2, 1]>}, properties: {b: 2}}>]",
            "[{a: [0, 1]}]",
        ),
        (
            "{a: <instance {class: L, contents: <tuple [<hole null>]>}>}",
            "{a: <tuple [{$holdout: undefined}]>}",
        ),
        (
            "<object {$holdout: <enum {class: E, name: A, value: 1, mixin: true}>}>",
            "<object {$holdout: 1}>",
        ),
        (
            "<enum {class: E, name: A, value: 1}>",
            "{name: A, value: 1}",
        ),
        (r#"<typed_array {type: "Int8Array", items: [1]}>"#, "[1]"),
        (hidden, hidden),
    ] {
        assert_eq!(flattened(&value(form)), value(plain));
    }
}

#[test]
fn a_part_that_was_not_seen_is_found_at_any_depth() {
    let form = value("[<instance {class: P, properties: {b: [<unseen why>]}}>]");
    assert_eq!(unseen_part(&form), Some(&"why".into()));
    assert_eq!(unseen_part(&value("[<cut why>, unseen]")), None);
}

#[test]
fn a_plan_is_refused_a_broken_form_and_one_that_its_place_cannot_have() {
    let (node, python) = (Runtime::Node, Runtime::Python);
    for (form, runtime, purpose) in [
        ("<instance {class: P, other: 1}>", node, ValueRole::Result),
        ("<instance {class: P, opaque: 1}>", node, ValueRole::Result),
        (
            "<instance {class: P, contents: 1, fields: {a: 1}}>",
            node,
            ValueRole::Result,
        ),
        (
            "<instance {class: P, views: {a: <date 1>}}>",
            node,
            ValueRole::Result,
        ),
        ("<instance {class: P}>", node, ValueRole::Argument),
        ("<unseen a>", node, ValueRole::Result),
        ("<tool a>", node, ValueRole::Drawn),
        (r#"<duration "PT0.0000001S">"#, python, ValueRole::Result),
        ("<path a>", node, ValueRole::Result),
        ("<url a>", python, ValueRole::Result),
        ("<range [0, 1, 0]>", python, ValueRole::Result),
        (r#"<fraction "1/0">"#, python, ValueRole::Result),
        (r#"<fraction "1/-2">"#, python, ValueRole::Result),
        (r#"<time "12:00:00.0000001">"#, python, ValueRole::Result),
        ("<uuid a>", python, ValueRole::Result),
        (r#"<decimal "1x">"#, python, ValueRole::Result),
        (r#"<decimal ".">"#, python, ValueRole::Result),
        ("<tuple [<date 1>]>", python, ValueRole::Result),
        (
            "<enum {class: E, name: A, value: <date 1>}>",
            python,
            ValueRole::Result,
        ),
        ("<complex [1]>", python, ValueRole::Result),
        ("<complex [1, a]>", python, ValueRole::Result),
        (
            "<enum {class: E, name: 1, value: 1}>",
            python,
            ValueRole::Result,
        ),
        ("<regexp {source: a, flags: z}>", node, ValueRole::Result),
        ("<regexp {source: 1}>", node, ValueRole::Result),
        ("<regexp {source: a, other: 1}>", node, ValueRole::Result),
        (
            "<typed_array {type: Function, items: [1]}>",
            node,
            ValueRole::Argument,
        ),
        (
            r#"<typed_array {type: "Int8Array", items: [a]}>"#,
            node,
            ValueRole::Argument,
        ),
        (
            r#"<typed_array {type: "Int8Array", items: [1], other: 1}>"#,
            node,
            ValueRole::Argument,
        ),
        (
            "<typed_array {type: DataView, items: [1]}>",
            node,
            ValueRole::Argument,
        ),
        (
            "<stream {contents: a, position: a}>",
            node,
            ValueRole::Result,
        ),
        (
            "<stream {contents: a, position: 0, other: 1}>",
            node,
            ValueRole::Result,
        ),
        ("<printed {other: a}>", node, ValueRole::Result),
    ] {
        assert!(
            check_value(&value(form), runtime, purpose).is_err(),
            "{form}"
        );
    }
}

#[test]
fn a_mixin_enum_keeps_its_name() {
    let [a, b] =
        ["A", "B"].map(|name| format!("<enum {{class: E, name: {name}, value: 1, mixin: true}}>"));
    assert_rows(
        Runtime::Python,
        &Comparison::default(),
        &[(&a, &b, "never"), (&a, &a, "always")],
    );
}
