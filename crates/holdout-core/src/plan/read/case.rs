//! Reads a case of a `holdout-v1` plan into its question and its expectation.

use std::sync::Arc;

use holdout_protocol::question::{CommandInput, Input, Question, Step, Target, ValueRole};
use holdout_protocol::runtime::{Interface, Runtime};

use super::defaults::Defaults;
use super::node::{DocNode, Read};
use super::{expectation, judge, scenario, tools, values};
use crate::plan::model::{CHECK_KEYS, Case, CommandExpectation, Expectation, Judge};

const COMMON_KEYS: &[&str] = &["name", "args", "public", "compare", "case_timeout_secs"];
const COMMAND_KEYS: &[&str] = &["stdin", "env", "files", "expected", "one_of"];
const FUNCTION_KEYS: &[&str] = &[
    "export",
    "kwargs",
    "expected",
    "args_after",
    "one_of",
    "throws",
    "schema",
    "steps",
];
const JUDGED_KEYS: &[&str] = &["good", "controls"];

/// Reads a case. `defaults` and `judge` are its group's.
pub(super) fn read(node: &DocNode<'_>, defaults: &Defaults, judge: Option<&Judge>) -> Read<Case> {
    check_keys(node, defaults.runtime, judge)?;
    let own = defaults.overridden_by(node)?;
    let (mut input, written) = match &own.service {
        Some(service) => scenario::read(node, &own, service)?,
        None => input_and_expectation(node, &own.target, own.runtime)?,
    };
    let Defaults {
        runtime,
        target,
        visibility,
        comparison,
        timeout,
        has_reference,
        ..
    } = own;
    let expectation = match judge {
        Some(judge) => judge::expectation(node, judge, &mut input)?,
        None if has_reference => with_reference(written),
        None => without_reference(node, written, runtime)?,
    };
    let (script, expected_calls) = tools::read(node, &input, &comparison, runtime)?.unzip();
    Ok(Case {
        name: node.optional("name", values::name)?,
        can_seed: script.is_none() && !node.secrets.are_in(node.value),
        expected_calls: expected_calls.map(Arc::new),
        question: Question {
            target,
            visibility,
            timeout,
            input,
            script: script.map(Arc::new),
        },
        expectation,
        comparison,
    })
}

/// Refuses the keys that a case cannot have with this runtime, and with or without a judge.
fn check_keys(node: &DocNode<'_>, runtime: Runtime, judge: Option<&Judge>) -> Read<()> {
    if judge.is_some() {
        let why = "a judged case has good and controls, and nothing is compared";
        node.forbid(&CHECK_KEYS, why)?;
        node.forbid(&["args_after", "steps", "compare"], why)?;
    } else {
        node.forbid(JUDGED_KEYS, "it needs a judge on the group")?;
    }

    let capabilities = runtime.capabilities();
    let mut known = COMMON_KEYS.to_vec();
    known.extend(match capabilities.interface {
        Interface::Commands => COMMAND_KEYS,
        Interface::Functions => FUNCTION_KEYS,
        Interface::Requests => scenario::KEYS,
    });
    if runtime.sends_requests() {
        known.retain(|key| *key != "args");
    }
    if capabilities.has_tools {
        known.extend(tools::KEYS);
    }
    if judge.is_some() {
        known.extend(JUDGED_KEYS);
    }
    node.allow_keys(&known)
}

/// Reads the input and the written expectation. A call or a command that has none written gets
/// [`Expectation::Awaited`], which the caller must settle.
fn input_and_expectation(
    node: &DocNode<'_>,
    target: &Target,
    runtime: Runtime,
) -> Read<(Input, Expectation)> {
    let Target::Export { export, .. } = target else {
        return command(node);
    };
    if let Some(list) = node.field("steps") {
        return steps(node, &list, export.as_deref(), runtime);
    }
    node.ensure(
        export.is_some(),
        "the key \"export\" is missing, here or on the group",
    )?;
    call(node, runtime)
}

/// Leaves it to the group's reference to answer steps of which none has a check.
fn with_reference(written: Expectation) -> Expectation {
    match written {
        Expectation::Steps(checks) if checks.iter().all(Option::is_none) => Expectation::Awaited,
        written => written,
    }
}

/// Refuses a case that expects nothing and has no reference to ask, unless it lists its calls.
fn without_reference(
    node: &DocNode<'_>,
    written: Expectation,
    runtime: Runtime,
) -> Read<Expectation> {
    if !matches!(written, Expectation::Awaited) {
        return Ok(written);
    }
    if node.has("calls") {
        return Ok(Expectation::Returns);
    }
    let rule = match runtime.capabilities().interface {
        Interface::Commands => {
            "a command's case needs either expected or one_of, or its group a reference"
        }
        Interface::Functions | Interface::Requests => {
            "a case needs one of expected, one_of, throws, schema and steps, or its group a \
             reference"
        }
    };
    Err(node.problem(rule))
}

