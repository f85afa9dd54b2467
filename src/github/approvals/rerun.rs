//! Starts the check again when a comment with the command is written, edited or deleted.
//!
//! This decides nothing: the check reads the comments itself. It has the pull request's own
//! workflow runs repeated, so it works with every launcher, and needs no secret.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{quoted, url_encoded};
use http::Method;
use serde_json::{Value, json};

use super::command::COMMAND;
use crate::github::client::Client;
use crate::github::comment::is_summary;
use crate::github::event::read_event;
use crate::github::inputs::Inputs;
use crate::github::protect::REUSABLE_JOB;
use crate::github::pull_request::PullRequest;
use crate::github::request_error::RequestError;
use crate::github::runner::runner_variable;

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Gives the number of the workflow runs that were started again, or `None` if the inputs do not
/// ask for `mode: rerun`.
pub(crate) async fn rerun() -> Option<Result<usize, RunError>> {
    let inputs = Inputs::from_environment();
    if inputs.optional("mode") != Some("rerun") {
        return None;
    }
    Some(rerun_for_comment(&inputs).await)
}

async fn rerun_for_comment(inputs: &Inputs) -> Result<usize, RunError> {
    if runner_variable("GITHUB_EVENT_NAME")? != "issue_comment" {
        return Err(RunError::launcher(
            "The event is no comment, and mode: rerun serves only those.",
            "Start this workflow on issue_comment.",
        ));
    }
    let event = read_event()?;
    let Some(number) = pull_request_with_command(&event) else {
        return Ok(0);
    };
    let client = Client::new(
        None,
        inputs.optional("token"),
        &runner_variable("GITHUB_REPOSITORY")?,
    )?;
    let name = inputs.check_name();
    let runs = runs_of_check(&client, number, &name)
        .await
        .map_err(not_started)?;
    if runs.is_empty() {
        return Err(RunError::launcher(
            format!(
                "The pull request's head has no check {} to run again.",
                quoted(&name)
            ),
            "If the check is about to start, it will read the comment. Otherwise set check-name to \
             the name of the required check.",
        ));
    }
    // The author can add a job of the same name, so no run may hold another up, or stand in for it.
    let results = join_all(runs.iter().map(|&run| repeat(&client, run))).await;
    results
        .into_iter()
        .collect::<Result<(), _>>()
        .map_err(not_started)?;
    Ok(runs.len())
}

/// Gives the number of the pull request, if it is open and the comment has the command or had it.
fn pull_request_with_command(event: &Value) -> Option<u64> {
    let issue = &event["issue"];
    let bodies = [&event["comment"]["body"], &event["changes"]["body"]["from"]];
    let has_command = bodies
        .iter()
        .any(|body| body.as_str().is_some_and(|body| body.contains(COMMAND)));
    // With a person's token, holdout's own summary would start the check again without end.
    let is_own = bodies
        .iter()
        .all(|body| body.as_str().is_none_or(is_summary));
    let is_open_pull = issue["pull_request"].is_object() && issue["state"] != "closed";
    issue["number"]
        .as_u64()
        .filter(|_| has_command && !is_own && is_open_pull)
}

/// Finds the workflow runs behind holdout's checks on the pull request's head.
async fn runs_of_check(
    client: &Client,
    number: u64,
    name: &str,
) -> Result<BTreeSet<u64>, RequestError> {
    let pull = PullRequest::read(client, number).await?;
    let path = client.path(&format!(
        "commits/{}/check-runs",
        url_encoded(pull.text("/head/sha"))
    ));
    let checks = client.list(&path, Some("check_runs")).await?;
    let names = [name, REUSABLE_JOB, &format!("{name} / {REUSABLE_JOB}")].map(str::to_owned);
    // With shards, the job that gives the verdict has no check until they have ended.
    let shard_prefix = format!("{name} / shard");
    let run_of = |check: &Value| {
        let check_name = check["name"].as_str()?;
        let (_, rest) = check["details_url"]
            .as_str()?
            .split_once("/actions/runs/")?;
        let is_ours =
            names.iter().any(|name| name == check_name) || check_name.starts_with(&shard_prefix);
        rest.split('/').next()?.parse().ok().filter(|_| is_ours)
    };
    Ok(checks.iter().filter_map(run_of).collect())
}

/// Waits until a run has ended, because GitHub repeats no other, and then has it repeated.
async fn repeat(client: &Client, run: u64) -> Result<(), RequestError> {
    let path = client.path(&format!("actions/runs/{run}"));
    let mut wait = FIRST_WAIT;
    while client.get(&path).await?["status"] != "completed" {
        tokio::time::sleep(wait).await;
        wait = LONGEST_WAIT.min(2 * wait);
    }
    let rerun = format!("{path}/rerun");
    client
        .send_with_retries(Method::POST, &rerun, &json!({}))
        .await
        .map(drop)
}

fn not_started(error: RequestError) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        format!("The check could not be started again: {error}."),
        "Give the job actions: write, checks: read and pull-requests: read. Until then, re-run the \
         check by hand. GitHub repeats no run that is older than 30 days, so such a one needs a push.",
    )
}
