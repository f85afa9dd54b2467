//! Reads a group of a `holdout-v1` plan.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::question::{Target, Visibility};
use holdout_protocol::runtime::{Interface, Language, Runtime};

use super::case::Defaults;
use super::judged::Judge;
use super::node::{Node, Read, is_plain_path};
use super::{case, fresh, values};
use crate::plan::Group;

pub(crate) fn read(node: &Node<'_>, runtime: Runtime, timeout: Duration) -> Read<Group> {
    node.forbid("errors", "it belongs inside generate")?;
    let target_keys: &[&str] = if runtime.runs_commands() {
        &["command"]
    } else {
        &["module", "export"]
    };
    let own_keys = [
        "name",
        "cases",
        "pending",
        "public",
        "compare",
        "case_timeout_secs",
        "reference",
        "generate",
        "judge",
    ];
    node.keys(&[&own_keys, target_keys].concat())?;
    let judge = node
        .field("judge")
        .map(|judge| Judge::read(&judge, runtime))
        .transpose()?;
    for key in ["reference", "generate", "compare", "pending"]
        .into_iter()
        .filter(|_| judge.is_some())
    {
        node.forbid(
            key,
            "a judged group cannot have this key; without required: true, it is advisory",
        )?;
    }
    let reference = node.optional("reference", |node| fresh::reference(node, runtime))?;
    let target = match runtime.capabilities().interface {
        Interface::Commands => Target::Command(values::command(&node.required("command")?)?),
        Interface::Functions => Target::Export {
            module: module(&node.required("module")?, runtime)?,
            export: None,
        },
    };
    let inherited = Defaults {
        runtime,
        target: Arc::new(target),
        visibility: Visibility::Hidden,
        comparison: Arc::default(),
        timeout,
        has_reference: node.field("reference").is_some(),
    };
    let defaults = inherited.overridden_by(node)?;
    let read_case = |node: &Node<'_>| case::read(node, &defaults, judge.as_ref());
    let cases = match node.field("generate") {
        Some(_) => node
            .optional("cases", |list| list.list(read_case))?
            .unwrap_or_default(),
        None => node.required("cases")?.filled_list(read_case)?,
    };
    Ok(Group {
        name: values::name(&node.required("name")?)?,
        pending: node
            .optional("pending", |node| node.flag())?
            .unwrap_or(false),
        generate: node.optional("generate", |node| fresh::generate(node, &defaults, &cases))?,
        judge: judge.map(|judge| judge.for_cases(&cases)),
        reference,
        cases,
    })
}

pub(crate) fn module(node: &Node<'_>, runtime: Runtime) -> Read<String> {
    let written = node.string()?;
    let module = tidy(&written);
    if runtime.loads(Language::Python) && !module.ends_with(".py") {
        let is_name = |part: &str| {
            !part.is_empty()
                && part
                    .chars()
                    .all(|letter| letter.is_alphanumeric() || letter == '_')
        };
        node.ensure(
            module.split('.').all(is_name),
            "it must be a dotted name, or the path of a .py file",
        )?;
    } else {
        let rule = "it must be a relative path in the repository, with no empty or .. segment";
        node.ensure(module == "." || is_plain_path(module), rule)?;
    }
    Ok(module.to_owned())
}

/// `./lib/` and `lib` are one module.
pub(crate) fn tidy(module: &str) -> &str {
    if module == "./" {
        "."
    } else {
        module.trim_start_matches("./").trim_end_matches('/')
    }
}
