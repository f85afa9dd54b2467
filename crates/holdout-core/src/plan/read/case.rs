//! Reads a case of a `holdout-v1` plan into its question and its expectation.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::question::{
    Arguments, CommandInput, Input, Question, Step, Target, ValueRole, Visibility,
};
use holdout_protocol::runtime::{Interface, Runtime};
use holdout_protocol::value::Value;

use super::holdout_v1::MAX_SECONDS;
use super::judged::Judge;
use super::node::{Node, Read};
use super::{tools, values};
use crate::plan::expectation::{CHECK_KEYS, Comparison, Expectation};
use crate::plan::{Case, expectation};

/// What may stand on a group or on a case.
pub(crate) struct Defaults {
    pub runtime: Runtime,
    pub target: Arc<Target>,
    pub visibility: Visibility,
    pub comparison: Arc<Comparison>,
    pub timeout: Duration,
    pub has_reference: bool,
}

impl Defaults {
    pub(crate) fn overridden_by(&self, node: &Node<'_>) -> Read<Self> {
        let target = match (&*self.target, node.optional("export", dotted_name)?) {
            (Target::Export { module, .. }, export @ Some(_)) => Arc::new(Target::Export {
                module: module.clone(),
                export,
            }),
            _ => Arc::clone(&self.target),
        };
        let visibility = match node.optional("public", |node| node.flag())? {
            Some(true) => Visibility::Public,
            Some(false) => Visibility::Hidden,
            None => self.visibility,
        };
        let comparison = node.optional("compare", expectation::comparison)?;
        Ok(Self {
            runtime: self.runtime,
            has_reference: self.has_reference,
            target,
            visibility,
            comparison: comparison.map_or_else(|| Arc::clone(&self.comparison), Arc::new),
            timeout: node
                .optional("case_timeout_secs", |node| node.seconds(MAX_SECONDS))?
                .unwrap_or(self.timeout),
        })
    }
}

