//! Reads the top level of a `holdout-v1` plan.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::{Isolation, Limits, Setting};

use super::judged::MAX_JUDGED_CASES;
use super::node::{Node, Read, is_plain_path};
use super::{group, json_rpc, values};
use crate::plan::dockerfile::Dockerfile;
use crate::plan::globs::Globs;
use crate::plan::pin::Pinned;
use crate::plan::{Build, Group, GroupKind, ImageRecipe, ImageSource, Plan, Protocol, Show, Suite};

pub(crate) const MAX_SECONDS: u32 = 6 * 60 * 60;
pub(crate) const MAX_CASES: usize = 200_000;

/// The keys that say where a case runs.
const SETTINGS: &str = "image runtime isolation build links files env limits workspace";

pub(crate) fn read(root: &Node<'_>, pinned: Pinned) -> Read<Plan> {
    root.forbid("cases", "a holdout-v1 plan has its cases in groups")?;
    root.keys(&[
        "protocol",
        "image",
        "runtime",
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
        "files",
        "workspace",
        "$schema",
    ])?;
    let is_suite_alone = root.field("suite").is_some() && root.field("groups").is_none();
    let setting = setting(root, is_suite_alone)?;
    let seconds = |key, default| {
        Ok(root
            .optional(key, |node| node.seconds(MAX_SECONDS))?
            .unwrap_or(Duration::from_secs(default)))
    };
    let shows = [
        ("counts", Show::Counts),
        ("groups", Show::Groups),
        ("verdict", Show::Verdict),
    ];
    Ok(Plan {
        pinned,
        protocol: Protocol::HoldoutV1,
        secrets: root.secrets.clone(),
        budget: seconds("budget_secs", 300)?,
        build: root.optional("build", build)?,
        links: root.optional("links", links)?.unwrap_or_default(),
        files: root
            .optional("files", |files| values::files(files, values::bytes))?
            .unwrap_or_default(),
        settings: root
            .value
            .as_object()
            .unwrap_or_default()
            .iter()
            .filter(|(key, _)| {
                SETTINGS
                    .split(' ')
                    .any(|name| name.as_bytes() == key.as_bytes())
            })
            .cloned()
            .collect(),
        show: root
            .optional("show", |node| node.choice(&shows))?
            .unwrap_or(Show::Counts),
        groups: match is_suite_alone {
            true => Vec::new(),
            false => groups(
                &root.required("groups")?,
                setting.runtime,
                seconds("case_timeout_secs", 10)?,
            )?,
        },
        suite: root.optional("suite", suite)?,
        requires_canaries: root.optional("canaries", |node| {
            node.choice(&[("required", true), ("optional", false)])
        })? == Some(true),
        // Last, so that a problem here does not hide the others.
        image: image(&root.required("image")?)?,
        setting,
    })
}

fn setting(root: &Node<'_>, is_suite_alone: bool) -> Read<Setting> {
    let runtimes = [
        ("node", Runtime::Node),
        ("python", Runtime::Python),
        ("command", Runtime::Command),
    ];
    let runtime = match root.field("runtime") {
        None if is_suite_alone => Runtime::Command,
        _ => root.required("runtime")?.choice(&runtimes)?,
    };
    let isolation = root.optional("isolation", |node| {
        let isolation = node.choice(&[
            ("container", Isolation::Container),
            ("process", Isolation::Process),
            ("shared", Isolation::Shared),
        ])?;
        let rule =
            "each command is a process of its own, so use process or container in place of shared";
        let is_possible =
            isolation != Isolation::Shared || runtime.capabilities().can_share_process;
        node.ensure(is_possible, rule)?;
        Ok(isolation)
    })?;
    Ok(Setting {
        runtime,
        isolation: isolation.unwrap_or(Isolation::Process),
        env: root.optional("env", values::env)?.unwrap_or_default(),
        limits: root.optional("limits", limits)?.unwrap_or_default(),
        is_writable: root.optional("workspace", |node| {
            node.choice(&[("read-only", false), ("writable", true)])
        })? == Some(true),
    })
}

