//! Makes a case of a call, but only if two new processes answer it as the tests saw it answered.

use std::sync::Arc;

use holdout_core::cases::expectation_of;
use holdout_core::inspect::passes;
use holdout_core::plan::{Case, Check, Comparison, Expectation};
use holdout_protocol::answer::{Answer, Reply};
use holdout_protocol::question::{Input, Question, Step, ValueRole, check_value};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::{TextPattern, Value, tagged};

use super::call::{Call, Seen};
use super::messages::Quotes;
use super::reasons;
use crate::authoring::twice::AnswerPair;

/// A larger case would make the plan hard to read, and slow to generate cases from.
const MAX_CASE_BYTES: usize = 256 << 10;

/// A case on which the tests and both new processes agree.
pub(super) struct Agreed {
    /// The case as a plan has it.
    pub(super) written: Value,
    /// Whether wrong code could fail the case in any way other than by throwing.
    pub(super) checks_something: bool,
    /// The name of each step whose result is not compared.
    pub(super) unchecked_steps: Vec<String>,
}

/// Makes a case of `call` from the two new `answers`, or says why the call is left out.
pub(super) fn case(
    call: &Call,
    answers: &AnswerPair,
    runtime: Runtime,
    quotes: &Quotes,
) -> Result<Agreed, String> {
    let agreed = case_with_every_step(call, answers, runtime, quotes);
    let Some(state_step) = call
        .steps()
        .iter()
        .position(|step| step.name == Step::ITSELF)
    else {
        return agreed;
    };
    if agreed.as_ref().is_ok_and(Agreed::checks_state) {
        return agreed;
    }
    // The object's state may hold a clock, or something that a test has assigned. The other steps
    // are worth having without the one that reads it.
    let (call, answers) = without_step(call, answers, state_step);
    case_with_every_step(&call, &answers, runtime, quotes)
}

impl Agreed {
    /// Tells whether the step that reads the object's state has its result compared.
    fn checks_state(&self) -> bool {
        !self.unchecked_steps.iter().any(|name| name == Step::ITSELF)
    }
}

fn without_step(call: &Call, answers: &AnswerPair, step: usize) -> (Call, AnswerPair) {
    let mut call = call.clone();
    call.seen.remove(step);
    if let Input::Steps { steps, .. } = &mut call.input {
        steps.remove(step);
    }
    let mut answers = answers.clone();
    for answer in &mut answers {
        if let Ok(Answer::Steps(replies)) = answer {
            replies.remove(step);
        }
    }
    (call, answers)
}

fn case_with_every_step(
    call: &Call,
    answers: &AnswerPair,
    runtime: Runtime,
    quotes: &Quotes,
) -> Result<Agreed, String> {
    let question = call.question();
    let [first, second] = answers.clone();
    let mut first = first.map_err(reasons::for_no_answer)?;
    let second = second.map_err(reasons::for_no_answer)?;
    if matches!(first, Answer::Entries(_)) {
        return Err("the package's import and require entry points answer differently".to_owned());
    }
    uncheck_unseen_steps(&mut first, call, &question, runtime);
    let Some(expectation) = expectation_of(&question.input, &first, |_| true) else {
        return Err(reasons::for_no_expectation(call, &first));
    };
    let mut case = strict_case(&question, expectation);
    if !passes(&case, runtime, second.clone()) {
        return Err("two runs gave different answers".to_owned());
    }
    if !passes(&case, runtime, as_seen(first.clone(), call)) {
        return Err(reasons::for_disagreement(call, &first).to_owned());
    }
    ask_for_quoted_messages(&mut case, &first, &second, quotes);

    let written = Value::object(case.written());
    if written.to_json().len() > MAX_CASE_BYTES {
        return Err("it is larger than 256 KiB".to_owned());
    }
    check_results_fit_a_plan(&first, runtime)?;
    Ok(Agreed {
        written,
        checks_something: checks_something(&case.expectation),
        unchecked_steps: unchecked_steps(call, &case.expectation),
    })
}

fn strict_case(question: &Question, expectation: Expectation) -> Case {
    let comparison = Comparison {
        strict: true,
        ..Comparison::default()
    };
    Case::new(question.clone(), expectation, Arc::new(comparison))
}

