//! Makes a case of a call only where two new processes answer it as the tests saw it answered.

use std::sync::Arc;

use holdout_core::cases::expectation_of;
use holdout_core::plan::{Case, Check, Comparison, Expectation};
use holdout_core::verdict::passes;
use holdout_protocol::answer::{Answer, NoAnswer, Reply};
use holdout_protocol::question::{Input, Question, Step, ValueRole, check_value};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{ForeignText, one_line, shortened};
use holdout_protocol::value::{TextPattern, Value, tagged};

use super::messages::Quotes;
use super::{Call, Seen};

/// A larger case would make the plan hard to read, and slow to vary.
const CASE_BYTES: usize = 256 << 10;

pub(super) struct Agreed {
    /// As a plan has it.
    pub(super) written: Value,
    /// Whether any wrong code could fail it, other than by throwing.
    pub(super) checks_something: bool,
    /// The name of each step whose result is not compared.
    pub(super) unchecked_steps: Vec<String>,
}

type Outcomes = [Result<Answer, NoAnswer>; 2];

/// The error says why the call is left out.
pub(super) fn case(
    call: &Call,
    outcomes: &Outcomes,
    runtime: Runtime,
    quotes: &Quotes,
) -> Result<Agreed, String> {
    let agreed = case_with_every_step(call, outcomes, runtime, quotes);
    let is_whole = agreed.as_ref().is_ok_and(|agreed| {
        !agreed
            .unchecked_steps
            .iter()
            .any(|name| name == Step::ITSELF)
    });
    let Some(position) = call
        .steps()
        .iter()
        .position(|step| step.name == Step::ITSELF)
        .filter(|_| !is_whole)
    else {
        return agreed;
    };
    // The object's state may hold a clock, or what a test has assigned. The other steps are worth having without it.
    let (mut call, mut outcomes) = (call.clone(), outcomes.clone());
    call.seen.remove(position);
    if let Input::Steps { steps, .. } = &mut call.input {
        steps.remove(position);
    }
    for answer in outcomes.iter_mut().flatten() {
        if let Answer::Steps(replies) = answer {
            replies.remove(position);
        }
    }
    case_with_every_step(&call, &outcomes, runtime, quotes)
}

fn case_with_every_step(
    call: &Call,
    outcomes: &Outcomes,
    runtime: Runtime,
    quotes: &Quotes,
) -> Result<Agreed, String> {
    let question = call.question();
    let [first, second] = outcomes.clone().map(|outcome| outcome.map_err(no_answer));
    let (mut first, second) = (first?, second?);
    if matches!(first, Answer::Entries(_)) {
        return Err("the package's import and require entry points answer differently".to_owned());
    }
    uncheck_unseen_steps(&mut first, call, &question, runtime);
    let mut case = strict_case(&question, &first).ok_or_else(|| no_form(call, &first))?;
    if !passes(&case, runtime, second.clone()) {
        return Err("two runs gave different answers".to_owned());
    }
    if !passes(&case, runtime, as_seen(first.clone(), call)) {
        return Err(disagreement(call, &first).to_owned());
    }
    ask_for_quoted_messages(&mut case, [&first, &second], quotes);
    let written = Value::object(case.written());
    if written.to_json().len() > CASE_BYTES {
        return Err("it is larger than 256 KiB".to_owned());
    }
    let mut results = first
        .replies()
        .into_iter()
        .filter(|reply| reply.why_not_whole().is_none())
        .filter_map(Reply::value);
    results
        .try_for_each(|value| check_value(value, runtime, ValueRole::Result))
        .map_err(|rule| format!("a plan cannot hold the result: {rule}"))?;
    let (checks_something, unchecked_steps) = match &case.expectation {
        Expectation::Call { check, args_after } => {
            (args_after.is_some() || says_something(check), Vec::new())
        }
        Expectation::Steps(checks) => {
            let unchecked = call
                .steps()
                .iter()
                .zip(checks)
                .filter(|(_, check)| check.is_none());
            (
                checks.iter().flatten().any(says_something),
                unchecked.map(|(step, _)| step.name.clone()).collect(),
            )
        }
        _ => (false, Vec::new()),
    };
    Ok(Agreed {
        written,
        checks_something,
        unchecked_steps,
    })
}

fn ask_for_quoted_messages(case: &mut Case, [first, second]: [&Answer; 2], quotes: &Quotes) {
    let input = Value::object(case.written()).to_json();
    let checks = match &mut case.expectation {
        Expectation::Call { check, .. } => vec![Some(check)],
        Expectation::Steps(checks) => checks.iter_mut().map(Option::as_mut).collect(),
        _ => return,
    };
    for (check, replies) in checks
        .into_iter()
        .zip(first.replies().into_iter().zip(second.replies()))
    {
        if let (Some(Check::Throws { message, .. }), (Reply::Threw(first), Reply::Threw(second))) =
            (check, replies)
        {
            let phrase = quotes
                .longest_in(&first.message, &input)
                .filter(|phrase| second.message.contains(phrase));
            *message = phrase.and_then(|phrase| TextPattern::new(&regex::escape(phrase)).ok());
        }
    }
}

