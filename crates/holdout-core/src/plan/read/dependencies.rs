//! Reads the key `dependencies`.

use std::time::Duration;

use holdout_protocol::runtime::{Language, Runtime};

use super::node::{DocNode, Read};
use super::setup::amount;
use crate::plan::limits::MAX_SECONDS;
use crate::plan::model::Dependencies;
use crate::plan::paths::is_plain_path;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_SIZE_MIB: i64 = 2048;
const KEYS: &[&str] = &["from", "groups", "add", "index", "timeout_secs", "size_mib"];
const NODE_FILES: [&str; 4] = [
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.json",
    "pnpm-lock.yaml",
];

pub(super) fn read(node: &DocNode<'_>, runtime: Runtime) -> Read<Dependencies> {
    node.allow_keys(KEYS)?;
    let files = node.optional("from", |list| list.list(path))?;
    let files = files.unwrap_or_default();
    let words = |key| node.optional(key, |list| list.list(|item| item.string()));
    let groups = words("groups")?.unwrap_or_default();
    let add = words("add")?.unwrap_or_default();
    node.ensure(
        !files.is_empty() || !add.is_empty(),
        "it needs files in from, or packages in add",
    )?;

    let has_node_file = files.iter().any(|path| NODE_FILES.contains(&name_of(path)));
    let language = if has_node_file || (files.is_empty() && runtime == Runtime::Node) {
        node.ensure(
            files.len() <= 1,
            "for Node, from names one file: the lock, or package.json if there is no lock",
        )?;
        node.ensure(
            groups.is_empty(),
            "groups are Python's; Node's devDependencies are always installed",
        )?;
        Language::JavaScript
    } else {
        Language::Python
    };
    node.ensure(
        runtime.may_run(language),
        "these files are for another language than the plan's runtime",
    )?;
    Ok(Dependencies {
        language,
        files,
        groups,
        add,
        index: node.optional("index", index)?,
        timeout: node
            .optional("timeout_secs", |node| node.seconds(MAX_SECONDS))?
            .unwrap_or(DEFAULT_TIMEOUT),
        size_mib: amount(node, "size_mib", 1)?.unwrap_or(DEFAULT_SIZE_MIB),
    })
}

fn path(node: &DocNode<'_>) -> Read<String> {
    let written = node.string()?;
    let path = written.trim_start_matches("./");
    node.ensure(
        is_plain_path(path),
        "it must be a relative path in the tree",
    )?;
    let name = name_of(path);
    let is_pylock = name.starts_with("pylock.") && name.ends_with(".toml");
    let is_known = is_pylock
        || NODE_FILES.contains(&name)
        || ["pyproject.toml", "uv.lock", "poetry.lock"].contains(&name)
        || name.ends_with(".txt")
        || name.ends_with(".in");
    node.ensure(
        is_known,
        "it must be uv.lock, poetry.lock, pylock.toml, pyproject.toml, a requirements file that \
         ends in .txt or .in, package-lock.json, pnpm-lock.yaml or package.json",
    )?;
    Ok(path.to_owned())
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn index(node: &DocNode<'_>) -> Read<String> {
    let url = node.string()?;
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
    let host = rest.and_then(|rest| rest.split('/').next());
    node.ensure(
        host.is_some_and(|host| !host.is_empty() && !host.contains('@')),
        "it must be an http or https address without a login; give that in HOLDOUT_PACKAGE_LOGINS",
    )?;
    Ok(url)
}