/// Marks as unwritable each step's result that is incomplete, or that the tracer could not read in
/// time. Such a step stays in the case for its effect, and only its result is not compared.
fn uncheck_unseen_steps(answer: &mut Answer, call: &Call, question: &Question, runtime: Runtime) {
    let Answer::Steps(replies) = answer else {
        return;
    };
    for (reply, seen) in replies.iter_mut().zip(&call.seen) {
        let Reply::Returned(value) = &*reply else {
            continue;
        };
        if let Some(why) = reply.why_not_whole() {
            *reply = Reply::Unwritable(why);
        } else if !was_read_in_time(seen, value, question, runtime) {
            let why = "the test did not take the result, or changed it";
            *reply = Reply::Unwritable(ForeignText::new(why));
        }
    }
}

/// Tells whether the tracer read a step's result before a test could change it. A late reading
/// counts too if it equals `value`, which a new process returned.
fn was_read_in_time(seen: &Seen, value: &Value, question: &Question, runtime: Runtime) -> bool {
    let Some(seen_reply) = &seen.reply else {
        return false;
    };
    if !seen.was_read_late {
        return true;
    }
    let expectation = Expectation::Call {
        check: Check::OneOf(vec![value.clone()]),
        args_after: None,
    };
    let answer = Answer::Call {
        reply: seen_reply.clone(),
        args_after: None,
    };
    passes(&strict_case(question, expectation), runtime, answer)
}

/// Gives `answer` with each reply replaced by the one that the tests saw. A call from a list of
/// inputs has no such replies, and so keeps its own.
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
        if was_printed_to_a_mock(reply, seen) {
            continue;
        }
        *reply = match &seen.reply {
            Some(seen_reply) => seen_reply.clone(),
            None => Reply::Unwritable(ForeignText::default()),
        };
    }
    answer
}

/// Tells whether `reply` is printed output that the test caught with its own mock. The tracer
/// cannot see such output, and so noted that the call returned nothing.
fn was_printed_to_a_mock(reply: &Reply, seen: &Seen) -> bool {
    let is_printed = matches!(reply, Reply::Returned(value) if tag_of(value) == Some("printed"));
    let saw_nothing = matches!(&seen.reply, Some(Reply::Returned(value)) if is_nothing(value));
    is_printed && seen.is_output_stubbed && saw_nothing
}

/// Makes each `throws` of the case ask for the part of its error's message that the tests quote.
fn ask_for_quoted_messages(case: &mut Case, first: &Answer, second: &Answer, quotes: &Quotes) {
    let input = Value::object(case.written()).to_json();
    let checks = match &mut case.expectation {
        Expectation::Call { check, .. } => vec![Some(check)],
        Expectation::Steps(checks) => checks.iter_mut().map(Option::as_mut).collect(),
        _ => return,
    };
    let reply_pairs = first.replies().into_iter().zip(second.replies());
    for (check, replies) in checks.into_iter().zip(reply_pairs) {
        if let Some(Check::Throws { message, .. }) = check
            && let (Reply::Threw(first), Reply::Threw(second)) = replies
        {
            *message = quotes
                .longest_in(&first.message, &input)
                .filter(|phrase| second.message.contains(phrase))
                .and_then(|phrase| TextPattern::new(&regex::escape(phrase)).ok());
        }
    }
}

fn check_results_fit_a_plan(answer: &Answer, runtime: Runtime) -> Result<(), String> {
    for reply in answer.replies() {
        if reply.why_not_whole().is_none()
            && let Some(value) = reply.value()
        {
            check_value(value, runtime, ValueRole::Result)
                .map_err(|rule| format!("a plan cannot hold the result: {rule}"))?;
        }
    }
    Ok(())
}

fn checks_something(expectation: &Expectation) -> bool {
    match expectation {
        Expectation::Call { check, args_after } => args_after.is_some() || !expects_nothing(check),
        Expectation::Steps(checks) => !checks.iter().flatten().all(expects_nothing),
        _ => false,
    }
}

fn unchecked_steps(call: &Call, expectation: &Expectation) -> Vec<String> {
    let Expectation::Steps(checks) = expectation else {
        return Vec::new();
    };
    call.steps()
        .iter()
        .zip(checks)
        .filter(|(_, check)| check.is_none())
        .map(|(step, _)| step.name.clone())
        .collect()
}

fn expects_nothing(check: &Check) -> bool {
    matches!(check, Check::OneOf(values) if values.iter().all(is_nothing))
}

/// Tells whether a value is `null` or `undefined`, as from a function that returns nothing.
fn is_nothing(value: &Value) -> bool {
    *value == Value::Null || tag_of(value) == Some("undefined")
}

fn tag_of(value: &Value) -> Option<&str> {
    value.get(tagged::KEY)?.as_str()
}
