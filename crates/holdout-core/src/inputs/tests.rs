//! Tests that generated inputs keep their schemas, reach the values that matter, and shrink.

use std::collections::BTreeSet;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::{Arguments, Input, Step};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::testing::json;
use holdout_protocol::value::{Schema, Value};

use super::{Generator, Place, Rules, SeedCase, Shape, Shrinker, Slot, digest, parts};

fn call(args: &str) -> Input {
    Input::Call {
        arguments: Arguments {
            args: json(args),
            kwargs: None,
        },
        wants_args: false,
    }
}

/// Gives the first argument this schema, if there is one.
fn shapes(schema: Option<&str>) -> Vec<(Place, Shape)> {
    let Some(schema) = schema else {
        return Vec::new();
    };
    let shape = Shape::compile(&json(schema), Runtime::Node).unwrap();
    vec![(Slot::Arg(0).into(), shape)]
}

fn rules(shapes: &[(Place, Shape)]) -> Rules<'_> {
    Rules {
        runtime: Runtime::Node,
        shapes,
    }
}

fn seed_cases(cases: &[Input], may_be_mutated: bool) -> Vec<SeedCase<'_>> {
    cases
        .iter()
        .enumerate()
        .map(|(number, input)| SeedCase {
            number,
            input,
            family: 0,
            may_be_mutated,
            may_be_filled: true,
        })
        .collect()
}

fn draw(schema: Option<&str>, cases: &[Input], seed: &[u8], count: usize) -> Vec<Input> {
    let shapes = shapes(schema);
    let template = call("[null]");
    let seed_cases = seed_cases(cases, true);
    let generator = Generator::new(rules(&shapes), Digest::of(seed), &template, seed_cases);
    (0..count)
        .map(|index| generator.draw(index, 0).unwrap().input)
        .collect()
}

fn first_arguments(inputs: &[Input]) -> Vec<Value> {
    inputs
        .iter()
        .map(|input| parts::of(input).swap_remove(0).1)
        .collect()
}

