//! The ways in which one launcher's workflow can let a pull request through.

use std::iter;

use holdout_protocol::digest::is_commit_id;
use holdout_protocol::text::quoted;
use serde_json::Value;

use super::finding::{Finding, State};
use super::json::items;
use super::launcher::Launcher;
use super::repository::Repository;
use super::rules::{Gate, RequiredWorkflow};
use super::{review, secrets, workflows};
use crate::github::client::Client;
use crate::release::REUSABLE_WORKFLOW;

/// The name of each of [`findings`], in the same order.
pub(super) const POINT_NAMES: [&str; 7] = [
    "launcher", "skip", "pinned", "base", "job", "runner", "keys",
];

/// Under these events, GitHub takes the workflow's file from the default branch.
const TRUSTED_EVENTS: [&str; 3] = ["workflow_run", "pull_request_target", "schedule"];

/// Audits one launcher. `gate` is what requires it, if anything does.
pub(super) async fn findings(
    repository: &Repository<'_>,
    launcher: &Launcher,
    gate: Option<&Gate>,
) -> [Finding; POINT_NAMES.len()] {
    [
        editable(repository, launcher, gate).await,
        skippable(launcher, gate),
        pinned(launcher),
        base(repository, launcher),
        shared_job(launcher),
        runner(launcher),
        secrets::readable(repository, launcher).await,
    ]
}

/// Finds out whether a pull request's author can change the launcher that checks it.
async fn editable(
    repository: &Repository<'_>,
    launcher: &Launcher,
    gate: Option<&Gate>,
) -> Finding {
    if let Some(Gate::Workflow(workflow)) = gate {
        return required_workflow_editable(repository.client, workflow).await;
    }
    let path = quoted(&launcher.path);
    let review = review::of_branch(repository.client, repository.default_branch).await;
    let untrusted_event = launcher
        .events()
        .into_iter()
        .find(|event| !TRUSTED_EVENTS.contains(event));
    match untrusted_event {
        None => review.state.because(format!(
            "{path} always runs from the default branch; {}",
            review.detail
        )),
        Some("workflow_call") => {
            State::Unknown.because(format!("{path} is called by other workflows"))
        }
        Some(event) => {
            let guard = if review.state == State::Fine {
                "it is guarded by review alone"
            } else {
                &review.detail
            };
            let event = quoted(event);
            State::Open.because(format!(
                "on {event}, a branch's own copy of {path} runs; {guard}"
            ))
        }
    }
}

async fn required_workflow_editable(client: &Client, workflow: &RequiredWorkflow) -> Finding {
    if workflow.sha.is_some() {
        return State::Fine.because("the rule pins the workflow by commit");
    }
    match workflows::home_of(client, workflow).await {
        Ok(home) => review::of_branch(&home.client, &home.branch).await,
        Err(why) => State::Unknown.because(why),
    }
}

/// Finds out whether the check can pass without a verdict. A skipped job passes its own check, but
/// a check that the job never posts does not pass.
fn skippable(launcher: &Launcher, gate: Option<&Gate>) -> Finding {
    if let Some(Gate::Check { context, .. }) = gate
        && *context != launcher.own_check()
    {
        return State::Fine
            .because("if the job is skipped, the check is missing and blocks the merge");
    }
    let risky_keys: &[&str] = if always_runs(launcher) {
        &["continue-on-error"]
    } else {
        &["continue-on-error", "if", "needs"]
    };
    let is_set = |value: &Value| !matches!(value, Value::Null | Value::Bool(false));
    for key in risky_keys {
        if is_set(&launcher.job[key]) || is_set(&launcher.call[key]) {
            return State::Open.because(format!(
                "with {key}, the job {} can pass without a verdict",
                quoted(&launcher.job_id)
            ));
        }
    }
    State::Fine.because("the job cannot be skipped")
}

/// Tells whether the job has `if: always()`, and holdout's step has no condition of its own.
fn always_runs(launcher: &Launcher) -> bool {
    let condition = launcher.job["if"].as_str().unwrap_or_default();
    let job_always_runs = condition.trim_matches(['$', '{', '}', ' ']) == "always()";
    job_always_runs && (launcher.calls_workflow() || launcher.call["if"].is_null())
}

