//! Tests which tags are read, which are refused, and which are replaced.

use super::{Tagged, replace, tag, walk};
use crate::value::Value;
use crate::value::testing::json;

#[test]
fn each_kind_has_a_form_that_is_read_and_one_that_is_refused() {
    for (kind, good, bad) in [
        ("bigint", r#""-12""#, r#""1.5""#),
        ("float", r#""nan""#, "1.5"),
        ("undefined", "null", "1"),
        ("unseen", r#""a function""#, "1"),
        ("bytes", r#""AA==""#, r#""A""#),
        ("date", r#""2024-02-29""#, r#""2023-02-29""#),
        (
            "datetime",
            r#""2024-02-29T01:02:03.5+01:00""#,
            r#""2024-02-29""#,
        ),
        ("duration", r#""P1DT2.5S""#, r#""P1M""#),
        ("decimal", r#""1.10""#, "1.10"),
        ("tuple", "[1]", "1"),
        ("set", "[]", "{}"),
        ("map", "[[1,2]]", "[[1]]"),
        (
            "new",
            r#"{"export":"A","args":[]}"#,
            r#"{"export":"A","arg":[]}"#,
        ),
        ("object", r#"{"$holdout":1}"#, "[]"),
        ("tool", r#""fetch""#, "1"),
    ] {
        assert!(
            walk(&tag(kind, json(good)), &|_, _| Ok(())).is_ok(),
            "{kind}"
        );
        assert!(
            walk(&Value::List([tag(kind, json(bad))].into()), &|_, _| Ok(())).is_err(),
            "{kind}"
        );
    }
    assert!(Tagged::of(&json(r#"{"$holdout":"other"}"#)).is_err());
    assert!(Tagged::of(&json(r#"{"$holdout":"undefined","more":1}"#)).is_err());
}

#[test]
fn a_bad_tag_inside_an_escaped_object_is_found() {
    let escaped = |inner| {
        json(&format!(
            r#"{{"$holdout":"object","value":{{"$holdout":{inner}}}}}"#
        ))
    };
    assert!(walk(&escaped("1"), &|_, _| Ok(())).is_ok());
    assert!(walk(&escaped(r#"{"$holdout":"nothing"}"#), &|_, _| Ok(())).is_err());
}

#[test]
fn only_a_tag_of_the_kind_is_replaced() {
    let replaced = |text| {
        let mut value = json(text);
        replace(&mut value, "secret", &mut |inner| Some(inner.clone()));
        value.to_json()
    };
    assert_eq!(replaced(r#"[{"$holdout":"secret","value":1}]"#), "[1]");
    let escaped = r#"{"$holdout":"object","value":{"a":{"$holdout":"secret","value":1}}}"#;
    assert_eq!(
        replaced(escaped),
        r#"{"$holdout":"object","value":{"a":1}}"#
    );
    for kept in [
        r#"{"$holdout":"tuple","value":[1]}"#,
        r#"{"$holdout":"secret","value":1,"more":2}"#,
        r#"{"$holdout":"object","value":{"$holdout":"secret","value":1}}"#,
    ] {
        assert_eq!(replaced(kept), kept);
    }
}