pub(crate) fn read(node: &Node<'_>, defaults: &Defaults, judge: Option<&Judge>) -> Read<Case> {
    let (judged_keys, compared_keys) = (["good", "controls"], ["args_after", "steps", "compare"]);
    match judge {
        Some(_) => (CHECK_KEYS.into_iter().chain(compared_keys)).try_for_each(|key| {
            node.forbid(
                key,
                "a judged case has good and controls, and nothing is compared",
            )
        })?,
        None => judged_keys
            .into_iter()
            .try_for_each(|key| node.forbid(key, "it needs a judge on the group"))?,
    }
    let own_keys: &[&str] = match defaults.runtime.capabilities().interface {
        Interface::Commands => &["stdin", "env", "files", "expected", "one_of"],
        Interface::Functions => &[
            "export",
            "kwargs",
            "expected",
            "args_after",
            "one_of",
            "throws",
            "schema",
            "steps",
        ],
    };
    let tool_keys = if defaults.runtime.capabilities().has_tools {
        &tools::KEYS[..]
    } else {
        &[]
    };
    let judged_keys = if judge.is_some() {
        &judged_keys[..]
    } else {
        &[]
    };
    node.keys(
        &[
            &["name", "args", "public", "compare", "case_timeout_secs"],
            own_keys,
            tool_keys,
            judged_keys,
        ]
        .concat(),
    )?;
    let Defaults {
        runtime,
        target,
        visibility,
        comparison,
        timeout,
        has_reference,
    } = defaults.overridden_by(node)?;
    let (mut input, expectation) = match (&*target, node.field("steps")) {
        (Target::Command(_), _) => command(node)?,
        (Target::Export { export, .. }, Some(list)) => {
            steps(node, &list, export.is_some(), runtime)?
        }
        (
            Target::Export {
                export: Some(_), ..
            },
            None,
        ) => call(node, runtime)?,
        (Target::Export { export: None, .. }, None) => {
            return Err(node.problem("the key \"export\" is missing, here or on the group"));
        }
    };
    let expectation = match expectation {
        _ if let Some(judge) = judge => judge.expectation(node, &mut input)?,
        Expectation::Steps(checks) if has_reference && checks.iter().all(Option::is_none) => {
            Expectation::Awaited
        }
        Expectation::Awaited if !has_reference && node.field("calls").is_some() => {
            Expectation::Returns
        }
        Expectation::Awaited if !has_reference => {
            return Err(node.problem(match runtime.capabilities().interface {
                Interface::Commands => "a command's case needs either expected or one_of, or its group a reference",
                Interface::Functions => {
                    "a case needs one of expected, one_of, throws, schema and steps, or its group a reference"
                }
            }));
        }
        expectation => expectation,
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

fn call(node: &Node<'_>, runtime: Runtime) -> Read<(Input, Expectation)> {
    let Some(check) = expectation::check(node, runtime)? else {
        node.forbid(
            "args_after",
            "it needs an expectation of the result beside it",
        )?;
        return Ok((
            Input::Call {
                arguments: arguments(node, runtime)?,
                wants_args: false,
            },
            Expectation::Awaited,
        ));
    };
    let args_after = node.optional("args_after", |node| {
        node.list(|_| Ok(()))?;
        values::value(node, runtime, ValueRole::Result)
    })?;
    let input = Input::Call {
        arguments: arguments(node, runtime)?,
        wants_args: args_after.is_some(),
    };
    Ok((input, Expectation::Call { check, args_after }))
}

fn steps(
    node: &Node<'_>,
    list: &Node<'_>,
    has_export: bool,
    runtime: Runtime,
) -> Read<(Input, Expectation)> {
    for key in CHECK_KEYS.into_iter().chain(["args_after"]) {
        node.forbid(key, "a case with steps has its expectations on the steps")?;
    }
    for key in ["args", "kwargs"].into_iter().filter(|_| !has_export) {
        node.forbid(
            key,
            "with no export, the steps act on the module, which takes no arguments",
        )?;
    }
    let read =
        list.filled_list(|node| Ok((step(node, runtime)?, expectation::check(node, runtime)?)))?;
    let (steps, checks): (_, Vec<_>) = read.into_iter().unzip();
    Ok((
        Input::Steps {
            arguments: arguments(node, runtime)?,
            steps,
        },
        Expectation::Steps(checks),
    ))
}

fn step(node: &Node<'_>, runtime: Runtime) -> Read<Step> {
    node.keys(&[&["call", "get", "args", "kwargs"][..], &CHECK_KEYS].concat())?;
    let part = |node: &Node<'_>| {
        if node.string()? == Step::ITSELF {
            node.string()
        } else {
            dotted_name(node)
        }
    };
    match (
        node.optional("call", dotted_name)?,
        node.optional("get", part)?,
    ) {
        (Some(name), None) => Ok(Step {
            name,
            arguments: Some(arguments(node, runtime)?),
        }),
        (None, Some(name)) => {
            ["args", "kwargs"]
                .into_iter()
                .try_for_each(|key| node.forbid(key, "get takes no arguments"))?;
            Ok(Step {
                name,
                arguments: None,
            })
        }
        _ => Err(node.problem("a step needs either call or get")),
    }
}

fn arguments(node: &Node<'_>, runtime: Runtime) -> Read<Arguments> {
    arguments_for(node, runtime, ValueRole::Argument)
}

pub(crate) fn arguments_for(
    node: &Node<'_>,
    runtime: Runtime,
    purpose: ValueRole,
) -> Read<Arguments> {
    let args = node.optional("args", |list| {
        list.list(|item| values::value(item, runtime, purpose))
    })?;
    let kwargs = node.optional("kwargs", |object| {
        object.ensure(
            runtime.capabilities().has_kwargs,
            "only the python runtime has kwargs",
        )?;
        let fields = object
            .entries()?
            .map(|(key, item)| Ok((key.clone(), values::value(&item, runtime, purpose)?)));
        fields.collect::<Read<_>>().map(Value::Object)
    })?;
    Ok(Arguments {
        args: Value::List(args.unwrap_or_default().into()),
        kwargs,
    })
}

fn command(node: &Node<'_>) -> Read<(Input, Expectation)> {
    let accepted = match (node.field("expected"), node.field("one_of")) {
        (Some(expected), None) => vec![expectation::command(&expected)?],
        (None, Some(list)) => list.filled_list(expectation::command)?,
        (None, None) => Vec::new(),
        _ => return Err(node.problem("a command's case needs either expected or one_of")),
    };
    let mut wanted_files: Vec<_> = accepted
        .iter()
        .flat_map(|one| &one.files)
        .map(|(name, _)| name.clone())
        .collect();
    wanted_files.sort();
    wanted_files.dedup();
    let input = CommandInput {
        args: node
            .optional("args", |list| list.list(values::word))?
            .unwrap_or_default(),
        stdin: node.optional("stdin", values::bytes)?.unwrap_or_default(),
        env: node.optional("env", values::env)?.unwrap_or_default(),
        files: node
            .optional("files", |files| values::files(files, values::bytes))?
            .unwrap_or_default(),
        wanted_files,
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

pub(crate) fn dotted_name(node: &Node<'_>) -> Read<String> {
    let name = node.string()?;
    let is_name = name.len() <= 256 && name.split('.').all(|part| !part.is_empty());
    node.ensure(is_name, "it must be a name, or names joined by dots")
        .map(|()| name)
}
