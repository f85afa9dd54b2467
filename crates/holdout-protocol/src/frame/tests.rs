//! Tests what is taken for an answer, whatever a container writes.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;

use super::body::{answer, request};
use super::envelope::{ContainerState, JSON_RPC, json_rpc_value, open_frame};
use crate::answer::{Answer, Malformed, Reply};
use crate::question::{
    Arguments, Input, Question, Step, Target, VALUE_BYTES, VALUE_DEPTH, Visibility,
};
use crate::text::ForeignText;
use crate::value;
use crate::value::Value;
use crate::value::testing::{any_value, json, seeded};

const NONCE: &str = "0123456789abcdef";

fn no_arguments() -> Arguments {
    Arguments {
        args: json("[]"),
        kwargs: None,
    }
}

fn steps(count: usize) -> Input {
    let step = Step {
        name: String::new(),
        arguments: None,
    };
    Input::Steps {
        arguments: no_arguments(),
        steps: vec![step; count],
    }
}

fn call(wants_args: bool) -> Input {
    Input::Call {
        arguments: no_arguments(),
        wants_args,
    }
}

fn body(values: &[Value]) -> Value {
    values
        .iter()
        .map(|value| Value::object([("value", value.clone())]))
        .collect()
}

fn json_rpc(value: Value) -> Vec<u8> {
    Value::object([
        ("protocol", JSON_RPC.into()),
        ("nonce", NONCE.into()),
        ("value", value),
    ])
    .to_json()
    .into_bytes()
}

fn results(answer: Answer) -> Vec<Value> {
    let replies = match answer {
        Answer::Call { reply, args_after } => [reply].into_iter().chain(args_after).collect(),
        Answer::Steps(replies) => replies,
        _ => Vec::new(),
    };
    replies
        .into_iter()
        .filter_map(|reply| match reply {
            Reply::Returned(value) => Some(value),
            _ => None,
        })
        .collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_answer_has_exactly_the_replies_that_were_asked_for(
        values in prop::collection::vec(any_value(), 0..5),
    ) {
        for (input, wanted) in [(call(false), 1), (call(true), 2), (steps(3), 3)] {
            let expected = if values.len() == wanted {
                Ok(values.clone())
            } else {
                Err(Malformed::Envelope)
            };
            prop_assert_eq!(answer(body(&values), &input).map(results), expected);
        }
    }

    #[test]
    fn a_damaged_frame_is_refused_or_keeps_its_nonce_and_its_count(
        value in any_value(),
        at: Index,
        byte: u8,
    ) {
        let two_replies = body(&[value.clone(), value]).to_json();
        let mut line = format!("{NONCE} more {two_replies}\n").into_bytes();
        prop_assert!(open_frame(&line, NONCE).is_ok());
        *at.get_mut(&mut line) = byte;
        if let Ok((_, body)) = open_frame(&line, NONCE) {
            prop_assert!(line.starts_with(NONCE.as_bytes()));
            prop_assert!(line.ends_with(b"\n") && !body.contains(&b'\n'));
            let read = value::parse(body, 64).ok().and_then(|body| answer(body, &steps(2)).ok());
            prop_assert!(read.is_none_or(|answer| results(answer).len() == 2));
        }
    }

    #[test]
    fn a_json_rpc_answer_arrives_as_written_and_only_for_its_nonce(
        value in any_value(),
        other in "[0-9a-f]{0,17}",
    ) {
        let stdout = json_rpc(value.clone());
        prop_assert_eq!(json_rpc_value(&stdout, NONCE), Ok(value));
        prop_assert_eq!(json_rpc_value(&stdout, &other), Err(Malformed::Envelope));
    }

    #[test]
    fn a_json_rpc_answer_that_is_cut_or_has_other_bytes_around_it_is_refused(
        value in any_value(),
        at: Index,
        extra in "[ -~]{1,3}",
    ) {
        let stdout = json_rpc(value);
        let cut = stdout[..at.index(stdout.len())].to_vec();
        let prefixed = [extra.as_bytes(), &stdout].concat();
        let suffixed = [&stdout, extra.as_bytes()].concat();
        for text in [cut, prefixed, suffixed] {
            prop_assert!(json_rpc_value(&text, NONCE).is_err());
        }
    }
}

