//! Works out the files that the command to approve a change must name, so that it can be pasted as it stands.

use std::path::{Path, PathBuf};

use holdout_core::report::{PlanFiles, PublicView};

use crate::host::read_file;

const WORKFLOWS: &str = ".github/workflows";

/// For a command that is run where this one was, so the paths stay as they were given.
pub(crate) fn offer_approval_here(
    view: &mut PublicView,
    manifest: &Path,
    key: Option<&Path>,
    checkout: &Path,
) {
    let Some(pin) = view.pin_to_approve() else {
        return;
    };
    let from_here = |workflow: PathBuf| {
        if checkout == Path::new(".") {
            workflow
        } else {
            checkout.join(workflow)
        }
    };
    let workflows = workflows_with_pin(checkout, pin)
        .into_iter()
        .map(from_here)
        .collect();
    let key = key.map(Path::to_owned);
    view.offer_approval(&PlanFiles {
        plan: manifest.to_owned(),
        key,
        workflows,
        is_from_repository: false,
    });
}

/// For a command that a maintainer runs in a checkout of their own, which has none of the runner's folders.
///
/// `is_fetched` says that `manifest` is a path in another repository, and `repository` is `OWNER/NAME`.
pub(crate) fn offer_approval_elsewhere(
    view: &mut PublicView,
    manifest: &Path,
    is_fetched: bool,
    repository: &str,
) {
    let Some(pin) = view.pin_to_approve() else {
        return;
    };
    let top = manifest
        .ancestors()
        .skip(1)
        .find(|folder| !is_fetched && folder.join(".git").exists());
    let plan = top
        .and_then(|top| manifest.strip_prefix(top).ok())
        .unwrap_or(manifest)
        .to_owned();
    let workflows = top
        .map(|top| workflows_with_pin(top, pin))
        .unwrap_or_default();
    // The runner has only the key's text. This is where holdout init puts its file.
    let name = repository.rsplit('/').next().unwrap_or_default();
    let key = Some(format!("../{name}-holdout/plan.key").into());
    view.offer_approval(&PlanFiles {
        plan,
        key,
        workflows,
        is_from_repository: true,
    });
}

/// The paths are from the top of the checkout. A workflow that gets the pin from a variable is not among them.
fn workflows_with_pin(top: &Path, pin: &str) -> Vec<PathBuf> {
    let holds_pin = |path: &PathBuf| {
        let text = read_file(&top.join(path), "workflow").unwrap_or_default();
        let text = String::from_utf8_lossy(&text).to_ascii_lowercase();
        text.lines().any(|line| {
            line.contains("sha256") && line.contains(pin) && !line.trim_start().starts_with('#')
        })
    };
    let entries = std::fs::read_dir(top.join(WORKFLOWS))
        .into_iter()
        .flatten()
        .flatten();
    let mut workflows: Vec<_> = entries
        .map(|entry| Path::new(WORKFLOWS).join(entry.file_name()))
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "yml" || extension == "yaml")
        })
        .filter(holds_pin)
        .collect();
    workflows.sort();
    workflows
}
