//! Reads a group that has `tests` in place of cases.

use std::time::Duration;

use holdout_protocol::runtime::{Language, Runtime};
use holdout_protocol::split::Runner;

use super::node::{DocNode, Read};
use super::{reference, setup, values};
use crate::plan::limits::MAX_SECONDS;
use crate::plan::model::{Group, HiddenTests, Reference, SplitTests};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_MIN_SPLIT: f64 = 0.5;

const GROUP_KEYS: &[&str] = &["name", "tests", "pending", "reference", "case_timeout_secs"];
const KEYS: &[&str] = &[
    "runner",
    "code",
    "args",
    "files",
    "from",
    "data",
    "exclude",
    "min_split",
];

/// Reads the group. `timeout` is the plan's time limit for one case, if it sets one.
pub(super) fn read_group(
    group: &DocNode<'_>,
    runtime: Runtime,
    timeout: Option<Duration>,
) -> Read<Group> {
    group.forbid(
        &["cases", "generate", "judge", "module", "export", "compare"],
        "a group has either tests or cases; put this key in a group of its own",
    )?;
    group.forbid(
        &["public"],
        "the base's tests are public, and those that from names are hidden",
    )?;
    group.allow_keys(GROUP_KEYS)?;
    let tests = group.required("tests")?;
    let own_timeout = group.optional("case_timeout_secs", |node| node.seconds(MAX_SECONDS))?;
    let timeout = own_timeout.or(timeout).unwrap_or(DEFAULT_TIMEOUT);
    Ok(Group {
        name: values::name(&group.required("name")?)?,
        pending: group.flag_or("pending", false)?,
        reference: group.optional("reference", |node| one_reference(node, runtime))?,
        tests: Some(read(&tests, runtime, timeout)?),
        cases: Vec::new(),
        generate: None,
        judge: None,
    })
}

fn read(node: &DocNode<'_>, runtime: Runtime, timeout: Duration) -> Read<SplitTests> {
    node.allow_keys(KEYS)?;
    let code = node.required("code")?;
    let tests = SplitTests {
        runner: runner(&node.required("runner")?, runtime)?,
        code: setup::globs(&code)?,
        args: node.optional("args", strings)?.unwrap_or_default(),
        files: node.optional("files", setup::globs)?.unwrap_or_default(),
        hidden: node.optional("from", hidden_tests)?,
        data: node.optional("data", setup::globs)?.unwrap_or_default(),
        exclude: node.optional("exclude", strings)?.unwrap_or_default(),
        min_split: node
            .optional("min_split", share)?
            .unwrap_or(DEFAULT_MIN_SPLIT),
        timeout,
    };
    code.ensure(code.value.children().next().is_some(), "the list is empty")?;
    Ok(tests)
}

fn runner(node: &DocNode<'_>, runtime: Runtime) -> Read<Runner> {
    let runner = node.choice(&Runner::ALL.map(|runner| (runner.name(), runner)))?;
    let rule = match runner.language() {
        Language::Python => "this runner needs runtime: python",
        Language::JavaScript => "this runner needs runtime: node",
    };
    node.ensure(runtime.loads(runner.language()), rule)?;
    Ok(runner)
}

fn one_reference(node: &DocNode<'_>, runtime: Runtime) -> Read<Reference> {
    node.forbid(
        &["module", "export"],
        "the tests import the reference as they import the candidate",
    )?;
    let reference = reference::read(node, runtime)?;
    node.ensure(
        reference.origins.len() == 1,
        "tests are sorted on one revision, and not on several",
    )?;
    Ok(reference)
}

fn hidden_tests(node: &DocNode<'_>) -> Read<HiddenTests> {
    node.allow_keys(&["path", "sha256"])?;
    Ok(HiddenTests {
        path: reference::folder(&node.required("path")?)?,
        digest: reference::folder_digest(node)?,
    })
}

fn strings(list: &DocNode<'_>) -> Read<Vec<String>> {
    list.list(|node| node.string())
}

fn share(node: &DocNode<'_>) -> Read<f64> {
    let share = node.number()?;
    node.ensure((0.0..=1.0).contains(&share), "it must be from 0 to 1")?;
    Ok(share)
}
