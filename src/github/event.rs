//! The event that started the workflow, which decides the one commit that may be tested.
//!
//! The event is read as plain JSON. octocrab's webhook models require many fields, and holdout
//! needs only a few.

use holdout_protocol::digest::is_commit_id;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::Checkout;
use serde_json::Value;

use super::runner::runner_variable;

/// What holdout needs to know of the event.
pub(super) struct Trigger {
    /// The commit to test, and to post on.
    pub(super) commit: String,
    /// GitHub's test merge, which may be checked out in place of `commit`. Only the event
    /// `pull_request` has one.
    test_merge: Option<String>,
    pub(super) target: Target,
    /// Where the target branch stood when the event was made.
    pub(super) base_commit: Option<String>,
    /// The number of the pull request, if the event names it.
    pub(super) pull_number: Option<u64>,
    /// The merge queue's branch that the commit is on, if it is on one.
    pub(super) queue_branch: Option<String>,
    pub(super) default_branch: Option<String>,
    /// Whether GitHub gives this run a token that cannot write.
    pub(super) is_read_only: bool,
}

/// Where the commit is headed.
pub(super) enum Target {
    /// A pull request or a merge queue would merge the commit into this branch.
    Branch(String),
    /// The commit was pushed to this branch.
    Pushed(String),
    /// The commit is in a pull request from this `OWNER:BRANCH`, whose target has to be looked up.
    PullRequestFrom(String),
}

/// The facts that each kind of event keeps in a place of its own.
struct Change {
    commit: Option<String>,
    target: Target,
    base_commit: Option<String>,
}

impl Trigger {
    pub(super) fn from_environment() -> Result<Self, RunError> {
        let name = runner_variable("GITHUB_EVENT_NAME")?;
        let event = read_event()?;
        let change = Change::of_event(&name, &event)?;
        let Some(commit) = change.commit.filter(|id| is_commit_id(id)) else {
            return Err(unusable("it names no commit"));
        };
        let is_pull_request = name == "pull_request";
        let test_merge = if is_pull_request {
            runner_variable("GITHUB_SHA").ok()
        } else {
            None
        };
        Ok(Self {
            commit,
            test_merge,
            target: change.target,
            base_commit: change.base_commit,
            pull_number: event["pull_request"]["number"].as_u64(),
            queue_branch: queue_branch(&name, &event),
            default_branch: text_at(&event, "/repository/default_branch"),
            is_read_only: is_pull_request && (is_from_fork(&event) || is_from_dependabot()),
        })
    }

    /// Gives the checkout's head if it is the event's commit, or that commit's test merge into the
    /// protected branch. Any other checkout is refused.
    pub(super) fn accept(
        &self,
        checkout: &Checkout,
        protected_branch: Option<&str>,
    ) -> Result<String, RunError> {
        let head = checkout.head()?;
        if head == self.commit {
            return Ok(head);
        }
        let is_test_merge = self.test_merge.as_ref() == Some(&head)
            && checkout.parents(&head)?.get(1) == Some(&self.commit);
        if !is_test_merge {
            return Err(self.wrong_checkout(format!(
                "The checkout is at {head}, but the event is about {}.",
                self.commit
            )));
        }
        // The check sticks to the pull request's own commit. A merge with the author's own branch
        // could bring in code that this commit lacks, and the author could then point the pull
        // request at the protected branch.
        if let Target::Branch(target) = &self.target
            && let Some(protected) = protected_branch
            && !target.is_empty()
            && target != protected
        {
            return Err(self.wrong_checkout(format!(
                "The checkout is a merge into {}, which is not the protected branch.",
                quoted(target)
            )));
        }
        Ok(head)
    }

    fn wrong_checkout(&self, cause: String) -> RunError {
        let advice = format!(
            "Give actions/checkout the ref {}, by the expression in docs/github.md.",
            self.commit
        );
        RunError::launcher(cause, advice)
    }
}