/// Finds out whether the plan, and all that the job `uses`, are pinned.
fn pinned(launcher: &Launcher) -> Finding {
    let unpinned = iter::once(&launcher.job)
        .chain(launcher.steps())
        .filter_map(|part| part["uses"].as_str())
        .find(|name| !is_pinned(name));
    if let Some(name) = unpinned {
        return State::Open.because(format!("{} is not pinned by commit", quoted(name)));
    }
    if launcher.input("sha256").to_string().contains("${{") {
        return State::Unknown
            .because("the plan's pin is an expression, whose source cannot be judged");
    }
    State::Fine.because(format!("it uses {}", launcher.call["uses"]))
}

/// Tells whether a `uses` value ends in a commit's ID or an image's digest.
pub(super) fn is_pinned(name: &str) -> bool {
    let Some((_, version)) = name.rsplit_once('@') else {
        return false;
    };
    !is_local(name) && is_commit_id(version.trim_start_matches("sha256:"))
}

/// Tells whether a `uses` value is a path, whose files a pull request may have written.
fn is_local(name: &str) -> bool {
    name.starts_with('.')
}

/// Finds out whether the base can be another branch than the protected one. The input `branch`
/// says whose files are trusted.
fn base(repository: &Repository<'_>, launcher: &Launcher) -> Finding {
    let branch = launcher
        .text_input("branch")
        .unwrap_or(repository.default_branch)
        .trim_start_matches("refs/heads/");
    if branch == repository.protected_branch {
        State::Fine.because(format!("only {} can be the base", quoted(branch)))
    } else if branch.contains("${{") {
        State::Open.because("branch is an expression, so an author may choose the base")
    } else {
        State::Open.because(format!(
            "the trusted base is {}, not {}",
            quoted(branch),
            quoted(repository.protected_branch)
        ))
    }
}

/// Finds out whether the job does anything besides checking out and running holdout. Anything else
/// might run the candidate's code outside the sandbox.
fn shared_job(launcher: &Launcher) -> Finding {
    let id = quoted(&launcher.job_id);
    let other_steps: Vec<_> = launcher
        .steps()
        .iter()
        .filter(|step| **step != launcher.call && !is_checkout(step))
        .collect();
    let has_containers =
        !launcher.job["container"].is_null() || !launcher.job["services"].is_null();
    if has_containers || other_steps.iter().any(|step| runs_commands(step)) {
        return State::Open.because(format!(
            "the job {id} runs other commands, so the candidate's code may reach its host"
        ));
    }
    if let Some(step) = other_steps.first() {
        return State::Unknown.because(format!(
            "the job {id} also uses {}, which may run the candidate's code",
            step["uses"]
        ));
    }
    let called = launcher.call["uses"].to_string();
    if launcher.calls_workflow() && !called.contains(REUSABLE_WORKFLOW) {
        return State::Unknown.because(format!("{called} is not holdout's reusable workflow"));
    }
    State::Fine.because(format!("the job {id} runs nothing else"))
}

fn is_checkout(step: &Value) -> bool {
    let name = step["uses"].as_str().unwrap_or_default();
    name.starts_with("actions/checkout@")
}

fn runs_commands(step: &Value) -> bool {
    !step["run"].is_null() || step["uses"].as_str().is_some_and(is_local)
}

/// Finds out whether the job's machine may have run the candidate's code before.
fn runner(launcher: &Launcher) -> Finding {
    let labels = if launcher.calls_workflow() {
        launcher.input("runs-on")
    } else {
        &launcher.job["runs-on"]
    };
    let only_label = match items(labels) {
        [label] => label.as_str(),
        _ => labels.as_str(),
    };
    if labels.is_null() || only_label.is_some_and(is_hosted_by_github) {
        State::Fine.because("the job gets a fresh runner of GitHub's")
    } else if labels.to_string().contains("self-hosted") {
        State::Open.because("a self-hosted runner may have run the candidate's code in another job")
    } else {
        State::Unknown.because(format!(
            "whether the runner {labels} is new for each job cannot be seen"
        ))
    }
}

/// Tells whether a label is one of GitHub's own, such as `ubuntu-latest` or `ubuntu-24.04-arm`.
fn is_hosted_by_github(label: &str) -> bool {
    let Some(version) = label.strip_prefix("ubuntu-") else {
        return false;
    };
    let version = version.trim_end_matches("-arm");
    let is_numbered = version.len() == "YY.04".len() && version.ends_with(".04");
    is_numbered || matches!(version, "latest" | "slim")
}
