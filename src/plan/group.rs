//! Reads a group of a `holdout-v1` plan.

use std::sync::Arc;
use std::time::Duration;

use super::case::{self, Defaults};
use super::holdout_v1::NOT_YET;
use super::node::{Node, Read, is_plain_path};
use super::{Group, values};
use crate::question::{Exposure, Runtime, Target};

pub(super) fn read(node: &Node<'_>, runtime: Runtime, timeout: Duration) -> Read<Group> {
    for key in ["reference", "generate", "judge"] {
        node.forbid(key, NOT_YET)?;
    }
    let target_keys: &[&str] = if runtime == Runtime::Command { &["command"] } else { &["module", "export"] };
    node.keys(&[&["name", "cases", "pending", "public", "compare", "case_timeout_secs"], target_keys].concat())?;
    let target = match runtime {
        Runtime::Command => Target::Command(values::command(&node.required("command")?)?),
        _ => Target::Export { module: module(&node.required("module")?, runtime)?, export: None },
    };
    let inherited =
        Defaults { runtime, target: Arc::new(target), exposure: Exposure::Hidden, comparison: Arc::default(), timeout };
    let defaults = inherited.overridden_by(node)?;
    Ok(Group {
        name: values::name(&node.required("name")?)?,
        pending: node.optional("pending", |node| node.flag())?.unwrap_or(false),
        cases: node.required("cases")?.filled_list(|node| case::read(node, &defaults))?,
    })
}

fn module(node: &Node<'_>, runtime: Runtime) -> Read<String> {
    let written = node.string()?;
    let module = tidy(&written);
    if runtime == Runtime::Python && !module.ends_with(".py") {
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        node.ensure(module.split('.').all(is_name), "it must be a dotted name, or the path of a .py file")?;
    } else {
        let rule = "it must be a relative path in the repository, with no empty or .. segment";
        node.ensure(module == "." || is_plain_path(module), rule)?;
    }
    Ok(module.to_owned())
}

/// `./lib/` and `lib` are one module.
pub(super) fn tidy(module: &str) -> &str {
    if module == "./" { "." } else { module.trim_start_matches("./").trim_end_matches('/') }
}