impl Change {
    fn of_event(name: &str, event: &Value) -> Result<Self, RunError> {
        let text = |pointer| text_at(event, pointer);
        match name {
            "pull_request" | "pull_request_target" => Ok(Self {
                commit: text("/pull_request/head/sha"),
                target: Target::Branch(text("/pull_request/base/ref").unwrap_or_default()),
                base_commit: text("/pull_request/base/sha"),
            }),
            "merge_group" => Ok(Self {
                commit: text("/merge_group/head_sha"),
                target: Target::Branch(branch_at(event, "/merge_group/base_ref")),
                base_commit: text("/merge_group/base_sha"),
            }),
            "push" => Ok(Self {
                commit: Some(runner_variable("GITHUB_SHA")?),
                target: Target::Pushed(branch_at(event, "/ref")),
                base_commit: text("/before"),
            }),
            "workflow_run" => Ok(Self {
                commit: text("/workflow_run/head_sha"),
                target: target_of_earlier_run(&event["workflow_run"])?,
                base_commit: None,
            }),
            _ => Err(unsupported(&format!("The event {}", quoted(name)))),
        }
    }
}

pub(super) fn read_event() -> Result<Value, RunError> {
    let path = runner_variable("GITHUB_EVENT_PATH")?;
    let bytes = std::fs::read(path).map_err(|error| unusable(&error.to_string()))?;
    serde_json::from_slice(&bytes).map_err(|error| unusable(&error.to_string()))
}

/// Gives the target of the run that a `workflow_run` follows. If any other event than these three
/// started that run, its commit is the default branch's, and testing it would prove nothing.
fn target_of_earlier_run(run: &Value) -> Result<Target, RunError> {
    let branch = run["head_branch"].as_str().unwrap_or_default();
    match run["event"].as_str().unwrap_or_default() {
        "pull_request" => {
            let owner = text_at(run, "/head_repository/owner/login").unwrap_or_default();
            Ok(Target::PullRequestFrom(format!("{owner}:{branch}")))
        }
        "merge_group" => {
            let target = target_of_queue(branch).unwrap_or_default();
            Ok(Target::Branch(target.to_owned()))
        }
        "push" => Ok(Target::Pushed(branch.to_owned())),
        other => {
            let what = format!("A workflow_run after {}", quoted(other));
            Err(unsupported(&what))
        }
    }
}

fn queue_branch(name: &str, event: &Value) -> Option<String> {
    match name {
        "merge_group" => Some(branch_at(event, "/merge_group/head_ref")),
        "workflow_run" if event["workflow_run"]["event"] == "merge_group" => {
            text_at(event, "/workflow_run/head_branch")
        }
        _ => None,
    }
}

/// Reads TARGET from the name of a merge queue's branch, `gh-readonly-queue/TARGET/ENTRY`.
fn target_of_queue(queue_branch: &str) -> Option<&str> {
    let rest = queue_branch.strip_prefix("gh-readonly-queue/")?;
    let (target, _entry) = rest.rsplit_once('/')?;
    Some(target)
}

fn is_from_fork(event: &Value) -> bool {
    let head = text_at(event, "/pull_request/head/repo/full_name");
    let base = text_at(event, "/pull_request/base/repo/full_name");
    head != base
}

fn is_from_dependabot() -> bool {
    std::env::var("GITHUB_ACTOR").is_ok_and(|actor| actor == "dependabot[bot]")
}

fn text_at(event: &Value, pointer: &str) -> Option<String> {
    event.pointer(pointer)?.as_str().map(str::to_owned)
}

/// Gives the branch that a reference in the event names, or an empty string if there is none.
fn branch_at(event: &Value, pointer: &str) -> String {
    let reference = text_at(event, pointer).unwrap_or_default();
    reference.trim_start_matches("refs/heads/").to_owned()
}

fn unsupported(what: &str) -> RunError {
    RunError::launcher(
        format!("{what} names no commit that holdout can check."),
        "Use pull_request, merge_group or push, a workflow_run after one of those, or \
         pull_request_target.",
    )
}

fn unusable(why: &str) -> RunError {
    RunError::launcher(
        format!("The event's file cannot be used: {why}."),
        "Run holdout action as a step of a workflow.",
    )
}