#[test]
fn a_request_has_the_target_and_the_input() {
    let written = |input| {
        let target = Arc::new(Target::Export {
            module: "m".to_owned(),
            export: Some("f".to_owned()),
        });
        let question = Question {
            target,
            visibility: Visibility::Public,
            timeout: Duration::ZERO,
            input,
            script: None,
        };
        request(&question).unwrap().to_json().replace('"', "")
    };
    assert_eq!(
        written(call(true)),
        "{module:m,export:f,args:[],wants_args:true}"
    );
    assert_eq!(
        written(steps(1)),
        "{module:m,export:f,args:[],steps:[{name:}]}"
    );
}

fn only_reply(reply: Value) -> Option<Reply> {
    answer([reply].into_iter().collect(), &call(false))
        .ok()?
        .replies()
        .pop()
        .cloned()
}

/// Makes an object that takes this many bytes as JSON.
fn of_size(bytes: usize) -> Value {
    Value::object([("a", "x".repeat(bytes - 8).into())])
}

#[test]
fn a_result_past_the_limit_or_with_a_broken_tag_is_unwritable() {
    let is_returned = |value| {
        matches!(
            only_reply(Value::object([("value", value)])).unwrap(),
            Reply::Returned(_)
        )
    };
    assert!(is_returned(of_size(VALUE_BYTES)));
    assert!(!is_returned(of_size(VALUE_BYTES + 1)));
    assert!(!is_returned(json(r#"{"$holdout":"date"}"#)));
    let unwritable = only_reply(json(r#"{"unwritable":"why"}"#));
    assert!(matches!(unwritable, Some(Reply::Unwritable(why)) if why.escaped() == "why"));
}

#[test]
fn a_throw_keeps_its_class_its_message_and_the_fields_that_can_be_read() {
    let message = "m".repeat(4 * ForeignText::LIMIT);
    let error = |kind, fields: Value| {
        let thrown = Value::object([
            ("types", json(r#"["E"]"#)),
            ("message", message.as_str().into()),
            ("stack", "".into()),
            ("fields", fields),
        ]);
        only_reply(Value::object([(kind, thrown)]))
    };
    let Some(Reply::Threw(thrown)) = error("throws", of_size(VALUE_BYTES)) else {
        panic!("it threw")
    };
    assert!(
        thrown.types == ["E"]
            && thrown.message == message
            && thrown.fields == Some(of_size(VALUE_BYTES))
    );
    for fields in [
        of_size(VALUE_BYTES + 1),
        json(r#"{"a":{"$holdout":"date"}}"#),
    ] {
        assert!(error("throws", fields).is_some_and(|reply| reply.why_not_whole().is_some()));
    }
    assert!(matches!(
        error("not_called", json("{}")),
        Some(Reply::NotCalled(_))
    ));
    assert!(error("throws", json("[]")).is_none() && error("other", json("{}")).is_none());
}

#[test]
fn a_json_rpc_answer_may_be_nested_four_times_as_deep_as_a_value() {
    let is_read = |depth: usize| {
        let nested = (1..depth).fold(json("1"), |inner, _| [inner].into_iter().collect());
        json_rpc_value(&json_rpc(nested), NONCE).is_ok()
    };
    assert!(is_read(4 * VALUE_DEPTH));
    assert!(!is_read(4 * VALUE_DEPTH + 1));
}

#[test]
fn a_frame_says_whether_its_container_can_go_on() {
    let state =
        |word| open_frame(format!("{NONCE} {word} []\n").as_bytes(), NONCE).map(|(state, _)| state);
    assert!(matches!(state("more"), Ok(ContainerState::Ready)));
    assert!(matches!(state("anew"), Ok(ContainerState::ModuleUnloaded)));
    assert!(matches!(state("last"), Ok(ContainerState::Spent)));
    assert!(matches!(state("else"), Err(Malformed::Envelope)));
}
