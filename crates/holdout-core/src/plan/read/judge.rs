//! Reads a group's `judge`, and the outputs that its cases give in place of an expectation.

use std::collections::BTreeSet;

use holdout_protocol::question::Input;
use holdout_protocol::runtime::{Interface, Runtime};

use super::node::{DocNode, Read};
use super::values;
use crate::plan::limits::JUDGED_BYTES;
use crate::plan::model::{Exemplars, Expectation, Judge, JudgedPart, judged_text};

const MAX_DIMENSIONS: usize = 8;
const MAX_CONTROLS: usize = 8;

/// Reads the key `judge`. The judge has one round until it is given the group's cases.
pub(super) fn read(node: &DocNode<'_>, runtime: Runtime) -> Read<Judge> {
    let mut keys = vec!["model", "rubric", "dimensions", "required", "output"];
    if runtime.runs_commands() {
        keys.push("exit");
    }
    node.allow_keys(&keys)?;
    let parts = judgeable_parts(node, runtime)?;
    let (_, default_part) = parts[0];
    Ok(Judge {
        model: model_name(&node.required("model")?)?,
        rubric: prose(&node.required("rubric")?)?,
        dimensions: dimensions(&node.required("dimensions")?)?,
        required: node.flag_or("required", false)?,
        part: node.choice_or("output", &parts, default_part)?,
        rounds: 1,
    })
}

/// Reads the keys `good` and `controls` of a judged case, and makes a command's `input` ask for the
/// stream that is judged.
pub(super) fn expectation(
    case: &DocNode<'_>,
    judge: &Judge,
    input: &mut Input,
) -> Read<Expectation> {
    if let Input::Command(command) = input {
        command.wants_stdout = matches!(judge.part, JudgedPart::Stdout { .. });
        command.wants_stderr = !command.wants_stdout;
    }
    case.ensure(
        input.described().len() <= JUDGED_BYTES,
        "a judged case's input has a limit of 16 KiB",
    )?;
    let good = output(&case.required("good")?)?;
    let list = case.required("controls")?;
    let controls = list.nonempty_list(|node| control(node, judge, &good))?;
    list.ensure(
        controls.len() <= MAX_CONTROLS,
        "a case has a limit of 8 controls",
    )?;
    Ok(Expectation::Judged(Box::new(Exemplars {
        part: judge.part,
        good,
        controls,
    })))
}

/// Gives the choices for the key `output`, with the default first.
fn judgeable_parts(judge: &DocNode<'_>, runtime: Runtime) -> Read<[(&'static str, JudgedPart); 2]> {
    match runtime.capabilities().interface {
        Interface::Commands => {
            let exit = judge.optional("exit", values::exit_code)?;
            let stdout = JudgedPart::Stdout {
                exit: exit.unwrap_or(0),
            };
            Ok([("stdout", stdout), ("stderr", JudgedPart::Stderr { exit })])
        }
        Interface::Functions | Interface::Requests => {
            Ok([("result", JudgedPart::Result), ("error", JudgedPart::Error)])
        }
    }
}

fn model_name(node: &DocNode<'_>) -> Read<String> {
    let name = node.string()?;
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(&byte));
    node.ensure(
        is_plain && (1..=200).contains(&name.len()) && !name.starts_with('-'),
        "a model's name has 1 to 200 letters, digits and - _ . / : @, and does not start with -",
    )?;
    Ok(name)
}

/// Reads a rubric, or the meaning of a dimension.
fn prose(node: &DocNode<'_>) -> Read<String> {
    let text = node.string()?;
    node.ensure(
        !text.trim().is_empty() && text.len() <= JUDGED_BYTES,
        "it must be a text of at most 16 KiB",
    )?;
    Ok(text)
}

/// Reads an object of names with their meanings, or a list of names alone.
fn dimensions(node: &DocNode<'_>) -> Read<Vec<(String, Option<String>)>> {
    let dimensions = if node.value.as_object().is_some() {
        dimensions_with_meanings(node)?
    } else {
        node.list(|item| {
            let name = item.string()?;
            ensure_dimension_name(item, &name)?;
            Ok((name, None))
        })?
    };
    let names: BTreeSet<_> = dimensions.iter().map(|(name, _)| name).collect();
    node.ensure(
        names.len() == dimensions.len() && (1..=MAX_DIMENSIONS).contains(&names.len()),
        "a judge has 1 to 8 different dimensions",
    )?;
    Ok(dimensions)
}

fn dimensions_with_meanings(object: &DocNode<'_>) -> Read<Vec<(String, Option<String>)>> {
    let mut dimensions = Vec::new();
    for (key, item) in object.entries()? {
        let name = key.lossy().into_owned();
        let meaning = prose(&item)?;
        ensure_dimension_name(&item, &name)?;
        dimensions.push((name, Some(meaning)));
    }
    Ok(dimensions)
}

fn ensure_dimension_name(node: &DocNode<'_>, name: &str) -> Read<()> {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_ ".contains(&byte));
    node.ensure(
        is_plain && (1..=40).contains(&name.len()),
        "a dimension's name has 1 to 40 letters, digits, spaces, - and _",
    )
}

/// Reads a control: the position of the dimension in which it is bad, and its output.
fn control(node: &DocNode<'_>, judge: &Judge, good: &str) -> Read<(usize, String)> {
    node.allow_keys(&["dimension", "output"])?;
    let positions: Vec<_> = judge
        .dimensions
        .iter()
        .enumerate()
        .map(|(position, (name, _))| (name.as_str(), position))
        .collect();
    let dimension = node.required("dimension")?.choice(&positions)?;
    let bad = output(&node.required("output")?)?;
    node.ensure(bad != good, "a control must differ from the good output")?;
    Ok((dimension, bad))
}

fn output(node: &DocNode<'_>) -> Read<String> {
    let text = judged_text(node.value);
    node.ensure(
        !node.secrets.are_in(node.value),
        "a judge is shown no secret, so a judged output must hold none",
    )?;
    node.ensure(
        text.len() <= JUDGED_BYTES,
        "a judged output has a limit of 16 KiB",
    )?;
    Ok(text)
}