fn limits(node: &Node<'_>) -> Read<Limits> {
    node.keys(&["memory_mib", "cpus", "pids", "tmp_mib"])?;
    let default = Limits::default();
    let cpus = node.optional("cpus", |node| {
        let cpus = node.number()?;
        node.ensure(
            (0.01..=1024.0).contains(&cpus),
            "it must be from 0.01 to 1024",
        )
        .map(|()| cpus)
    })?;
    let amount = |key, least, default| {
        Ok(node
            .optional(key, |node| node.integer(least..=1 << 20))?
            .unwrap_or(default))
    };
    Ok(Limits {
        memory_mib: amount("memory_mib", 32, default.memory_mib)?,
        cpus: cpus.unwrap_or(default.cpus),
        pids: amount("pids", 32, default.pids)?,
        tmp_mib: amount("tmp_mib", 1, default.tmp_mib)?,
    })
}

fn groups(list: &Node<'_>, runtime: Runtime, timeout: Duration) -> Read<Vec<Group>> {
    let count: usize = list
        .value
        .children()
        .filter_map(|group| group.get("cases")?.as_list())
        .map(<[_]>::len)
        .sum();
    list.ensure(count <= MAX_CASES, "a plan has a limit of 200,000 cases")?;
    let mut names = BTreeSet::new();
    let groups = list.filled_list(|node| {
        let group = group::read(node, runtime, timeout)?;
        node.required("name")?.ensure(
            names.insert(group.name.clone()),
            "another group has this name",
        )?;
        Ok(group)
    })?;
    let count: usize = groups.iter().map(Group::size).sum();
    list.ensure(
        count <= MAX_CASES,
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
    list.ensure(
        groups.is_empty() || groups.iter().any(|group| group.kind() == GroupKind::Counted),
        "every group is pending or judged, so no case would count; a green never rests on a judge alone",
    )?;
    Ok(groups)
}

fn image(node: &Node<'_>) -> Read<ImageSource> {
    if node.value.as_object().is_none() {
        return json_rpc::image(node).map(ImageSource::Pinned);
    }
    node.keys(&["dockerfile", "context", "context_from"])?;
    let text = node.required("dockerfile")?;
    let from_candidate = node.optional("context_from", |node| {
        node.choice(&[("base", false), ("candidate", true)])
    })?;
    Ok(ImageSource::Built(ImageRecipe {
        dockerfile: Dockerfile::parse(&text.string()?).map_err(|rule| text.problem(rule))?,
        context: node.optional("context", globs)?.unwrap_or_default(),
        context_from_candidate: from_candidate.unwrap_or(false),
    }))
}

fn build(node: &Node<'_>) -> Read<Build> {
    node.keys(&["commands", "outputs", "restore", "timeout_secs", "size_mib"])?;
    Ok(Build {
        commands: node.required("commands")?.filled_list(values::command)?,
        outputs: node.optional("outputs", globs)?.unwrap_or_default(),
        restore: node.optional("restore", globs)?.unwrap_or_default(),
        timeout: node
            .optional("timeout_secs", |node| node.seconds(MAX_SECONDS))?
            .unwrap_or(Duration::from_secs(600)),
        size_mib: node
            .optional("size_mib", |node| node.integer(1..=1 << 20))?
            .unwrap_or(Build::DEFAULT_SIZE_MIB),
    })
}

fn suite(node: &Node<'_>) -> Read<Suite> {
    node.keys(&["command", "restore"])?;
    Ok(Suite {
        command: values::command(&node.required("command")?)?,
        restore: node.optional("restore", globs)?.unwrap_or_default(),
    })
}

fn links(node: &Node<'_>) -> Read<Vec<(String, String)>> {
    let link = |(path, target): (&holdout_protocol::value::Text, Node<'_>)| {
        let path = path
            .as_str()
            .filter(|path| is_plain_path(path) && !path.contains('\0'));
        let path =
            path.ok_or_else(|| target.problem("a link's key must be a relative path in the tree"))?;
        let destination = target.string()?;
        target.ensure(
            destination.starts_with('/'),
            "a link must point to an absolute path in the image",
        )?;
        Ok((path.to_owned(), destination))
    };
    node.entries()?.map(link).collect()
}

pub(crate) fn globs(list: &Node<'_>) -> Read<Globs> {
    let patterns = list.list(|node| {
        let pattern = node.string()?;
        Globs::new(&[&pattern])
            .map(|_| pattern)
            .map_err(|rule| node.problem(rule))
    })?;
    Globs::new(&patterns).map_err(|rule| list.problem(rule))
}
