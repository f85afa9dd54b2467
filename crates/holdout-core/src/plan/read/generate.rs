//! Reads a group's `generate`, and checks that it has something to make cases from.

use std::sync::Arc;

use holdout_protocol::question::{Arguments, CommandInput, Input, Question, Target, Visibility};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Value;

use super::defaults::{Defaults, visibility_or};
use super::node::{DocNode, Read};
use super::values;
use crate::inputs::{Place, Shape, Slot};
use crate::plan::limits::MAX_CASES;
use crate::plan::model::{Case, Expectation, Generate};
use crate::plan::paths::is_plain_path;

/// Reads the key `generate`. `defaults` and the written `cases` are its group's.
pub(super) fn read(node: &DocNode<'_>, defaults: &Defaults, cases: &[Case]) -> Read<Generate> {
    let runtime = defaults.runtime;
    node.allow_keys(if runtime.sends_requests() {
        &["count", "openapi", "mutate", "errors", "public"]
    } else {
        &[
            "count", "args", "kwargs", "stdin", "mutate", "errors", "public",
        ]
    })?;
    node.ensure(
        defaults.has_reference,
        "generated cases need a reference on their group, such as {rev: base}",
    )?;
    let visibility = visibility_or(node, default_visibility(defaults, cases))?;
    node.ensure(
        !node.secrets.are_in(node.value),
        "generated inputs must hold no secret",
    )?;
    let shapes = shapes(node, runtime)?;
    let question = Question {
        target: Arc::clone(&defaults.target),
        visibility,
        timeout: defaults.timeout,
        input: template_input(&shapes, runtime),
        script: None,
    };
    let count = node.required("count")?.integer(1..=MAX_CASES as i64)? as usize;
    let generate = Generate {
        count,
        count_per_tree: count,
        openapi: node.optional("openapi", description_place)?,
        mutates: node.flag_or("mutate", false)?,
        compares_errors: node.choice_or("errors", &[("skip", false), ("compare", true)], false)?,
        template: Case::new(
            question,
            Expectation::Awaited,
            Arc::clone(&defaults.comparison),
        ),
        shapes,
        runtime,
    };
    ensure_source_of_inputs(node, &generate, cases)?;
    Ok(generate)
}

fn description_place(node: &DocNode<'_>) -> Read<String> {
    let written = node.string()?;
    let place = written.trim_start_matches("./");
    node.ensure(
        place.starts_with('/') || is_plain_path(place),
        "it must be a file in the repository, or a path that the service serves, such as \
         /openapi.json",
    )?;
    Ok(place.to_owned())
}

/// Makes generated cases public only if the group and all its written cases are.
fn default_visibility(defaults: &Defaults, cases: &[Case]) -> Visibility {
    let is_public = |case: &Case| case.question.visibility == Visibility::Public;
    if cases.iter().all(is_public) {
        defaults.visibility
    } else {
        Visibility::Hidden
    }
}

/// Refuses a `generate` that has no way to make inputs, or that asks for a way that cannot work.
fn ensure_source_of_inputs(node: &DocNode<'_>, generate: &Generate, cases: &[Case]) -> Read<()> {
    let template = &generate.template.question;
    let seeds = || generate.seed_cases(cases).map(|(_, case)| case);
    let has_schemas = generate.has_schemas();
    node.ensure(
        generate.mutates || has_schemas,
        "it needs schemas to draw inputs from, or mutate: true",
    )?;

    if generate.mutates && !seeds().any(|case| generate.varies(case)) {
        let rule = if template.visibility == Visibility::Public && !cases.is_empty() {
            "mutate needs a public case with an input to vary"
        } else {
            "mutate needs a written case with an input to vary and a single right answer, and no \
             tool or secret"
        };
        return Err(node.problem(rule));
    }

    let lacks_export = matches!(*template.target, Target::Export { export: None, .. });
    if has_schemas && lacks_export && !seeds().any(|case| generate.fills(case)) {
        return Err(node.problem("inputs drawn from schemas need an export on the group"));
    }
    Ok(())
}

/// Reads the schemas under `args`, `kwargs` and `stdin`, each with the place that it fills.
fn shapes(node: &DocNode<'_>, runtime: Runtime) -> Read<Vec<(Place, Shape)>> {
    let args = node.optional("args", |list| list.list(|item| shape(item, runtime)))?;
    let kwargs = node.optional("kwargs", |object| kwarg_shapes(object, runtime))?;
    let stdin = node.optional("stdin", |node| {
        node.ensure(
            runtime.runs_commands(),
            "only the command runtime has stdin",
        )?;
        shape(node, runtime)
    })?;

    let mut shapes = Vec::new();
    for (index, shape) in args.unwrap_or_default().into_iter().enumerate() {
        shapes.push((Slot::Arg(index).into(), shape));
    }
    shapes.extend(kwargs.unwrap_or_default());
    if let Some(shape) = stdin {
        shapes.push((Slot::Stdin.into(), shape));
    }
    Ok(shapes)
}

fn kwarg_shapes(object: &DocNode<'_>, runtime: Runtime) -> Read<Vec<(Place, Shape)>> {
    values::ensure_runtime_has_kwargs(object, runtime)?;
    let mut shapes = Vec::new();
    for (name, item) in object.entries()? {
        shapes.push((Slot::Kwarg(name.clone()).into(), shape(&item, runtime)?));
    }
    Ok(shapes)
}

fn shape(node: &DocNode<'_>, runtime: Runtime) -> Read<Shape> {
    Shape::compile(node.value, runtime).map_err(|rule| node.problem(rule))
}

/// Makes an input that has an empty part for each shape to fill.
fn template_input(shapes: &[(Place, Shape)], runtime: Runtime) -> Input {
    let mut arg_count = 0;
    let mut kwargs = Vec::new();
    for (place, _) in shapes {
        match &place.slot {
            Slot::Arg(_) => arg_count += 1,
            Slot::Kwarg(name) => kwargs.push((name.clone(), Value::Null)),
            _ => {}
        }
    }
    if runtime.sends_requests() {
        return Input::Scenario(Box::default());
    }
    if runtime.runs_commands() {
        return Input::Command(Box::new(CommandInput {
            args: vec![String::new(); arg_count],
            wants_stdout: true,
            ..CommandInput::default()
        }));
    }
    let kwargs = if kwargs.is_empty() {
        None
    } else {
        Some(Value::Object(kwargs.into()))
    };
    Input::Call {
        arguments: Arguments {
            args: Value::List(vec![Value::Null; arg_count].into()),
            kwargs,
        },
        wants_args: false,
    }
}
