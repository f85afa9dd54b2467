//! Reads the top level of a `holdout-v1` plan, and checks the rules that span its groups.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::Setting;
use holdout_protocol::value::{Text, Value};

use super::node::{DocNode, Read};
use super::{dependencies, group, setup, values};
use crate::plan::limits::{MAX_CASES, MAX_SECONDS};
use crate::plan::model::{Group, GroupKind, Plan, Show};
use crate::plan::pin::Pinned;
use crate::plan::protocol::Protocol;

const DEFAULT_BUDGET: Duration = Duration::from_secs(300);
const MAX_JUDGED_CASES: usize = 1000;

const KEYS: &[&str] = &[
    "protocol",
    "image",
    "dependencies",
    "runtime",
    "service",
    "isolation",
    "budget_secs",
    "case_timeout_secs",
    "build",
    "links",
    "env",
    "limits",
    "show",
    "groups",
    "suite",
    "canaries",
    "approvals",
    "files",
    "workspace",
    "$schema",
];

/// The keys that say where a case runs.
const SETTING_KEYS: &[&str] = &[
    "image",
    "dependencies",
    "runtime",
    "service",
    "isolation",
    "build",
    "links",
    "files",
    "env",
    "limits",
    "workspace",
];

const SHOWS: &[(&str, Show)] = &[
    ("counts", Show::Counts),
    ("groups", Show::Groups),
    ("verdict", Show::Verdict),
];

pub(super) fn read(root: &DocNode<'_>, pinned: Pinned) -> Read<Plan> {
    root.forbid(&["cases"], "a holdout-v1 plan has its cases in groups")?;
    root.allow_keys(KEYS)?;
    let is_suite_alone = root.has("suite") && !root.has("groups");
    let runtime = if is_suite_alone && !root.has("runtime") {
        Runtime::Command
    } else {
        setup::runtime(&root.required("runtime")?)?
    };
    let mut setting = setup::setting(root, runtime)?;
    let budget = seconds_or(root, "budget_secs", DEFAULT_BUDGET)?;
    let dependencies = root.optional("dependencies", |node| dependencies::read(node, runtime))?;
    let build = root.optional("build", setup::build)?;
    let links = root.optional("links", setup::links)?;
    let files = root.optional("files", |files| values::files(files, values::bytes))?;
    let show = root.choice_or("show", SHOWS, Show::Counts)?;
    let groups = if is_suite_alone {
        Vec::new()
    } else {
        groups(root, &setting)?
    };
    // Ordinary tests write into their checkout, and would otherwise all be left out.
    let has_only_tests = !groups.is_empty() && groups.iter().all(|group| group.tests.is_some());
    setting.is_writable |= has_only_tests && !root.has("workspace");
    let suite = root.optional("suite", setup::suite)?;
    let requires_canaries = root.choice_or(
        "canaries",
        &[("required", true), ("optional", false)],
        false,
    )?;
    let approvals = root.optional("approvals", setup::approvals)?.flatten();
    // A problem with the image ends the reading, so it comes last, where it hides no other problem.
    let image = setup::image(&root.required("image")?)?;
    let plan = Plan {
        pinned,
        protocol: Protocol::HoldoutV1,
        image,
        dependencies,
        setting,
        budget,
        build,
        links: links.unwrap_or_default(),
        files: files.unwrap_or_default(),
        written_settings: written_settings(root.value),
        show,
        approvals,
        earlier_trees: Vec::new(),
        groups,
        suite,
        requires_canaries,
        secrets: root.secrets.clone(),
        marks_secrets: !root.secrets.is_empty(),
    };
    if approvals.is_some_and(|approvals| approvals.context) {
        root.required("approvals")?.ensure(
            !plan.has_hidden_cases(),
            "an approved context runs its author's scripts with a network, so a plan with hidden \
             cases cannot allow it",
        )?;
    }
    Ok(plan)
}

fn seconds_or(root: &DocNode<'_>, key: &'static str, default: Duration) -> Read<Duration> {
    let seconds = root.optional(key, |node| node.seconds(MAX_SECONDS))?;
    Ok(seconds.unwrap_or(default))
}

fn written_settings(root: &Value) -> Vec<(Text, Value)> {
    let fields = root.as_object().unwrap_or_default();
    fields
        .iter()
        .filter(|(key, _)| SETTING_KEYS.contains(&&*key.lossy()))
        .cloned()
        .collect()
}

fn groups(root: &DocNode<'_>, setting: &Setting) -> Read<Vec<Group>> {
    let list = root.required("groups")?;
    let timeout = root.optional("case_timeout_secs", |node| node.seconds(MAX_SECONDS))?;
    list.ensure(
        count_written_cases(list.value) <= MAX_CASES,
        "a plan has a limit of 200,000 cases",
    )?;
    let mut names = BTreeSet::new();
    let groups = list.nonempty_list(|node| {
        let group = group::read(node, setting, timeout)?;
        let is_new = names.insert(group.name.clone());
        node.required("name")?
            .ensure(is_new, "another group has this name")?;
        Ok(group)
    })?;
    check_groups_together(&list, &groups)?;
    Ok(groups)
}

/// Counts the cases without reading them, so that a plan with too many is refused at once.
fn count_written_cases(groups: &Value) -> usize {
    groups
        .children()
        .filter_map(|group| group.get("cases")?.as_list())
        .map(|cases| cases.len())
        .sum()
}

fn check_groups_together(list: &DocNode<'_>, groups: &[Group]) -> Read<()> {
    let all: usize = groups.iter().map(Group::size).sum();
    list.ensure(
        all <= MAX_CASES,
        "a plan has a limit of 200,000 cases, generated ones included",
    )?;
    let judged: usize = groups
        .iter()
        .filter(|group| group.judge.is_some())
        .map(Group::size)
        .sum();
    list.ensure(
        judged <= MAX_JUDGED_CASES,
        "a plan has a limit of 1,000 judged cases",
    )?;
    // There are no groups here only where each had a problem of its own, which was collected.
    let has_counted = groups
        .iter()
        .any(|group| group.kind() == GroupKind::Counted);
    list.ensure(
        groups.is_empty() || has_counted,
        "every group is pending or judged, so no case would count; a green never rests on a judge \
         alone",
    )
}
