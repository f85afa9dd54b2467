//! Works out the files that the command to approve a change must name, so that the command can be
//! pasted as it stands.

use std::path::{Path, PathBuf};

use holdout_core::report::{PlanFiles, PublicView};

use crate::host::read_file;

const WORKFLOWS: &str = ".github/workflows";

/// Adds the command to a view, for somebody who will run it where this run was started. The paths
/// therefore stay as they were given.
pub(crate) fn offer_approval_here(
    view: &mut PublicView,
    manifest: &Path,
    key: Option<&Path>,
    checkout: &Path,
) {
    let Some(pin) = view.pin_to_approve() else {
        return;
    };
    let mut workflows = workflows_with_pin(checkout, pin);
    if checkout != Path::new(".") {
        for workflow in &mut workflows {
            *workflow = checkout.join(&workflow);
        }
    }
    view.offer_approval(&PlanFiles {
        plan: manifest.to_owned(),
        key: key.map(Path::to_owned),
        workflows,
        is_from_repository: false,
    });
}

/// Adds the command to a view, for a maintainer who will run it in a checkout of their own, which
/// has none of the runner's folders.
///
/// `is_fetched` says that `manifest` is a path in another repository. `repository` is `OWNER/NAME`.
pub(crate) fn offer_approval_elsewhere(
    view: &mut PublicView,
    manifest: &Path,
    is_fetched: bool,
    repository: &str,
) {
    let Some(pin) = view.pin_to_approve() else {
        return;
    };
    let mut plan = manifest;
    let mut workflows = Vec::new();
    if !is_fetched && let Some(top) = checkout_around(manifest) {
        plan = manifest.strip_prefix(top).unwrap_or(manifest);
        workflows = workflows_with_pin(top, pin);
    }
    // The runner has only the key's text, so this names the file where `holdout init` puts it.
    let name = repository.rsplit('/').next().unwrap_or_default();
    let key = PathBuf::from(format!("../{name}-holdout/plan.key"));
    view.offer_approval(&PlanFiles {
        plan: plan.to_owned(),
        key: Some(key),
        workflows,
        is_from_repository: true,
    });
}

/// Finds the top of the checkout that a file is in.
fn checkout_around(file: &Path) -> Option<&Path> {
    file.ancestors()
        .skip(1)
        .find(|folder| folder.join(".git").exists())
}

/// Lists the workflows that hold the pin, by their paths from the top of the checkout. A workflow
/// that gets the pin from a variable is not found.
fn workflows_with_pin(top: &Path, pin: &str) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(top.join(WORKFLOWS)) else {
        return Vec::new();
    };
    let mut workflows: Vec<_> = entries
        .flatten()
        .map(|entry| Path::new(WORKFLOWS).join(entry.file_name()))
        .filter(|path| is_yaml(path) && holds_pin(&top.join(path), pin))
        .collect();
    workflows.sort();
    workflows
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "yml" || extension == "yaml")
}

fn holds_pin(workflow: &Path, pin: &str) -> bool {
    let bytes = read_file(workflow, "workflow").unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes).to_ascii_lowercase();
    text.lines().any(|line| {
        let is_comment = line.trim_start().starts_with('#');
        !is_comment && line.contains("sha256") && line.contains(pin)
    })
}
