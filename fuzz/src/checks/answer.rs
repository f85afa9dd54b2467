//! Reads any bytes as what a container wrote: a frame, a frame's body, or a `node-json-rpc-v1`
//! answer.

use holdout_core::inspect;
use std::sync::Arc;
use std::time::Duration;

use holdout_core::plan::{Case, Check, Comparison, Expectation};
use holdout_protocol::answer::{Answer, Reply};
use holdout_protocol::frame::{body, envelope};
use holdout_protocol::question::{
    Arguments, Input, Question, Step, Target, VALUE_DEPTH, Visibility,
};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Value, tagged};

/// The seeds and the dictionary have this nonce too, because a fuzzer could not guess it.
const NONCE: &str = "0123456789abcdef";
const OTHER_NONCE: &str = "0123456789abcdee";
const DEPTH: usize = 4 * VALUE_DEPTH;

pub fn check(bytes: &[u8]) {
    if let Ok(value) = envelope::json_rpc_value(bytes, NONCE) {
        assert!(
            envelope::json_rpc_value(bytes, OTHER_NONCE).is_err(),
            "an answer fits two nonces"
        );
        equals_only_itself(&value, Runtime::JsonRpc);
    }
    match envelope::open_frame(bytes, NONCE) {
        Ok((_, body)) => {
            assert!(
                envelope::open_frame(bytes, OTHER_NONCE).is_err(),
                "a frame fits two nonces"
            );
            assert!(!body.contains(&b'\n'), "a frame has two lines");
            check_body(body);
        }
        Err(_) => check_body(bytes),
    }
}

fn check_body(bytes: &[u8]) {
    let Ok(body) = value::parse(bytes, DEPTH) else {
        return;
    };
    assert!(
        serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok(),
        "another parser says that it is not JSON"
    );
    for text in [body.to_json(), body.to_pretty_json()] {
        assert!(
            value::parse(text.as_bytes(), DEPTH).is_ok_and(|again| again == body),
            "a value changed when written"
        );
    }
    for (input, wanted) in [(call(false), 1), (call(true), 2), (steps(3), 3)] {
        let replies = match body::answer(body.clone(), &input) {
            Ok(Answer::Call { reply, args_after }) => {
                [reply].into_iter().chain(args_after).collect()
            }
            Ok(Answer::Steps(replies)) => replies,
            Ok(_) => panic!("a call has another kind of answer"),
            Err(_) => continue,
        };
        assert_eq!(
            [replies.len(), body.children().count()],
            [wanted; 2],
            "a reply was made up or dropped"
        );
        for (reply, item) in replies.iter().zip(body.children()) {
            let Reply::Returned(value) = reply else {
                continue;
            };
            assert!(
                item.get("value") == Some(value),
                "a result is not what was written in its place"
            );
            for runtime in [Runtime::Node, Runtime::Python] {
                equals_only_itself(value, runtime);
            }
        }
    }
}

fn equals_only_itself(value: &Value, runtime: Runtime) {
    // The tag `new` is only for building an argument, so a result that has it equals nothing.
    let no_new = |_: &Value, tagged: Option<&Tagged<'_>>| match tagged {
        Some(Tagged::New(_)) => Err(""),
        _ => Ok(()),
    };
    let is_result = runtime == Runtime::JsonRpc || tagged::walk(value, &no_new).is_ok();
    let loose = Comparison {
        absolute: 0.5,
        trim: true,
        ..Comparison::default()
    };
    let unordered = Comparison {
        unordered: true,
        ..Comparison::default()
    };
    for comparison in [Comparison::default(), unordered, loose] {
        let case = case(value, comparison);
        let passes = |actual| {
            let answer = Answer::Call {
                reply: Reply::Returned(actual),
                args_after: None,
            };
            inspect::passes(&case, runtime, answer)
        };
        assert_eq!(passes(value.clone()), is_result, "a value against itself");
        assert!(
            !passes(Value::List([value.clone()].into())),
            "a value equals a list that holds it"
        );
    }
}

fn case(expected: &Value, comparison: Comparison) -> Case {
    let target = Arc::new(Target::Export {
        module: String::new(),
        export: None,
    });
    Case::new(
        Question {
            target,
            visibility: Visibility::Hidden,
            timeout: Duration::ZERO,
            input: call(false),
            script: None,
        },
        Expectation::Call {
            check: Check::OneOf(vec![expected.clone()]),
            args_after: None,
        },
        Arc::new(comparison),
    )
}

fn call(wants_args: bool) -> Input {
    Input::Call {
        arguments: no_arguments(),
        wants_args,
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

fn no_arguments() -> Arguments {
    Arguments {
        args: Value::List([].into()),
        kwargs: None,
    }
}