fn strict_case(question: &Question, answer: &Answer) -> Option<Case> {
    let expectation = expectation_of(&question.input, answer, |_| true)?;
    Some(Case::new(
        question.clone(),
        expectation,
        Arc::new(Comparison {
            strict: true,
            ..Comparison::default()
        }),
    ))
}

/// A step still has its effect where the tracer could not read all of its result in time. Only its result is not compared.
fn uncheck_unseen_steps(answer: &mut Answer, call: &Call, question: &Question, runtime: Runtime) {
    let Answer::Steps(replies) = answer else {
        return;
    };
    let comparison = Arc::new(Comparison {
        strict: true,
        ..Comparison::default()
    });
    for (reply, seen) in replies.iter_mut().zip(&call.seen) {
        let why_not_whole = reply.why_not_whole();
        let Reply::Returned(value) = reply else {
            continue;
        };
        let is_as_seen = |seen: &Reply| {
            let check = Check::OneOf(vec![value.clone()]);
            let case = Case::new(
                question.clone(),
                Expectation::Call {
                    check,
                    args_after: None,
                },
                comparison.clone(),
            );
            passes(
                &case,
                runtime,
                Answer::Call {
                    reply: seen.clone(),
                    args_after: None,
                },
            )
        };
        if let Some(why) = why_not_whole {
            *reply = Reply::Unwritable(why);
        } else if seen
            .reply
            .as_ref()
            .is_none_or(|reply| seen.was_read_late && !is_as_seen(reply))
        {
            *reply = Reply::Unwritable(ForeignText::new(
                "the test did not take the result, or changed it",
            ));
        }
    }
}

/// The answer with each reply as the tests saw it. A call from a list of inputs has no such replies.
fn as_seen(mut answer: Answer, call: &Call) -> Answer {
    let replies = match &mut answer {
        Answer::Call { reply, args_after } => {
            args_after.clone_from(&call.args_after);
            std::slice::from_mut(reply)
        }
        Answer::Steps(replies) => replies,
        _ => &mut [],
    };
    for (reply, seen) in replies.iter_mut().zip(&call.seen) {
        if !was_printed_to_a_mock(reply, seen) {
            *reply = seen
                .reply
                .clone()
                .unwrap_or(Reply::Unwritable(ForeignText::default()));
        }
    }
    answer
}

/// The test saw that output through its own mock, where the tracer could not.
fn was_printed_to_a_mock(reply: &Reply, seen: &Seen) -> bool {
    let is_printed = matches!(reply, Reply::Returned(value) if kind_of(value) == Some("printed"));
    is_printed
        && seen.is_output_stubbed
        && matches!(&seen.reply, Some(Reply::Returned(value)) if is_nothing(value))
}

fn disagreement(call: &Call, answer: &Answer) -> &'static str {
    if meets_read_only_tree(answer) {
        "it writes beside the code, which needs workspace: writable in the plan"
    } else if call.is_through_subclass {
        "it goes through a subclass that behaves in another way, such as one that the tests define"
    } else if call.seen.iter().any(|seen| seen.reply.is_none()) {
        "the test did not take all of the result"
    } else if matches!(answer, Answer::Call { .. })
        && call.seen.iter().any(|seen| seen.was_read_late)
    {
        "the test changed the result before it could be read, or had set something up"
    } else {
        "the answer depends on something that the test had set up"
    }
}

fn no_form(call: &Call, answer: &Answer) -> String {
    let replies = answer.replies();
    if replies
        .iter()
        .any(|reply| matches!(reply, Reply::NotCalled(_)))
    {
        return match call.is_through_subclass || meets_read_only_tree(answer) {
            true => disagreement(call, answer),
            false => "the call or its object cannot be made outside the tests",
        }
        .to_owned();
    }
    let why = replies
        .into_iter()
        .find_map(Reply::why_not_whole)
        .unwrap_or_default()
        .escaped();
    // The advice that follows the reason is for a plan's author, and would be repeated for every type.
    shortened(&one_line(why.split(';').next().unwrap_or_default()), 200)
}

/// Whether the code failed to write where a case has no right to.
pub(super) fn meets_read_only_tree(answer: &Answer) -> bool {
    answer.replies().into_iter().any(|reply| match reply {
        Reply::Threw(thrown) | Reply::NotCalled(thrown) => tells_of_read_only_tree(&thrown.stack),
        _ => false,
    })
}

/// Both languages pass on the system's own words.
pub(super) fn tells_of_read_only_tree(text: &ForeignText) -> bool {
    text.escaped()
        .to_lowercase()
        .contains("read-only file system")
}

fn says_something(check: &Check) -> bool {
    !matches!(check, Check::OneOf(values) if values.iter().all(is_nothing))
}

fn is_nothing(value: &Value) -> bool {
    *value == Value::Null || kind_of(value) == Some("undefined")
}

fn kind_of(value: &Value) -> Option<&str> {
    value.get(tagged::KEY)?.as_str()
}

fn no_answer(no_answer: NoAnswer) -> &'static str {
    match no_answer {
        NoAnswer::TimedOut => "it takes over 5 seconds",
        NoAnswer::NotLoaded => "it cannot be loaded on its own",
        _ => "it crashes on its own",
    }
}
