//! Reads a group of a `holdout-v1` plan.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::question::{Target, Visibility};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::Setting;

use super::defaults::Defaults;
use super::node::{DocNode, Read};
use super::{case, generate, judge, reference, split_tests, values};
use crate::plan::model::{Case, Group, Judge};

const DEFAULT_CASE_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_SCENARIO_TIMEOUT: Duration = Duration::from_secs(60);

/// The keys that a group has with any runtime.
const KEYS: &[&str] = &[
    "name",
    "cases",
    "pending",
    "public",
    "compare",
    "case_timeout_secs",
    "reference",
    "generate",
    "judge",
    "tests",
];

/// Reads a group. `timeout` is the plan's time limit for one case, if it sets one.
pub(super) fn read(
    node: &DocNode<'_>,
    setting: &Setting,
    timeout: Option<Duration>,
) -> Read<Group> {
    let runtime = setting.runtime;
    let mut default_timeout = DEFAULT_CASE_TIMEOUT;
    if runtime.sends_requests() {
        node.forbid(
            &["tests", "judge"],
            "a group for a service has only scenarios",
        )?;
        default_timeout = DEFAULT_SCENARIO_TIMEOUT;
    }
    if node.has("tests") {
        return split_tests::read_group(node, runtime, timeout);
    }
    node.forbid(&["errors"], "it belongs inside generate")?;
    node.allow_keys(&[KEYS, values::target_keys(runtime)].concat())?;
    let judge = optional_judge(node, runtime)?;
    let reference = node.optional("reference", |node| reference::read(node, runtime))?;
    let inherited = Defaults {
        runtime,
        target: Arc::new(target(node, setting)?),
        visibility: Visibility::Hidden,
        comparison: Arc::default(),
        timeout: timeout.unwrap_or(default_timeout),
        service: setting.service.clone(),
        has_reference: node.has("reference"),
    };
    let defaults = inherited.overridden_by(node)?;
    let cases = written_cases(node, &defaults, judge.as_ref())?;
    Ok(Group {
        name: values::name(&node.required("name")?)?,
        pending: node.flag_or("pending", false)?,
        generate: node.optional("generate", |node| generate::read(node, &defaults, &cases))?,
        judge: judge.map(|judge| judge.with_rounds_for(&cases)),
        reference,
        cases,
        tests: None,
    })
}

/// Reads the group's judge, if it has one. A problem with the judge ends the reading of the group
/// even where problems are collected, because the cases cannot be read without it.
fn optional_judge(group: &DocNode<'_>, runtime: Runtime) -> Read<Option<Judge>> {
    let Some(node) = group.field("judge") else {
        return Ok(None);
    };
    let judge = judge::read(&node, runtime)?;
    group.forbid(
        &["reference", "generate", "compare", "pending"],
        "a judged group cannot have this key; without required: true, it is advisory",
    )?;
    Ok(Some(judge))
}

/// Reads the group's command or module. The export is read with the other [`Defaults`]. All groups
/// for a service have its command.
fn target(group: &DocNode<'_>, setting: &Setting) -> Read<Target> {
    let runtime = setting.runtime;
    Ok(match &setting.service {
        Some(service) => Target::Command(service.command.clone()),
        None if runtime.runs_commands() => {
            Target::Command(values::command(&group.required("command")?)?)
        }
        None => Target::Export {
            module: values::module(&group.required("module")?, runtime)?,
            export: None,
        },
    })
}

/// Reads the key `cases`. Only a group that generates cases may have no written ones.
fn written_cases(
    group: &DocNode<'_>,
    defaults: &Defaults,
    judge: Option<&Judge>,
) -> Read<Vec<Case>> {
    let read_case = |node: &DocNode<'_>| case::read(node, defaults, judge);
    if group.has("generate") {
        let cases = group.optional("cases", |list| list.list(read_case))?;
        Ok(cases.unwrap_or_default())
    } else {
        group.required("cases")?.nonempty_list(read_case)
    }
}
