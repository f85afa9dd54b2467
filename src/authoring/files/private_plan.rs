//! Points a workflow that runs the public plan at the private copy of that plan, once it has changed.
//!
//! `holdout init` starts with the public plan in the repository. Cases must stay out of the
//! repository, so they go into the copy, and from then on the pin is no longer the public plan's.

use std::path::Path;

use holdout_core::plan::PlanText;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::value::Value;

use super::staged::StagedFile;
use super::workflow_pin;
use crate::authoring::editor::{Editor, Step};
use crate::authoring::init::{CLEAR_PLAN, PLAN_TOKEN, PUBLIC_PLAN};
use crate::host::read_file;
use crate::release::REUSABLE_WORKFLOW;

/// What became of a workflow that paired the public plan with another plan's pin.
pub(crate) enum Redirect {
    Done {
        /// The placeholder for the name of the plan's repository.
        repository: String,
        /// The environment that holds the job's secrets, if it has one.
        environment: Option<String>,
    },
    /// Only the user can say where the workflow is to find the plan.
    LeftToUser,
}

/// Makes `workflow` read the plan at `plan` from a repository of its own. It does nothing, and gives
/// `None`, unless the workflow pairs the public plan with `pin`, and that is not the public plan's pin.
pub(crate) fn follow(
    workflow: &Path,
    plan: &Path,
    pin: Digest,
) -> Result<Option<Redirect>, RunError> {
    if plan.ends_with(PUBLIC_PLAN) || public_pin(workflow) == Some(pin) {
        return Ok(None);
    }
    let mut editor = Editor::open(PlanText::new(".yaml", read_file(workflow, "workflow")?))?;
    let root = editor.root().clone();
    let mut calls = workflow_pin::calls_with(&root, pin);
    calls.retain(|(_, inputs)| names_public_plan(inputs));
    let Some((path, inputs)) = calls.pop() else {
        return Ok(None);
    };
    let (Some(job), Some(repository)) = (editable_job(&root, &path), repository_of(plan)) else {
        return Ok(Some(Redirect::LeftToUser));
    };
    let has_other_calls = !calls.is_empty();
    // A `plan-ref` would name a branch of the new repository.
    if has_other_calls || inputs.get("plan-ref").is_some() {
        return Ok(Some(Redirect::LeftToUser));
    }
    editor.set(&path, reading_from(job, inputs, &repository))?;
    StagedFile::new(workflow, &editor.finish()?)?.commit()?;
    let environment = inputs.get("environment").and_then(Value::as_str);
    Ok(Some(Redirect::Done {
        repository,
        environment: environment.map(str::to_owned),
    }))
}

/// Tells whether the inputs name the public plan, in whichever folder it is checked out.
fn names_public_plan(inputs: &Value) -> bool {
    let manifest = inputs.get("manifest").and_then(Value::as_str);
    manifest.is_some_and(|it| Path::new(it).ends_with(PUBLIC_PLAN))
        && inputs.get("plan-repository").is_none()
}

/// Gives the job at `path` if it calls holdout's reusable workflow, whose inputs and secrets are known.
fn editable_job<'a>(workflow: &'a Value, path: &[Step<'_>]) -> Option<&'a Value> {
    let &[Step::Key("jobs"), Step::Key(id)] = path else {
        return None;
    };
    let job = workflow.get("jobs")?.get(id)?;
    job.get("uses")?
        .as_str()?
        .contains(REUSABLE_WORKFLOW)
        .then_some(job)
}

/// Gives `job` with the inputs and the secret that it needs to read its plan from `repository`.
fn reading_from(job: &Value, inputs: &Value, repository: &str) -> Value {
    let inputs = with_field(inputs, "manifest", CLEAR_PLAN.into());
    let inputs = with_field(&inputs, "plan-repository", repository.into());
    let job = with_field(job, "with", inputs);
    let secrets = job.get("secrets").unwrap_or(&Value::Null);
    let inherits_all = secrets.as_str().is_some();
    if inherits_all {
        return job;
    }
    let token = format!("${{{{ secrets.{PLAN_TOKEN} }}}}");
    let secrets = with_field(secrets, PLAN_TOKEN, token.as_str().into());
    with_field(&job, "secrets", secrets)
}

/// Copies `object`, and sets `key` in the copy. A new key goes last.
fn with_field(object: &Value, key: &str, value: Value) -> Value {
    let mut fields = object.as_object().unwrap_or_default().to_vec();
    match fields
        .iter_mut()
        .find(|(name, _)| name.as_str() == Some(key))
    {
        Some((_, old)) => *old = value,
        None => fields.push((key.into(), value)),
    }
    Value::Object(fields.into())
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
