//! Points a workflow from `holdout init` at the private copy of its plan, once that has changed.
//!
//! Such a workflow starts with the public plan in the repository. Cases must stay out of the
//! repository, so they go into the copy, and from then on the pin is no longer the public plan's.

use std::path::Path;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;

use super::staged::StagedFile;
use crate::authoring::init::{CLEAR_PLAN, PUBLIC_PLAN, PlanLocation};
use crate::host::read_file;

/// Makes `workflow` read the plan at `plan` from a repository of its own, and gives the placeholder
/// for that repository's name. It does so only if the workflow pairs the public plan with `pin`,
/// and that is not the public plan's pin.
pub(crate) fn follow(
    workflow: &Path,
    plan: &Path,
    pin: Digest,
) -> Result<Option<String>, RunError> {
    let bytes = read_file(workflow, "workflow")?;
    let text = String::from_utf8_lossy(&bytes);
    let public_inputs = PlanLocation::Public.inputs(pin);
    if !text.ends_with(&public_inputs) || public_pin(workflow) == Some(pin) {
        return Ok(None);
    }
    let Some(repository) = repository_of(plan) else {
        return Ok(None);
    };
    let location = PlanLocation::Apart {
        repository: repository.clone(),
    };
    let edited = text.replace(&public_inputs, &location.inputs(pin));
    StagedFile::new(workflow, edited.as_bytes())?.commit()?;
    Ok(Some(repository))
}

/// Gives the pin of the public plan of the repository that has `workflow` in `.github/workflows`.
fn public_pin(workflow: &Path) -> Option<Digest> {
    let workflow = workflow.canonicalize().ok()?;
    let checkout = workflow.ancestors().nth(3)?;
    let bytes = std::fs::read(checkout.join(PUBLIC_PLAN)).ok()?;
    Some(Digest::of(&bytes))
}

/// Names the repository after the plan's folder. It gives `None` for a file that `init` did not name.
fn repository_of(plan: &Path) -> Option<String> {
    let plan = plan.canonicalize().ok()?;
    let folder = plan.parent()?.file_name()?.to_string_lossy();
    plan.ends_with(CLEAR_PLAN)
        .then(|| format!("OWNER/{folder}"))
}
