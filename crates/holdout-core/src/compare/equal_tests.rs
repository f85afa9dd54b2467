//! The corners of equality, and the work that it spares itself.

use std::cell::Cell;

use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::testing::json;
use holdout_protocol::value::{Value, tagged};

use super::equal::equal;
use super::matching::has_perfect_matching;
use super::normalise::Normaliser;
use super::shape::shape;
use crate::plan::Comparison;

fn tag(kind: &str, value: &str) -> Value {
    tagged::tag(kind, json(value))
}

fn is_equal(expected: &str, actual: &str, comparison: &Comparison) -> bool {
    equal(&json(expected), &json(actual), comparison, Runtime::Python)
}

#[test]
fn true_is_not_false_and_bytes_are_not_text() {
    assert!(!is_equal("true", "false", &Comparison::default()));
    assert!(!equal(
        &json("\"a\""),
        &tag("bytes", "\"YQ==\""),
        &Comparison::default(),
        Runtime::Python
    ));
}

#[test]
fn a_broken_tag_and_an_argument_equal_nothing() {
    for value in [tag("date", "1"), tag("new", r#"{"export":"A"}"#)] {
        assert!(!equal(
            &value,
            &value,
            &Comparison::default(),
            Runtime::Python
        ));
    }
}

#[test]
fn only_node_takes_a_time_with_no_offset_for_utc() {
    let utc = tag("datetime", "\"2024-01-01T00:00:00Z\"");
    for local in [
        tag("datetime", "\"2024-01-01T00:00:00\""),
        tag("date", "\"2024-01-01\""),
    ] {
        assert!(equal(&utc, &local, &Comparison::default(), Runtime::Node));
        assert!(!equal(
            &utc,
            &local,
            &Comparison::default(),
            Runtime::Python
        ));
    }
}

#[test]
fn a_relative_tolerance_is_a_share_of_the_expected_number() {
    let half = Comparison {
        relative: 0.5,
        ..Comparison::default()
    };
    assert!(is_equal("100.0", "50.0", &half) && !is_equal("50.0", "100.0", &half));
    assert!(!is_equal("100.0", "150.25", &half) && !is_equal("0.0", "0.25", &half));
}

#[test]
fn a_pointer_drops_only_the_part_that_it_names() {
    let ignoring = |pointer: [&str; 2]| Comparison {
        ignore: vec![pointer.map(str::to_owned).into()],
        ..<_>::default()
    };
    let object = r#"{"a":{"id":1},"b":{"id":1}}"#;
    assert!(is_equal(
        object,
        r#"{"a":{"id":2},"b":{"id":1}}"#,
        &ignoring(["a", "id"])
    ));
    assert!(!is_equal(
        object,
        r#"{"a":{"id":1},"b":{"id":2}}"#,
        &ignoring(["a", "id"])
    ));
    assert!(is_equal(
        "[[1,1],[1,1]]",
        "[[1,1],[2,1]]",
        &ignoring(["1", "0"])
    ));
    assert!(!is_equal(
        "[[1,1],[1,1]]",
        "[[2,1],[1,1]]",
        &ignoring(["1", "0"])
    ));
    assert!(!is_equal("[[1]]", "[[2]]", &ignoring(["7", "0"])));
}

#[test]
fn numbers_that_cannot_be_equal_are_not_tried_against_each_other() {
    let normal = |text| {
        Normaliser {
            runtime: Runtime::Python,
            trim: false,
        }
        .normalise(&json(text))
        .unwrap()
    };
    let shape = |text| shape(&normal(text), &Comparison::default());
    assert!(shape("1") != shape("2") && shape("1.5") != shape("2.5"));
}

#[test]
fn items_that_are_in_order_already_are_tried_once_each() {
    let retries = Cell::new(0);
    assert!(has_perfect_matching(100, |left, right| {
        retries.set(retries.get() + 1);
        left == right
    }));
    assert_eq!(retries.get(), 100);
}