fn call(node: &DocNode<'_>, runtime: Runtime) -> Read<(Input, Expectation)> {
    let Some(check) = expectation::check(node, runtime)? else {
        node.forbid(
            &["args_after"],
            "it needs an expectation of the result beside it",
        )?;
        let input = Input::Call {
            arguments: values::arguments(node, runtime, ValueRole::Argument)?,
            wants_args: false,
        };
        return Ok((input, Expectation::Awaited));
    };
    let args_after = node.optional("args_after", |node| {
        node.ensure_list()?;
        values::value(node, runtime, ValueRole::Result)
    })?;
    let input = Input::Call {
        arguments: values::arguments(node, runtime, ValueRole::Argument)?,
        wants_args: args_after.is_some(),
    };
    Ok((input, Expectation::Call { check, args_after }))
}

fn steps(
    case: &DocNode<'_>,
    list: &DocNode<'_>,
    export: Option<&str>,
    runtime: Runtime,
) -> Read<(Input, Expectation)> {
    let why = "a case with steps has its expectations on the steps";
    case.forbid(&CHECK_KEYS, why)?;
    case.forbid(&["args_after"], why)?;
    if export.is_none() {
        case.forbid(
            &["args", "kwargs"],
            "with no export, the steps act on the module, which takes no arguments",
        )?;
    }
    let steps_with_checks = list.nonempty_list(|node| {
        let step = step(node, runtime)?;
        let check = expectation::check(node, runtime)?;
        Ok((step, check))
    })?;
    let (steps, checks) = steps_with_checks.into_iter().unzip();
    let arguments = values::arguments(case, runtime, ValueRole::Argument)?;
    Ok((
        Input::Steps { arguments, steps },
        Expectation::Steps(checks),
    ))
}

fn step(node: &DocNode<'_>, runtime: Runtime) -> Read<Step> {
    let own_keys = ["call", "get", "args", "kwargs"];
    node.allow_keys(&[own_keys, CHECK_KEYS].concat())?;
    let call = node.optional("call", values::dotted_name)?;
    let get = node.optional("get", name_or_itself)?;
    match (call, get) {
        (Some(name), None) => Ok(Step {
            name,
            arguments: Some(values::arguments(node, runtime, ValueRole::Argument)?),
        }),
        (None, Some(name)) => {
            node.forbid(&["args", "kwargs"], "get takes no arguments")?;
            Ok(Step {
                name,
                arguments: None,
            })
        }
        _ => Err(node.problem("a step needs either call or get")),
    }
}

/// Reads what a step gets: a part of the object, or the object itself.
fn name_or_itself(node: &DocNode<'_>) -> Read<String> {
    let name = node.string()?;
    if name == Step::ITSELF {
        return Ok(name);
    }
    values::dotted_name(node)
}

fn command(node: &DocNode<'_>) -> Read<(Input, Expectation)> {
    let accepted = match (node.field("expected"), node.field("one_of")) {
        (Some(expected), None) => vec![expectation::command(&expected)?],
        (None, Some(list)) => list.nonempty_list(expectation::command)?,
        (None, None) => Vec::new(),
        (Some(_), Some(_)) => {
            return Err(node.problem("a command's case needs either expected or one_of"));
        }
    };
    let input = CommandInput {
        args: node
            .optional("args", |list| list.list(values::word))?
            .unwrap_or_default(),
        stdin: node.optional("stdin", values::bytes)?.unwrap_or_default(),
        env: node.optional("env", values::env)?.unwrap_or_default(),
        files: node
            .optional("files", |files| values::files(files, values::bytes))?
            .unwrap_or_default(),
        wanted_files: compared_files(&accepted),
        wants_stdout: accepted.is_empty() || accepted.iter().any(|one| one.stdout.is_some()),
        wants_stderr: accepted.iter().any(|one| one.stderr.is_some()),
    };
    let expectation = if accepted.is_empty() {
        Expectation::Awaited
    } else {
        Expectation::Command(accepted)
    };
    Ok((Input::Command(Box::new(input)), expectation))
}

/// Lists the files that any of the accepted results names, sorted and without repeats.
fn compared_files(accepted: &[CommandExpectation]) -> Vec<String> {
    let mut names: Vec<_> = accepted
        .iter()
        .flat_map(|one| &one.files)
        .map(|(name, _)| name.clone())
        .collect();
    names.sort();
    names.dedup();
    names
}
