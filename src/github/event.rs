//! The event that started the workflow, which decides the one commit that may be tested.

use holdout_protocol::digest::is_commit_id;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::Checkout;
use serde_json::Value;

use super::runner_variable;

pub(super) struct Trigger {
    /// The commit to test, and to post on.
    pub(super) commit: String,
    /// On `pull_request` alone, the test merge that may be checked out in its place.
    merge: Option<String>,
    pub(super) target: Target,
    /// Where the target branch stood when the event was made.
    pub(super) base_commit: Option<String>,
    pub(super) default_branch: Option<String>,
    /// Whether GitHub gives this run a token that cannot write.
    pub(super) is_read_only: bool,
}

/// Where the commit is headed.
pub(super) enum Target {
    /// A pull request or a merge queue, into this branch.
    Branch(String),
    /// It was pushed to this branch.
    Pushed(String),
    /// A pull request from `OWNER:BRANCH`, which has to be looked up.
    PullRequestFrom(String),
}

impl Trigger {
    pub(super) fn from_environment() -> Result<Self, RunError> {
        let name = runner_variable("GITHUB_EVENT_NAME")?;
        let bytes = std::fs::read(runner_variable("GITHUB_EVENT_PATH")?)
            .map_err(|error| unusable(&error.to_string()))?;
        let event: Value =
            serde_json::from_slice(&bytes).map_err(|error| unusable(&error.to_string()))?;
        let text = |pointer: &str| {
            event
                .pointer(pointer)
                .and_then(Value::as_str)
                .map(str::to_owned)
        };
        let branch = |pointer: &str| {
            text(pointer)
                .unwrap_or_default()
                .trim_start_matches("refs/heads/")
                .to_owned()
        };
        let (commit, target, base_commit) = match name.as_str() {
            "pull_request" | "pull_request_target" => (
                text("/pull_request/head/sha"),
                Target::Branch(text("/pull_request/base/ref").unwrap_or_default()),
                text("/pull_request/base/sha"),
            ),
            "merge_group" => (
                text("/merge_group/head_sha"),
                Target::Branch(branch("/merge_group/base_ref")),
                text("/merge_group/base_sha"),
            ),
            "push" => (
                Some(runner_variable("GITHUB_SHA")?),
                Target::Pushed(branch("/ref")),
                text("/before"),
            ),
            "workflow_run" => (
                text("/workflow_run/head_sha"),
                earlier_run(&event["workflow_run"])?,
                None,
            ),
            _ => return Err(unsupported(&format!("The event {}", quoted(&name)))),
        };
        let is_commit_id = |id: &String| is_commit_id(id);
        let is_fork =
            text("/pull_request/head/repo/full_name") != text("/pull_request/base/repo/full_name");
        let is_dependabot =
            std::env::var("GITHUB_ACTOR").is_ok_and(|actor| actor == "dependabot[bot]");
        Ok(Self {
            commit: commit
                .filter(is_commit_id)
                .ok_or_else(|| unusable("it names no commit"))?,
            merge: runner_variable("GITHUB_SHA")
                .ok()
                .filter(|_| name == "pull_request"),
            target,
            base_commit,
            default_branch: text("/repository/default_branch"),
            is_read_only: name == "pull_request" && (is_fork || is_dependabot),
        })
    }

    /// Gives the checkout's head, if that is what the event is about.
    pub(super) fn accept(
        &self,
        checkout: &Checkout,
        protected_branch: Option<&str>,
    ) -> Result<String, RunError> {
        let head = checkout.head()?;
        if head == self.commit {
            return Ok(head);
        }
        let advice = format!(
            "Give actions/checkout the ref {}, by the expression in docs/github.md.",
            self.commit
        );
        let is_test_merge = self.merge.as_ref() == Some(&head)
            && checkout.parents(&head)?.get(1) == Some(&self.commit);
        let cause = match (&self.target, protected_branch) {
            _ if !is_test_merge => format!(
                "The checkout is at {head}, but the event is about {}.",
                self.commit
            ),
            // The check sticks to the head. A merge with the author's own branch could supply code that the head
            // lacks, and the pull request could then be pointed at the protected branch.
            (Target::Branch(target), Some(protected))
                if !target.is_empty() && target != protected =>
            {
                format!(
                    "The checkout is a merge into {}, which is not the protected branch.",
                    quoted(target)
                )
            }
            _ => return Ok(head),
        };
        Err(RunError::new(Reason::LauncherInvalid, cause, advice))
    }
}

/// After any other event, the earlier run's commit is the default branch's, and testing it would prove nothing.
fn earlier_run(run: &Value) -> Result<Target, RunError> {
    let branch = run["head_branch"].as_str().unwrap_or_default();
    match run["event"].as_str().unwrap_or_default() {
        "pull_request" => {
            let owner = run["head_repository"]["owner"]["login"]
                .as_str()
                .unwrap_or_default();
            Ok(Target::PullRequestFrom(format!("{owner}:{branch}")))
        }
        "merge_group" => {
            let queue = branch
                .strip_prefix("gh-readonly-queue/")
                .and_then(|rest| rest.rsplit_once('/'));
            Ok(Target::Branch(
                queue
                    .map(|(target, _)| target)
                    .unwrap_or_default()
                    .to_owned(),
            ))
        }
        "push" => Ok(Target::Pushed(branch.to_owned())),
        other => Err(unsupported(&format!(
            "A workflow_run after {}",
            quoted(other)
        ))),
    }
}

fn unsupported(what: &str) -> RunError {
    RunError::launcher(
        format!("{what} names no commit that holdout can check."),
        "Use pull_request, merge_group or push, a workflow_run after one of those, or pull_request_target.",
    )
}

fn unusable(why: &str) -> RunError {
    RunError::launcher(
        format!("The event's file cannot be used: {why}."),
        "Run holdout action as a step of a workflow.",
    )
}
