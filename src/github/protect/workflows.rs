//! Finds the jobs that run holdout in a repository's workflow files.

use std::iter;

use holdout_core::plan::read_yaml;
use holdout_protocol::text::{quoted, url_encoded};
use http::StatusCode;
use memchr::memmem;
use serde_json::Value;

use super::json::items;
use super::launcher::Launcher;
use super::rules::RequiredWorkflow;
use crate::github::client::Client;

/// The jobs that matter to an audit.
#[derive(Default)]
pub(in crate::github) struct Jobs {
    pub(in crate::github) launchers: Vec<Launcher>,
    /// The jobs that start the check again after a comment.
    pub(super) reruns: Vec<Launcher>,
    /// The environments that the other jobs use, and whose secrets they can therefore read.
    pub(super) other_environments: Vec<EnvironmentUse>,
}

/// One job's use of an environment.
pub(super) struct EnvironmentUse {
    pub(super) workflow_path: String,
    pub(super) name: String,
}

/// The repository and the branch that a required workflow is taken from.
pub(super) struct Home {
    pub(super) client: Client,
    pub(super) branch: String,
}

/// Reads the jobs of every workflow on a branch. The error says what could not be read.
pub(in crate::github) async fn in_repository(
    client: &Client,
    branch: &str,
) -> Result<Jobs, String> {
    let query = format!("contents/.github/workflows?ref={}", url_encoded(branch));
    let folder = match client.get(&client.path(&query)).await {
        Ok(folder) => folder,
        Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => return Ok(Jobs::default()),
        Err(error) => return Err(format!("the workflows cannot be listed: {error}")),
    };
    let mut jobs = Jobs::default();
    for entry in items(&folder) {
        let path = entry["path"].as_str().unwrap_or_default();
        if is_workflow(path) {
            let found = in_file(client, path, Some(branch)).await?;
            jobs.launchers.extend(found.launchers);
            jobs.reruns.extend(found.reruns);
            jobs.other_environments.extend(found.other_environments);
        }
    }
    Ok(jobs)
}

pub(in crate::github) fn is_workflow(path: &str) -> bool {
    path.strip_prefix(".github/workflows/").is_some_and(|name| {
        !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"))
    })
}

/// Reads the jobs of a workflow that a rule requires, which may be in another repository.
pub(super) async fn in_required_workflow(
    client: &Client,
    workflow: &RequiredWorkflow,
) -> Result<Jobs, String> {
    let home = home_of(client, workflow).await?;
    let reference = workflow.sha.as_deref().or(workflow.reference.as_deref());
    in_file(&home.client, &workflow.path, reference).await
}

pub(super) async fn home_of(client: &Client, workflow: &RequiredWorkflow) -> Result<Home, String> {
    let repository = client
        .get(&format!("/repositories/{}", workflow.repository_id))
        .await
        .map_err(|error| format!("the required workflow's repository cannot be read: {error}"))?;
    let reference = match &workflow.reference {
        Some(reference) => reference,
        None => repository["default_branch"].as_str().unwrap_or_default(),
    };
    let name = repository["full_name"].as_str().unwrap_or_default();
    Ok(Home {
        client: client.for_repository(name).map_err(|error| error.cause)?,
        branch: reference.trim_start_matches("refs/heads/").to_owned(),
    })
}

/// Gives the name of the environment that a job uses. A job that calls a workflow cannot set one
/// itself, and passes the name on as an input.
pub(super) fn environment(job: &Value) -> Option<&str> {
    let places = [
        &job["environment"],
        &job["environment"]["name"],
        &job["with"]["environment"],
    ];
    places
        .into_iter()
        .filter_map(Value::as_str)
        .find(|name| !name.is_empty())
}

async fn in_file(client: &Client, path: &str, reference: Option<&str>) -> Result<Jobs, String> {
    let bytes = client
        .file(path, reference)
        .await
        .map_err(|error| format!("{} cannot be read: {error}", quoted(path)))?;
    in_text(path, &bytes)
}

/// Reads the jobs of a workflow's file. The error says that it cannot be parsed.
pub(in crate::github) fn in_text(path: &str, bytes: &[u8]) -> Result<Jobs, String> {
    // A workflow with none of these words has no job that matters, so it need not even parse.
    let mentions = |word: &str| memmem::find(bytes, word.as_bytes()).is_some();
    if !mentions("sha256") && !mentions("environment") && !mentions("rerun") {
        return Ok(Jobs::default());
    }
    match read_yaml(bytes) {
        Some(workflow) => Ok(in_workflow(path, &workflow)),
        None => Err(format!("{} cannot be parsed", quoted(path))),
    }
}

fn in_workflow(path: &str, workflow: &Value) -> Jobs {
    let mut jobs = Jobs::default();
    let Some(by_id) = workflow["jobs"].as_object() else {
        return jobs;
    };
    for (id, job) in by_id {
        let mut job_and_steps = iter::once(job).chain(items(&job["steps"]));
        let launcher = |call: &Value| Launcher {
            path: path.to_owned(),
            job_id: id.clone(),
            workflow: workflow.clone(),
            job: job.clone(),
            call: call.clone(),
        };
        let mut steps = items(&job["steps"]).iter();
        jobs.reruns.extend(
            steps
                .find(|step| step["with"]["mode"] == "rerun")
                .map(launcher),
        );
        if let Some(call) = job_and_steps.find(|part| asks_for_verdict(part)) {
            jobs.launchers.push(launcher(call));
        } else if let Some(name) = environment(job) {
            jobs.other_environments.push(EnvironmentUse {
                workflow_path: path.to_owned(),
                name: name.to_owned(),
            });
        }
    }
    jobs
}

/// Tells from its inputs whether a job or a step calls holdout for a verdict. A shard does not
/// count, because its step passes however its cases end.
fn asks_for_verdict(call: &Value) -> bool {
    let inputs = &call["with"];
    let Some(by_name) = inputs.as_object() else {
        return false;
    };
    let is_shard = by_name
        .keys()
        .any(|name| name.eq_ignore_ascii_case("shard"));
    let names_plan = !inputs["manifest"].is_null() && !inputs["sha256"].is_null();
    call["uses"].is_string() && names_plan && !is_shard
}
