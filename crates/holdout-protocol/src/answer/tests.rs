//! Tests what an answer says about itself, and how the answers of two entry points become one.

use std::time::Duration;

use super::testing::{UNSEEN, call, entries, reply, steps};
use super::{Answer, CommandResult, Exchange, NoAnswer, Observation, Reply, Thrown};
use crate::question::Visibility;
use crate::text::ForeignText;
use crate::tools::Calls;
use crate::value::Value;

fn command(exit: i64) -> Answer {
    let files = vec![("a".to_owned(), Some(vec![0; 4])), ("b".to_owned(), None)];
    Answer::Command(Box::new(CommandResult {
        exit,
        stdout: vec![0; 1],
        stderr: vec![0; 2],
        files,
    }))
}

fn observed(result: Result<Answer, NoAnswer>, second: u64) -> Observation {
    let at = Duration::from_secs(second);
    Observation {
        result,
        exchange: Some(Exchange {
            nonce: second.to_string(),
            sent: at,
            ended: at,
        }),
        calls: Some(Calls {
            list: Vec::new(),
            end: Some(second as usize),
        }),
        ..Observation::unsent(Visibility::Public, ForeignText::default())
    }
}

fn joined(imported: Result<Answer, NoAnswer>, required: Result<Answer, NoAnswer>) -> Observation {
    observed(imported, 1).with_other_entry(observed(required, 2))
}

#[test]
fn a_throw_anywhere_and_a_failing_exit_code_are_errors() {
    let errors = [
        call("throw E"),
        steps(&["1", "throw E"]),
        command(1),
        entries(call("1"), call("throw E")),
    ];
    assert!(errors.iter().all(Answer::is_error));
    let others = [
        call("1"),
        steps(&["1", "unwritable"]),
        command(0),
        entries(call("1"), call("2")),
    ];
    assert!(!others.iter().any(Answer::is_error));
}

#[test]
fn an_answer_weighs_what_its_values_take() {
    let node = size_of::<Value>();
    assert_eq!(command(0).weight(), 7);
    assert_eq!(
        steps(&["[1,2]", "throw E {}", "unwritable"]).weight(),
        5 + 3 * node + 2 + node
    );
    let with_arguments = Answer::Call {
        reply: reply("1"),
        args_after: Some(reply("22")),
    };
    assert_eq!(entries(with_arguments, call("333")).weight(), 6 + 3 * node);
}

#[test]
fn a_reply_that_is_not_whole_says_why() {
    let why = |words: &str| reply(words).why_not_whole().map(|why| why.escaped());
    for words in ["unwritable", UNSEEN, &format!("throw E {UNSEEN}")] {
        assert_eq!(why(words).as_deref(), Some("why"));
    }
    assert_eq!(["1", "throw E", "not called"].map(why), [None, None, None]);
}

#[test]
fn two_entry_points_give_one_answer_only_where_they_agree() {
    let is_one = |imported, required| {
        !matches!(
            joined(Ok(imported), Ok(required)).result,
            Ok(Answer::Entries(_))
        )
    };
    let all = [
        "1",
        "2",
        "throw E",
        "throw F",
        r#"throw E {"a":1}"#,
        "throw TypeError",
        "not called",
        "unwritable",
    ];
    for (left, imported) in all.iter().enumerate() {
        for (right, required) in all.iter().enumerate() {
            assert_eq!(
                is_one(steps(&["0", imported]), steps(&["0", required])),
                left == right,
                "{imported} {required}"
            );
        }
    }
    let Reply::Threw(thrown) = reply("throw E") else {
        panic!("it threw")
    };
    let threw = |thrown| Answer::Call {
        reply: Reply::Threw(thrown),
        args_after: None,
    };
    let other_stack = Thrown {
        stack: ForeignText::new("other"),
        ..thrown.clone()
    };
    assert!(is_one(call("throw E"), threw(other_stack)));
    let other_message = Thrown {
        message: "other".to_owned(),
        ..thrown
    };
    assert!(!is_one(call("throw E"), threw(other_message)));
}

#[test]
fn a_joined_observation_spans_both_and_has_no_answer_if_either_has_none() {
    let both = joined(Ok(call("1")), Ok(call("1")));
    let exchange = both.exchange.unwrap();
    assert_eq!((exchange.sent.as_secs(), exchange.ended.as_secs()), (1, 2));
    assert_eq!(
        [both.calls, both.other_calls].map(|calls| calls.unwrap().end),
        [Some(1), Some(2)]
    );
    assert_eq!(
        joined(Ok(call("1")), Err(NoAnswer::Crashed)).result.err(),
        Some(NoAnswer::Crashed)
    );
    assert_eq!(
        joined(Err(NoAnswer::TimedOut), Ok(call("1"))).result.err(),
        Some(NoAnswer::TimedOut)
    );
}

#[test]
fn two_entry_points_keep_both_answers_and_both_lists_of_calls() {
    let both = joined(Ok(call("1")), Ok(call("2")));
    assert!(matches!(both.result, Ok(Answer::Entries(_))));
    assert_eq!(
        [both.calls, both.other_calls].map(|calls| calls?.end),
        [Some(1), Some(2)]
    );
    let exchange = both.exchange.unwrap();
    assert_eq!((exchange.sent.as_secs(), exchange.ended.as_secs()), (1, 2));
    assert!(matches!(
        joined(Ok(call("1")), Ok(call("1"))).result,
        Ok(Answer::Call { .. })
    ));
    assert!(
        joined(Err(NoAnswer::TimedOut), Ok(call("1")))
            .result
            .is_err()
    );
    assert!(
        joined(Ok(call("1")), Err(NoAnswer::TimedOut))
            .result
            .is_err()
    );
}
