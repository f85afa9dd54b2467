//! Reads the top-level keys of a `holdout-v1` plan that say where and how its code runs: the
//! runtime and its limits, the image, the build, the links and the suite.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::{Isolation, Limits, Setting};

use super::node::{DocNode, Read};
use super::{service, values};
use crate::plan::limits::MAX_SECONDS;
use crate::plan::model::{Approvals, Build, Dockerfile, Globs, ImageRecipe, ImageSource, Suite};
use crate::plan::paths::is_plain_path;

const DEFAULT_BUILD_TIMEOUT: Duration = Duration::from_secs(600);

/// The most that a plan may ask for, of mebibytes or of processes.
const MAX_AMOUNT: i64 = 1 << 20;

pub(super) fn runtime(node: &DocNode<'_>) -> Read<Runtime> {
    node.choice(&[
        ("node", Runtime::Node),
        ("python", Runtime::Python),
        ("command", Runtime::Command),
        ("http", Runtime::Http),
    ])
}

/// Reads the keys `isolation`, `env`, `limits`, `workspace` and `service` of the root.
pub(super) fn setting(root: &DocNode<'_>, runtime: Runtime) -> Read<Setting> {
    let workspaces = [("read-only", false), ("writable", true)];
    let mut setting = Setting {
        runtime,
        isolation: root
            .optional("isolation", |node| isolation(node, runtime))?
            .unwrap_or(Isolation::Process),
        env: root.optional("env", values::env)?.unwrap_or_default(),
        limits: root.optional("limits", limits)?.unwrap_or_default(),
        is_writable: root.choice_or("workspace", &workspaces, false)?,
        service: None,
    };
    if runtime.sends_requests() {
        let node = root.required("service")?;
        let service = service::read(&node, setting.isolation, setting.limits)?;
        setting.service = Some(Arc::new(service));
    } else {
        root.forbid(&["service"], "it needs runtime: http")?;
    }
    Ok(setting)
}

/// Reads the name of a pinned image, or an object that says how to build one.
pub(super) fn image(node: &DocNode<'_>) -> Read<ImageSource> {
    if node.value.as_object().is_none() {
        return values::pinned_image(node).map(ImageSource::Pinned);
    }
    node.allow_keys(&["dockerfile", "context", "context_from"])?;
    let text = node.required("dockerfile")?;
    let context_from_candidate = node.choice_or(
        "context_from",
        &[("base", false), ("candidate", true)],
        false,
    )?;
    Ok(ImageSource::Built(ImageRecipe {
        dockerfile: Dockerfile::parse(&text.string()?).map_err(|rule| text.problem(rule))?,
        context: node.optional("context", globs)?.unwrap_or_default(),
        context_from_candidate,
    }))
}

pub(super) fn build(node: &DocNode<'_>) -> Read<Build> {
    node.allow_keys(&["commands", "outputs", "restore", "timeout_secs", "size_mib"])?;
    Ok(Build {
        commands: node.required("commands")?.nonempty_list(values::command)?,
        outputs: node.optional("outputs", globs)?.unwrap_or_default(),
        restore: node.optional("restore", globs)?.unwrap_or_default(),
        timeout: node
            .optional("timeout_secs", |node| node.seconds(MAX_SECONDS))?
            .unwrap_or(DEFAULT_BUILD_TIMEOUT),
        size_mib: amount(node, "size_mib", 1)?.unwrap_or(Build::DEFAULT_SIZE_MIB),
    })
}

/// Reads `true`, `false`, or an object of further settings.
pub(super) fn approvals(node: &DocNode<'_>) -> Read<Option<Approvals>> {
    if node.value.as_object().is_none() {
        return Ok(node.flag()?.then(Approvals::default));
    }
    node.allow_keys(&["context", "test_edits", "own"])?;
    Ok(Some(Approvals {
        context: node.flag_or("context", false)?,
        test_edits: node.flag_or("test_edits", false)?,
        own: node.flag_or("own", false)?,
    }))
}

pub(super) fn suite(node: &DocNode<'_>) -> Read<Suite> {
    node.allow_keys(&["command", "restore"])?;
    Ok(Suite {
        command: values::command(&node.required("command")?)?,
        restore: node.optional("restore", globs)?.unwrap_or_default(),
    })
}

/// Reads symbolic links, as paths in the tree and their targets in the image.
pub(super) fn links(node: &DocNode<'_>) -> Read<Vec<(String, String)>> {
    let rule = "a link's key must be a relative path in the tree";
    values::named_entries(node, is_plain_path, rule, link_target)
}

fn link_target(node: &DocNode<'_>) -> Read<String> {
    let target = node.string()?;
    node.ensure(
        target.starts_with('/'),
        "a link must point to an absolute path in the image",
    )?;
    Ok(target)
}

fn isolation(node: &DocNode<'_>, runtime: Runtime) -> Read<Isolation> {
    let isolation = node.choice(&[
        ("container", Isolation::Container),
        ("process", Isolation::Process),
        ("shared", Isolation::Shared),
    ])?;
    if isolation == Isolation::Shared {
        node.ensure(
            runtime.capabilities().can_share_process,
            "each command is a process of its own, so use process or container in place of shared",
        )?;
    }
    Ok(isolation)
}

pub(super) fn limits(node: &DocNode<'_>) -> Read<Limits> {
    node.allow_keys(&["memory_mib", "cpus", "pids", "tmp_mib"])?;
    let default = Limits::default();
    Ok(Limits {
        cpus: node.optional("cpus", cpus)?.unwrap_or(default.cpus),
        memory_mib: amount(node, "memory_mib", 32)?.unwrap_or(default.memory_mib),
        pids: amount(node, "pids", 32)?.unwrap_or(default.pids),
        tmp_mib: amount(node, "tmp_mib", 1)?.unwrap_or(default.tmp_mib),
    })
}

fn cpus(node: &DocNode<'_>) -> Read<f64> {
    let cpus = node.number()?;
    node.ensure(
        (0.01..=1024.0).contains(&cpus),
        "it must be from 0.01 to 1024",
    )?;
    Ok(cpus)
}

/// Reads an optional key that is a whole number from `least` to [`MAX_AMOUNT`].
pub(super) fn amount(holder: &DocNode<'_>, key: &'static str, least: i64) -> Read<Option<i64>> {
    holder.optional(key, |node| node.integer(least..=MAX_AMOUNT))
}

pub(super) fn globs(list: &DocNode<'_>) -> Read<Globs> {
    // Each pattern is compiled alone first, so that a problem names the pattern's own place.
    let patterns = list.list(|node| {
        let pattern = node.string()?;
        Globs::new(&[&pattern]).map_err(|rule| node.problem(rule))?;
        Ok(pattern)
    })?;
    Globs::new(&patterns).map_err(|rule| list.problem(rule))
}