#[test]
fn every_value_keeps_its_schema_and_the_boundaries_turn_up() {
    for (schema, wanted) in [
        (
            r#"{"type":"integer","minimum":-3,"exclusiveMaximum":1000000}"#,
            &["-3", "0", "999999"][..],
        ),
        (
            r#"{"type":"number","minimum":0.25,"maximum":0.5}"#,
            &["0.25", "0.5"],
        ),
        (
            r#"{"type":"number","multipleOf":0.1,"minimum":0,"maximum":0.3}"#,
            &["0.1", "0.3"],
        ),
        (r#"{"type":"string","maxLength":3}"#, &[r#""""#]),
        (
            r#"{"type":"string","pattern":"^(a|b{2})-\\d?$"}"#,
            &[r#""a-""#, r#""bb-0""#, r#""a-9""#],
        ),
        (r#"{"pattern":"^\\w+$","minLength":50,"maxLength":52}"#, &[]),
        (
            r#"{"enum":[null,"x",{"$holdout":"bigint","value":"1"}]}"#,
            &["null", r#""x""#],
        ),
        (
            r#"{"type":"array","items":{"enum":[1,2]},"uniqueItems":true}"#,
            &["[]", "[1,2]", "[2,1]"],
        ),
        (
            r#"{"type":"array","items":{"type":"boolean"},"maxItems":2}"#,
            &["[true,true]"],
        ),
        (
            r#"{"prefixItems":[{"const":1},{"type":"null"}]}"#,
            &["[1,null]"],
        ),
        (
            r#"{"properties":{"a":{"const":1},"b":{"const":2}},"required":["b"]}"#,
            &[r#"{"b":2}"#, r#"{"a":1,"b":2}"#],
        ),
        (
            r#"{"propertyNames":{"pattern":"^[ab]$"},
                "additionalProperties":{"const":0},"minProperties":2}"#,
            &[r#"{"a":0,"b":0}"#],
        ),
        (
            r##"{"oneOf":[{"type":"null"},{"type":"array","items":{"$ref":"#"}}]}"##,
            &["null", "[]"],
        ),
        (
            r#"{"anyOf":[{"format":"date-time"},{"format":"email"},{"format":"uri"},
                {"format":"uuid"},{"format":"ipv4"}]}"#,
            &[],
        ),
        ("true", &["null", "false", "[]", "{}"]),
    ] {
        let values = first_arguments(&draw(Some(schema), &[], b"seed", 300));
        let validator = Schema::compile(&json(schema)).unwrap();
        assert!(
            values.iter().all(|value| validator.admits(value)),
            "{schema}"
        );
        for wanted in wanted {
            assert!(
                values.contains(&json(wanted)),
                "{schema} never gave {wanted}"
            );
        }
    }
}

#[test]
fn strings_have_foreign_letters_repeats_and_pieces_of_the_cases() {
    let cases = [call(r#"["zq#zq"]"#)];
    let shapes = shapes(Some(r#"{"type":"string"}"#));
    let template = call("[null]");
    let seed_cases = seed_cases(&cases, false);
    let generator = Generator::new(rules(&shapes), Digest::of(b""), &template, seed_cases);
    let drafts: Vec<_> = (0..200)
        .map(|index| generator.draw(index, 0).unwrap().input)
        .collect();
    let texts: Vec<_> = first_arguments(&drafts)
        .iter()
        .map(|value| value.as_str().unwrap().to_owned())
        .collect();
    assert!(texts.iter().any(|text| !text.is_ascii()));
    assert!(texts.iter().any(|text| text.contains("q#z")));
    let repeats_itself = |text: &String| {
        text.is_ascii()
            && text.len() > 7
            && text[..text.len() / 2].contains(&text[text.len() - 3..])
    };
    assert!(texts.iter().any(repeats_itself));
}

#[test]
fn a_schema_that_cannot_be_honoured_is_refused() {
    for (schema, why) in [
        (r#"{"not":{"type":"null"}}"#, "keyword \"not\""),
        (r#"{"items":{"allOf":[{}]}}"#, "keyword \"allOf\""),
        (
            r#"{"properties":{"a":{"contains":{}}}}"#,
            "keyword \"contains\"",
        ),
        (r#"{"pattern":"(?=a)a"}"#, "look-around"),
        (r#"{"format":"ipv6"}"#, "only the formats"),
        (r#"{"minLength":10001}"#, "limit of 10000"),
        (
            r#"{"uniqueItems":true,"minItems":10000,"items":{"type":"boolean"}}"#,
            "finds no value",
        ),
        (
            r#"{"type":"integer","minimum":2,"maximum":1}"#,
            "finds no value",
        ),
        (r#"{"const":9007199254740993}"#, "fits the runtime"),
        (
            r##"{"type":"array","minItems":1,"items":{"$ref":"#"}}"##,
            "finds no value",
        ),
        (r#"{"maxLenght":1}"#, "JSON Schema lacks"),
    ] {
        let refusal = Shape::compile(&json(schema), Runtime::Node)
            .err()
            .unwrap_or_default();
        assert!(refusal.contains(why), "{schema}: {refusal}");
    }
    assert!(Shape::compile(&json(r#"{"type":"integer"}"#), Runtime::Command).is_err());
    assert!(Shape::compile(&json(r#"{"type":"string"}"#), Runtime::Command).is_ok());
}

#[test]
fn mutations_are_new_keep_their_types_and_depend_on_the_seed_alone() {
    let cases = [
        call(r#"["a b", [1, {"k": 2.5}]]"#),
        call(r#"["c\nd", {"$holdout": "set", "value": [true]}]"#),
    ];
    let drawn = draw(None, &cases, b"one", 400);
    assert!(drawn == draw(None, &cases, b"one", 400));
    assert!(drawn != draw(None, &cases, b"two", 400));
    assert!(drawn.iter().all(|input| !cases.contains(input)));
    assert!(
        first_arguments(&drawn)
            .iter()
            .all(|first| first.as_str().is_some())
    );
    assert!(drawn.iter().map(digest).collect::<BTreeSet<_>>().len() > 300);

    let bounded = draw(
        Some(r#"{"type":"string","maxLength":3}"#),
        &cases,
        b"one",
        200,
    );
    assert!(bounded.iter().all(|input| {
        cases
            .iter()
            .any(|case| parts::of(case)[1] == parts::of(input)[1])
    }));
    assert!(
        first_arguments(&bounded)
            .iter()
            .all(|first| first.as_str().unwrap().chars().count() <= 3)
    );
}

/// Shrinks an input for as long as `fails` holds, and gives the smallest form.
fn shrunk(input: Input, schema: Option<&str>, fails: impl Fn(&Input) -> bool) -> Input {
    let shapes = shapes(schema);
    let mut shrinker = Shrinker::new(rules(&shapes), input.clone());
    let mut smallest = input;
    while let Some(offer) = shrinker.offer() {
        if fails(&offer) {
            smallest = offer.clone();
            shrinker.accept(offer);
        }
    }
    smallest
}

#[test]
fn shrinking_finds_a_smallest_input_within_the_schema() {
    let text = |input: &Input| {
        parts::of(input)
            .into_iter()
            .map(|(_, value)| value)
            .collect::<Value>()
            .to_json()
    };
    let large = r#"["some é text", [3, {"a": [7, 80, 9], "b": "x"}]]"#;
    assert_eq!(
        text(&shrunk(call(large), None, |input| text(input).contains('é'))),
        r#"["é",[]]"#
    );
    assert_eq!(
        text(&shrunk(call(large), None, |input| text(input).contains("80"))),
        r#"["",[{"a":[80]}]]"#
    );
    let is_at_least_100 = |input: &Input| parts::of(input)[0].1.as_f64() >= Some(100.0);
    assert_eq!(
        text(&shrunk(call("[98765]"), None, is_at_least_100)),
        "[100]"
    );
    let shortest = shrunk(call(r#"["abcdefg"]"#), Some(r#"{"minLength":2}"#), |_| true);
    assert_eq!(text(&shortest).len(), r#"["ab"]"#.len());

    let steps = |names: &str| Input::Steps {
        arguments: Arguments {
            args: json("[]"),
            kwargs: None,
        },
        steps: names
            .chars()
            .map(|name| Step {
                name: name.to_string(),
                arguments: None,
            })
            .collect(),
    };
    let has_c = |input: &Input| match input {
        Input::Steps { steps, .. } => steps.iter().any(|step| step.name == "c"),
        _ => false,
    };
    assert!(shrunk(steps("abcde"), None, has_c) == steps("c"));
}
