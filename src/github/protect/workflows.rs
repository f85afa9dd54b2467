//! Finds the jobs that run holdout in a repository's workflow files.

use holdout_core::plan::read_yaml;
use holdout_protocol::text::{quoted, url_encoded};
use serde_json::Value;

use super::launcher::Launcher;
use super::rules::{RequiredWorkflow, items};
use crate::github::client::Client;

#[derive(Default)]
pub(super) struct Jobs {
    pub(super) launchers: Vec<Launcher>,
    /// For each other job that names an environment, its file and that name.
    pub(super) other_environments: Vec<(String, String)>,
}

pub(super) async fn in_repository(client: &Client, branch: &str) -> Result<Jobs, String> {
    let folder = match client
        .get(&format!(
            "{}/contents/.github/workflows?ref={}",
            client.repository,
            url_encoded(branch)
        ))
        .await
    {
        Err(error) if error.status == Some(404) => return Ok(Jobs::default()),
        folder => folder.map_err(|error| format!("the workflows cannot be listed: {error}"))?,
    };
    let mut jobs = Jobs::default();
    for path in items(&folder)
        .iter()
        .filter_map(|entry| entry["path"].as_str())
    {
        if path.ends_with(".yml") || path.ends_with(".yaml") {
            let found = in_file(client, path, Some(branch)).await?;
            jobs.launchers.extend(found.launchers);
            jobs.other_environments.extend(found.other_environments);
        }
    }
    Ok(jobs)
}

pub(super) async fn in_required_workflow(
    client: &Client,
    workflow: &RequiredWorkflow,
) -> Result<Jobs, String> {
    let (home, _) = home_of(client, workflow).await?;
    in_file(
        &home,
        &workflow.path,
        workflow.sha.as_deref().or(workflow.reference.as_deref()),
    )
    .await
}

/// A client for the workflow's repository, and the branch that the workflow is taken from.
pub(super) async fn home_of(
    client: &Client,
    workflow: &RequiredWorkflow,
) -> Result<(Client, String), String> {
    let home = client
        .get(&format!("/repositories/{}", workflow.repository_id))
        .await;
    let home = home
        .map_err(|error| format!("the required workflow's repository cannot be read: {error}"))?;
    let branch = workflow
        .reference
        .as_deref()
        .or(home["default_branch"].as_str())
        .unwrap_or_default();
    let client = client
        .clone()
        .for_repository(home["full_name"].as_str().unwrap_or_default())
        .map_err(|error| error.cause)?;
    Ok((client, branch.trim_start_matches("refs/heads/").to_owned()))
}

async fn in_file(client: &Client, path: &str, reference: Option<&str>) -> Result<Jobs, String> {
    let bytes = client
        .file(path, reference)
        .await
        .map_err(|error| format!("{} cannot be read: {error}", quoted(path)))?;
    // The syntax of a workflow with neither word does not matter.
    if ["sha256", "environment"]
        .iter()
        .all(|word| memchr::memmem::find(&bytes, word.as_bytes()).is_none())
    {
        return Ok(Jobs::default());
    }
    let workflow = read_yaml(&bytes).ok_or_else(|| format!("{} cannot be parsed", quoted(path)))?;
    let is_call = |call: &&Value| {
        // A shard's step passes however its cases end.
        let is_shard = call["with"]
            .as_object()
            .is_some_and(|all| all.keys().any(|name| name.eq_ignore_ascii_case("shard")));
        call["uses"].is_string()
            && !call["with"]["manifest"].is_null()
            && !call["with"]["sha256"].is_null()
            && !is_shard
    };
    let mut jobs = Jobs::default();
    for (id, job) in workflow["jobs"].as_object().into_iter().flatten() {
        let path = path.to_owned();
        match [job]
            .into_iter()
            .chain(items(&job["steps"]))
            .find(is_call)
            .cloned()
        {
            Some(call) => jobs.launchers.push(Launcher {
                path,
                id: id.clone(),
                workflow: workflow.clone(),
                job: job.clone(),
                call,
            }),
            None => jobs
                .other_environments
                .extend(environment(job).map(|name| (path, name.to_owned()))),
        }
    }
    Ok(jobs)
}

/// A job that calls a workflow can only pass the name on as an input.
pub(super) fn environment(job: &Value) -> Option<&str> {
    let named = [
        &job["environment"],
        &job["environment"]["name"],
        &job["with"]["environment"],
    ];
    named
        .into_iter()
        .filter_map(Value::as_str)
        .find(|name| !name.is_empty())
}
