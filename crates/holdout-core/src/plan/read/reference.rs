//! Reads a group's `reference`. Its code is trusted, so the plan must name it in a way that cannot
//! be moved: as the base, by a commit's ID, or by a folder's digest.

use holdout_protocol::digest::{Digest, is_commit_id};
use holdout_protocol::runtime::Runtime;

use super::node::{DocNode, Read};
use super::values;
use crate::plan::limits::MAX_REVISIONS;
use crate::plan::model::{Origin, Reference};

/// The keys that a reference has with any runtime.
const KEYS: &[&str] = &["rev", "path", "sha256", "build"];

pub(super) fn read(node: &DocNode<'_>, runtime: Runtime) -> Read<Reference> {
    node.forbid(&["errors"], "it belongs inside generate")?;
    node.allow_keys(&[KEYS, values::target_keys(runtime)].concat())?;
    Ok(Reference {
        origins: origins(node)?,
        builds: node.flag_or("build", true)?,
        module: node.optional("module", |node| values::module(node, runtime))?,
        export: node.optional("export", values::dotted_name)?,
        command: node.optional("command", values::command)?,
    })
}

fn origins(reference: &DocNode<'_>) -> Read<Vec<Origin>> {
    match (reference.field("rev"), reference.field("path")) {
        (Some(rev), None) => {
            reference.forbid(
                &["sha256"],
                "a commit's ID pins it already; sha256 goes with path",
            )?;
            revisions(&rev)
        }
        (None, Some(path)) => Ok(vec![Origin::Folder {
            path: folder(&path)?,
            digest: folder_digest(reference)?,
        }]),
        _ => Err(reference.problem("a reference has either rev, or path and sha256")),
    }
}

/// Reads one revision or a list of them, and gives them sorted and without repeats.
fn revisions(node: &DocNode<'_>) -> Read<Vec<Origin>> {
    let mut origins = if node.value.as_list().is_some() {
        node.nonempty_list(revision)?
    } else {
        vec![revision(node)?]
    };
    origins.sort();
    origins.dedup();
    node.ensure(
        origins.len() <= MAX_REVISIONS,
        "there is a limit of 8 revisions; remove those that were merged",
    )?;
    Ok(origins)
}

fn revision(node: &DocNode<'_>) -> Read<Origin> {
    match node.value.as_str().unwrap_or_default() {
        "base" => Ok(Origin::Base),
        id if is_commit_id(id) => Ok(Origin::Commit(id.to_ascii_lowercase())),
        _ => Err(node.problem(
            "it must be base, or a commit's whole ID as a string: a branch or a tag can be moved",
        )),
    }
}

pub(super) fn folder(node: &DocNode<'_>) -> Read<String> {
    let path = node.string()?;
    node.ensure(
        !path.is_empty() && !path.starts_with('/'),
        "it must be a relative path from the plan's folder",
    )?;
    Ok(path)
}

pub(super) fn folder_digest(reference: &DocNode<'_>) -> Read<Digest> {
    const RULE: &str = "path needs sha256, the 64 hexadecimal digits that holdout plan digest \
                        prints for the folder";
    let node = reference
        .field("sha256")
        .ok_or_else(|| reference.problem(RULE))?;
    let text = node.value.as_str().unwrap_or_default();
    Digest::from_hex(text.trim_start_matches("sha256:")).ok_or_else(|| node.problem(RULE))
}
