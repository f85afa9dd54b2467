//! Works out which fields of a failing case must change. Checks that still pass keep their text.

use holdout_core::inspect;
use holdout_core::plan::{Case, Check, Expectation, Plan, Protocol};
use holdout_protocol::answer::{Answer, Reply};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::{TextPattern, Value};

use super::change::{Edit, Field};

pub(super) const UNWRITABLE_RESULT: &str = "the new code's result cannot be written";

/// What becomes of the answer that a case expects before the change.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OldAnswer {
    Replace,
    /// It stays right beside the new answer, in a `one_of`.
    Keep,
}

/// Gives the edits that take `old` to `new`, which is the same case expecting `answer`. The error
/// says why the case has to be changed by hand.
pub(super) fn edits_between(
    plan: &Plan,
    old: &Case,
    new: &Case,
    answer: &Answer,
    old_answer: OldAnswer,
) -> Result<Vec<Edit>, &'static str> {
    if old_answer == OldAnswer::Keep && plan.protocol == Protocol::JsonRpc {
        return Err("a node-json-rpc-v1 plan has no one_of; convert it with holdout plan import");
    }
    let mut trial = TrialCase {
        case: with_expectation(old, Expectation::Returns),
        runtime: plan.setting.runtime,
    };
    let mut edits = Vec::new();
    match (&old.expectation, &new.expectation, answer) {
        (
            Expectation::Call {
                check: old_check,
                args_after: old_args,
            },
            Expectation::Call {
                check: new_check,
                args_after: new_args,
            },
            Answer::Call { reply, .. },
        ) => {
            if !trial.check_passes(old_check, reply) {
                edits.push(check_edit(Some(old_check), new_check, reply, old_answer)?);
            }
            if let (Some(old_args), Some(new_args)) = (old_args, new_args)
                && !trial.args_pass(old_args, new_check, answer)
            {
                edits.push(args_edit(old_args, new_args, old_answer)?);
            }
        }
        (
            Expectation::Steps(old_checks),
            Expectation::Steps(new_checks),
            Answer::Steps(replies),
        ) => {
            let steps = old_checks.iter().zip(new_checks).zip(replies);
            for (step, ((old_check, new_check), reply)) in steps.enumerate() {
                if trial.step_passes(old_check.as_ref(), reply) {
                    continue;
                }
                let new_check = new_check.as_ref().ok_or(UNWRITABLE_RESULT)?;
                let edit = check_edit(old_check.as_ref(), new_check, reply, old_answer)?;
                edits.push(Edit {
                    step: Some(step),
                    ..edit
                });
            }
        }
        _ => edits.push(whole_expectation_edit(old, new, old_answer)),
    }
    Ok(edits)
}

pub(super) fn with_expectation(case: &Case, expectation: Expectation) -> Case {
    Case::new(case.question.clone(), expectation, case.comparison.clone())
}

/// A copy of a case on which the parts of an expectation are tried one at a time. It is reused
/// because a case holds all its steps, so a new copy for each step would take quadratic time.
struct TrialCase {
    case: Case,
    runtime: Runtime,
}

impl TrialCase {
    fn check_passes(&mut self, check: &Check, reply: &Reply) -> bool {
        let expectation = Expectation::Call {
            check: check.clone(),
            args_after: None,
        };
        let answer = Answer::Call {
            reply: reply.clone(),
            args_after: None,
        };
        self.passes(expectation, answer)
    }

    fn step_passes(&mut self, check: Option<&Check>, reply: &Reply) -> bool {
        match check {
            Some(check) => self.check_passes(check, reply),
            // A step with no check must only not throw.
            None => !matches!(reply, Reply::Threw(_)),
        }
    }

    /// Tries `args_after` together with a check that the answer passes, so that only the arguments
    /// can fail.
    fn args_pass(&mut self, args_after: &Value, passing_check: &Check, answer: &Answer) -> bool {
        let expectation = Expectation::Call {
            check: passing_check.clone(),
            args_after: Some(args_after.clone()),
        };
        self.passes(expectation, answer.clone())
    }

    fn passes(&mut self, expectation: Expectation, answer: Answer) -> bool {
        self.case.expectation = expectation;
        inspect::passes(&self.case, self.runtime, answer)
    }
}

fn check_edit(
    old: Option<&Check>,
    new: &Check,
    reply: &Reply,
    old_answer: OldAnswer,
) -> Result<Edit, &'static str> {
    Ok(Edit {
        step: None,
        old: old.map(Check::written),
        new: replacement_check(old, new, reply, old_answer)?.written(),
    })
}

fn args_edit(old: &Value, new: &Value, old_answer: OldAnswer) -> Result<Edit, &'static str> {
    if old_answer == OldAnswer::Keep {
        return Err("args_after cannot hold two values");
    }
    Ok(Edit {
        step: None,
        old: Some(("args_after", old.clone())),
        new: ("args_after", new.clone()),
    })
}

/// Replaces an expectation that is not taken apart into checks, such as a command's.
fn whole_expectation_edit(old: &Case, new: &Case, old_answer: OldAnswer) -> Edit {
    let old = expectation_field(old);
    let new = match old_answer {
        OldAnswer::Replace => expectation_field(new),
        OldAnswer::Keep => {
            let mut accepted = match &old {
                ("one_of", values) => values.children().cloned().collect(),
                (_, value) => vec![value.clone()],
            };
            let (_, new_value) = expectation_field(new);
            accepted.push(new_value);
            ("one_of", Value::from_iter(accepted))
        }
    };
    Edit {
        step: None,
        old: Some(old),
        new,
    }
}

/// Gives the field with a case's expectation, which is the last that the case writes.
fn expectation_field(case: &Case) -> Field {
    case.written().pop().unwrap_or(("expected", Value::Null))
}

/// Gives the check to write in place of `old`. `new` is the check that `reply` itself suggests.
fn replacement_check(
    old: Option<&Check>,
    new: &Check,
    reply: &Reply,
    old_answer: OldAnswer,
) -> Result<Check, &'static str> {
    if matches!(old, Some(Check::Schema(_))) {
        return Err("its schema has to be changed by hand");
    }
    if old_answer == OldAnswer::Keep {
        let (Some(Check::OneOf(old_values)), Check::OneOf(new_values)) = (old, new) else {
            return Err("one_of cannot hold a throw");
        };
        return Ok(Check::OneOf([&old_values[..], new_values].concat()));
    }
    // A check that asked for an error's message goes on asking for one.
    if let Some(Check::Throws {
        message: Some(old_pattern),
        ..
    }) = old
        && let Check::Throws { class, fields, .. } = new
        && let Reply::Threw(thrown) = reply
    {
        return Ok(Check::Throws {
            class: class.clone(),
            message: Some(pattern_like(old_pattern, &thrown.message)?),
            fields: fields.clone(),
        });
    }
    Ok(new.clone())
}

/// Makes a pattern that matches `message` literally, and is anchored where `old` is.
fn pattern_like(old: &TextPattern, message: &str) -> Result<TextPattern, &'static str> {
    let start = if old.as_str().starts_with('^') {
        "^"
    } else {
        ""
    };
    let end = if old.as_str().ends_with('$') { "$" } else { "" };
    TextPattern::new(&format!("{start}{}{end}", regex::escape(message)))
        .map_err(|_| "as a regular expression, the new message passes the limit of 10 MiB")
}
